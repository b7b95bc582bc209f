package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/controllers"
	"leather/internal/base/memory"
	"leather/internal/base/version"
	"leather/store"
)

const forceUsage = "Take the resources and queues that another workspace has in this state directory."

func serveCommand(e *env) *cobra.Command {
	var (
		paths []string
		force bool
	)
	cmd := &cobra.Command{
		Use:   "serve [-f DIR]...",
		Short: "Run the controllers",
		Long: `Run everything that has been applied, and keep it equal to its resources.
Each -f is watched while this server runs; edits take effect as they are saved.`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{helpSettings: "model llm-endpoint api api-addr tls-addr webhook-addr tannery skill-source store node-name node-label max-runs run-duration max-jobs log-level pretty stats"},
		RunE:        func(cmd *cobra.Command, _ []string) error { return e.serve(cmd.Context(), paths, force) },
	}
	addFileFlag(cmd, &paths, "A `PATH` to watch: a directory or a file. Can be repeated.")
	cmd.Flags().BoolVar(&force, "force", false, forceUsage)
	return cmd
}

func (e *env) serve(ctx context.Context, paths []string, force bool) (err error) {
	if e.settings.TLSCert != "" && e.settings.TLSAddr == "" {
		return usagef("tls_cert needs tls_addr, the HOST:PORT on which to use it")
	}
	if e.settings.Replay != "" || e.settings.ReplayLive != "" {
		if e.settings.TLSAddr != "" {
			e.warn("a replay is not served on tls_addr")
		}
		return e.serveReplay(ctx)
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	opts := controllers.Options{Classic: usesClassic(e.settings, len(paths) > 0), SkillDirs: e.watchedSkillDirs(), Force: force}
	if opts.Paths, err = absolute(paths); err != nil {
		return err
	}
	h, err := e.openHost(ctx, "leather serve", &opts)
	if errors.As(err, new(*store.LockedError)) {
		return &exitError{2, err}
	} else if err != nil {
		return err
	}
	if err := h.start(ctx, opts); err != nil {
		return err
	}
	h.printBanner(ctx)
	h.log.Info("serving", "state_dir", h.store.Dir())
	defer memory.Manage()()
	h.await(ctx, signals)
	h.stop(ctx, drainTimeout, signals)
	e.printTotals(e.out, h.display)
	return h.listeners.err()
}

// printBanner tells a person what has started. Scripts have /healthz and the log.
func (h *host) printBanner(ctx context.Context) {
	var loaded []string
	for _, kind := range []string{api.KindAgent, api.KindLifecycle, api.KindCuring, api.KindWorker, api.KindWebhook} {
		objects := slices.DeleteFunc(slices.Clone(h.system.Catalog().List(kind)), api.IsInactive)
		if len(objects) > 0 {
			loaded = append(loaded, count(len(objects), strings.ToLower(kind)))
		}
	}
	for _, obj := range h.system.Catalog().List(api.KindSource) {
		if s := obj.(*api.Source); s.Spec.Git != nil && s.Status.Commit == "" && !api.IsSuspended(s) && !api.IsInactive(s) {
			loaded = append(loaded, "fetching "+s.Ref().String())
		}
	}
	if len(loaded) == 0 {
		loaded = []string{"nothing yet; add resources with leather apply -f DIR"}
	}
	fmt.Fprintf(h.out, "leather %s\n  state:   %s\n  loaded:  %s\n", version.Version(), h.store.Dir(), strings.Join(loaded, ", "))
	if at := h.store.Location(); at.Shared() {
		fmt.Fprintf(h.out, "  store:   %s\n  node:    %s\n", at, h.system.Node().Name())
	}
	if h.listeners.api != nil {
		fmt.Fprintf(h.errOut, "  api:     http://%s\n", h.listeners.api.Addr())
	}
	if h.listeners.tls != nil {
		fmt.Fprintf(h.errOut, "  tls:     https://%s\n", h.listeners.tls.Addr())
	}
	h.pointAtPage(ctx, h.listeners.api, "leather ui opens it")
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
