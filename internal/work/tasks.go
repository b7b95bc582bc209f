package work

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"
)

const panicPause = 5 * time.Second

// Tasks owns long-running goroutines, one for each name.
type Tasks struct {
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

// NewTasks returns an empty set.
func NewTasks(log *slog.Logger) *Tasks { return &Tasks{log: log, byName: map[string]*task{}} }

// Ensure starts run under a name, unless it is running there with the same
// version. It starts after its predecessor has returned, and again after a panic.
func (t *Tasks) Ensure(name, version string, run func(context.Context)) (started bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old := t.byName[name]
	if t.closed || old != nil && !old.stopped && old.version == version {
		return false
	}
	ctx, cancel := context.WithCancel(context.Background())
	next := &task{version: version, cancel: cancel, done: make(chan struct{})}
	t.byName[name] = next
	t.running.Go(func() {
		defer t.retire(name, next)
		if old != nil {
			old.cancel()
			<-old.done
		}
		for ctx.Err() == nil && t.panics(ctx, name, run) {
			sleep(ctx, panicPause)
		}
	})
	return true
}

func (t *Tasks) panics(ctx context.Context, name string, run func(context.Context)) (panicked bool) {
	defer func() {
		if p := recover(); p != nil {
			t.log.Error("task panicked", "task", name, "panic", p, "stack", string(debug.Stack()))
			panicked = true
		}
	}()
	run(ctx)
	return false
}

func (t *Tasks) retire(name string, ended *task) {
	t.mu.Lock()
	defer t.mu.Unlock()
	ended.cancel()
	close(ended.done)
	if t.byName[name] == ended {
		delete(t.byName, name)
	}
}

// Stop tells a task to end, and does not wait for it.
func (t *Tasks) Stop(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if running := t.byName[name]; running != nil {
		running.stopped = true
		running.cancel()
	}
}

// Close ends every task and waits for them. None starts afterwards.
func (t *Tasks) Close() {
	t.mu.Lock()
	t.closed = true
	for _, running := range t.byName {
		running.cancel()
	}
	t.mu.Unlock()
	t.running.Wait()
}
