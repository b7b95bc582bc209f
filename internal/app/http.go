package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"leather/internal/serve/server"
)

// requestGrace is how long requests in flight get to end at a shutdown.
const requestGrace = 5 * time.Second

// HTTPServers are HTTP servers that stop together. Close them.
type HTTPServers struct {
	log     *slog.Logger
	servers []*http.Server
	serving sync.WaitGroup
	// failed is closed, with fault set, if one of them stops by itself.
	failed   chan struct{}
	failOnce sync.Once
	fault    error
}

// ServeHTTP serves one handler on one listener, in the background.
func ServeHTTP(listener net.Listener, handler http.Handler, log *slog.Logger) *HTTPServers {
	h := newHTTPServers(log)
	h.serve(listener, handler)
	return h
}

func newHTTPServers(log *slog.Logger) *HTTPServers {
	return &HTTPServers{log: log, failed: make(chan struct{})}
}

func (h *HTTPServers) serve(listener net.Listener, handler http.Handler) {
	s := server.NewHTTP(handler, h.log)
	h.servers = append(h.servers, s)
	h.serving.Go(func() {
		err := s.Serve(listener)
		if errors.Is(err, http.ErrServerClosed) {
			return
		}
		h.failOnce.Do(func() {
			h.fault = fmt.Errorf("listen on %s: %w", listener.Addr(), err)
			close(h.failed)
		})
	})
}

// Wait returns when ctx ends or a server fails.
func (h *HTTPServers) Wait(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-h.failed:
	}
}

// Close gives the requests in flight a few seconds to end. It says why a server has stopped by itself, if one has.
func (h *HTTPServers) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), requestGrace)
	defer cancel()
	for _, s := range h.servers {
		if err := s.Shutdown(ctx); err != nil {
			_ = s.Close() // drops the clients that are left
		}
	}
	h.serving.Wait()
	return h.fault
}

// ListenTCP listens on an address. Its error names the flag that gives another.
func ListenTCP(flag, addr string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another %s", err, flag)
	}
	return listener, nil
}

// ListenLoopback listens on a loopback port that the system chooses.
func ListenLoopback() (net.Listener, error) { return net.Listen("tcp", "127.0.0.1:0") }
