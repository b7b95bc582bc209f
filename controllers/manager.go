package controllers

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/agent/mcppool"
	"leather/internal/agent/models"
	"leather/internal/agent/tools"
	"leather/internal/base/secret"
	"leather/internal/base/task"
	"leather/internal/spec/config"
	"leather/internal/work"
	"leather/internal/work/cluster"
	"leather/internal/work/intake"
	"leather/reconciler"
	"leather/store"
)

// Dependencies are what the controllers work with. The caller makes them, and closes them after [Manager.Shutdown].
type Dependencies struct {
	// Store is locked, and Node has joined.
	Store *store.Store
	Node  *cluster.Node
	// Settings holds those in force. The manager replaces them when their files are edited.
	Settings *atomic.Pointer[config.Settings]
	Secrets  *secret.Resolver
	Log      *slog.Logger
	// Loop and Engine are started and stopped by the manager.
	Loop       *reconciler.Loop
	Engine     *work.Engine
	Models     *models.Pool
	MCPServers *mcppool.Pool
	Tools      *tools.Registry
	Webhooks   *intake.Webhooks
	// UsesFiles reports whether a built-in tool needs the work directory.
	UsesFiles func(tool string) bool
	// OnReconciled is the [reconciler.Hooks] function of that name.
	OnReconciled func(kind, outcome string, took time.Duration)
}

// Options say what a [Manager] runs.
type Options struct {
	// Paths are absolute. Each is a watched Source for this process.
	Paths []string
	// Values are those of each of Paths that is a pack.
	Values map[string]map[string]string
	// Sources are the specs of further Sources for this process, by name.
	Sources map[string]api.SourceSpec
	// Force lets Paths and Sources take, at the start, what belongs to another workspace.
	Force bool
	// CuringsOnly leaves schedules and workers stopped.
	CuringsOnly bool
	// Prepare, if set, is called once the sources are stored and before anything runs. Its error ends [Manager.Start].
	Prepare func(context.Context) error
	// SourceClock, if set, is the clock by which a removal or a fault in a watched directory has lasted.
	SourceClock func() time.Time
}

// Manager starts and stops the controllers. Each takes what it uses from the manager when it is made.
type Manager struct {
	deps Dependencies
	opts Options

	// tasks are the goroutines that follow files, sync with other nodes and run Evals.
	tasks       *task.Group
	statusRules statusRules
	members     *membership
	active      *activeSources
	mirrors     *mirrors
	settings    *settingsSyncer
	sources     *sourceController
	resolver    *agentResolver

	stopLoop context.CancelFunc
	looping  sync.WaitGroup
}

// NewManager registers the controllers with the loop, and starts nothing.
func NewManager(d Dependencies, o Options) *Manager {
	m := &Manager{deps: d, opts: o, tasks: task.NewGroup(d.Log), statusRules: statusRules{}, stopLoop: func() {}}
	m.members = newMembership(m)
	m.active = &activeSources{members: m.members, own: map[string]bool{}}
	m.mirrors = &mirrors{store: d.Store, shared: d.Node.Shared(), tasks: m.tasks, resync: d.Loop.Resync}
	m.settings = newSettingsSyncer(m)
	m.sources = newSourceController(m)
	m.resolver = newAgentResolver(m)
	m.registerKinds()
	d.Loop.SetHooks(m.hooks())
	return m
}

func (m *Manager) hooks() reconciler.Hooks {
	hooks := reconciler.Hooks{
		CheckActive:  m.active.check,
		OnReconciled: m.deps.OnReconciled,
		Observe: func(ctx context.Context, obj api.Object) error {
			return work.Observe(m.deps.Store.Read(ctx), obj)
		},
		// These follow from how the process was started, harm no work, or have a warning of the notifier's own.
		QuietReasons: []string{"CuringsOnly", "NotListening", "QueueMismatch", "Incomplete", "NotifierNotReady"},
	}
	if m.deps.Node.Shared() {
		hooks.Transform = m.settings.overlay
		hooks.Publish = m.members.publishStatus
	}
	return hooks
}

// Start stores what the sources declare, starts the controllers, and returns once each resource has been reconciled.
// After an error, everything is stopped again.
func (m *Manager) Start(ctx context.Context) error {
	err := m.start(ctx)
	if err != nil {
		noGrace, cancel := context.WithCancel(ctx)
		cancel()
		m.Shutdown(noGrace)
	}
	return err
}

// start syncs before it reconciles, so that nothing runs on a spec that was edited while no server ran.
func (m *Manager) start(ctx context.Context) error {
	loop, engine := m.deps.Loop, m.deps.Engine
	if err := engine.Housekeeping.ReadLastUse(ctx); err != nil {
		return fmt.Errorf("read the store: %w", err)
	}
	if m.deps.Node.Shared() {
		m.tasks.Ensure("cluster", "", m.members.run)
	}
	if err := m.sources.start(ctx, m.opts); err != nil {
		return fmt.Errorf("store the sources: %w", err)
	}
	if err := m.settings.storeResources(ctx); err != nil {
		return fmt.Errorf("store the settings: %w", err)
	}
	if m.opts.Prepare != nil {
		if err := m.opts.Prepare(ctx); err != nil {
			return err
		}
	}
	if err := loop.Load(ctx); err != nil {
		return err
	}
	if err := engine.Start(ctx, m.settings.retention); err != nil {
		return fmt.Errorf("take back interrupted work: %w", err)
	}
	m.tasks.Ensure("settings", "", m.settings.run)
	m.tasks.Ensure("checkouts", "", m.sources.removeCheckouts)
	loopCtx, stop := context.WithCancel(context.WithoutCancel(ctx))
	m.stopLoop = stop
	m.looping.Go(func() { loop.Run(loopCtx) })
	// A node that was given up must not work on what was edited, undone or suspended while it was away.
	m.deps.Node.BeforeRejoining(func(ctx context.Context) error {
		loop.Resync()
		return loop.Settle(ctx)
	})
	return m.Settle(ctx)
}

// Shutdown stops taking work, waits for the runs in flight until ctx ends, and
// stops the controllers. A run that is cut short resumes at the next start.
func (m *Manager) Shutdown(ctx context.Context) {
	m.members.stopping.Store(true)
	m.tasks.Close()
	m.deps.Node.Resign(ctx)
	_ = m.members.sync(ctx) // if this fails, the others take over its directories when it has left
	m.deps.Engine.Shutdown(ctx)
	m.stopLoop()
	m.looping.Wait()
	m.deps.Webhooks.StoreCounts(context.WithoutCancel(ctx))
	if err := m.sources.deleteOwn(context.WithoutCancel(ctx)); err != nil {
		m.deps.Log.Error("cannot remove this server's sources", "error", err)
	}
}

// Settle returns once every change stored before the call has been reconciled.
func (m *Manager) Settle(ctx context.Context) error {
	if err := m.deps.Loop.Settle(ctx); err != nil {
		return err
	}
	return m.members.awaitStatuses(ctx)
}

// Reload reads the settings and every source again now, and reconciles everything.
func (m *Manager) Reload() {
	m.settings.requeue()
	m.sources.reloads.Add(1)
	m.deps.Loop.Resync()
}

// signal wakes the goroutine that receives from c, unless a signal is pending already.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
