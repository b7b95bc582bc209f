package app

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/controllers"
	"leather/internal/agent"
	"leather/internal/base/secret"
	"leather/internal/base/version"
	"leather/internal/legacy"
	"leather/internal/legacy/history"
	"leather/internal/serve/mcpserver"
	"leather/internal/serve/server"
	"leather/internal/spec/config"
	"leather/internal/work"
	"leather/internal/work/cluster"
	"leather/internal/work/intake"
	"leather/internal/work/telemetry/feed"
	"leather/internal/work/telemetry/metrics"
	"leather/internal/work/telemetry/tracing"
	"leather/reconciler"
	"leather/store"
)

// skillsSource is the Source of [ServerOptions.SkillDirs].
const skillsSource = "skill-dirs"

// ServerOptions say what a [Server] runs.
type ServerOptions struct {
	// Command is what another process is told holds the state directory.
	Command  string
	Settings *config.Settings
	Secrets  *secret.Resolver
	Log      *slog.Logger

	// Paths are absolute, and watched for resources. SkillDirs are watched for SKILL.md files; the first wins.
	Paths, SkillDirs []string
	// Values are those of each of Paths that is a pack.
	Values map[string]map[string]string
	// Force lets the server take, at the start, what belongs to another workspace.
	Force bool
	// Workflow is for a command that takes the place of a server for one input. It runs only curings,
	// always has an API listener, keeps no history and offers nothing over MCP.
	Workflow bool
	// Prepare, if set, is called once the sources are stored and before anything runs. Its error ends the start.
	Prepare func(context.Context, *store.Store) error

	// These are those of [work.Options].
	Tracer *tracing.Tracer
	Watch  func(*api.Run, agent.Event)
	Report func(work.Report)

	// sourceClock is set by tests: see [controllers.Options].
	sourceClock func() time.Time
}

// Server works a store's queues and answers for it: a [Runtime], the controllers and the listeners.
type Server struct {
	opts      ServerOptions
	store     *store.Store
	node      *cluster.Node
	runtime   *Runtime
	manager   *controllers.Manager
	webhooks  *intake.Webhooks
	history   *history.Recorder
	listeners *listeners
	handler   *server.Server
	// mcp is nil in a workflow.
	mcp      *mcpserver.Service
	stopping atomic.Bool
	// unlock frees the state directory, and stopServing tells other processes that no server runs on the store.
	unlock, stopServing func()
}

// StartServer locks and opens the store, and returns once every resource has been reconciled and the listeners answer.
// The error is a [*store.LockedError] if another process has the store. Call [Server.Shutdown], then [Server.Close].
func StartServer(ctx context.Context, o ServerOptions) (*Server, error) {
	artifactDir, err := legacy.ArtifactDir(o.Settings)
	if err != nil {
		return nil, err
	}
	s := &Server{opts: o, history: history.FromSettings(o.Settings, o.Secrets.Scrub, o.Log)}
	if err := s.openStore(ctx); err != nil {
		return nil, err
	}
	if err := s.start(ctx, artifactDir); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) openStore(ctx context.Context) error {
	unlock, err := store.Lock(s.opts.Settings.StateDir, s.opts.Command)
	if err != nil {
		return err
	}
	s.store, err = s.opts.Settings.Location().Open(ctx)
	if err != nil {
		unlock()
		return err
	}
	s.unlock = unlock
	return nil
}

func (s *Server) start(ctx context.Context, artifactDir string) (err error) {
	settings := s.opts.Settings
	s.stopServing, err = s.store.RegisterServer()
	if err != nil {
		return err
	}
	s.node, err = cluster.Join(ctx, cluster.Options{
		Store: s.store, Log: s.opts.Log, Name: settings.Node(), Labels: settings.NodeLabels,
		Version: version.Version(), MaxRuns: settings.MaxRuns, Guest: s.opts.Workflow,
	})
	if err != nil {
		return err
	}
	// The ports are bound first, so that a busy one starts nothing.
	token := APIToken(ctx, settings, s.opts.Secrets)
	s.listeners, err = listen(settings, s.opts.Workflow, token, s.opts.Log)
	if err != nil {
		return err
	}
	if err := s.startControllers(ctx, artifactDir); err != nil {
		_ = s.listeners.close() // none has been served
		return err
	}
	s.handler = s.newHandler(ctx)
	s.listeners.serve(s.handler)
	return nil
}

// startControllers puts the runtime together, and hands its parts to the controllers.
func (s *Server) startControllers(ctx context.Context, artifactDir string) (err error) {
	o := s.opts
	loop := reconciler.New(reconciler.Options{Store: s.store, Log: o.Log, Scrub: o.Secrets.Scrub})
	parts := &serverParts{
		loop: loop, node: s.node, feed: new(feed.Feed), metrics: metrics.New(s.store, loop.Catalog()), curingsOnly: o.Workflow,
	}
	if url := s.listeners.intakeURL(); url != "" {
		parts.childEnv = []string{"LEATHER_INTAKE_URL=" + url}
	}
	s.runtime, err = newRuntime(Options{
		Catalog: loop.Catalog(), Settings: o.Settings, Secrets: o.Secrets, Log: o.Log, Store: s.store,
		ArtifactDir: artifactDir, Tracer: o.Tracer, Watch: o.Watch, Report: s.report,
	}, parts)
	if err != nil {
		return err
	}
	r := s.runtime
	o.Secrets.Setting = func(name string) string { return r.settings.Load().Value(name) }
	s.webhooks = &intake.Webhooks{
		Store: s.store, Catalog: loop.Catalog(), Secrets: o.Secrets, Log: o.Log, Feed: parts.feed, Counted: loop.Refresh,
	}
	s.manager = controllers.NewManager(controllers.Dependencies{
		Store: s.store, Node: s.node, Settings: &r.settings, Secrets: o.Secrets, Log: o.Log, Loop: loop,
		Engine: r.engine, Models: r.models, MCPServers: r.mcpServers, Tools: r.tools, UsesFiles: r.builtins.UsesFiles,
		Webhooks: s.webhooks, OnReconciled: parts.metrics.Reconciled,
	}, controllers.Options{
		Paths: o.Paths, Values: o.Values, Sources: s.settingsSources(), Force: o.Force, CuringsOnly: o.Workflow,
		Prepare: s.prepare, SourceClock: o.sourceClock,
	})
	if err := s.manager.Start(ctx); err != nil {
		return errors.Join(err, r.Close())
	}
	return nil
}

// settingsSources returns the specs of the Sources that the settings name.
func (s *Server) settingsSources() map[string]api.SourceSpec {
	specs := map[string]api.SourceSpec{}
	if legacy.InUse(s.opts.Settings, len(s.opts.Paths) > 0) {
		specs[api.OwnerDirectories] = api.SourceSpec{Directories: new(s.opts.Settings.Classic())}
	}
	if len(s.opts.SkillDirs) > 0 {
		specs[skillsSource] = api.SourceSpec{Skills: s.opts.SkillDirs, AllowEmpty: true}
	}
	return specs
}

func (s *Server) prepare(ctx context.Context) error {
	if err := legacy.TakeOver(ctx, s.store, s.opts.Settings, s.opts.Log); err != nil {
		return err
	}
	if s.opts.Prepare == nil {
		return nil
	}
	return s.opts.Prepare(ctx, s.store)
}

func (s *Server) report(r work.Report) {
	if !s.opts.Workflow {
		s.history.Report(r)
	}
	if s.opts.Report != nil {
		s.opts.Report(r)
	}
}

// Store returns the store, which stays open until [Server.Close].
func (s *Server) Store() *store.Store { return s.store }

// Catalog returns the resources with their newest status.
func (s *Server) Catalog() api.Catalog { return s.runtime.opts.Catalog }

// NodeName returns the server's name among those that share the store.
func (s *Server) NodeName() string { return s.node.Name() }

// Addrs returns the addresses of the API listener and the TLS listener. Each is nil unless it was asked for.
func (s *Server) Addrs() (plain, tls net.Addr) {
	return addrOf(s.listeners.api), addrOf(s.listeners.tls)
}

// Reload reads the settings and every source again now, and reconciles everything.
func (s *Server) Reload() { s.manager.Reload() }

// JobsDone is closed once the jobs that the max_jobs setting allows are done.
func (s *Server) JobsDone() <-chan struct{} { return s.runtime.engine.Spent() }

// Failed is closed if a listener stops by itself. [Server.Shutdown] then says why.
func (s *Server) Failed() <-chan struct{} { return s.listeners.http.failed }

// Shutdown stops taking work, and waits for the runs in flight until ctx ends. One that is cut short resumes at
// the next start. The listeners close last, as the runs' tools may call them. The error is that of one which failed.
func (s *Server) Shutdown(ctx context.Context) error {
	s.opts.Log.Info("stopping")
	s.stopping.Store(true)
	s.manager.Shutdown(ctx)
	var errs []error
	if s.mcp != nil {
		errs = append(errs, s.mcp.Close())
	}
	errs = append(errs, s.runtime.Close())
	errs = append(errs, s.listeners.close())
	return errors.Join(errs...)
}

// Close leaves the cluster, and closes and unlocks the store.
func (s *Server) Close() error {
	defer s.unlock()
	if s.node != nil {
		s.node.Leave(context.Background())
	}
	if s.stopServing != nil {
		s.stopServing()
	}
	return s.store.Close()
}

// APIToken returns a function that reads this machine's API token.
func APIToken(ctx context.Context, s *config.Settings, secrets *secret.Resolver) func() (string, error) {
	return func() (string, error) { return server.Token(ctx, s.StateDir, s.APIToken, secrets) }
}
