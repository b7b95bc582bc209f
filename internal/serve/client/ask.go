package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/internal/work/ask"
)

// ErrUnfinished means that the work goes on, or waits, but can no longer be followed: no server runs, or it has stopped.
var ErrUnfinished = errors.New("the work is stored, but its server is not running")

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
	err := lines(ctx, c, "outcomes/"+url.PathEscape(id), params, func(o ask.Outcome) error {
		last = o
		return tell(o)
	})
	if last.Ended() {
		return last, nil
	}
	if err == nil {
		err = ErrUnfinished
	}
	return last, err
}

// CancelWork ends what is left of the work on a hide.
func (c *Client) CancelWork(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, fmt.Sprintf("outcomes/%s/cancel", url.PathEscape(id)), nil, nil)
	return err
}
