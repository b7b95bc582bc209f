package server

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	headerTimeout = 10 * time.Second
	bodyTimeout   = time.Minute
	idleTimeout   = 2 * time.Minute
)

type shutdownKey struct{}

// NewHTTP returns a server that drops slow and idle clients. Streams run for as
// long as they like, and end when it shuts down.
func NewHTTP(h http.Handler, log *slog.Logger) *http.Server {
	running, shutdown := context.WithCancel(context.Background())
	srv := &http.Server{
		Handler: h, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: bodyTimeout, IdleTimeout: idleTimeout,
		BaseContext: func(net.Listener) context.Context {
			return context.WithValue(context.Background(), shutdownKey{}, running)
		},
	}
	srv.RegisterOnShutdown(shutdown)
	return srv
}

// UntilShutdown makes a request's context also end when its server, from
// [NewHTTP], starts to shut down. A reply that never ends by itself needs it.
func UntilShutdown(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	running, ok := ctx.Value(shutdownKey{}).(context.Context)
	if !ok {
		return ctx, cancel
	}
	stop := context.AfterFunc(running, cancel)
	return ctx, func() { stop(); cancel() }
}

// EndOnShutdown applies [UntilShutdown] to each request of a handler.
func EndOnShutdown(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := UntilShutdown(r.Context())
		defer cancel()
		h.ServeHTTP(w, r.WithContext(ctx))
	})
}
