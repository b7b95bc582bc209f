// Package app assembles what a command needs to run agents by itself, with
// no controllers: the models, the MCP servers that are asked for, and an engine.
// Nothing here waits out an outage.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/internal/agent/tools"
	"leather/internal/agent/tools/builtin"
	"leather/internal/agent/tools/skill"
	"leather/internal/base/secret"
	"leather/internal/serve/client"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
	"leather/internal/work"
	"leather/internal/work/subagent"
	"leather/internal/work/telemetry/feed"
	"leather/internal/work/telemetry/metrics"
	"leather/internal/work/telemetry/tracing"
	"leather/mcp"
	"leather/store"
)

// closeGrace is how long the MCP calls of an interrupted run get to end.
const closeGrace = 2 * time.Second

// Options say what a [Runner] works with.
type Options struct {
	// Catalog holds every resource that a run may use. It must not change.
	Catalog  api.Catalog
	Settings *config.Settings
	Secrets  *secret.Resolver
	Log      *slog.Logger
	// Store records the runs. It needs no lock, and may be nil if nothing is run.
	Store *store.Store
	// AcquireRemote, if set, waits for a slot of a Model, in place of asking the store's server for one.
	AcquireRemote func(ctx context.Context, model string) (giveBack func())
	// The rest are those of [work.Options].
	ArtifactDir string
	Feed        *feed.Feed
	Metrics     *metrics.Metrics
	Tracer      *tracing.Tracer
	Watch       func(*api.Run, agent.Event)
	Report      func(work.Report)
}

// Runner runs agents now. Close it.
type Runner struct {
	opts     Options
	models   *models.Pool
	registry *tools.Registry
	engine   *work.Engine

	mu      sync.Mutex
	servers map[string]*mcp.Server
}

// New returns a runner that has started nothing yet.
func New(o Options) (r *Runner, err error) {
	r = &Runner{opts: o, servers: map[string]*mcp.Server{}}
	if r.registry, err = tools.NewRegistry(tools.Options{Servers: r.running, Secrets: o.Secrets, RateLimits: o.Settings.RateLimits}); err != nil {
		return nil, err
	}
	builtins := builtin.New(builtin.Options{
		Settings: o.Settings.Builtin,
		Loader:   builtin.Loader{MayDeclare: load.MayDeclare, Declares: load.Declares, Includes: load.Includes},
		Catalog:  o.Catalog, Registry: r.registry, Secrets: o.Secrets, Stored: r.stored,
	})
	r.registry.Register(subagent.Tools()...)
	r.registry.Register(builtins.Tools()...)
	r.registry.Register(skill.Tools(builtins)...)
	sharing := models.Options{Secrets: o.Secrets, OneShot: true, AcquireRemote: o.AcquireRemote}
	if o.Store != nil && o.AcquireRemote == nil {
		sharing.AcquireRemote = client.Slots(o.Store.Location())
	}
	r.models = models.NewPool(sharing)
	r.engine = work.New(work.Options{
		Store: o.Store, Catalog: o.Catalog, Models: r.models, Tools: r.registry, Secrets: o.Secrets, Log: o.Log,
		ArtifactDir: o.ArtifactDir, Watch: o.Watch, Report: o.Report, Subagents: o.Settings.Subagents,
		Feed: o.Feed, Metrics: o.Metrics, Tracer: o.Tracer, SecretVariables: o.Settings.SecretVariables,
	})
	return r, nil
}

// stored returns the store's resources, of which the catalog may hold only some.
func (r *Runner) stored(ctx context.Context) ([]api.Object, error) {
	if r.opts.Store == nil {
		return nil, nil
	}
	return r.opts.Store.Read(ctx).Resources("")
}

// Resolve merges job, which may be nil, over the agent, its Model and the settings.
func (r *Runner) Resolve(a *api.Agent, job *api.Lifecycle) (*agent.Definition, error) {
	return agent.Resolver{Catalog: r.opts.Catalog, Defaults: r.opts.Settings.AgentDefaults()}.Resolve(a, job)
}

// prepareModel readies a Model and its fallbacks.
func (r *Runner) prepareModel(name string) error {
	for seen := map[string]bool{}; !seen[name]; {
		m := api.Lookup[*api.Model](r.opts.Catalog, api.KindModel, name)
		if m == nil {
			break
		}
		if err := r.models.Set(m); err != nil {
			return fmt.Errorf("%s: %w", m.Ref(), err)
		}
		seen[name], name = true, m.Spec.Fallback
	}
	return nil
}

// Prepare readies the Models of a definition and its team, and starts the MCP servers that they need.
func (r *Runner) Prepare(ctx context.Context, def *agent.Definition) error {
	for _, member := range def.Members() {
		if err := r.prepareModel(member.ModelRef); err != nil {
			return err
		}
	}
	var needed []*api.MCPServer
	for _, name := range def.Servers() {
		if s := api.Lookup[*api.MCPServer](r.opts.Catalog, api.KindMCPServer, name); s != nil {
			if api.IsSuspended(s) {
				return fmt.Errorf("%s is suspended; undo that with leather resume %[1]s", s.Ref())
			}
			r.start(s)
			needed = append(needed, s)
		}
	}
	for _, s := range needed {
		if _, err := r.Connect(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", s.Ref(), err)
		}
	}
	_, missing, err := def.Check(r.registry)
	if len(missing) > 0 {
		r.opts.Log.Info("running without tools that are not defined", "agent", def.Name, "missing", strings.Join(missing, ", "))
	}
	return err
}

// Run carries out a run whose definition has been through [Runner.Prepare].
func (r *Runner) Run(ctx context.Context, o work.Once) (work.Report, error) {
	return r.engine.RunOnce(ctx, o)
}

// Connect starts a server unless it runs already, and waits for its first attempt to connect.
func (r *Runner) Connect(ctx context.Context, s *api.MCPServer) (mcp.State, error) {
	server := r.start(s)
	err := server.Wait(ctx)
	state := server.State()
	if n := len(state.Stderr); err != nil && n > 0 && !strings.Contains(err.Error(), state.Stderr[n-1]) {
		err = errors.Join(err, errors.New(state.Stderr[n-1]))
	}
	return state, err
}

func (r *Runner) start(s *api.MCPServer) *mcp.Server {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.servers[s.Name] == nil {
		withheld := append(tools.Withheld(r.opts.Catalog), r.opts.Settings.SecretVariables()...)
		r.servers[s.Name] = mcp.Keep(func(ctx context.Context) (mcp.Config, error) {
			return tools.DialConfig(ctx, s, r.opts.Secrets, withheld, nil)
		}, nil)
	}
	return r.servers[s.Name]
}

func (r *Runner) running(name string) *mcp.Server {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.servers[name]
}

// Close returns once every process that the runner started is gone.
func (r *Runner) Close() error {
	r.engine.Close()
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	var closing sync.WaitGroup
	for _, server := range r.servers {
		closing.Go(func() { server.Close(ctx) })
	}
	closing.Wait()
	r.models.Close()
	return nil
}
