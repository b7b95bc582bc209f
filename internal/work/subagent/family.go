// Package subagent lets a run hand tasks to child runs, through six built-in tools.
//
// The store says where each child stands, so a parent that resumes finds them as
// it left them. A [Family] holds only the order in which started children take
// their turns. Start reading at tools.go.
package subagent

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/spec/config"
	"leather/llm"
	"leather/store"
)

// errHold is an outage so that a child that meets it waits, as it does for any other.
var errHold error = &llm.OutageError{Err: errors.New("it waits for its parent to go on")}

// Parent is one attempt at a run that may have children.
type Parent struct {
	Store  *store.Store
	Tools  *tools.Registry
	Limits config.Subagents
	// Run is the parent's name, and Root that of the run at the top, which may be the same.
	Run, Root  string
	Definition *agent.Definition
	// Hold ends when the parent should stop at its next wait.
	Hold context.Context

	// Encode returns what a child is stored with.
	Encode func(*agent.Definition) (store.Blob, error)
	// Execute carries a child on and stores how far it got. Once hold ends, it makes
	// no further model call. An error says that the child has not ended, and what it waits for.
	Execute func(ctx, hold context.Context, child *api.Run) error
	// Idle is called before the parent waits for a child, and resume after.
	Idle func() (resume func())
}

// Family is the children of one attempt. Each parent has places of its own, so
// none waits for a place that an ancestor holds.
type Family struct {
	Parent
	ctx, hold   context.Context
	stop, pause context.CancelCauseFunc
	goroutines  sync.WaitGroup
	// changed is poked when a child stops running.
	changed chan struct{}

	mu sync.Mutex
	// started holds, in order, the children that were started and have not ended.
	started []*child
}

type child struct {
	name       string
	sequential bool
	// run belongs to the child's goroutine once it has its turn.
	run *api.Run
	// stop is set once it has its turn, and done is closed when that is over.
	stop context.CancelFunc
	done chan struct{}
	// held is why it cannot go on in this attempt. It keeps its place.
	held error
}

type familyKey struct{}

// New returns a family whose children end with ctx, and the context for the parent's run. Close it.
func New(ctx context.Context, p Parent) (*Family, context.Context) {
	f := &Family{Parent: p, changed: make(chan struct{}, 1)}
	f.ctx, f.stop = context.WithCancelCause(ctx)
	f.hold, f.pause = context.WithCancelCause(p.Hold)
	return f, context.WithValue(ctx, familyKey{}, f)
}

// Resume starts again the children that an earlier attempt left unfinished.
func (f *Family) Resume() error {
	children, err := f.children()
	slices.SortFunc(children, func(a, b *api.Run) int { return cmp.Compare(a.Subagent.Order, b.Subagent.Order) })
	for _, run := range children {
		if run.Subagent.Order > 0 && !run.Phase.Final() {
			f.enqueue(run)
		}
	}
	return err
}

// Close returns once no child runs. If the parent is going to resume, a tool
// call that is under way ends first, so that its outcome is known.
func (f *Family) Close(resumes bool) {
	if !resumes {
		f.stop(errors.New("its parent ended"))
	}
	f.pause(errHold)
	f.goroutines.Wait()
	f.stop(nil)
}

// Started reports whether any child has been started, so that [Family.Close] may have to wait.
func (f *Family) Started() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.started) > 0
}

// children returns the parent's own, oldest first.
func (f *Family) children() ([]*api.Run, error) {
	runs, err := f.read().Runs(store.RunFilter{Parent: f.Run})
	slices.Reverse(runs)
	return runs, err
}

func (f *Family) read() store.Reader { return f.Store.Read(context.WithoutCancel(f.ctx)) }

func (f *Family) enqueue(run *api.Run) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.started = append(f.started, &child{name: run.Name, sequential: run.Subagent.Sequential, run: run})
	f.dispatch()
}

// dispatch gives turns in order, while there are places. The caller holds the lock.
func (f *Family) dispatch() {
	for i, c := range f.started {
		if i >= f.Limits.MaxParallel || i > 0 && (c.sequential || f.started[0].sequential) || f.hold.Err() != nil || f.ctx.Err() != nil {
			return
		}
		if c.stop == nil {
			f.launch(c)
		}
	}
}

func (f *Family) launch(c *child) {
	ctx, stop := context.WithCancel(f.ctx)
	c.stop, c.done = stop, make(chan struct{})
	f.goroutines.Go(func() {
		defer close(c.done)
		defer stop()
		held := f.Execute(ctx, f.hold, c.run)
		f.mu.Lock()
		defer f.mu.Unlock()
		if c.held = held; held == nil {
			f.remove(c.name)
		}
		select {
		case f.changed <- struct{}{}:
		default:
		}
	})
}

// remove frees a child's place. The caller holds the lock.
func (f *Family) remove(name string) {
	f.started = slices.DeleteFunc(f.started, func(c *child) bool { return c.name == name })
	f.dispatch()
}

// dismiss stops a child that the store has as ended, and frees its place.
func (f *Family) dismiss(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.IndexFunc(f.started, func(c *child) bool { return c.name == name }); i >= 0 && f.started[i].stop != nil {
		c := f.started[i]
		c.stop()
		f.mu.Unlock()
		<-c.done
		f.mu.Lock()
	}
	f.remove(name)
}

// stuck returns why waiting for a child, or for any if name is empty, would be in vain in this attempt.
func (f *Family) stuck(name string) (held error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	running := false
	for _, c := range f.started {
		if c.name == name && c.held != nil {
			return c.held
		}
		held, running = cmp.Or(held, c.held), running || c.stop != nil && c.held == nil
	}
	if running {
		return nil
	}
	return held
}
