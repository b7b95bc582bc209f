package intake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/work/intake/webhook"
	"leather/internal/work/telemetry/feed"
	"leather/store"
)

const (
	// deliveryMemory outlasts every sender's retries and manual redelivery.
	deliveryMemory = 30 * 24 * time.Hour
	maxDeliveryID  = 200
	// passMemory keeps each request, signed or not, from starting a process.
	passMemory = 10 * time.Second
)

// Webhooks serves the Webhook resources of a catalog.
type Webhooks struct {
	Store   *store.Store
	Catalog api.Catalog
	Secrets *secret.Resolver
	Log     *slog.Logger
	Feed    *feed.Feed
	// Counted is told of each webhook whose counts have changed.
	Counted func(api.Ref)

	counts sync.Map // name → *counts
	passMu sync.Mutex
	passes map[api.Secret]passResult
}

type counts struct {
	accepted, rejected, unrouted atomic.Int64
	// unroutedTypes holds the event types for which an event has said that no route takes them.
	unroutedTypes sync.Map
}

type passResult struct {
	value string
	err   error
	read  time.Time
}

func (h *Webhooks) countsOf(name string) *counts {
	c, ok := h.counts.Load(name)
	if !ok {
		c, _ = h.counts.LoadOrStore(name, new(counts))
	}
	return c.(*counts)
}

// Counts returns how many requests a webhook has stored, refused, and found no route for.
func (h *Webhooks) Counts(name string) (accepted, rejected, unrouted int64) {
	c := h.countsOf(name)
	return c.accepted.Load(), c.rejected.Load(), c.unrouted.Load()
}

// Listener returns the Webhook that has a path, or nil. Of several, it is the first by name.
func Listener(cat api.Catalog, path string) *api.Webhook {
	for _, obj := range cat.List(api.KindWebhook) {
		if w := obj.(*api.Webhook); api.WebhookPath(w) == path && !inactive(w) {
			return w
		}
	}
	return nil
}

// Handler returns the handler of the webhook with that path, or nil.
func (h *Webhooks) Handler(path string) http.Handler {
	hook := Listener(h.Catalog, path)
	if hook == nil {
		return nil
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, err := h.serve(hook, w, r)
		if err != nil {
			h.countsOf(hook.Name).rejected.Add(1)
			h.Log.Warn("webhook refused", "webhook", hook.Name, "status", status, "error", err)
			refuse(w, status, err)
		}
		h.Counted(hook.Ref())
	})
}

// Secret returns the value that a webhook's requests are verified with.
func (h *Webhooks) Secret(ctx context.Context, hook *api.Webhook) (string, error) {
	ref := hook.Spec.Secret
	if ref.Pass == "" {
		return h.Secrets.Resolve(ctx, ref, hook.Origin.BaseDir)
	}
	h.passMu.Lock()
	defer h.passMu.Unlock()
	p := h.passes[ref]
	if time.Since(p.read) > passMemory {
		p.value, p.err = h.Secrets.Resolve(context.WithoutCancel(ctx), ref, hook.Origin.BaseDir)
		p.read = time.Now()
		if h.passes == nil {
			h.passes = map[api.Secret]passResult{}
		}
		h.passes[ref] = p
	}
	return p.value, p.err
}

// serve answers a request that it takes, and otherwise returns the status to refuse it with.
func (h *Webhooks) serve(hook *api.Webhook, w http.ResponseWriter, r *http.Request) (int, error) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return http.StatusMethodNotAllowed, errors.New("a webhook takes only POST")
	}
	body, status, err := readBody(w, r, hook.Spec.MaxBodyBytes)
	if err != nil {
		return status, err
	}
	key, err := h.Secret(r.Context(), hook)
	if err != nil || api.IsSuspended(hook) || webhook.CheckSecret(hook.Spec.Scheme, key) != nil {
		// The sender is not yet known, so the cause stays in the status.
		return http.StatusServiceUnavailable, fmt.Errorf("%s is not ready", hook.Ref())
	}
	delivery, err := webhook.Verify(hook.Spec.Scheme, key, r, body, time.Now())
	if err != nil {
		return http.StatusUnauthorized, err
	}
	body = webhook.Payload(body)
	if int64(len(body)) > hook.Spec.MaxBodyBytes {
		return http.StatusRequestEntityTooLarge, tooLarge(hook.Spec.MaxBodyBytes)
	}
	if delivery.Challenge != "" {
		reply(w, http.StatusOK, map[string]string{"challenge": delivery.Challenge})
		return 0, nil
	}
	var accepted *acceptance
	syncing, err := h.syncSources(r.Context(), hook)
	if err == nil {
		accepted, err = h.take(r.Context(), hook, delivery, body, r.Header.Get("Content-Type"))
	}
	switch {
	case errors.Is(err, store.ErrUnavailable):
		return http.StatusServiceUnavailable, store.ErrUnavailable // its address is not the sender's to know
	case errors.Is(err, ErrFull), store.IsFull(err):
		return http.StatusServiceUnavailable, err
	case err != nil:
		return http.StatusInternalServerError, err
	case accepted == nil && len(syncing) > 0:
		h.countsOf(hook.Name).accepted.Add(1)
		reply(w, http.StatusAccepted, map[string][]string{"sync": syncing})
	case accepted == nil:
		h.noteUnrouted(r.Context(), hook, delivery)
		w.WriteHeader(http.StatusNoContent)
	default:
		reply(w, http.StatusAccepted, accepted)
	}
	return 0, nil
}

// noteUnrouted counts a delivery that no route took. The first of each event type is also told as an event.
func (h *Webhooks) noteUnrouted(ctx context.Context, hook *api.Webhook, d webhook.Delivery) {
	source, c := cmp.Or(hook.Spec.Source, hook.Name), h.countsOf(hook.Name)
	c.unrouted.Add(1)
	h.Log.Info("no route matches", "webhook", hook.Name, "source", source, "event_type", d.EventType)
	_, told := c.unroutedTypes.LoadOrStore(d.EventType, true)
	if told {
		return
	}
	message := fmt.Sprintf("no route took a delivery of source %q and event type %q; more of them are only counted", source, d.EventType)
	if err := h.Store.AddEvent(ctx, hook.Ref(), api.EventNormal, "Unrouted", message); err != nil {
		h.Log.Warn("cannot store an event", "webhook", hook.Name, "error", err)
	}
}

// syncSources triggers the Sources that a webhook names, and returns those that will sync.
// The body has no say: each fetches what its own spec names, so a redelivery is harmless.
func (h *Webhooks) syncSources(ctx context.Context, hook *api.Webhook) (syncing []string, err error) {
	if len(hook.Spec.Sync) == 0 {
		return nil, nil
	}
	err = h.Store.EditResources(ctx, func(r store.Reader) (edit store.Edit, err error) {
		syncing = nil
		sources, err := r.Resources(api.KindSource)
		for _, s := range sources {
			head := s.Head()
			if slices.Contains(hook.Spec.Sync, head.Name) && !api.IsSuspended(s) {
				head.Triggers++
				edit.Put = append(edit.Put, s)
				syncing = append(syncing, head.Name)
			}
		}
		return edit, err
	})
	return syncing, err
}

func tooLarge(limit int64) error {
	return fmt.Errorf("the body is larger than maxBodyBytes, %d", limit)
}

// readBody lets a form be as large as a payload of the limit can become in it.
func readBody(w http.ResponseWriter, r *http.Request, limit int64) (body []byte, status int, err error) {
	encodedLimit := limit
	if strings.HasPrefix(r.Header.Get("Content-Type"), formMediaType) {
		encodedLimit = int64(len(webhook.FormPrefix)) + limit*webhook.FormGrowth
	}
	if r.ContentLength > encodedLimit {
		return nil, http.StatusRequestEntityTooLarge, tooLarge(limit)
	}
	body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, encodedLimit))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, http.StatusRequestEntityTooLarge, tooLarge(limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, http.StatusRequestTimeout, errors.New("the body came too slowly")
	case err != nil:
		return nil, http.StatusBadRequest, fmt.Errorf("read the body: %w", err)
	}
	return body, 0, nil
}

// acceptance is the answer to a delivery. A redelivery gets the first one's.
type acceptance struct {
	Receipt
	Routes    []Target `json:"routes"`
	Duplicate bool     `json:"duplicate,omitempty"`
}

// take stores a verified delivery for every matching route. With no match it returns nil.
func (h *Webhooks) take(
	ctx context.Context, hook *api.Webhook, d webhook.Delivery, body []byte, contentType string,
) (*acceptance, error) {
	source := cmp.Or(hook.Spec.Source, hook.Name)
	found := matching(h.Catalog, source, d.EventType, d.Ping, body)
	for _, fault := range found.faults {
		h.Log.Warn("route condition failed", "webhook", hook.Name, "error", fault)
		// The sender hears nothing of it, so describe has to tell.
		message := fmt.Sprintf("passed over a delivery to %s: %v", hook.Ref(), fault.cause)
		if err := h.Store.AddEvent(ctx, fault.route, api.EventWarning, "ConditionFailed", message); err != nil {
			return nil, err
		}
	}
	routes := found.routes
	if len(routes) == 0 {
		return nil, nil
	}
	a := newArrival(cmp.Or(routes[0].Spec.HideKind, source), source, d.EventType, body)
	a.hide.Details["webhook"], a.delivery = hook.Name, deliveryKey(d.ID)
	a.hide.MediaType = mediaType(contentType, "")
	for _, r := range routes {
		a.add(targetOf(h.Catalog, r))
	}
	return h.submit(ctx, hook, a)
}

// submit stores an arrival, unless its delivery has been stored before. It then returns the answer that was given to that.
func (h *Webhooks) submit(ctx context.Context, hook *api.Webhook, a *arrival) (*acceptance, error) {
	first := a.targets[0]
	answer := &acceptance{Receipt: Receipt{a.hide.Name, first.Curing, first.Queue, first.HeldBy}, Routes: a.targets}
	note, err := json.Marshal(answer)
	if err != nil {
		return nil, err
	}
	submission := a.submission(h.Catalog)
	submission.Delivery = store.SeenKey{Scope: hook.Ref().String(), Key: a.delivery, Note: string(note)}
	submission.RememberFor = deliveryMemory
	submitted, err := h.Store.Submit(ctx, submission)
	if err != nil {
		return nil, err
	}
	if submitted.Duplicate {
		answer = &acceptance{Duplicate: true}
		return answer, json.Unmarshal([]byte(submitted.Note), answer)
	}
	h.announce(hook, a)
	return answer, nil
}

func deliveryKey(id string) string {
	if len(id) > maxDeliveryID {
		return store.NewBlob([]byte(id)).Digest()
	}
	return id
}

func (h *Webhooks) announce(hook *api.Webhook, a *arrival) {
	h.countsOf(hook.Name).accepted.Add(1)
	received := h.Feed.Publish(feed.Event{Kind: "webhook.received", Source: "http", EntityKind: "webhook", EntityID: hook.Name,
		Payload: feed.Payload{HideID: a.hide.Name}})
	for _, t := range a.targets {
		if t.HeldBy != "" {
			continue
		}
		h.Feed.Publish(feed.Event{Kind: "queue.enqueue", Source: "http", EntityKind: "queue", EntityID: t.Queue, ParentSeq: received,
			Payload: feed.Payload{HideID: a.hide.Name, Curing: t.Curing, Queue: t.Queue}})
	}
}

func refuse(w http.ResponseWriter, status int, err error) {
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "30")
	}
	reply(w, status, map[string]string{"error": err.Error()})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the sender may have gone
}
