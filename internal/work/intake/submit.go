package intake

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"path/filepath"
	"time"

	"leather/api"
	"leather/internal/base/expr"
	"leather/store"
)

// MaxBytes is the largest hide that ingest and /intake take.
const MaxBytes = 50 << 20

// DetailAskedBy is the detail of a hide that says who sent it: the name of a token, or a sender on a channel.
const DetailAskedBy = "askedBy"

// Request is input from ingest or /intake.
type Request struct {
	Content                 []byte
	Kind, Source, EventType string
	// MediaType and FileName say what the content is, as far as the sender knows.
	MediaType, FileName string
	// Curing and Queue say where it goes. Without Curing, the first matching route does.
	Curing, Queue string
	// HeldBy names a suspended route that chose Curing and Queue. The input waits until that is resumed.
	HeldBy string
	// AskedBy is the name of the token that has sent it, if that has one.
	AskedBy string
	// Vars is the template of the vars that it gets, if a route has chosen Curing and Queue.
	Vars api.JSONTemplate
	// IgnoreDepth queues it even past maxDepth, as a batch of ingests expects.
	IgnoreDepth bool
	// Hold keeps it from being worked for a while.
	Hold time.Duration
}

// Receipt says what became of input. Without a queue, only the hide was stored.
type Receipt struct {
	HideID string `json:"hide_id"`
	Curing string `json:"curing,omitempty"`
	Queue  string `json:"queue,omitempty"`
	// HeldBy names the route, if that holds the input for now.
	HeldBy string `json:"held_by,omitempty"`
	// Vars is [Request.Vars].
	Vars api.JSONTemplate `json:"-"`
}

// itemPayload is the payload of an arrival's item.
type itemPayload struct {
	HideID string `json:"hide_id"`
	Curing string `json:"curing"`
	// Queue is where a held item was meant to go.
	Queue string `json:"queue,omitempty"`
}

func (p itemPayload) encode() json.RawMessage {
	data, _ := json.Marshal(p) // Strings always encode.
	return data
}

// Resolve says where a request would go. Its queue may still hold {{hide_id}}.
func Resolve(cat api.Catalog, req Request) (Receipt, error) {
	r := Receipt{Curing: req.Curing, Queue: req.Queue, HeldBy: req.HeldBy, Vars: req.Vars}
	switch {
	case req.Kind == "":
		return r, fmt.Errorf("%w: it has no kind", ErrInvalid)
	case len(req.Content) > MaxBytes:
		return r, fmt.Errorf("%w: it is larger than the limit of %d MiB", ErrInvalid, MaxBytes>>20)
	case r.Curing != "":
		r.Queue = cmp.Or(r.Queue, api.CuringQueue(cat, r.Curing))
		if r.Queue == "" {
			return r, fmt.Errorf("%w: curing/%s does not exist; apply it first, or name a queue", ErrInvalid, r.Curing)
		}
	case r.Queue == "":
		found := matchRoutes(cat, req.arrival(), false)
		if len(found.routes) == 0 && found.failed != nil {
			return r, fmt.Errorf("%w: %w", ErrInvalid, found.failed[0])
		}
		if len(found.routes) == 0 {
			return r, nil
		}
		route := found.routes[0]
		target := targetOf(cat, route)
		if target.Queue == "" {
			return r, fmt.Errorf("%w: %s has no queue, as curing/%s does not exist", ErrInvalid, route.Ref(), route.Spec.Curing)
		}
		r.Curing, r.Queue, r.HeldBy, r.Vars = target.Curing, target.Queue, target.HeldBy, target.vars
	}
	if err := api.CheckQueueName(r.Queue); err != nil {
		return r, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return r, nil
}

// Submit stores a request's hide and, if it has somewhere to go, its item.
func Submit(ctx context.Context, st *store.Store, cat api.Catalog, req Request) (Receipt, error) {
	r, err := Resolve(cat, req)
	if err != nil {
		return r, err
	}
	a := req.arrival()
	if req.Hold > 0 {
		a.notBefore = time.Now().Add(req.Hold)
	}
	if req.AskedBy != "" {
		a.hide.Details[DetailAskedBy] = req.AskedBy
	}
	r.HideID = a.hide.Name
	if r.Queue != "" {
		r.Queue = a.add(Target{r.Curing, r.Queue, r.HeldBy, r.Vars})
	}
	submission := a.submission(cat)
	if req.IgnoreDepth {
		submission.Admit = nil
	}
	_, err = st.Submit(ctx, submission)
	return r, err
}

func (req Request) arrival() *arrival {
	a := newArrival(req.Kind, req.Source, req.EventType, req.Content)
	a.hide.MediaType, a.hide.FileName = mediaType(req.MediaType, req.FileName), req.FileName
	return a
}

// mediaType returns the type that a sender has declared, or else that of a file's extension, with no parameter but the charset.
// Clients declare a form or plain bytes for whatever they send, so those two say nothing.
func mediaType(declared, fileName string) string {
	parsed, parameters, _ := mime.ParseMediaType(declared)
	if parsed == "" || parsed == anyMediaType || parsed == formMediaType {
		parsed, _, _ = mime.ParseMediaType(mime.TypeByExtension(filepath.Ext(fileName)))
	}
	if charset := parameters["charset"]; charset != "" {
		return mime.FormatMediaType(cmp.Or(parsed, anyMediaType), map[string]string{"charset": charset})
	}
	return parsed
}

const (
	anyMediaType  = "application/octet-stream"
	formMediaType = "application/x-www-form-urlencoded"
)

// arrival is one hide on its way to its queues.
type arrival struct {
	hide api.Hide
	body []byte
	// variables is its scope, once that has been asked for.
	variables expr.Scope
	targets   []Target
	// delivery names the items, if the sender gave an id.
	delivery string
	// notBefore holds the items back, if set.
	notBefore time.Time
}

func newArrival(kind, source, eventType string, content []byte) *arrival {
	a := &arrival{body: content, hide: api.Hide{Source: source, Details: map[string]string{}}}
	a.setKind(kind)
	if eventType != "" {
		a.hide.Details["event_type"] = eventType
	}
	return a
}

// setKind names the hide. The first route that matches a delivery decides that, so the scope is made again.
func (a *arrival) setKind(kind string) {
	a.hide.HideKind, a.hide.Name, a.variables = kind, store.NewID("hide_"+kind), nil
}

func (a *arrival) add(t Target) (queue string) {
	t.Queue = Expand(t.Queue, a.hide.Name, a.hide.Name)
	a.targets = append(a.targets, t)
	return t.Queue
}

func (a *arrival) submission(cat api.Catalog) store.Submission {
	s := store.Submission{Hides: []store.NewHide{{Hide: a.hide, Content: store.NewBlob(a.body)}}}
	for i, t := range a.targets {
		queue, payload := t.Queue, itemPayload{HideID: a.hide.Name, Curing: t.Curing}
		if t.HeldBy != "" {
			queue, payload.Queue = HeldQueue(t.HeldBy), t.Queue
		}
		item := api.Item{
			Queue: queue, Hide: a.hide.Name, HideKind: a.hide.HideKind, Correlation: a.hide.Name, Curing: t.Curing,
			Payload: payload.encode(), NotBefore: a.notBefore, AskedBy: a.hide.Details[DetailAskedBy],
			Vars: withThread(a.fillVars(t.vars), a.hide, a.body),
		}
		if a.delivery != "" {
			item.ID = fmt.Sprintf("%s-%d", a.delivery, i)
		}
		s.Items = append(s.Items, item)
	}
	s.Admit = func(r store.Reader) error {
		for _, t := range a.targets {
			if err := t.checkDepth(r, cat); err != nil {
				return err
			}
		}
		return nil
	}
	return s
}

// checkDepth lets a route hold as much as its queue may.
func (t Target) checkDepth(r store.Reader, cat api.Catalog) error {
	q := api.QueueLimits(cat, t.Queue)
	if t.HeldBy == "" || q == nil || q.Spec.MaxDepth == 0 {
		return checkDepth(r, cat, t.Queue, 0)
	}
	full, err := r.Holds(store.Selector{Queue: HeldQueue(t.HeldBy)}, q.Spec.MaxDepth)
	if full {
		return fmt.Errorf("suspended route/%s %w, at the maxDepth of %d of queue %q", t.HeldBy, ErrFull, q.Spec.MaxDepth, q.Name)
	}
	return err
}

// CheckRoom returns [ErrFull] if a queue may take no more intake.
func CheckRoom(r store.Reader, cat api.Catalog, queue string) error {
	return checkDepth(r, cat, queue, 0)
}

// checkDepth returns [ErrFull] if a queue may take no more intake, once it has taken so many that are pending.
func checkDepth(r store.Reader, cat api.Catalog, queue string, pending int) error {
	q := api.QueueLimits(cat, queue)
	if q == nil || q.Spec.MaxDepth == 0 {
		return nil
	}
	selected := store.Selector{Queue: queue}
	if q.Name != queue {
		selected = store.Selector{Prefix: q.Name}
	}
	full, err := r.Holds(selected, q.Spec.MaxDepth-pending)
	if full {
		return fmt.Errorf("queue %q %w, at its maxDepth of %d", q.Name, ErrFull, q.Spec.MaxDepth)
	}
	return err
}

// Hide returns the one that the request would store, without its content.
func (req Request) Hide() api.Hide { return req.arrival().hide }
