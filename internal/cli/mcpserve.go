package cli

import (
	"context"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/app"
	"leather/internal/base/secret"
	"leather/internal/cli/output"
	"leather/internal/legacy"
	"leather/internal/legacy/history"
	"leather/internal/serve/mcpserver"
	"leather/internal/serve/server"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
)

type mcpServeFlags struct {
	paths []string
	addr  string
	wait  time.Duration
}

func mcpServeCommand(e *env) *cobra.Command {
	var f mcpServeFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Offer exposed agents and curings as MCP tools",
		Long: "Offer the Agents and Curings that say expose: true as MCP tools, with tools that read status.\n" +
			"It speaks on stdin and stdout, or with --http at /mcp, where it always needs the API token.\n" +
			"An agent runs in this process. A curing's work waits for leather serve.",
		Example:     "leather mcp serve -f agents\nleather mcp serve --http 127.0.0.1:7750",
		Args:        noArgsButFiles,
		Annotations: map[string]string{helpSettings: "state-dir model llm-endpoint server token"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case f.wait < 0:
				return usagef("--wait must not be negative")
			case cmd.Flags().Changed("http") && f.addr == "":
				return usagef("--http needs an address, such as 127.0.0.1:7750")
			case slices.Contains(f.paths, "-"):
				return usagef("-f takes a directory or a file here, as it is read again after each edit")
			case len(f.paths) > 0 && e.settings.Server != "":
				return usagef("-f offers the files of this machine and --server the curings of another; give one of them")
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			return newMCPExposer(e).serve(ctx, f)
		},
	}
	addFileFlag(cmd, &f.paths, "Offer only what this `PATH` declares, and follow its edits. Can be repeated.")
	cmd.Flags().StringVar(&f.addr, "http", "", "Serve streamable HTTP on this `ADDR`, instead of stdio.")
	cmd.Flags().DurationVar(&f.wait, "wait", mcpserver.DefaultWait,
		"How long a curing's tool waits for the artifact before it answers with an id.")
	return cmd
}

// mcpExposer offers exposed agents and curings as MCP tools.
type mcpExposer struct {
	streams  *output.Streams
	settings *config.Settings
	secrets  *secret.Resolver
	closers  *closerList
	files    fileReader
	conn     connector
	stores   storeOpener
}

func newMCPExposer(e *env) mcpExposer {
	return mcpExposer{
		streams: e.streams, settings: e.settings, secrets: e.secrets, closers: &e.closers,
		files: e.files(), conn: e.connector(), stores: e.stores(),
	}
}

func (x mcpExposer) serve(ctx context.Context, f mcpServeFlags) error {
	x.settings.Pretty = false // stdout is the protocol's
	d, err := openDisplay(x.streams, x.settings, x.secrets, x.closers, false)
	if err != nil {
		return err
	}
	opts, err := x.options(ctx, f, d.log)
	if err != nil {
		return err
	}
	service := mcpserver.New(ctx, opts)
	defer service.Close()
	if f.addr != "" {
		return serveMCPOverHTTP(ctx, service, f.addr, app.APIToken(ctx, x.settings, x.secrets), x.secrets, d.log)
	}
	// A client that has gone must not kill this process before its runs are recorded.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return service.ServeStdio(ctx, x.streams.In, x.streams.RawOut)
}

// options opens what is to be offered: the server of --server, or else the files and the store.
func (x mcpExposer) options(ctx context.Context, f mcpServeFlags, log *slog.Logger) (opts mcpserver.Options, err error) {
	s := x.settings
	opts = mcpserver.Options{
		Settings: func() *config.Settings { return s }, Secrets: x.secrets, Log: log, Wait: f.wait, OnlyFiles: len(f.paths) > 0,
	}
	if s.Server != "" {
		log.Info("with --server only curings are offered; for its agents too, connect to the server's own " + mcpserver.Path)
		opts.Remote, err = x.conn.connect(ctx, existing, false)
		return opts, err
	}
	if err := report(x.streams, x.files.read(f.paths)); err != nil {
		return opts, err
	}
	opts.Files = x.files.follow(f.paths)
	opts.Store, err = x.stores.open(ctx)
	if err != nil {
		return opts, err
	}
	runner, err := app.NewExposedRunner(app.Options{
		Settings: s, Secrets: x.secrets, Log: log, Store: opts.Store,
		Tracer: openTracer(x.closers, log), Report: history.FromSettings(s, x.secrets.Scrub, log).Report,
	})
	if err != nil {
		return opts, err
	}
	x.closers.addFirst(runner) // ahead of the store, which it reads
	opts.RunAgent = runner.RunAgent
	return opts, nil
}

func serveMCPOverHTTP(
	ctx context.Context, service *mcpserver.Service, addr string, token func() (string, error),
	secrets *secret.Resolver, log *slog.Logger,
) error {
	if _, err := token(); err != nil {
		return err
	}
	listener, err := app.ListenTCP("--http", addr)
	if err != nil {
		return err
	}
	handler := server.Bare(secrets, log)
	handler.AcceptTokens(service.Store())
	handler.Handle(mcpserver.Path, server.AnyToken, service.Handler())
	httpServer := app.ServeHTTP(listener, handler.TCP(token, listener.Addr()), log)
	log.Info("mcp listening", "addr", listener.Addr().String(), "path", mcpserver.Path)
	httpServer.Wait(ctx)
	_ = service.Close() // ends the calls that the listener would wait for
	return httpServer.Close()
}

// follow returns a function that gives what -f, the classic directories and the skill
// directories declare now. A broken file keeps what it last declared, and is warned of once.
func (r fileReader) follow(paths []string) func() api.Set {
	s := r.settings
	var (
		mu     sync.Mutex
		loader load.Loader
		last   api.Set
	)
	seen := seenProblems{}
	return func() api.Set {
		mu.Lock()
		defer mu.Unlock()
		var results []*load.Result
		if legacy.InUse(s, len(paths) > 0) {
			results = append(results, legacy.LoadAgents(&loader, s))
		}
		for _, path := range paths {
			results = append(results, loader.Tree(secret.Path(s.WorkDir, path), r.values.of(path)...).All()...)
		}
		now := api.NewSet(loader.Skills(s.SkillDirs("")).Objects...)
		var problems []load.Problem
		for _, r := range results {
			for ref, obj := range last {
				if file := obj.Head().Origin.File; r.Broken[file] != "" || r.Held[ref] != "" || slices.Contains(r.Empty, file) {
					now[ref] = obj
				}
			}
			maps.Copy(now, api.NewSet(r.Objects...))
			problems = append(problems, r.Errors()...)
		}
		r.streams.Warn(seen.warnings(problems)...)
		last = now
		return now
	}
}
