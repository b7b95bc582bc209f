package routes

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"leather/internal/work/telemetry/feed"
)

func TestEventsResumeFromAPosition(t *testing.T) {
	d := &devtools{feed: new(feed.Feed)}
	for range 4100 {
		d.feed.Publish(feed.Event{Kind: "tool.call"})
	}
	for name, c := range map[string]struct{ lastID, want string }{
		"one that is kept":         {"4098", "id: 4099\nevent: tool.call\n"},
		"one that is gone":         {"2", "event: gap\ndata: {\"from\":2,\"oldest\":5,\"newest\":4100}\n\nid: 5\n"},
		"one of an earlier server": {"9999", "id: 5\n"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, leave := context.WithCancel(t.Context())
			leave()
			w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil)
			r.Header.Set("Last-Event-ID", c.lastID)
			d.events(w, r)
			if got := w.Body.String(); !strings.HasPrefix(got, c.want) {
				t.Errorf("the stream starts %.100q, want %q", got, c.want)
			}
		})
	}
}
