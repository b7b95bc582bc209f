package cli

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"syscall"
	"time"

	"leather/internal/app"
	"leather/internal/legacy/history"
	"leather/internal/work"
	"leather/internal/work/telemetry/tracing"
)

// drainTimeout is how long runs in flight get to end. One that needs longer resumes at the next start.
const drainTimeout = 30 * time.Second

// startServer completes opts with the command's settings and a display, and starts a server.
// The caller stops it with [stopServer]. Its store is closed when the command ends.
func (e *env) startServer(ctx context.Context, opts app.ServerOptions) (*app.Server, *display, error) {
	d, err := e.openDisplay(opts.Workflow)
	if err != nil {
		return nil, nil, err
	}
	opts.Settings, opts.Secrets, opts.Log = e.settings, e.secrets, d.log
	opts.Tracer, opts.Watch, opts.Report = e.openTracer(d.log), d.watch, d.ended
	server, err := app.StartServer(ctx, opts)
	if err != nil {
		return nil, nil, err
	}
	e.closers.add(server)
	return server, d, nil
}

// stopServer gives the runs in flight some time to end. A signal cuts that short.
func stopServer(ctx context.Context, server *app.Server, grace time.Duration, signals <-chan os.Signal) error {
	drain, cutShort := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cutShort()
	stopped := make(chan error)
	go func() { stopped <- server.Shutdown(drain) }()
	for {
		select {
		case sig := <-signals:
			if sig != syscall.SIGHUP {
				cutShort()
			}
		case err := <-stopped:
			return err
		}
	}
}

// reportTo returns a function that tells both the display and the history of each attempt.
func (d *display) reportTo(runs *history.Recorder) func(work.Report) {
	return func(r work.Report) {
		runs.Report(r)
		d.ended(r)
	}
}

// openTracer returns nil unless traces are asked for.
// The last spans are sent when the command ends, while the log is still open.
func (e *env) openTracer(log *slog.Logger) *tracing.Tracer {
	t := tracing.FromEnv(log)
	flush := closerList{closerFunc(func() error {
		t.Close()
		return nil
	})}
	e.closers = slices.Concat(flush, e.closers)
	return t
}

type closerFunc func() error

// Close implements [io.Closer].
func (f closerFunc) Close() error { return f() }
