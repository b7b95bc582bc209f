package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"leather/llm"
)

const (
	// askTimeout bounds the question to a server, and so the wait of those who need its answer.
	askTimeout = 10 * time.Second
	// answerLife is how long an answer is used, as a server may be restarted with other settings.
	answerLife = 5 * time.Minute
	// refusalLife is longer, as it takes a failed call to learn the same again.
	refusalLife = time.Hour

	// Recheck is how often someone whose work is held should ask the pool again, with
	// [Pool.Serving] or [Pool.CheckTools]. The pool stops looking into what nobody asks about.
	Recheck = 10 * time.Second
)

// facts is what has been learnt of a deployment, by asking and from refusals.
type facts struct {
	told llm.Capabilities
	// askedAt is zero until the server has been asked, and again once its answer is in doubt.
	askedAt time.Time
	// failure is that of the latest question.
	failure error
	// serves says that the latest call succeeded.
	serves bool
	// asking is not nil while a question is in flight, and is closed after it.
	asking chan struct{}

	refusals refusals
	// memory outlasts an outage, since it is how one ended.
	memory memoryLimit
}

// refusals is what a server has revealed by refusing calls.
type refusals struct {
	window  int
	noTools bool
	at      time.Time
}

func (f *facts) capabilities() llm.Capabilities {
	c := f.told
	if f.refusals.window > 0 {
		c.Window, c.MaxWindow = f.refusals.window, f.refusals.window
	}
	if limit := f.memory.window; limit > 0 {
		c.Window, c.MaxWindow = min(c.Window, limit), min(cmp.Or(c.MaxWindow, limit), limit)
	}
	if f.refusals.noTools {
		c.Tools = new(false)
	}
	return c
}

// outgrows reports whether a request asks for a window that the server has turned out to have no memory for.
func (f *facts) outgrows(req llm.Request) bool {
	return f.memory.window > 0 && req.Window > f.memory.window
}

// due reports whether to ask again.
func (f *facts) due() bool {
	age := time.Since(f.askedAt)
	switch {
	case f.failure == nil, f.serves:
		// A server that takes calls and fails the question is not asked before each of them.
		return age >= answerLife
	case errors.Is(f.failure, context.DeadlineExceeded):
		return age >= Recheck
	}
	return true
}

// Capabilities returns what is known of the Model that takes the line's calls now, after asking its
// server if the last answer is old. A fallback's window is the one in use there, and so is never 0.
// By default no more of it is offered than the line's own Model has, to which the calls may return.
func (l *Client) Capabilities(ctx context.Context, modelID string) llm.Capabilities {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	d, _ := p.want(l.model, modelID, nil)
	if d == nil {
		return llm.Capabilities{}
	}
	// If the server cannot be asked, the call that follows says why.
	p.learn(ctx, d, noPause)
	c := d.facts.capabilities()
	if d.model.name != l.model {
		c.MaxWindow = d.windowAsFallback()
		c.Window = c.MaxWindow
		if own := p.models[l.model]; own != nil {
			c.Window = min(c.Window, own.deployment(modelID).facts.capabilities().WindowInUse(own.contextWindow))
		}
	}
	return c
}

// Known returns what is known of a Model under its own id, or else under one that an agent
// gives. It does not wait: the first time, it starts to ask, and [Options.OnChange] follows.
func (p *Pool) Known(name string) llm.Capabilities {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.models[name]
	if m == nil {
		return llm.Capabilities{}
	}
	if m.link.target.model != "" {
		own := m.deployment("")
		p.askOnce(own)
		return own.facts.capabilities()
	}
	for _, d := range m.link.named() {
		c := d.facts.capabilities()
		if c != (llm.Capabilities{}) {
			return c
		}
	}
	return llm.Capabilities{}
}

// Prepare starts to ask about the deployment that serves a Model and a model id, if nobody has yet.
func (p *Pool) Prepare(name, modelID string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	d, _ := p.want(name, modelID, nil)
	if d != nil {
		p.askOnce(d)
	}
}

// CheckTools returns an outage if the model that serves a Model and a model id is known to take no
// tools. It does not wait. While that is so it asks the server again, which may have been put right.
func (p *Pool) CheckTools(name, modelID string) *llm.OutageError {
	p.mu.Lock()
	defer p.mu.Unlock()
	d, _ := p.want(name, modelID, nil)
	if d == nil || !d.facts.capabilities().RefusesTools() {
		return nil
	}
	if time.Since(d.facts.askedAt) >= Recheck {
		p.ask(d)
	}
	return takesNoTools(d)
}

func takesNoTools(d *deployment) *llm.OutageError {
	cause := fmt.Sprintf("model %q: %s takes no tools", d.model.name, d.id)
	return &llm.OutageError{Reason: llm.ToolsUnsupported, Err: advised{cause, advice[llm.ToolsUnsupported]}}
}

// learn asks about d if that is due, and waits for any question in flight. It lets go of the pool's lock to wait.
func (p *Pool) learn(ctx context.Context, d *deployment, waiting func() func()) {
	if d.facts.due() {
		p.ask(d)
	}
	if asking := d.facts.asking; asking != nil {
		p.mu.Unlock()
		await(ctx, asking, waiting)
		p.mu.Lock()
	}
}

func (p *Pool) askOnce(d *deployment) {
	if d.facts.askedAt.IsZero() {
		p.ask(d)
	}
}

// ask puts the question to d's server in the background, unless one is in flight. The caller holds the lock.
func (p *Pool) ask(d *deployment) {
	if d.facts.asking != nil || d.retired() {
		return
	}
	asking := make(chan struct{})
	d.facts.asking = asking
	p.tasks.Go(func() {
		defer close(asking)
		ctx, cancel := context.WithTimeout(d.link.ctx, askTimeout)
		defer cancel()
		told, err := llm.Describe(ctx, d.link.prober, d.id)
		p.update(func() { d.answered(told, err) })
	})
}

// answered takes the outcome of a question. After a failure the last answer stands.
func (d *deployment) answered(told llm.Capabilities, err error) {
	f := &d.facts
	f.asking, f.askedAt, f.failure = nil, time.Now(), err
	if err != nil || d.retired() {
		return
	}
	restarted := f.told.Window != 0 && (told.Window != f.told.Window || told.Slots != f.told.Slots)
	if restarted {
		d.model.gate.context = sharedContext{}
	}
	if restarted || time.Since(f.refusals.at) >= refusalLife {
		f.refusals = refusals{}
	}
	if time.Since(f.memory.at) >= refusalLife {
		f.memory = memoryLimit{}
	}
	gainedTools := told.Tools != nil && *told.Tools && f.told.RefusesTools()
	if gainedTools || time.Since(f.refusals.at) >= answerLife {
		f.refusals.noTools = false
	}
	f.told = told
	d.model.resize()
}

// noteFailure keeps what a failed call reveals. Any failure but a quota's puts the last answer in doubt.
func (p *Pool) noteFailure(d *deployment, err error) {
	p.update(func() {
		f := &d.facts
		outage, _ := errors.AsType[*llm.OutageError](err)
		overflow, _ := errors.AsType[*llm.OverflowError](err)
		switch {
		case outage != nil && outage.Quota:
			return
		case outage != nil && outage.Reason == llm.ToolsUnsupported:
			f.refusals.noTools, f.refusals.at = true, time.Now()
		case overflow != nil && overflow.Window > 0 && !overflow.Chosen:
			f.refusals.window, f.refusals.at = overflow.Window, time.Now()
		}
		f.askedAt, f.serves = time.Time{}, false
	})
}
