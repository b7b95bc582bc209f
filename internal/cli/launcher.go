package cli

import (
	"context"
	"os"
	"syscall"
	"time"

	"leather/internal/app"
	"leather/internal/base/secret"
	"leather/internal/cli/output"
	"leather/internal/spec/config"
)

// drainTimeout is how long runs in flight get to end. One that needs longer resumes at the next start.
const drainTimeout = 30 * time.Second

// serverLauncher starts a server in this process.
type serverLauncher struct {
	streams  *output.Streams
	settings *config.Settings
	secrets  *secret.Resolver
	closers  *closerList
	values   givenValues
}

// start completes opts with the command's settings and a display, and starts a server.
// The caller stops it with [stopServer]. Its store is closed when the command ends.
func (l serverLauncher) start(ctx context.Context, opts app.ServerOptions) (*app.Server, *display, error) {
	values, err := l.values.byPath(l.streams, opts.Paths)
	if err != nil {
		return nil, nil, err
	}
	opts.Values = values
	d, err := openDisplay(l.streams, l.settings, l.secrets, l.closers, opts.Workflow)
	if err != nil {
		return nil, nil, err
	}
	if opts.Workflow {
		d.pages = l.streams.Progress
	}
	opts.Settings, opts.Secrets, opts.Log = l.settings, l.secrets, d.log
	opts.Tracer, opts.Watch, opts.Report = openTracer(l.closers, d.log), d.watch, d.ended
	server, err := app.StartServer(ctx, opts)
	if err != nil {
		return nil, nil, err
	}
	l.closers.add(server)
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
