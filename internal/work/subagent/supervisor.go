// Package subagent lets a run hand tasks to child runs, through six built-in tools.
//
// The store says where each child stands, so a parent that resumes finds them as
// it left them. A [Supervisor] holds only the order in which started children take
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

// errParentPaused stops the children of a parent that will resume. It is an outage, so that they wait and do not fail.
var errParentPaused error = &llm.OutageError{Err: errors.New("it waits for its parent to go on")}

// Parent is one attempt at a run that may have children.
type Parent struct {
	Store  *store.Store
	Tools  *tools.Registry
	Limits config.Subagents
	// Run is the parent's name, and Root that of the run at the top, which may be the same.
	Run, Root  string
	Definition *agent.Definition
	// Pause ends when the parent should stop at its next wait.
	Pause context.Context

	// Encode returns what a child is stored with.
	Encode func(*agent.Definition) (store.Blob, error)
	// Execute runs a child and stores how far it got. Once pause ends, it makes
	// no further model call. An error says that the child has not ended, and what it waits for.
	Execute func(ctx, pause context.Context, child *api.Run) error
	// Idle is called before the parent waits for a child, and resume after.
	Idle func() (resume func())
}

// Supervisor runs the children of one attempt. Each parent has slots of its own, so
// none waits for a slot that an ancestor holds.
type Supervisor struct {
	parent Parent
	// ctx ends when the children must stop at once.
	ctx  context.Context
	stop context.CancelCauseFunc
	// paused ends when the children must stop at their next wait.
	paused context.Context
	pause  context.CancelCauseFunc

	goroutines sync.WaitGroup
	// changed receives when a child stops running.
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
	// blocked says why it cannot go on in this attempt. It keeps its slot.
	blocked error
}

type supervisorKey struct{}

// New returns a supervisor whose children end with ctx, and the context for the parent's run. Close it.
func New(ctx context.Context, p Parent) (*Supervisor, context.Context) {
	s := &Supervisor{parent: p, changed: make(chan struct{}, 1)}
	s.ctx, s.stop = context.WithCancelCause(ctx)
	s.paused, s.pause = context.WithCancelCause(p.Pause)
	return s, context.WithValue(ctx, supervisorKey{}, s)
}

// Resume starts again the children that an earlier attempt left unfinished.
func (s *Supervisor) Resume() error {
	children, err := s.children()
	if err != nil {
		return err
	}
	slices.SortFunc(children, func(a, b *api.Run) int { return cmp.Compare(a.Subagent.Order, b.Subagent.Order) })
	for _, run := range children {
		if run.Subagent.Order > 0 && !run.Phase.Final() {
			s.enqueue(run)
		}
	}
	return nil
}

// Close returns once no child runs. If the parent is going to resume, a tool
// call that is under way ends first, so that its outcome is known.
func (s *Supervisor) Close(resumes bool) {
	if !resumes {
		s.stop(errors.New("its parent ended"))
	}
	s.pause(errParentPaused)
	s.goroutines.Wait()
	s.stop(nil)
}

// Started reports whether any child has been started, so that [Supervisor.Close] may have to wait.
func (s *Supervisor) Started() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.started) > 0
}

// children returns the parent's direct children, oldest first.
func (s *Supervisor) children() ([]*api.Run, error) {
	runs, err := s.read().Runs(store.RunFilter{Parent: s.parent.Run})
	slices.Reverse(runs)
	return runs, err
}

func (s *Supervisor) read() store.Reader { return s.parent.Store.Read(context.WithoutCancel(s.ctx)) }

func (s *Supervisor) enqueue(run *api.Run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = append(s.started, &child{name: run.Name, sequential: run.Subagent.Sequential, run: run})
	s.dispatch()
}

// dispatch gives turns in order, while there are free slots. The caller holds the lock.
func (s *Supervisor) dispatch() {
	if s.paused.Err() != nil || s.ctx.Err() != nil {
		return
	}
	for i, c := range s.started {
		mustRunAlone := c.sequential || s.started[0].sequential
		if i >= s.parent.Limits.MaxParallel || i > 0 && mustRunAlone {
			return
		}
		if c.stop == nil {
			s.launch(c)
		}
	}
}

func (s *Supervisor) launch(c *child) {
	ctx, stop := context.WithCancel(s.ctx)
	c.stop, c.done = stop, make(chan struct{})
	s.goroutines.Go(func() {
		defer close(c.done)
		defer stop()
		blocked := s.parent.Execute(ctx, s.paused, c.run)
		s.mu.Lock()
		defer s.mu.Unlock()
		c.blocked = blocked
		if blocked == nil {
			s.remove(c.name)
		}
		select {
		case s.changed <- struct{}{}:
		default:
		}
	})
}

// remove frees a child's slot. The caller holds the lock.
func (s *Supervisor) remove(name string) {
	s.started = slices.DeleteFunc(s.started, func(c *child) bool { return c.name == name })
	s.dispatch()
}

// release stops a child that the store has as ended, and frees its slot.
func (s *Supervisor) release(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.started, func(c *child) bool { return c.name == name })
	if i >= 0 && s.started[i].stop != nil {
		c := s.started[i]
		c.stop()
		s.mu.Unlock()
		<-c.done
		s.mu.Lock()
	}
	s.remove(name)
}

// blockedBy returns why a child cannot end in this attempt, or nil if it can. An empty name stands for any child.
func (s *Supervisor) blockedBy(name string) (blocked error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	running := false
	for _, c := range s.started {
		if c.name == name && c.blocked != nil {
			return c.blocked
		}
		blocked = cmp.Or(blocked, c.blocked)
		if c.stop != nil && c.blocked == nil {
			running = true
		}
	}
	if running {
		return nil
	}
	return blocked
}
