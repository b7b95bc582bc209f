package routes

import (
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/base/version"
	"leather/internal/serve/server"
	"leather/internal/work/telemetry/feed"
	"leather/store"
)

const (
	defaultRecent, maxRecent = 100, 1000
	defaultDepth, maxDepth   = 6, 64
)

// devtools shows the feed.
type devtools struct {
	feed    *feed.Feed
	catalog api.Catalog
	store   *store.Store
	scrub   func(string) string
	started time.Time
	// dropped counts the events that streams have missed by falling behind.
	subscribers, dropped atomic.Int64
}

func (d *devtools) mount(mux Mux) {
	for pattern, handle := range map[string]http.HandlerFunc{
		"":                  d.answer(noRoute),
		"snapshot":          d.answer(d.snapshot),
		"inspect/{what...}": d.answer(d.inspect),
		"trace/{seq...}":    d.answer(d.trace),
		"events":            d.events,
	} {
		mux.Handle("/api/devtools/"+pattern, api.ScopeRead, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("X-Leather-Devtools-Version", "1")
			handle(w, r)
		}))
	}
}

func noRoute(r *http.Request) (any, error) {
	return nil, server.Refuse(http.StatusNotFound, "nothing is served at %s", r.URL.Path)
}

// answer gives an error a code, such as not_found.
func (d *devtools) answer(rt route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := rt(r)
		if err == nil {
			reply(w, http.StatusOK, body)
			return
		}
		code := server.StatusCode(err)
		reply(w, code, map[string]map[string]string{"error": {
			"code": strings.ReplaceAll(strings.ToLower(http.StatusText(code)), " ", "_"), "message": d.scrub(err.Error())}})
	}
}

// clamped reads a positive parameter. Anything else means the default.
func clamped(r *http.Request, name string, fallback, most int) int {
	if n, err := strconv.Atoi(r.URL.Query().Get(name)); err == nil && n > 0 {
		return min(n, most)
	}
	return fallback
}

type feedSnapshot struct {
	Version    string       `json:"version"`
	Commit     string       `json:"commit"`
	StartedAt  int64        `json:"started_at"`
	CapturedAt int64        `json:"captured_at"`
	Recent     []feed.Event `json:"recent_events"`
	Bus        busStats     `json:"bus_stats"`
}

type busStats struct {
	Capacity    int   `json:"capacity"`
	Size        int64 `json:"size"`
	Oldest      int64 `json:"oldest_seq"`
	Newest      int64 `json:"newest_seq"`
	Published   int64 `json:"published"`
	Evicted     int64 `json:"evicted"`
	Dropped     int64 `json:"dropped"`
	Subscribers int64 `json:"subscribers"`
}

func (d *devtools) snapshot(r *http.Request) (any, error) {
	oldest, newest, room := d.feed.Span()
	size := min(newest, int64(room))
	recent := clamped(r, "recent", defaultRecent, maxRecent)
	events, _ := d.feed.After(newest - int64(recent))
	return feedSnapshot{
		Version: version.Version(), Commit: version.Commit(), StartedAt: d.started.Unix(), CapturedAt: time.Now().Unix(),
		Recent: append([]feed.Event{}, events[:min(len(events), recent)]...),
		Bus: busStats{
			Capacity: room, Size: size, Oldest: oldest, Newest: newest, Published: newest, Evicted: newest - size,
			Dropped: d.dropped.Load(), Subscribers: d.subscribers.Load(),
		},
	}, nil
}

// event returns the kept events, and the one among them that text numbers.
func (d *devtools) event(text string) (kept []feed.Event, found feed.Event, err error) {
	seq, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return nil, found, server.Refuse(http.StatusBadRequest, "%q is not a sequence number", text)
	}
	kept, _ = d.feed.After(0)
	if len(kept) == 0 || seq < kept[0].Seq || seq > kept[len(kept)-1].Seq {
		return nil, found, server.Refuse(http.StatusNotFound, "event %d not found", seq)
	}
	return kept, kept[seq-kept[0].Seq], nil
}

func (d *devtools) inspect(r *http.Request) (_ any, err error) {
	found := struct {
		Kind    string `json:"kind"`
		ID      string `json:"id"`
		Payload any    `json:"payload"`
	}{}
	found.Kind, found.ID, _ = strings.Cut(r.PathValue("what"), "/")
	switch {
	case found.Kind == "event":
		_, found.Payload, err = d.event(found.ID)
	case found.Kind == "queue" && api.CheckQueueName(found.ID) == nil:
		found.Payload, err = peekQueue(r.Context(), d.store, found.ID)
	case found.Kind == "worker":
		w := api.Lookup[*api.Worker](d.catalog, api.KindWorker, found.ID)
		if w == nil {
			return nil, server.Refuse(http.StatusNotFound, "worker %q not found", found.ID)
		}
		found.Payload, err = workerOf(r.Context(), d.store, w)
	default:
		err = server.Refuse(http.StatusBadRequest, "ask for inspect/event/SEQ, inspect/queue/NAME or inspect/worker/NAME")
	}
	return found, err
}

type node struct {
	Event feed.Event `json:"event"`
	// Cold marks an event of which only the number is still known.
	Cold bool `json:"cold"`
}

// trace returns an event, then what led to it, then what followed from it.
func (d *devtools) trace(r *http.Request) (any, error) {
	kept, root, err := d.event(r.PathValue("seq"))
	if err != nil {
		return nil, err
	}
	depth, nodes := clamped(r, "depth", defaultDepth, maxDepth), []node{{Event: root}}
	for parent := root.ParentSeq; parent != 0 && len(nodes) <= depth; {
		n := node{Event: feed.Event{Seq: parent}, Cold: parent < kept[0].Seq}
		if !n.Cold {
			n.Event = kept[parent-kept[0].Seq]
		}
		nodes = append(nodes, n)
		parent = n.Event.ParentSeq
	}
	levels := map[int64]int{root.Seq: 0}
	for _, e := range kept {
		if level, related := levels[e.ParentSeq]; related && level < depth {
			nodes = append(nodes, node{Event: e})
			levels[e.Seq] = level + 1
		}
	}
	return struct {
		Root  int64  `json:"root_seq"`
		Depth int    `json:"depth"`
		Nodes []node `json:"nodes"`
	}{root.Seq, depth, nodes}, nil
}
