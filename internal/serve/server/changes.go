package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"leather/store"
)

const (
	// changesPause bounds how often a busy store makes its readers read again.
	changesPause = 250 * time.Millisecond
	pingInterval = 15 * time.Second
)

var changeTopics = []store.Topic{store.Resources, store.Records, store.Queues, store.Approvals, store.Events}

// changes streams which parts of the store are worth reading again, as server-sent
// events. The first names them all, so there is no position to lose: a reader who
// reconnects, to this server or to another, misses nothing.
func (s *Server) changes(w http.ResponseWriter, r *http.Request) error {
	if s.opts.Live == nil {
		return Refuse(http.StatusServiceUnavailable, "%s", noServer(s.opts.Store))
	}
	ctx, cancel := UntilShutdown(r.Context())
	defer cancel()
	each := map[store.Topic]<-chan struct{}{}
	for _, topic := range changeTopics {
		changed, stop := s.opts.Store.Watch(topic)
		defer stop()
		each[topic] = changed
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache")
	control := http.NewResponseController(w)
	tick := time.NewTicker(changesPause)
	defer tick.Stop()
	for topics, sent := changeTopics, (time.Time{}); ctx.Err() == nil; topics = woken(each) {
		if len(topics) > 0 || time.Since(sent) > pingInterval {
			sent = time.Now()
			_ = control.SetWriteDeadline(sent.Add(writeTimeout)) // without deadlines there is no network to stall
			if _, err := w.Write(changeEvent(topics)); err != nil || control.Flush() != nil {
				break
			}
		}
		select {
		case <-ctx.Done():
		case <-tick.C:
		}
	}
	return nil
}

func woken(each map[store.Topic]<-chan struct{}) (topics []store.Topic) {
	for _, topic := range changeTopics {
		select {
		case <-each[topic]:
			topics = append(topics, topic)
		default:
		}
	}
	return topics
}

func changeEvent(topics []store.Topic) []byte {
	if len(topics) == 0 {
		return []byte(": ping\n\n")
	}
	names, _ := json.Marshal(topics) // strings always encode
	return fmt.Appendf(nil, "event: change\ndata: {\"topics\":%s}\n\n", names)
}
