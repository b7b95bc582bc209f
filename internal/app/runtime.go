// Package app is where leather is put together. A [Runtime] is all that it takes to run agents: the models,
// the tools, the MCP servers and the engine. A command such as run, chat or test has one by itself.
// A [Server] has one too, with the controllers that keep it equal to the resources, and the listeners.
package app

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/mcppool"
	"leather/internal/agent/models"
	"leather/internal/agent/tools"
	"leather/internal/agent/tools/builtin"
	"leather/internal/agent/tools/skill"
	"leather/internal/base/secret"
	"leather/internal/legacy/artifactfile"
	"leather/internal/serve/client"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
	"leather/internal/work"
	"leather/internal/work/cluster"
	"leather/internal/work/outbox"
	"leather/internal/work/subagent"
	"leather/internal/work/telemetry/feed"
	"leather/internal/work/telemetry/metrics"
	"leather/internal/work/telemetry/tracing"
	"leather/reconciler"
	"leather/store"
)

// mcpCallGrace is how long the MCP calls of an interrupted run get to end.
const mcpCallGrace = 2 * time.Second

// Options say what a [Runtime] works with.
type Options struct {
	// Catalog holds every resource that a run may use.
	Catalog  api.Catalog
	Settings *config.Settings
	Secrets  *secret.Resolver
	Log      *slog.Logger
	// Store records the runs. It needs no lock, and may be nil if nothing is run.
	Store *store.Store
	// The rest are those of [work.Options].
	ArtifactDir string
	Tracer      *tracing.Tracer
	Watch       func(*api.Run, agent.Event)
	Report      func(work.Report)
}

// serverParts are what a [Server] adds to its runtime.
type serverParts struct {
	loop    *reconciler.Loop
	node    *cluster.Node
	feed    *feed.Feed
	metrics *metrics.Metrics
	// childEnv is added to the environment of MCP servers, as KEY=value.
	childEnv []string
	// curingsOnly turns off the response cache, the limit on jobs and the runs' notifications.
	curingsOnly bool
}

// Runtime runs agents. A process has one, so that limits on models and tools hold for all its runs. Close it.
type Runtime struct {
	opts Options
	// server is nil in a command, which starts what its runs need and waits out no outage.
	server *serverParts
	// settings holds those in force, which in a server follow edits to config.yaml.
	settings atomic.Pointer[config.Settings]

	models     *models.Pool
	mcpServers *mcppool.Pool
	tools      *tools.Registry
	builtins   *builtin.Provider
	engine     *work.Engine
}

// New returns the runtime of a command. It has started nothing yet.
func New(o Options) (*Runtime, error) { return newRuntime(o, nil) }

func newRuntime(o Options, server *serverParts) (*Runtime, error) {
	r := &Runtime{opts: o, server: server}
	r.settings.Store(o.Settings)
	r.mcpServers = mcppool.New(r.mcpOptions())
	registry, err := tools.NewRegistry(r.toolOptions())
	if err != nil {
		return nil, err
	}
	r.tools = registry
	r.builtins = builtin.New(r.builtinOptions())
	r.tools.Register(subagent.Tools()...)
	r.tools.Register(r.builtins.Tools()...)
	r.tools.Register(skill.Tools(r.builtins)...)
	r.models = models.NewPool(r.modelOptions())
	r.engine = work.New(r.engineOptions())
	return r, nil
}

// Close returns once every process that the runtime started is gone.
func (r *Runtime) Close() error {
	r.engine.Close()
	r.stopMCPServers()
	r.models.Close()
	return nil
}

func (r *Runtime) stopMCPServers() {
	ctx, cancel := context.WithTimeout(context.Background(), mcpCallGrace)
	defer cancel()
	r.mcpServers.StopAll(ctx)
}

func (r *Runtime) secretVariables() []string { return r.settings.Load().SecretVariables() }

func (r *Runtime) mcpOptions() mcppool.Options {
	o := mcppool.Options{Secrets: r.opts.Secrets, SecretVariables: r.secretVariables}
	if r.server != nil {
		o.Env = r.server.childEnv
		o.OnChange = r.server.loop.RequeueDependants
	}
	return o
}

func (r *Runtime) toolOptions() tools.Options {
	o := tools.Options{Servers: r.mcpServers.Get, Secrets: r.opts.Secrets, RateLimits: r.opts.Settings.RateLimits}
	if r.server != nil {
		o.OnFailure = func(f tools.Failure) {
			if err := outbox.NoteToolFailure(context.Background(), r.opts.Store, f); err != nil {
				r.opts.Log.Error("cannot store a failed tool call", "error", err)
			}
		}
	}
	return o
}

func (r *Runtime) builtinOptions() builtin.Options {
	o := builtin.Options{
		Settings: func() builtin.Settings { return r.settings.Load().Builtin() },
		Loader:   builtin.Loader{MayDeclare: load.MayDeclare, Declares: load.Declares, Includes: load.Includes},
		Catalog:  r.opts.Catalog, Registry: r.tools, Secrets: r.opts.Secrets,
	}
	if r.server == nil && r.opts.Store != nil {
		// A command's catalog may hold only some of the store's resources.
		o.Stored = func(ctx context.Context) ([]api.Object, error) { return r.opts.Store.Read(ctx).Resources("") }
	}
	return o
}

func (r *Runtime) modelOptions() models.Options {
	o := models.Options{Secrets: r.opts.Secrets}
	if r.server == nil {
		o.OneShot = true
		if r.opts.Store != nil {
			o.AcquireRemote = client.Slots(r.opts.Store.Location())
		}
		return o
	}
	o.OnChange = func(name string) { r.server.loop.RequeueDependants(api.Ref{Kind: api.KindModel, Name: name}) }
	if node := r.server.node; node.Shared() {
		o.AcquireShared = func(ctx context.Context, model string, slots int, interactive bool) (func(), error) {
			return node.Term().Acquire(ctx, "model/"+model, slots, interactive)
		}
	}
	return o
}

func (r *Runtime) engineOptions() work.Options {
	opts, settings := r.opts, r.opts.Settings
	o := work.Options{
		Store: opts.Store, Catalog: opts.Catalog, Models: r.models, Tools: r.tools, Secrets: opts.Secrets, Log: opts.Log,
		Guarded:     builtin.GuardedClient(r.builtinOptions().Settings),
		ArtifactDir: opts.ArtifactDir, WriteArtifact: artifactfile.Write,
		Tracer: opts.Tracer, Watch: opts.Watch, Report: opts.Report,
		Subagents: settings.Subagents, SecretVariables: r.secretVariables,
	}
	if r.server == nil {
		return o
	}
	o.Node, o.Feed, o.Metrics = r.server.node, r.server.feed, r.server.metrics
	o.Counted, o.Changed = r.server.loop.Refresh, r.server.loop.Requeue
	o.MaxScheduled, o.MaxRuns = settings.MaxConcurrentJobs, settings.MaxRuns
	if r.server.curingsOnly {
		o.Muted = true
	} else {
		o.CacheDir, o.MaxJobs = settings.CacheDir, settings.MaxJobs
	}
	return o
}
