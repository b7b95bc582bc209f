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
	// describeTimeout bounds a request for capabilities, and so the wait of those who need its answer.
	describeTimeout = 10 * time.Second
	// capabilitiesTTL is how long an answer is used, as a server may be restarted with other settings.
	capabilitiesTTL = 5 * time.Minute
	// refusalTTL is longer, as it takes a failed call to learn the same again.
	refusalTTL = time.Hour

	// Recheck is how often someone whose work is held should ask the pool again, with
	// [Pool.Serving] or [Pool.CheckTools]. The pool stops looking into what nobody asks about.
	Recheck = 10 * time.Second
)

// serverInfo is what has been learnt of a deployment, by asking and from refusals.
type serverInfo struct {
	reported llm.Capabilities
	// vision is the spec's, which overrides what is reported.
	vision *bool
	// askedAt is zero until the server has been asked, and again once its answer is in doubt.
	askedAt time.Time
	// failure is that of the latest request for capabilities.
	failure error
	// serves says that the latest call succeeded.
	serves bool
	// asking is not nil while such a request is in flight, and is closed after it.
	asking chan struct{}

	refusals refusals
	// memory outlasts an outage, since it is how one ended.
	memory memoryLimit
}

// refusals is what a server has revealed by refusing calls.
type refusals struct {
	window   int
	noTools  bool
	noImages bool
	at       time.Time
}

func (info *serverInfo) capabilities() llm.Capabilities {
	c := info.reported
	if info.refusals.window > 0 {
		c.Window, c.MaxWindow = info.refusals.window, info.refusals.window
	}
	if limit := info.memory.window; limit > 0 {
		c.Window = min(c.Window, limit)
		c.MaxWindow = min(cmp.Or(c.MaxWindow, limit), limit)
	}
	if info.refusals.noTools {
		c.Tools = new(false)
	}
	if info.refusals.noImages {
		c.Images = new(false)
	}
	c.Images = cmp.Or(info.vision, c.Images)
	return c
}

// exceedsMemory reports whether a request asks for a window that the server has turned out to have no memory for.
func (info *serverInfo) exceedsMemory(req llm.Request) bool {
	return info.memory.window > 0 && req.Window > info.memory.window
}

// due reports whether to ask again.
func (info *serverInfo) due() bool {
	age := time.Since(info.askedAt)
	switch {
	case info.failure == nil, info.serves:
		// A server that takes calls and cannot describe itself is not asked before each of them.
		return age >= capabilitiesTTL
	case errors.Is(info.failure, context.DeadlineExceeded):
		return age >= Recheck
	}
	return true
}

// Capabilities returns what is known of the Model that takes the client's calls now, after asking its
// server if the last answer is old. A fallback's window is the one in use there, and so is never 0.
// By default no more of it is offered than the client's own Model has, to which the calls may return.
func (cl *Client) Capabilities(ctx context.Context, modelID string) llm.Capabilities {
	p := cl.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	d, _ := p.routeForWork(cl.model, modelID, nil)
	if d == nil {
		return llm.Capabilities{}
	}
	// If the server cannot be asked, the call that follows says why.
	p.awaitCapabilities(ctx, d, noPause)
	c := d.info.capabilities()
	if d.model.name != cl.model {
		c.MaxWindow = d.windowAsFallback()
		c.Window = c.MaxWindow
		if own := p.models[cl.model]; own != nil {
			known := own.deployment(modelID).info.capabilities()
			c.Window = min(c.Window, known.WindowInUse(own.contextWindow))
			c.Images = known.Images // A picture waits for the Model if its fallback cannot see.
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
	if m.conn.target.model != "" {
		own := m.deployment("")
		p.fetchCapabilitiesOnce(own)
		return own.info.capabilities()
	}
	for _, d := range m.conn.named() {
		c := d.info.capabilities()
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
	d, _ := p.routeForWork(name, modelID, nil)
	if d != nil {
		p.fetchCapabilitiesOnce(d)
	}
}

// CheckTools returns an outage if the model that serves a Model and a model id is known to take no
// tools. It does not wait. While that is so it asks the server again, which may have been put right.
func (p *Pool) CheckTools(name, modelID string) *llm.OutageError {
	p.mu.Lock()
	defer p.mu.Unlock()
	d, _ := p.routeForWork(name, modelID, nil)
	if d == nil || !d.info.capabilities().RefusesTools() {
		return nil
	}
	if time.Since(d.info.askedAt) >= Recheck {
		p.refreshCapabilities(d)
	}
	return takesNoTools(d)
}

func takesNoTools(d *deployment) *llm.OutageError {
	cause := fmt.Sprintf("model %q: %s takes no tools", d.model.name, d.id)
	return &llm.OutageError{Reason: llm.ToolsUnsupported, Err: advisedError{cause, advice[llm.ToolsUnsupported]}}
}

// awaitCapabilities asks about d if that is due, and waits for any such request in flight. It lets go of the pool's lock to wait.
func (p *Pool) awaitCapabilities(ctx context.Context, d *deployment, waiting func() func()) {
	if d.info.due() {
		p.refreshCapabilities(d)
	}
	if asking := d.info.asking; asking != nil {
		p.mu.Unlock()
		await(ctx, asking, waiting)
		p.mu.Lock()
	}
}

func (p *Pool) fetchCapabilitiesOnce(d *deployment) {
	if d.info.askedAt.IsZero() {
		p.refreshCapabilities(d)
	}
}

// refreshCapabilities asks d's server in the background, unless a request is in flight.
// The caller holds the lock.
func (p *Pool) refreshCapabilities(d *deployment) {
	if d.info.asking != nil || d.retired() {
		return
	}
	asking := make(chan struct{})
	d.info.asking = asking
	p.tasks.Go(func() {
		defer close(asking)
		ctx, cancel := context.WithTimeout(d.conn.ctx, describeTimeout)
		defer cancel()
		reported, err := llm.Describe(ctx, d.conn.probeClient, d.id)
		p.update(func() { d.setCapabilities(reported, err) })
	})
}

// setCapabilities takes the outcome of a request for capabilities. After a failure the last answer stands.
func (d *deployment) setCapabilities(reported llm.Capabilities, err error) {
	info := &d.info
	info.asking = nil
	info.askedAt = time.Now()
	info.failure = err
	if err != nil || d.retired() {
		return
	}
	restarted := info.reported.Window != 0 && (reported.Window != info.reported.Window || reported.Slots != info.reported.Slots)
	if restarted {
		d.model.queue.context = sharedContext{}
	}
	if restarted || time.Since(info.refusals.at) >= refusalTTL {
		info.refusals = refusals{}
	}
	if time.Since(info.memory.at) >= refusalTTL {
		info.memory = memoryLimit{}
	}
	gainedTools := reported.Tools != nil && *reported.Tools && info.reported.RefusesTools()
	if gainedTools || time.Since(info.refusals.at) >= capabilitiesTTL {
		info.refusals.noTools = false
	}
	if time.Since(info.refusals.at) >= capabilitiesTTL {
		info.refusals.noImages = false
	}
	info.reported = reported
	d.model.resize()
}

// recordFailure keeps what a failed call reveals. Any failure but a quota's puts the last answer in doubt.
func (p *Pool) recordFailure(d *deployment, err error) {
	p.update(func() {
		info := &d.info
		outage, _ := errors.AsType[*llm.OutageError](err)
		overflow, _ := errors.AsType[*llm.OverflowError](err)
		switch {
		case outage != nil && outage.Quota:
			return
		case outage != nil && outage.Reason == llm.ToolsUnsupported:
			info.refusals.noTools = true
			info.refusals.at = time.Now()
		case overflow != nil && overflow.Window > 0 && !overflow.Chosen:
			info.refusals.window = overflow.Window
			info.refusals.at = time.Now()
		}
		info.askedAt, info.serves = time.Time{}, false
	})
}
