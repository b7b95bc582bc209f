package server

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"leather/store"
)

const (
	// streamPause keeps a stream from rereading a busy store for every commit.
	streamPause  = 50 * time.Millisecond
	writeTimeout = 30 * time.Second
)

// errDone ends a stream that has nothing more to say.
var errDone = errors.New("the stream is complete")

// stream is a reply of JSON lines that goes on while the store changes.
type stream struct {
	w       http.ResponseWriter
	started bool
}

func (st *stream) start() {
	if !st.started {
		st.started = true
		st.w.Header().Set("Content-Type", "application/json")
		st.w.WriteHeader(http.StatusOK)
	}
}

func (st *stream) send(line any) error {
	st.start()
	control := http.NewResponseController(st.w)
	// A writer that has no deadlines has no network that could stall.
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	return json.NewEncoder(st.w).Encode(line)
}

func (st *stream) flush() error {
	st.start()
	control := http.NewResponseController(st.w)
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	return control.Flush()
}

// follow calls look now and after each change to the topics, until it fails,
// ctx ends or the listener shuts down.
func (s *Server) follow(ctx context.Context, st *stream, look func(store.Reader) error, topics ...store.Topic) error {
	ctx, cancel := UntilShutdown(ctx)
	defer cancel()
	changed, stop := s.opts.Store.Watch(topics...)
	defer stop()
	for {
		err := look(s.opts.Store.Read(ctx))
		if err == nil {
			err = st.flush()
		}
		if errors.Is(err, errDone) || ctx.Err() != nil {
			return nil //nolint:nilerr // the caller has gone, or has been told all
		} else if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(streamPause):
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		}
	}
}
