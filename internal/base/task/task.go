// Package task runs goroutines that are started, replaced and stopped by name.
package task

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"leather/internal/base/backoff"
)

const panicPause = 5 * time.Second

// Group owns long-running goroutines, one for each name.
type Group struct {
	log     *slog.Logger
	mu      sync.Mutex
	closed  bool
	byName  map[string]*task
	running sync.WaitGroup
}

type task struct {
	version string
	stopped bool
	cancel  context.CancelFunc
	done    chan struct{}
}

// NewGroup returns an empty group.
func NewGroup(log *slog.Logger) *Group { return &Group{log: log, byName: map[string]*task{}} }

// Ensure starts run under a name, unless it is running there with the same
// version. It starts after its predecessor has returned, and again after a panic.
func (g *Group) Ensure(name, version string, run func(context.Context)) (started bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	old := g.byName[name]
	if g.closed || old != nil && !old.stopped && old.version == version {
		return false
	}
	ctx, cancel := context.WithCancel(context.Background())
	next := &task{version: version, cancel: cancel, done: make(chan struct{})}
	g.byName[name] = next
	g.running.Go(func() {
		defer g.remove(name, next)
		if old != nil {
			old.cancel()
			<-old.done
		}
		for ctx.Err() == nil && g.runRecovering(ctx, name, run) {
			_ = backoff.Sleep(ctx, panicPause)
		}
	})
	return true
}

func (g *Group) runRecovering(ctx context.Context, name string, run func(context.Context)) (panicked bool) {
	defer func() {
		if p := recover(); p != nil {
			g.log.Error("task panicked", "task", name, "panic", p, "stack", string(debug.Stack()))
			panicked = true
		}
	}()
	run(ctx)
	return false
}

func (g *Group) remove(name string, ended *task) {
	g.mu.Lock()
	defer g.mu.Unlock()
	ended.cancel()
	close(ended.done)
	if g.byName[name] == ended {
		delete(g.byName, name)
	}
}

// Stop tells a task to end, and does not wait for it.
func (g *Group) Stop(name string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if running := g.byName[name]; running != nil {
		running.stopped = true
		running.cancel()
	}
}

// Close ends every task and waits for them. None starts afterwards.
func (g *Group) Close() {
	g.mu.Lock()
	g.closed = true
	for _, running := range g.byName {
		running.cancel()
	}
	g.mu.Unlock()
	g.running.Wait()
}
