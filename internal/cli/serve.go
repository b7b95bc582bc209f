package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"leather/controllers"
	"leather/internal/config"
	"leather/internal/feed"
	"leather/internal/load"
	"leather/internal/server"
	"leather/store"
)

// drainTimeout is how long runs in flight get to end. One that needs longer resumes at the next start.
const drainTimeout = 30 * time.Second

func serveCommand(e *env) *cobra.Command {
	var paths []string
	cmd := &cobra.Command{
		Use:   "serve [-f DIR]...",
		Short: "Run the controllers",
		Long: `Run everything that has been applied, and keep it equal to its resources.
Each -f is watched while this server runs; edits take effect as they are saved.`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{helpSettings: "model llm_endpoint api api_addr webhook_addr tannery run_duration max_jobs log_level"},
		RunE:        func(cmd *cobra.Command, _ []string) error { return e.serve(cmd.Context(), paths) },
	}
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil, "a directory or file to watch; may be repeated")
	return cmd
}

// host is a process that works a store's queues and answers for it.
type host struct {
	*env
	log       *slog.Logger
	store     *store.Store
	feed      *feed.Feed
	system    *controllers.System
	handler   *server.Server
	listeners listeners
}

func (e *env) serve(ctx context.Context, paths []string) (err error) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	opts := controllers.Options{Classic: usesClassic(e.settings, len(paths) > 0)}
	if opts.Paths, err = absolute(paths); err != nil {
		return err
	}
	h, err := e.openHost(ctx, "leather serve", &opts)
	if errors.As(err, new(*store.LockedError)) {
		return &exitError{2, err}
	} else if err != nil {
		return err
	}
	if err := h.start(ctx, opts, e.settings.API); err != nil {
		return err
	}
	h.log.Info("serving", "state_dir", h.store.Dir())
	h.await(ctx, signals)
	h.stop(ctx, signals)
	return h.listeners.err()
}

func absolute(paths []string) (abs []string, err error) {
	for _, path := range paths {
		if path == "-" {
			return nil, usagef("standard input cannot be watched; use leather apply -f -")
		}
		if _, err := os.Stat(path); err != nil {
			return nil, err
		}
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		abs = append(abs, path)
	}
	return abs, nil
}

// usesClassic reports whether the classic directory settings are a source: when
// one is given or, with no -f, when a default place exists.
func usesClassic(s *config.Settings, hasPaths bool) bool {
	if slices.ContainsFunc([]string{"agent_dir", "tool_dir", "worker_dir", "mcp_servers_file", "tannery"}, s.IsSet) {
		return true
	}
	return !hasPaths && slices.ContainsFunc([]string{s.AgentDir, s.MCPServersFile}, func(path string) bool {
		_, err := os.Stat(path)
		return !errors.Is(err, fs.ErrNotExist)
	})
}

// openHost locks and opens the store, and completes opts. All of it is closed when the command ends.
func (e *env) openHost(ctx context.Context, command string, opts *controllers.Options) (*host, error) {
	h := &host{env: e, feed: new(feed.Feed)}
	log, logFile, err := e.settings.Logger(e.stderr, false, e.secrets.Scrub)
	if err != nil {
		return nil, err
	}
	h.log, e.closers = log, append(e.closers, logFile)
	if e.settings.Tannery != "" {
		dirs, err := load.Tannery(e.settings.Tannery)
		if err != nil {
			return nil, err
		}
		opts.ArtifactDir = dirs.ArtifactDir
	}
	unlock, err := store.Lock(e.settings.StateDir, command)
	if err != nil {
		return nil, err
	}
	if h.store, err = store.Open(ctx, e.settings.StateDir); err != nil {
		unlock()
		return nil, err
	}
	e.closers = append(e.closers, closerFunc(func() error {
		defer unlock()
		return h.store.Close()
	}))
	opts.Store, opts.Settings, opts.Secrets, opts.Log, opts.Feed = h.store, e.settings, e.secrets, h.log, h.feed
	return h, nil
}

type closerFunc func() error

// Close implements [io.Closer].
func (f closerFunc) Close() error { return f() }

// start binds the listeners first, so that a busy port starts nothing, and answers once everything is reconciled.
func (h *host) start(ctx context.Context, opts controllers.Options, withAPI bool) (err error) {
	if err := h.listeners.open(h.settings, withAPI); err != nil {
		return err
	}
	if h.listeners.api != nil {
		opts.ChildEnv = []string{fmt.Sprintf("LEATHER_INTAKE_URL=http://%s/intake", h.listeners.api.Addr())}
	}
	token := func() (string, error) { return server.Token(ctx, h.store.Dir(), h.settings.APIToken, h.secrets) }
	if h.listeners.api != nil {
		_, err = token()
	}
	if err == nil {
		h.system, err = controllers.Start(ctx, opts)
	}
	if err != nil {
		h.listeners.close()
		return err
	}
	h.handler = server.New(server.Options{Store: h.store, Secrets: h.secrets, Log: h.log,
		Live: &server.Live{Catalog: h.system.Catalog(), Webhooks: h.system.Webhooks(), Settle: h.system.Settle}})
	h.listeners.serve(h.handler, token, h.log)
	return nil
}

// await returns when it is time to stop.
func (h *host) await(ctx context.Context, signals <-chan os.Signal) {
	var timeUp <-chan time.Time
	if d := h.settings.RunDuration; d > 0 {
		timeUp = time.After(d)
	}
	for {
		select {
		case sig := <-signals:
			if sig == syscall.SIGHUP {
				h.log.Info("reloading")
				h.system.Reload()
				continue
			}
		case <-timeUp:
		case <-h.system.Spent():
		case <-h.listeners.failed:
		case <-ctx.Done():
		}
		return
	}
}

// stop drains the runs before it closes the listeners, which their tools may call. A second signal cuts the wait short.
func (h *host) stop(ctx context.Context, signals <-chan os.Signal) {
	h.log.Info("stopping")
	drain, cut := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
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
