package eval

import (
	"context"
	"errors"
	"fmt"
	"time"

	"leather/internal/agent"
	"leather/llm"
)

// leastPatience is the least time that a ping gets, so that a timeout which is too short fails its case.
const leastPatience = 5 * time.Second

// doubted tells a model that fails one request from one that fails all, as with
// status 500 or an id that its server lacks. The second is as good as down.
type doubted struct {
	agent.Model
	// cutOff is set once a call has ended with its context.
	cutOff bool
}

// Complete asks twice before it blames the request, as the model may have come back just before the ping.
func (d *doubted) Complete(ctx context.Context, req llm.Request, waiting func() func()) (reply *llm.Reply, err error) {
	defer func() { d.cutOff = err != nil && ctx.Err() != nil }()
	for range 2 {
		reply, err = d.Model.Complete(ctx, req, waiting)
		if err == nil || ctx.Err() != nil || agent.IsOutage(err) || errors.As(err, new(*llm.OverflowError)) {
			return reply, err
		}
		if _, again := d.Model.Complete(ctx, llm.Ping(req.Model), waiting); again != nil && ctx.Err() == nil {
			return nil, &llm.OutageError{Reason: llm.Unreachable, Err: err}
		}
	}
	return nil, err
}

// silent returns an outage if the run timed out on a model that does not answer a ping either.
func (d *doubted) silent(ctx context.Context, def *agent.Definition) error {
	if !d.cutOff {
		return nil
	}
	if _, err := ask(ctx, d.Model, max(def.Timeout.Std(), leastPatience), llm.Ping(def.Model)); err != nil {
		return &llm.OutageError{Reason: llm.Unreachable, Err: fmt.Errorf("model/%s fails even a one-word request: %w", def.ModelRef, err)}
	}
	return nil
}

// ask makes a call within limit, waiting for a slot aside. Silence is an outage.
func ask(ctx context.Context, model agent.Model, limit time.Duration, req llm.Request) (*llm.Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(limit, cancel)
	defer timer.Stop()
	reply, err := model.Complete(ctx, req, func() func() {
		timer.Stop()
		return func() { timer.Reset(limit) }
	})
	if err != nil && ctx.Err() != nil {
		return nil, &llm.OutageError{Err: fmt.Errorf("it did not answer within %s", limit)}
	}
	return reply, err
}
