package intake

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/work/telemetry/feed"
	"leather/store"
)

// Webhooks serves the Webhook resources of a catalog.
type Webhooks struct {
	Store   *store.Store
	Catalog api.Catalog
	Secrets *secret.Resolver
	Log     *slog.Logger
	Feed    *feed.Feed
	// Counted is reported of each webhook whose counts have changed.
	Counted func(api.Ref)

	unstored unstoredCounts
	// unroutedTypes holds each webhook and event type for which an event has said that no route takes it.
	unroutedTypes sync.Map
	passCache     passCache
}

// Listener returns the Webhook that has a path, or nil. Of several, it is the first by name.
func Listener(cat api.Catalog, path string) *api.Webhook {
	for _, obj := range cat.List(api.KindWebhook) {
		w := obj.(*api.Webhook)
		if api.WebhookPath(w) == path && !inactive(w) {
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
			h.unstored.add(counterKey(hook, countRejected), 1)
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
	return h.passCache.resolve(ctx, h.Secrets, ref, hook.Origin.BaseDir)
}

// serve answers a request that it takes, and otherwise returns the status to refuse it with.
func (h *Webhooks) serve(hook *api.Webhook, w http.ResponseWriter, r *http.Request) (int, error) {
	delivery, body, status, err := h.verify(hook, w, r)
	if err != nil {
		return status, err
	}
	if delivery.Challenge != "" {
		reply(w, http.StatusOK, map[string]string{"challenge": delivery.Challenge})
		return 0, nil
	}
	syncing, err := h.syncSources(r.Context(), hook)
	if err != nil {
		return storeRefusal(err)
	}
	accepted, err := h.route(r.Context(), hook, delivery, body, r.Header.Get("Content-Type"))
	switch {
	case err != nil:
		return storeRefusal(err)
	case accepted != nil:
		reply(w, http.StatusAccepted, accepted)
	case len(syncing) > 0:
		h.unstored.add(counterKey(hook, countAccepted), 1)
		reply(w, http.StatusAccepted, map[string][]string{"sync": syncing})
	default:
		h.noteUnrouted(r.Context(), hook, delivery)
		w.WriteHeader(http.StatusNoContent)
	}
	return 0, nil
}

// storeRefusal returns the status and the error for a delivery that could not be stored.
func storeRefusal(err error) (int, error) {
	switch {
	case errors.Is(err, store.ErrUnavailable):
		return http.StatusServiceUnavailable, store.ErrUnavailable // The sender must not learn the database's address.
	case errors.Is(err, ErrFull), store.IsFull(err):
		return http.StatusServiceUnavailable, err
	}
	return http.StatusInternalServerError, err
}

// syncSources triggers the Sources that a webhook names, and returns those that will sync.
// The body plays no part: each fetches what its own spec names, so a redelivery is harmless.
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

func refuse(w http.ResponseWriter, status int, err error) {
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "30")
	}
	reply(w, status, map[string]string{"error": err.Error()})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The sender may have gone.
}
