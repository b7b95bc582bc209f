package cli

import (
	"context"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/controllers"
	"leather/internal/base/secret"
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
			return e.serveMCP(ctx, f)
		},
	}
	addFileFlag(cmd, &f.paths, "Offer only what this `PATH` declares, and follow its edits. Can be repeated.")
	cmd.Flags().StringVar(&f.addr, "http", "", "Serve streamable HTTP on this `ADDR`, instead of stdio.")
	cmd.Flags().DurationVar(&f.wait, "wait", mcpserver.DefaultWait, "How long a curing's tool waits for the artifact before it answers with an id.")
	return cmd
}

func (e *env) serveMCP(ctx context.Context, f mcpServeFlags) error {
	e.settings.Pretty = false // stdout is the protocol's
	d, err := e.openDisplay(false)
	if err != nil {
		return err
	}
	settings := func() *config.Settings { return e.settings }
	opts := mcpserver.Options{Settings: settings, Secrets: e.secrets, Log: d.log, Wait: f.wait, OnlyFiles: len(f.paths) > 0}
	if e.settings.Server != "" {
		d.log.Info("with --server only curings are offered; for its agents too, connect to the server's own " + mcpserver.Path)
		opts.Remote, err = e.connect(ctx, existing, false)
	} else if err = e.report(e.readFiles(f.paths)); err == nil {
		opts.Files, opts.Report, opts.Tracer = e.followFiles(f.paths), e.newHistory(d.log).Report, e.openTracer(d.log)
		opts.Store, err = e.openStore(ctx)
	}
	if err != nil {
		return err
	}
	service := mcpserver.New(ctx, opts)
	defer service.Close()
	if f.addr == "" {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a client that has gone must not kill us before its runs are recorded
		return service.ServeStdio(ctx, e.stdin, e.stdout)
	}
	token := e.apiToken(ctx)
	if _, err := token(); err != nil {
		return err
	}
	listener, err := listenTCP("--http", f.addr)
	if err != nil {
		return err
	}
	handler := server.Bare(e.secrets, d.log)
	handler.Handle(mcpserver.Path, service.Handler())
	l := serveAlone(listener, handler.TCP(token, listener.Addr()), d.log)
	d.log.Info("mcp listening", "addr", listener.Addr().String(), "path", mcpserver.Path)
	l.await(ctx)
	_ = service.Close() // ends the calls that the listener would wait for
	l.close()
	return l.err()
}

// followFiles returns a function that gives what -f, the classic directories and the skill
// directories declare now. A broken file keeps what it last declared, and is warned of once.
func (e *env) followFiles(paths []string) func() api.Set {
	var (
		mu     sync.Mutex
		loader load.Loader
		last   api.Set
	)
	s, news := e.settings, problemNews{}
	return func() api.Set {
		mu.Lock()
		defer mu.Unlock()
		var results []*load.Result
		if usesClassic(s, len(paths) > 0) {
			results = append(results, loader.Directories(api.Directories{AgentDir: s.AgentDir, ToolDir: s.ToolDir, MCPServersFile: s.MCPServersFile}, s.WorkDir))
		}
		for _, path := range paths {
			results = append(results, loader.Path(secret.Path(s.WorkDir, path)))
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
		e.warn(news.of(problems)...)
		last = now
		return now
	}
}

// addMCP offers the server's exposed resources at /mcp.
func (h *host) addMCP(ctx context.Context, opts controllers.Options) {
	if h.history == nil {
		return // a workflow offers nothing
	}
	service := mcpserver.New(ctx, mcpserver.Options{
		Store: h.store, Wait: mcpserver.DefaultWait, Settings: h.system.Settings, Secrets: h.secrets, Log: h.log,
		Feed: h.feed, Metrics: h.system.Metrics(), Tracer: opts.Tracer, Watch: opts.Watch, Report: opts.Report,
	})
	h.closers = append([]io.Closer{service}, h.closers...) // ahead of the store, in which its runs end
	h.handler.Handle(mcpserver.Path, service.Handler())
}
