package step

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"

	"leather/internal/agent"
	"leather/llm"
)

// member is an attempt's place in a family, which is a run and the subagents below it.
type member struct {
	attempt *Attempt
	// parent is nil for the root.
	parent *member
	// pause ends when a child should stop at its next model call.
	pause context.Context
	// ownTokens and tokensBelow count what the run and its descendants have spent.
	ownTokens, tokensBelow atomic.Int64

	// terminalFree holds a token while the root waits for a child. Whoever takes it may ask the command's user.
	terminalFree chan struct{}
	// terminalCtx is the root's context. A question outlives the child that put it, as a read cannot be called off.
	terminalCtx context.Context
}

func newRoot(ctx context.Context, a *Attempt) *member {
	return &member{attempt: a, pause: context.Background(), terminalFree: make(chan struct{}, 1), terminalCtx: ctx}
}

func (m *member) root() *member {
	for m.parent != nil {
		m = m.parent
	}
	return m
}

// spend counts tokens against the tokensPerRun of the run and of each above it.
// The agent itself judges a run that has spent alone.
func (m *member) spend(tokens int64) (err error) {
	m.ownTokens.Add(tokens)
	for p := m; p != nil; p = p.parent {
		if p != m {
			p.tokensBelow.Add(tokens)
		}
		def, below := p.attempt.Recipe.Definition, p.tokensBelow.Load()
		total := p.ownTokens.Load() + below
		if def.TokensPerRun > 0 && total > def.TokensPerRun && (below > 0 || p != m) {
			err = fmt.Errorf("%s and its subagents spent %d tokens, and its budget tokensPerRun is %d", def.Agent, total, def.TokensPerRun)
		}
	}
	return err
}

// releaseTerminal lets the children ask their questions until resume is called, which waits for an open one.
func (m *member) releaseTerminal() (resume func()) {
	if m.parent != nil {
		return func() {}
	}
	m.terminalFree <- struct{}{}
	return func() { <-m.terminalFree }
}

// pausableModel is a model whose calls end when pause does.
type pausableModel struct {
	agent.Model
	pause context.Context
}

// Complete implements [agent.Model].
func (m pausableModel) Complete(ctx context.Context, req llm.Request, waiting func() func()) (*llm.Reply, error) {
	if err := context.Cause(m.pause); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(m.pause, cancel)
	defer stop()
	reply, err := m.Model.Complete(ctx, req, waiting)
	if err != nil {
		return reply, cmp.Or(context.Cause(m.pause), err)
	}
	return reply, nil
}
