package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"syscall"
	"time"

	"leather/api"
	"leather/controllers"
	"leather/internal/base/version"
	"leather/internal/legacy/history"
	"leather/internal/serve/server"
	"leather/internal/work"
	"leather/internal/work/cluster"
	"leather/internal/work/telemetry/feed"
	"leather/internal/work/telemetry/tracing"
	"leather/store"
)

// drainTimeout is how long runs in flight get to end. One that needs longer resumes at the next start.
const drainTimeout = 30 * time.Second

// fixtureHold lets a run that posts work take its own next reply first. Fixtures
// are written in that order, as classic leather looks at a queue once a second.
const fixtureHold = time.Second

// host is a process that works a store's queues and answers for it.
type host struct {
	*env
	*display
	store *store.Store
	feed  *feed.Feed
	// history is nil in a workflow, which keeps none.
	history   *history.Recorder
	system    *controllers.System
	handler   *server.Server
	listeners listeners
}

// openHost locks and opens the store, and completes opts. All of it is closed when the command ends.
func (e *env) openHost(ctx context.Context, command string, opts *controllers.Options) (_ *host, err error) {
	h := &host{env: e, feed: new(feed.Feed)}
	if h.display, err = e.openDisplay(opts.CuringsOnly); err != nil {
		return nil, err
	}
	if opts.ArtifactDir, err = e.artifactDir(); err != nil {
		return nil, err
	}
	unlock, err := store.Lock(e.settings.StateDir, command)
	if err != nil {
		return nil, err
	}
	if h.store, err = e.settings.Location().Open(ctx); err != nil {
		unlock()
		return nil, err
	}
	leave, err := h.store.Serve()
	if err != nil {
		defer unlock()
		return nil, errors.Join(err, h.store.Close())
	}
	e.closers = append(e.closers, closerFunc(func() error {
		defer unlock()
		if opts.Node != nil {
			opts.Node.Leave(context.WithoutCancel(ctx))
		}
		leave()
		return h.store.Close()
	}))
	if opts.Node, err = cluster.Join(ctx, cluster.Options{Store: h.store, Log: h.log, Name: e.settings.Node(), Labels: e.settings.NodeLabels,
		Version: version.Version(), MaxRuns: e.settings.MaxRuns, Guest: opts.CuringsOnly}); err != nil {
		return nil, err
	}
	opts.Store, opts.Settings, opts.Secrets, opts.Log, opts.Feed = h.store, e.settings, e.secrets, h.log, h.feed
	opts.Tracer = e.openTracer(h.log)
	opts.Prepared, opts.Watch, opts.Report = h.importClassic, h.watch, h.ended
	if !opts.CuringsOnly {
		h.history = e.newHistory(h.log)
		opts.Report = h.reportTo(h.history)
	}
	return h, nil
}

// reportTo returns a function that tells both the display and the history of each attempt.
func (d *display) reportTo(runs *history.Recorder) func(work.Report) {
	return func(r work.Report) {
		runs.Report(r)
		d.ended(r)
	}
}

// openTracer returns nil unless traces are asked for. The last spans are sent when the command ends, while the log is still open.
func (e *env) openTracer(log *slog.Logger) *tracing.Tracer {
	t := tracing.FromEnv(log)
	e.closers = append([]io.Closer{closerFunc(func() error { t.Close(); return nil })}, e.closers...)
	return t
}

type closerFunc func() error

// Close implements [io.Closer].
func (f closerFunc) Close() error { return f() }

// start binds the listeners first, so that a busy port starts nothing, and answers once everything is reconciled.
func (h *host) start(ctx context.Context, opts controllers.Options) (err error) {
	if opts.CuringsOnly {
		err = h.listeners.openForWorkflow(h.settings, h.log)
	} else {
		err = h.listeners.open(h.settings)
	}
	if err != nil {
		return err
	}
	token := h.apiToken(ctx)
	if url := h.listeners.intakeURL(); url != "" {
		opts.ChildEnv = []string{"LEATHER_INTAKE_URL=" + url}
		_, err = token()
	} else if h.listeners.tls != nil {
		_, err = token()
	}
	if err == nil {
		h.system, err = controllers.Start(ctx, opts)
	}
	if err != nil {
		h.listeners.close()
		return err
	}
	live := &server.Live{Catalog: h.system.Catalog(), Webhooks: h.system.Webhooks(), Settle: h.system.Settle, Feed: h.feed, AcquireModel: h.system.AcquireModel}
	live.Ready, live.Nodes = h.system.Ready, h.system.Node().Live
	if opts.CuringsOnly && h.settings.LLMProvider == api.ProviderFixture {
		live.IntakeHold = fixtureHold
	}
	h.handler = server.New(server.Options{Store: h.store, Secrets: h.secrets, Log: h.log, Endpoint: h.endpoint, Live: live})
	h.addClassicRoutes(h.history)
	h.addMCP(ctx, opts)
	h.listeners.serve(h.handler, token, h.log)
	return nil
}

// endpoint fails if the default Model gives calls nowhere to go.
func (h *host) endpoint() error {
	m := api.Lookup[*api.Model](h.system.Catalog(), api.KindModel, api.DefaultModel)
	if m == nil || m.Spec.Provider == api.ProviderOpenAI && m.Spec.Endpoint.IsZero() {
		return errors.New("no model endpoint is set")
	}
	return nil
}

// stop drains the runs before it closes the listeners, which their tools may call. A signal cuts the grace short.
func (h *host) stop(ctx context.Context, grace time.Duration, signals <-chan os.Signal) {
	h.log.Info("stopping")
	drain, cut := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cut()
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		h.system.Shutdown(drain)
	}()
	for {
		select {
		case sig := <-signals:
			if sig != syscall.SIGHUP {
				cut()
			}
		case <-drained:
			h.listeners.close()
			return
		}
	}
}
