package channel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"leather/api"
	"leather/internal/work/outbox"
	"leather/store"
)

// Links answers the buttons of ntfy, which the phone posts to under [outbox.LinkPath]. A link's signature stands in for a token.
type Links struct {
	Store   *store.Store
	Catalog api.Catalog
	Log     *slog.Logger
}

// ServeHTTP implements [http.Handler].
func (l *Links) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*") // ntfy's web app posts from its own origin.
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "A button takes only POST, so that a preview of its link decides nothing.", http.StatusMethodNotAllowed)
		return
	}
	result, err := l.press(r.Context(), r.URL.Path)
	switch {
	case errors.Is(err, outbox.ErrBadLink):
		http.Error(w, err.Error(), http.StatusForbidden)
	case err != nil:
		l.Log.Error("cannot act on a button", "error", err)
		http.Error(w, "The store is away; press it again.", http.StatusServiceUnavailable)
	case result.stale:
		http.Error(w, result.text, http.StatusGone)
	default:
		fmt.Fprintln(w, result.text)
	}
}

func (l *Links) press(ctx context.Context, path string) (outcome, error) {
	name, data, err := outbox.ReadLink(l.Store.Read(ctx), path)
	if err != nil {
		return outcome{}, err
	}
	c := api.Lookup[*api.Channel](l.Catalog, api.KindChannel, name)
	if c == nil || c.Spec.URL == "" || api.IsSuspended(c) || api.IsInactive(c) {
		return unknownButton, nil
	}
	result, err := press{store: l.Store, channel: c, by: "a reader of notifier/" + c.Spec.Notifier}.act(ctx, data)
	if err != nil || !result.stale {
		return result, err
	}
	// The phone shows only the status of a reply. Each button says so once, however often it is pressed.
	_, err = l.Store.Submit(ctx, store.Submission{
		Items:    []api.Item{outbox.ChatItem(c, outbox.Delivery{Text: result.text}, outbox.Chat{})},
		Delivery: store.SeenKey{Scope: "stale buttons", Key: path}, RememberFor: outbox.ChatMemory,
	})
	return result, err
}
