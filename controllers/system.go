// Package controllers keeps what runs equal to the resources: a file for each
// kind, which compares the spec with what runs and starts, swaps or stops it.
// Controllers never do the work themselves.
//
// To add a kind, write its type in package api, its controller here, and a
// line in register.
package controllers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/internal/agent/tools"
	"leather/internal/agent/tools/builtin"
	"leather/internal/agent/tools/skill"
	"leather/internal/base/secret"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
	"leather/internal/spec/rollout"
	"leather/internal/work"
	"leather/internal/work/cluster"
	"leather/internal/work/intake"
	"leather/internal/work/subagent"
	"leather/internal/work/telemetry/feed"
	"leather/internal/work/telemetry/metrics"
	"leather/internal/work/telemetry/tracing"
	"leather/reconciler"
	"leather/store"
)

// Options say what a [System] runs.
type Options struct {
	// Store is locked by the caller.
	Store    *store.Store
	Settings *config.Settings
	Secrets  *secret.Resolver
	Log      *slog.Logger
	Feed     *feed.Feed
	// Node has joined, and is left by the caller. If it is nil, the system is alone.
	Node *cluster.Node

	// Paths are absolute. Each is a watched Source for this process.
	Paths []string
	// Force lets Paths and Classic take, at the start, what belongs to another workspace.
	Force bool
	// Classic makes one more of the classic directory settings.
	Classic bool
	// SkillDirs are watched for SKILL.md files; the first wins.
	SkillDirs []string
	// ArtifactDir also gets each artifact as a file, if set.
	ArtifactDir string
	// ChildEnv is added to the environment of MCP servers, as KEY=value.
	ChildEnv []string
	// CuringsOnly leaves schedules and workers stopped, and the response cache and the runs' notifications off.
	CuringsOnly bool

	// Prepared, if set, is called once the sources are stored and before anything runs. Its error ends [Start].
	Prepared func(context.Context) error
	// Tracer, Watch and Report are those of [work.Options].
	Tracer *tracing.Tracer
	Watch  func(*api.Run, agent.Event)
	Report func(work.Report)

	// sourceClock, if set by a test, is each [source.Syncer]'s Now.
	sourceClock func() time.Time
}

// System is the running controllers.
type System struct {
	opts     Options
	settings atomic.Pointer[config.Settings]
	loop     *reconciler.Loop
	engine   *work.Engine
	models   *models.Pool
	registry *tools.Registry
	webhooks *intake.Webhooks
	servers  *mcpServers
	sources  *sources
	cluster  *membership
	mirrors  *mirrors
	builtins *builtin.Provider
	metrics  *metrics.Metrics
	draining atomic.Bool
	// syncers are the goroutines that follow files and judge revisions.
	syncers *work.Tasks
	// reassert asks for the settings' resources to be stored again.
	reassert chan struct{}

	stopLoop context.CancelFunc
	looping  sync.WaitGroup
}

// Start stores what the sources declare, starts the controllers, and returns once each resource has been reconciled.
func Start(ctx context.Context, o Options) (*System, error) {
	if o.Node == nil {
		o.Node = cluster.Alone(cluster.Options{Name: o.Settings.Node(), Labels: o.Settings.NodeLabels})
	}
	s := &System{opts: o, syncers: work.NewTasks(o.Log), reassert: make(chan struct{}, 1), stopLoop: func() {}}
	s.settings.Store(o.Settings)
	o.Secrets.Setting = func(name string) string { return s.Settings().Value(name) }
	if err := s.assemble(); err != nil {
		return nil, err
	}
	s.register()
	if err := s.start(ctx); err != nil {
		stopped, cancel := context.WithCancel(ctx)
		cancel()
		s.Shutdown(stopped)
		return nil, err
	}
	return s, nil
}

func (s *System) register() {
	reconciler.Register(s.loop, api.KindAgent, agents{System: s})
	reconciler.Register(s.loop, api.KindCuring, curings{s})
	reconciler.Register(s.loop, api.KindEval, evals{s, &rollout.Judges{
		Store: s.opts.Store, Models: s.models, Tools: s.registry, Secrets: s.opts.Secrets, Tasks: s.syncers, Changed: s.loop.Requeue,
		Guard: s.opts.Node.Leads, Account: s.accountEval,
	}})
	reconciler.Register(s.loop, api.KindLifecycle, lifecycles{s})
	reconciler.Register(s.loop, api.KindMCPServer, s.servers)
	reconciler.Register(s.loop, api.KindModel, modelController{s})
	reconciler.Register(s.loop, api.KindNotifier, notifiers{s, new(sync.Map)})
	reconciler.Register(s.loop, api.KindQueue, queues{})
	reconciler.Register(s.loop, api.KindRoute, routes{})
	reconciler.Register(s.loop, api.KindSkill, skills{System: s})
	reconciler.Register(s.loop, api.KindSource, s.sources)
	reconciler.Register(s.loop, api.KindToolset, toolsets{System: s})
	reconciler.Register(s.loop, api.KindWebhook, webhooks{System: s})
	reconciler.Register(s.loop, api.KindWorker, workers{s})
}

func (s *System) assemble() (err error) {
	o := s.opts
	s.servers = &mcpServers{System: s, byName: map[string]*mcpServer{}}
	s.sources = &sources{System: s, byName: map[string]*followed{}, named: map[string]bool{}, stopped: make(chan struct{}, 1)}
	loop := reconciler.Options{
		Store: o.Store, Log: o.Log, Scrub: o.Secrets.Scrub, Active: s.sources.names,
		// These follow from how the process was started, harm no work, or have a warning of the notifier's own.
		Quiet:   []string{"CuringsOnly", "NotListening", "QueueMismatch", "Incomplete", "NotifierNotReady"},
		Observe: func(ctx context.Context, obj api.Object) error { return work.Observe(o.Store.Read(ctx), obj) },
		Passed:  func(kind, outcome string, took time.Duration) { s.metrics.Reconciled(kind, outcome, took) },
	}
	if s.cluster, s.mirrors = newMembership(s), (&mirrors{System: s}); s.cluster.shared {
		loop.Adapt, loop.Publish = s.cluster.adapt, s.cluster.publish
	}
	s.loop = reconciler.New(loop)
	s.metrics = metrics.New(o.Store, s.Catalog())
	s.models = s.newPool()
	s.registry, err = tools.NewRegistry(tools.Options{Servers: s.servers.running, Secrets: o.Secrets, RateLimits: o.Settings.RateLimits,
		OnFailure: func(f tools.Failure) {
			if err := work.NoteToolFailure(context.Background(), o.Store, f); err != nil {
				o.Log.Error("cannot store a failed tool call", "error", err)
			}
		}})
	if err != nil {
		return err
	}
	s.builtins = builtin.New(builtin.Options{
		Settings: func() builtin.Settings { return s.Settings().Builtin() },
		Loader:   builtin.Loader{MayDeclare: load.MayDeclare, Declares: load.Declares, Includes: load.Includes},
		Catalog:  s.Catalog(), Registry: s.registry, Secrets: o.Secrets,
	})
	s.registry.Register(subagent.Tools()...)
	s.registry.Register(s.builtins.Tools()...)
	s.registry.Register(skill.Tools(s.builtins)...)
	s.webhooks = &intake.Webhooks{Store: o.Store, Catalog: s.Catalog(), Secrets: o.Secrets, Log: o.Log, Feed: o.Feed, Counted: s.loop.Refresh}
	engine := work.Options{
		Store: o.Store, Catalog: s.Catalog(), Models: s.models, Tools: s.registry, Secrets: o.Secrets, Log: o.Log, Feed: o.Feed, Node: o.Node,
		ArtifactDir: o.ArtifactDir, MaxScheduled: o.Settings.MaxConcurrentJobs, MaxRuns: o.Settings.MaxRuns,
		Muted: o.CuringsOnly, Subagents: o.Settings.Subagents,
		Counted: s.loop.Refresh, Changed: s.loop.Requeue, Watch: o.Watch, Report: o.Report, Metrics: s.metrics, Tracer: o.Tracer,
	}
	if !o.CuringsOnly {
		engine.CacheDir, engine.MaxJobs = o.Settings.CacheDir, o.Settings.MaxJobs
	}
	engine.SecretVariables = func() []string { return s.Settings().SecretVariables() }
	s.engine = work.New(engine)
	return nil
}

func (s *System) newPool() *models.Pool {
	o := models.Options{Secrets: s.opts.Secrets, OnChange: func(name string) {
		s.loop.RequeueDependants(api.Ref{Kind: api.KindModel, Name: name})
	}}
	if n := s.opts.Node; n.Shared() {
		o.AcquireShared = func(ctx context.Context, model string, slots int, interactive bool) (func(), error) {
			return n.Term().Take(ctx, "model/"+model, slots, interactive)
		}
	}
	return models.NewPool(o)
}

// start syncs before it reconciles, so that nothing runs on a spec that was edited while no server ran.
func (s *System) start(ctx context.Context) error {
	if err := s.engine.RecallTime(ctx); err != nil {
		return fmt.Errorf("read the store: %w", err)
	}
	if s.cluster.shared {
		s.syncers.Ensure("cluster", "", s.cluster.run)
	}
	if err := s.sources.prime(ctx); err != nil {
		return fmt.Errorf("store the sources: %w", err)
	}
	if err := s.storeSettings(ctx); err != nil {
		return fmt.Errorf("store the settings: %w", err)
	}
	if s.opts.Prepared != nil {
		if err := s.opts.Prepared(ctx); err != nil {
			return err
		}
	}
	if err := s.loop.Load(ctx); err != nil {
		return err
	}
	if err := s.engine.Start(ctx, s.retention); err != nil {
		return fmt.Errorf("take back interrupted work: %w", err)
	}
	s.syncers.Ensure("settings", "", s.followSettings)
	s.syncers.Ensure("checkouts", "", s.sources.tidy)
	loopCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	s.stopLoop = stop
	s.looping.Go(func() { s.loop.Run(loopCtx) })
	// Or it would work on what was edited, undone or suspended while it was away.
	s.opts.Node.BeforeRejoining(func(ctx context.Context) error {
		s.loop.Resync()
		return s.loop.Settle(ctx)
	})
	return s.Settle(ctx)
}

// Shutdown stops taking work, waits for the runs in flight until ctx ends, and
// stops everything. A run that is cut short resumes at the next start.
func (s *System) Shutdown(ctx context.Context) {
	s.draining.Store(true)
	s.syncers.Close()
	s.opts.Node.Resign(ctx)
	_ = s.cluster.exchange(ctx) // or the others take over its directories when it has left
	s.engine.Shutdown(ctx)
	s.stopLoop()
	s.looping.Wait()
	s.servers.close()
	s.models.Close()
	if err := s.sources.retire(context.WithoutCancel(ctx), nil); err != nil {
		s.opts.Log.Error("cannot remove this server's sources", "error", err)
	}
}

// Node returns this server as one of those that share the store.
func (s *System) Node() *cluster.Node { return s.opts.Node }

// Catalog returns the resources with their newest status.
func (s *System) Catalog() api.Catalog { return s.loop.Catalog() }

// Settle returns once every change stored before the call has been reconciled.
func (s *System) Settle(ctx context.Context) error {
	if err := s.loop.Settle(ctx); err != nil {
		return err
	}
	return s.cluster.settle(ctx)
}

// Ready says why the system should be sent no work, in words that anyone may read. An unready resource is no reason.
func (s *System) Ready(ctx context.Context) error {
	if s.draining.Load() {
		return errors.New("the server is stopping")
	}
	if fault := s.opts.Store.Fault(); fault != nil {
		return fault
	}
	if err := s.opts.Store.Read(ctx).Ping(); err != nil {
		s.opts.Log.Warn("the store does not answer", "error", err)
		return errors.New("the store does not answer")
	}
	return nil
}

// Metrics returns the system's counters.
func (s *System) Metrics() *metrics.Metrics { return s.metrics }

// Settings returns the settings in force, which follow edits to config.yaml.
func (s *System) Settings() *config.Settings { return s.settings.Load() }

// Webhooks returns the handler of the Webhook resources.
func (s *System) Webhooks() *intake.Webhooks { return s.webhooks }

// AcquireModel waits for a slot of a Model, ahead of all background work, for a call that a command makes itself.
func (s *System) AcquireModel(ctx context.Context, model string) (release func()) {
	return s.models.Acquire(ctx, model)
}

// ToolStats counts what has held tool calls up.
func (s *System) ToolStats() tools.Stats { return s.registry.Stats() }

// Spent is closed once the jobs that the max_jobs setting allows are done.
func (s *System) Spent() <-chan struct{} { return s.engine.Spent() }

// Reload reads the settings and every source again now, and reconciles everything.
func (s *System) Reload() {
	s.reassertSettings()
	s.sources.reloads.Add(1)
	s.loop.Resync()
}

// passive is embedded by the controllers of the kinds that run nothing themselves.
type passive struct{}

// Stop implements [reconciler.Controller].
func (passive) Stop(string) {}
