package routes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"leather/internal/serve/server"
	"leather/internal/work/telemetry/feed"
)

const (
	pingInterval = 15 * time.Second
	writeTimeout = 30 * time.Second
)

// events streams the feed as server-sent events: those after the position given, or else all that are kept.
func (d *devtools) events(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := server.UntilShutdown(r.Context())
	defer cancel()
	d.subscribers.Add(1)
	defer d.subscribers.Add(-1)
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	control := http.NewResponseController(w)
	ping := time.NewTicker(pingInterval)
	defer ping.Stop()

	from, _ := strconv.ParseInt(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("from")), 10, 64)
	origin := strconv.FormatInt(d.started.UnixNano(), 10)
	w.Header().Set(feed.OriginHeader, origin)
	var text []byte
	oldest, newest, _ := d.feed.Span()
	if asked := r.Header.Get(feed.OriginHeader); asked != "" && asked != origin {
		text = appendGap(text, from, oldest, newest)
		from = 0
	} else if from > newest || from < 0 {
		from = 0 // a position from before a restart
	}
	for {
		events, more := d.feed.After(from)
		if len(events) > 0 && from > 0 && events[0].Seq > from+1 {
			d.dropped.Add(events[0].Seq - from - 1)
			text = appendGap(text, from, events[0].Seq, events[len(events)-1].Seq)
		}
		for _, e := range events {
			data, _ := json.Marshal(e) // an event always encodes
			text = fmt.Appendf(text, "id: %d\nevent: %s\ndata: %s\n\n", e.Seq, e.Kind, data)
			from = e.Seq
		}
		_ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) // without deadlines there is no network to stall
		if _, err := w.Write(text); err != nil {
			return
		}
		if err := control.Flush(); err != nil || ctx.Err() != nil {
			return
		}
		text = nil
		select {
		case <-more:
		case <-ping.C:
			text = []byte(": ping\n\n")
		case <-ctx.Done(): // one more pass sends the last events
		}
	}
}

func appendGap(text []byte, from, oldest, newest int64) []byte {
	return fmt.Appendf(text, "event: gap\ndata: {\"from\":%d,\"oldest\":%d,\"newest\":%d}\n\n", from, oldest, newest)
}
