package intake

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/work/intake/webhook"
	"leather/internal/work/telemetry/feed"
	"leather/store"
)

const (
	// deliveryTTL is how long a delivery's id is remembered. It outlasts every sender's retries and manual redelivery.
	deliveryTTL   = 30 * 24 * time.Hour
	maxDeliveryID = 200
)

// acceptance is the answer to a delivery. A redelivery gets the first one's.
type acceptance struct {
	Receipt
	Routes    []Target `json:"routes"`
	Duplicate bool     `json:"duplicate,omitempty"`
}

// route stores a verified delivery for every matching route. With no match it returns nil.
func (h *Webhooks) route(
	ctx context.Context, hook *api.Webhook, d webhook.Delivery, body []byte, contentType string,
) (*acceptance, error) {
	source := cmp.Or(hook.Spec.Source, hook.Name)
	a := newArrival(source, source, d.EventType, body)
	a.hide.Details["webhook"] = hook.Name
	a.delivery = deliveryKey(d.ID)
	a.hide.MediaType = mediaType(contentType, "")
	found := matchRoutes(h.Catalog, a, d.Ping)
	for _, failure := range found.failed {
		h.Log.Warn("route condition failed", "webhook", hook.Name, "error", failure)
		// The reply does not mention it, so an event shows it in describe.
		message := fmt.Sprintf("passed over a delivery to %s: %v", hook.Ref(), failure.cause)
		if err := h.Store.AddEvent(ctx, failure.route, api.EventWarning, "ConditionFailed", message); err != nil {
			return nil, err
		}
	}
	routes := found.routes
	if len(routes) == 0 {
		return nil, nil
	}
	if kind := routes[0].Spec.HideKind; kind != "" {
		a.setKind(kind)
	}
	for _, r := range routes {
		a.add(targetOf(h.Catalog, r))
	}
	return h.submit(ctx, hook, a)
}

// submit stores an arrival, unless its delivery has been stored before. It then returns the answer that was given to that.
func (h *Webhooks) submit(ctx context.Context, hook *api.Webhook, a *arrival) (*acceptance, error) {
	first := a.targets[0]
	answer := &acceptance{
		Receipt: Receipt{HideID: a.hide.Name, Curing: first.Curing, Queue: first.Queue, HeldBy: first.HeldBy},
		Routes:  a.targets,
	}
	note, err := json.Marshal(answer)
	if err != nil {
		return nil, err
	}
	submission := a.submission(h.Catalog)
	submission.Delivery = store.SeenKey{Scope: hook.Ref().String(), Key: a.delivery, Note: string(note)}
	submission.RememberFor = deliveryTTL
	submission.Counter = counterKey(hook, countAccepted)
	submitted, err := h.Store.Submit(ctx, submission)
	if err != nil {
		return nil, err
	}
	if submitted.Duplicate {
		answer = &acceptance{Duplicate: true}
		err := json.Unmarshal([]byte(submitted.Note), answer)
		return answer, err
	}
	h.publish(hook, a)
	return answer, nil
}

func deliveryKey(id string) string {
	if len(id) > maxDeliveryID {
		return store.NewBlob([]byte(id)).Digest()
	}
	return id
}

func (h *Webhooks) publish(hook *api.Webhook, a *arrival) {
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

// noteUnrouted counts a delivery that no route took. The first of each event type is also reported as an event.
func (h *Webhooks) noteUnrouted(ctx context.Context, hook *api.Webhook, d webhook.Delivery) {
	source := cmp.Or(hook.Spec.Source, hook.Name)
	h.unstored.add(counterKey(hook, countUnrouted), 1)
	h.Log.Info("no route matches", "webhook", hook.Name, "source", source, "event_type", d.EventType)
	_, reported := h.unroutedTypes.LoadOrStore([2]string{hook.Name, d.EventType}, true)
	if reported {
		return
	}
	message := fmt.Sprintf("no route took a delivery of source %q and event type %q; more of them are only counted",
		source, d.EventType)
	if err := h.Store.AddEvent(ctx, hook.Ref(), api.EventNormal, "Unrouted", message); err != nil {
		h.Log.Warn("cannot store an event", "webhook", hook.Name, "error", err)
	}
}
