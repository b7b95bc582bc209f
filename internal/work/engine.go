// Package work is what the controllers keep running. It holds the consumers, and assembles the packages below it.
//
// Every background run takes one path. consumer.go waits for items, claim.go leases them to a run, attempt.go
// hands the run to a [step.Step], and settle.go stores the outcome in one commit, with the outputs of outputs.go.
package work

import (
	"context"
	"log/slog"
	"net/http"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/internal/agent/tools"
	"leather/internal/base/secret"
	"leather/internal/base/task"
	"leather/internal/spec/config"
	"leather/internal/work/alert"
	"leather/internal/work/budget"
	"leather/internal/work/clock"
	"leather/internal/work/cluster"
	"leather/internal/work/housekeeping"
	"leather/internal/work/intake"
	"leather/internal/work/intake/channel"
	"leather/internal/work/outbox"
	"leather/internal/work/pipeline"
	"leather/internal/work/schedule"
	"leather/internal/work/step"
	"leather/internal/work/telemetry/feed"
	"leather/internal/work/telemetry/metrics"
	"leather/internal/work/telemetry/tracing"
	"leather/store"
)

// Options are what an [Engine] needs. The functions may be nil, and must not block.
type Options struct {
	Store   *store.Store
	Catalog api.Catalog
	Models  *models.Pool
	Tools   *tools.Registry
	Secrets *secret.Resolver
	Log     *slog.Logger
	Feed    *feed.Feed
	// Guarded is the client for an address that data has chosen. It reaches only what fetch_page may.
	Guarded *http.Client
	// Node is nil for a command, which leases nothing.
	Node *cluster.Node
	// Metrics and Tracer may be nil.
	Metrics *metrics.Metrics
	Tracer  *tracing.Tracer

	// CacheDir holds the response cache. Empty is none.
	CacheDir string
	// ArtifactDir, if set, also gets each artifact as a file, which WriteArtifact writes.
	ArtifactDir   string
	WriteArtifact func(dir string, a *api.Artifact) error
	// MaxScheduled bounds the Lifecycles' runs in flight.
	MaxScheduled int
	// MaxRuns bounds all runs in flight, subagents aside; 0 is no bound.
	MaxRuns int
	// MaxJobs ends the engine's work after so many firings and successful curing runs; 0 is never.
	MaxJobs int
	// Muted keeps runs from notifying.
	Muted bool

	// Subagents are the limits on each run's children.
	Subagents config.Subagents

	// SecretVariables returns those that settings are read from, which hooks do not inherit.
	SecretVariables func() []string
	// Counted is told of a resource whose counters have changed.
	Counted func(api.Ref)
	// Changed is told of a resource whose readiness may have changed.
	Changed func(api.Ref)
	// Watch is told what a run does, as it does it.
	Watch func(*api.Run, agent.Event)
	// Report is told of each attempt that succeeds or fails, once that is stored.
	Report func(Report)
}

// Engine holds the parts that do the work. Each controller takes those that it needs.
type Engine struct {
	Consumers    *Consumers
	Askable      *Askable
	Commands     *Commands
	Schedules    *schedule.Scheduler
	Pollers      *intake.Pollers
	Channels     *channel.Channels
	Alerts       *alert.Subscriptions
	Budgets      *budget.Budgets
	Hooks        *step.Hooks
	Housekeeping *housekeeping.Housekeeper

	store    *store.Store
	node     *cluster.Node
	log      *slog.Logger
	outbox   *outbox.Outbox
	releaser intake.Releaser
	inFlight *step.InFlight
	// sources take in work. During a shutdown the runs outlive them, and the chores outlive the runs.
	sources, chores *task.Group
}

// New returns an engine that runs nothing yet.
func New(o Options) *Engine {
	o.setDefaults()
	leaps := new(clock.LeapDetector)
	limits := newLimits(o.MaxRuns, o.MaxScheduled, o.MaxJobs)
	e := &Engine{
		store: o.Store, node: o.Node, log: o.Log, sources: task.NewGroup(o.Log), chores: task.NewGroup(o.Log),
		inFlight: step.NewInFlight(o.Store),
		releaser: intake.Releaser{Store: o.Store, Log: o.Log, Counted: o.Counted},
	}
	e.outbox = &outbox.Outbox{
		Store: o.Store, Catalog: o.Catalog, Secrets: o.Secrets, Log: o.Log, Node: o.Node, Clock: leaps,
		Guarded: o.Guarded, WriteArtifact: o.WriteArtifact, Counted: o.Counted, Changed: o.Changed,
	}
	e.Budgets = &budget.Budgets{Store: o.Store, Catalog: o.Catalog, Counted: o.Counted, Changed: o.Changed}
	e.Hooks = &step.Hooks{Store: o.Store, Log: o.Log, Changed: o.Changed}
	e.Housekeeping = &housekeeping.Housekeeper{Store: o.Store, Node: o.Node, Log: o.Log, Clock: leaps}
	e.Schedules = &schedule.Scheduler{
		Store: o.Store, Node: o.Node, Log: o.Log, Tasks: e.sources, Counted: o.Counted, FiredEmpty: limits.jobs.countOne,
	}
	e.Pollers = &intake.Pollers{
		Store: o.Store, Catalog: o.Catalog, Secrets: o.Secrets, Tasks: e.sources, Counted: o.Counted, Changed: o.Changed,
		Articles: o.Guarded,
	}
	e.Channels = &channel.Channels{
		Store: o.Store, Catalog: o.Catalog, Secrets: o.Secrets, Log: o.Log, Tasks: e.sources, Counted: o.Counted, Changed: o.Changed,
	}
	e.Alerts = &alert.Subscriptions{Store: o.Store, Catalog: o.Catalog, Node: o.Node, Log: o.Log, Tasks: e.sources, Observe: Observe}
	agents := &step.Agent{
		Store: o.Store, Catalog: o.Catalog, Models: o.Models, Budgets: e.Budgets, Hooks: e.Hooks, InFlight: e.inFlight,
		Runner:    agent.Runner{Tools: o.Tools, Secrets: o.Secrets, Log: o.Log, CacheDir: o.CacheDir, HookEnv: o.hookEnv},
		Telemetry: step.Telemetry{Feed: o.Feed, Metrics: o.Metrics, Tracer: o.Tracer, Watch: o.Watch},
		Subagents: o.Subagents,
	}
	settler := &settler{
		store: o.Store, log: o.Log, secrets: o.Secrets, models: o.Models,
		targets:   outputTargets{artifactDir: o.ArtifactDir, muted: o.Muted, catalog: o.Catalog, node: nodeName(o.Node)},
		announcer: announcer{feed: o.Feed, log: o.Log, report: o.Report},
	}
	steps := &step.Pipeline{
		Store: o.Store, Agent: agents,
		Actions: pipeline.Actions{Secrets: o.Secrets, Tools: o.Tools, Guarded: o.Guarded, Env: o.commandEnv},
	}
	runs := &runner{
		store: o.Store, catalog: o.Catalog, step: steps, agents: agents, inFlight: e.inFlight, settler: settler, budgets: e.Budgets,
	}
	e.Consumers = newConsumers(runs, limits, o.Node, o.Models, e.sources)
	e.Askable = &Askable{store: o.Store, log: o.Log, consumers: e.Consumers, ready: map[string]*agent.Definition{}}
	e.Commands = &Commands{runs: runs, outbox: e.outbox, housekeeper: e.Housekeeping, chores: e.chores}
	return e
}

func (o *Options) setDefaults() {
	if o.Node == nil {
		o.Node = cluster.Alone(cluster.Options{})
	}
	if o.Counted == nil {
		o.Counted = func(api.Ref) {}
	}
	if o.Changed == nil {
		o.Changed = func(api.Ref) {}
	}
	if o.Report == nil {
		o.Report = func(Report) {}
	}
	if o.SecretVariables == nil {
		o.SecretVariables = func() []string { return nil }
	}
}

func (o *Options) hookEnv(h api.Hooks) []string {
	return o.commandEnv(h.PreRun + " " + h.PostSuccess + " " + h.PostError)
}

func (o *Options) commandEnv(commands string) []string {
	return step.CommandEnv(commands, append(tools.Withheld(o.Catalog), o.SecretVariables()...))
}

// nodeName is empty unless there may be other nodes.
func nodeName(n *cluster.Node) string {
	if !n.Shared() {
		return ""
	}
	return n.Name()
}

// Start takes back what a dead process held, and begins the outbox and the housekeeping. The caller holds the store's lock.
func (e *Engine) Start(ctx context.Context, keep func() store.Retention) error {
	// Among several nodes, joining has done that.
	if !e.node.Shared() {
		rescued, err := e.store.Rescue(ctx)
		if err != nil {
			return err
		}
		if rescued > 0 {
			e.log.Info("resuming interrupted work", "items", rescued)
		}
	}
	e.Housekeeping.Start(e.chores, keep)
	e.sources.Ensure("messages", "", e.Askable.run)
	e.chores.Ensure("outbox", "", e.outbox.Run)
	e.chores.Ensure("cancellations", "", e.inFlight.FollowCancellations)
	e.chores.Ensure("held", "", e.releaser.Run)
	return nil
}

// Spent is closed once MaxJobs jobs are done.
func (e *Engine) Spent() <-chan struct{} { return e.Consumers.limits.jobs.spent }

// Shutdown takes no more work and lets the runs in flight end. Those still going when ctx ends
// are left to resume from their journals. Deliveries that are due then get a last try.
func (e *Engine) Shutdown(ctx context.Context) {
	e.Consumers.stopping.Store(true)
	e.sources.Close()
	e.Consumers.awaitRuns(ctx)
	e.outbox.Flush(context.WithoutCancel(ctx))
	e.chores.Close()
}

// Close ends an engine whose consumers have started no run.
func (e *Engine) Close() {
	e.sources.Close()
	e.Consumers.interrupt(step.ErrStopping)
	e.chores.Close()
}
