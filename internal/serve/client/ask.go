package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/internal/serve/wire"
	"leather/internal/work/ask"
)

// ErrUnfinished means that work can no longer be followed, although it has not ended.
var ErrUnfinished = errors.New("the work is stored, but its server does not answer")

const (
	// restartPatience is how long a server that has stopped may take to be back.
	restartPatience = time.Minute
	redialPause     = 250 * time.Millisecond
)

// Ask stores a message for an Agent or a Curing, and returns the id of the work.
func (c *Client) Ask(ctx context.Context, to api.Ref, m ask.Message) (id string, err error) {
	answer, err := post[wire.Answer](ctx, c, "ask", wire.Ask{To: to, Message: m})
	return answer.ID, err
}

// FollowWork calls tell with the outcome of the work on a hide, now and after each change, and returns the last that it knew.
// It returns when the work has ended, or with an error if tell fails or nothing more can be learned.
func (c *Client) FollowWork(ctx context.Context, id string, firstStage bool, tell func(ask.Outcome) error) (ask.Outcome, error) {
	last := ask.Outcome{ID: id, Leg: ask.Leg{State: ask.Queued}}
	params := url.Values{"follow": {"true"}, "firstStage": {strconv.FormatBool(firstStage)}}
	var refusal error
	err := lines(ctx, c, "outcomes/"+url.PathEscape(id), params, func(o ask.Outcome) error {
		last, refusal = o, tell(o)
		return refusal
	})
	answered, isAnswer := errors.AsType[*Error](err)
	switch {
	case last.Ended():
		return last, nil
	case refusal != nil, ctx.Err() != nil, isAnswer && answered.Code != http.StatusServiceUnavailable:
		return last, cmp.Or(err, ctx.Err())
	case err != nil:
		return last, fmt.Errorf("%w: %w", ErrUnfinished, err)
	}
	return last, ErrUnfinished
}

// AwaitWork is [Client.FollowWork] through all stages. Once a remote server has answered, it outlasts a restart of that.
func (c *Client) AwaitWork(ctx context.Context, id string, tell func(ask.Outcome) error) (last ask.Outcome, err error) {
	last = ask.Outcome{ID: id, Leg: ask.Leg{State: ask.Queued}}
	var lost time.Time
	for {
		heard := false
		_, err := c.FollowWork(ctx, id, false, func(o ask.Outcome) error {
			last, heard = o, true
			return tell(o)
		})
		if heard {
			lost = time.Now()
		}
		if !errors.Is(err, ErrUnfinished) || c.Offline() || time.Since(lost) > restartPatience {
			return last, err
		}
		if err := backoff.Sleep(ctx, redialPause); err != nil {
			return last, err
		}
	}
}

// CancelWork ends what is left of the work on a hide.
func (c *Client) CancelWork(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, fmt.Sprintf("outcomes/%s/cancel", url.PathEscape(id)), nil, nil)
	return err
}
