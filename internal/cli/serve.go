package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/app"
	"leather/internal/base/memory"
	"leather/internal/base/version"
	"leather/internal/cli/output"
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
		Args: cobra.NoArgs,
		Annotations: map[string]string{helpSettings: "model llm-endpoint api api-addr tls-addr webhook-addr tannery skill-source " +
			"store node-name node-label max-runs run-duration max-jobs log-level pretty stats"},
		RunE: func(cmd *cobra.Command, _ []string) error { return e.launcher().serve(cmd.Context(), paths, force) },
	}
	addFileFlag(cmd, &paths, "A `PATH` to watch: a directory or a file. Can be repeated.")
	cmd.Flags().BoolVar(&force, "force", false, forceUsage)
	return cmd
}

func (l serverLauncher) serve(ctx context.Context, paths []string, force bool) (err error) {
	if l.settings.TLSCert != "" && l.settings.TLSAddr == "" {
		return usagef("tls_cert needs tls_addr, the HOST:PORT on which to use it")
	}
	if l.settings.Replay != "" || l.settings.ReplayLive != "" {
		if l.settings.TLSAddr != "" {
			l.streams.Warn("a replay is not served on tls_addr")
		}
		return l.serveReplay(ctx)
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer signal.Stop(signals)
	paths, err = absolute(paths)
	if err != nil {
		return err
	}
	opts := app.ServerOptions{Command: "leather serve", Paths: paths, SkillDirs: watchedSkillDirs(l.settings), Force: force}
	server, d, err := l.start(ctx, opts)
	if errors.As(err, new(*store.LockedError)) {
		return &exitError{2, err}
	}
	if err != nil {
		return err
	}
	printBanner(l.streams, server)
	apiAddr, _ := server.Addrs()
	printUILine(l.streams, apiAddr, app.APIToken(ctx, l.settings, l.secrets), "leather ui opens it")
	d.log.Info("serving", "state_dir", server.Store().Dir())
	stopManaging := memory.Manage()
	defer stopManaging()
	awaitStop(ctx, server, l.settings.RunDuration, signals, d.log)
	err = stopServer(ctx, server, drainTimeout, signals)
	d.printTotals(l.streams.Out)
	return err
}

// printBanner tells a person what has started. Scripts have /healthz and the log.
func printBanner(streams *output.Streams, server *app.Server) {
	fmt.Fprintf(streams.Out, "leather %s\n", version.Version())
	fmt.Fprintf(streams.Out, "  state:   %s\n", server.Store().Dir())
	fmt.Fprintf(streams.Out, "  loaded:  %s\n", describeLoaded(server.Catalog()))
	if at := server.Store().Location(); at.Shared() {
		fmt.Fprintf(streams.Out, "  store:   %s\n  node:    %s\n", at, server.NodeName())
	}
	apiAddr, tlsAddr := server.Addrs()
	if apiAddr != nil {
		fmt.Fprintf(streams.ErrOut, "  api:     http://%s\n", apiAddr)
	}
	if tlsAddr != nil {
		fmt.Fprintf(streams.ErrOut, "  tls:     https://%s\n", tlsAddr)
	}
}

func describeLoaded(catalog api.Catalog) string {
	var loaded []string
	counted := []string{api.KindAgent, api.KindLifecycle, api.KindCuring, api.KindWorker, api.KindWebhook, api.KindChannel}
	for _, kind := range counted {
		objects := slices.DeleteFunc(slices.Clone(catalog.List(kind)), api.IsInactive)
		if len(objects) > 0 {
			loaded = append(loaded, output.Count(len(objects), strings.ToLower(kind)))
		}
	}
	for _, obj := range catalog.List(api.KindSource) {
		s := obj.(*api.Source)
		if s.Spec.Git != nil && s.Status.Commit == "" && !api.IsSuspended(s) && !api.IsInactive(s) {
			loaded = append(loaded, "fetching "+s.Ref().String())
		}
	}
	if len(loaded) == 0 {
		return "nothing yet; add resources with leather apply -f DIR"
	}
	return strings.Join(loaded, ", ")
}

func absolute(paths []string) (abs []string, err error) {
	for _, path := range paths {
		if path == "-" {
			return nil, usagef("standard input cannot be watched; use leather apply -f -")
		}
		if _, err := os.Stat(path); err != nil {
			return nil, err
		}
		path, err = filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		abs = append(abs, path)
	}
	return abs, nil
}

// awaitStop returns when it is time to stop, and reloads at each SIGHUP until then. A limit of 0 is none.
func awaitStop(ctx context.Context, server *app.Server, limit time.Duration, signals <-chan os.Signal, log *slog.Logger) {
	var timeUp <-chan time.Time
	if limit > 0 {
		timeUp = time.After(limit)
	}
	for {
		select {
		case sig := <-signals:
			if sig == syscall.SIGHUP {
				log.Info("reloading")
				server.Reload()
				continue
			}
		case <-timeUp:
		case <-server.JobsDone():
		case <-server.Failed():
		case <-ctx.Done():
		}
		return
	}
}
