package models

import (
	"fmt"
	"time"

	"leather/llm"
)

const (
	// leastWindow is the smallest that a server is asked for in search of one that fits its memory.
	leastWindow = 2048
	// A request of fewer tokens than this is not refused for its size by any server.
	largeRequest = 1024
)

// memoryLimit is the window with which a server answered after it had failed with a larger one.
type memoryLimit struct {
	window int // 0 if there is no limit
	at     time.Time
}

// windowAsFallback returns the window that a Model has for the calls of another.
func (d *deployment) windowAsFallback() int {
	return d.info.capabilities().WindowInUse(d.model.contextWindow)
}

// requestFor returns the call's request as d is to get it. One that was planned for a larger window than d has,
// and does not fit, is an overflow without being sent, because some servers would cut it without a word.
func (c *call) requestFor(d *deployment) (llm.Request, error) {
	req, err := c.visibleTo(d)
	if err != nil {
		return req, err
	}
	req.Model = d.id
	window := d.info.capabilities().MaxWindow
	if req.Window == 0 && d.info.memory.window > 0 {
		req.Window = d.info.capabilities().Window // the server's default may be what did not fit
	}
	if d.model.name != c.client.model {
		window = d.windowAsFallback()
		req.Window = window
	}
	if window == 0 || c.req.Window <= window || d.conn.local {
		return req, nil
	}
	prompt := promptTokens(req)
	if prompt+min(req.MaxTokens, window/2) > window {
		const format = "model %q has a window of %d tokens, and the request was planned for %d"
		return req, &llm.OverflowError{Window: window, Err: fmt.Errorf(format, d.model.name, window, c.req.Window)}
	}
	req.Window = window
	req.MaxTokens = min(req.MaxTokens, window-prompt)
	return req, nil
}

// halfWindow returns a window that holds half of a request's prompt beside its reply, or 0 if the request is small.
func halfWindow(req llm.Request) int {
	// The estimate is a generous one, and this is what it comes to for ordinary text.
	prompt := promptTokens(req) * 3 / 4
	if prompt < largeRequest {
		return 0
	}
	half := prompt / 2
	return half + min(req.MaxTokens, half)
}

// suspectsWindow reports whether a probe's failure may come of a window for which the server has no memory.
// Silence does not count, as each change of window would make a slow machine start loading again.
func (p *Pool) suspectsWindow(pr *probe, outage *llm.OutageError) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	reported := pr.deployment.info.capabilities()
	if outage == nil || pr.timedOut || !reported.SizedByRequest() {
		return false
	}
	if pr.window == 0 {
		pr.window = reported.Window
	}
	return pr.window > leastWindow && (outage.Reason == llm.Failing || outage.Reason == llm.Unreachable)
}

// probeWindows probes a deployment, and returns its outage or nil. A window that fails
// just after the least one was answered is halved, until the server answers with it.
func (p *Pool) probeWindows(pr *probe) *llm.OutageError {
	for {
		controlled := pr.windowSuspected
		if controlled {
			outage := p.probe(pr, leastWindow)
			if outage != nil {
				return outage
			}
		}
		outage := p.probe(pr, pr.window)
		if outage == nil && pr.halved {
			p.update(func() { pr.deployment.info.memory = memoryLimit{pr.window, time.Now()} })
		}
		pr.windowSuspected = p.suspectsWindow(pr, outage)
		if !pr.windowSuspected {
			return outage
		}
		if controlled {
			pr.window = max(pr.window/2, leastWindow)
			pr.halved = true
		}
	}
}
