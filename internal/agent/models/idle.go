package models

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/llm"
)

// By default a call may be silent for as long as a Raspberry Pi takes to load a
// model, read the prompt and write an unstreamed reply.
const (
	loadTime        = 5 * time.Minute
	timePerPrompt   = time.Second / 4
	timePerReply    = time.Second / 2
	longestIdleTime = 2 * time.Hour
	// usualReply is the size in tokens that is assumed of a reply with no limit.
	usualReply = 1024
)

// errNoAnswer is wrapped by the error of a call or a probe that was given up on.
var errNoAnswer = errors.New("it did not answer")

func noAnswerError(limit time.Duration) error {
	return fmt.Errorf("%w within %s", errNoAnswer, api.Duration(limit))
}

// workTime returns how long a slow machine takes over a request.
func workTime(promptTokens, maxTokens int) time.Duration {
	return time.Duration(promptTokens)*timePerPrompt + time.Duration(cmp.Or(maxTokens, usualReply))*timePerReply
}

// idleLimit returns how long a call that starts now may be silent. It allows for
// all the calls in flight, because the server may take them one at a time.
func (m *model) idleLimit() time.Duration {
	if m.idleTimeout > 0 {
		return m.idleTimeout
	}
	limit := loadTime
	for _, w := range m.queue.running {
		limit += w.work
	}
	return min(limit, longestIdleTime)
}

// send makes a call, and gives it up if no part of the reply arrives for as long as limit.
func (c *connection) send(parent context.Context, req llm.Request, limit time.Duration) (*llm.Reply, error) {
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	timer := time.AfterFunc(limit, cancel)
	defer timer.Stop()
	onProgress := req.OnProgress
	req.OnProgress = func() {
		timer.Reset(limit)
		c.progress.Add(1)
		if onProgress != nil {
			onProgress()
		}
	}
	reply, err := c.client.Complete(ctx, req)
	if err == nil {
		c.progress.Add(1)
		return reply, nil
	}
	if ctx.Err() != nil && parent.Err() == nil {
		return nil, fmt.Errorf("%w; if its server is that slow, raise the Model's idleTimeout", noAnswerError(limit))
	}
	return nil, err
}
