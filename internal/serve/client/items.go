package client

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"leather/api"
	"leather/internal/serve/wire"
)

// Items lists the first items of a queue, of PREFIX/*, or with "" of all queues. An empty key is any, and a limit of 0 is all.
func (c *Client) Items(ctx context.Context, queue, key string, limit int) ([]api.QueuedItem, error) {
	params := url.Values{"queue": {queue}, "key": {key}, "limit": {strconv.Itoa(limit)}}
	return call[[]api.QueuedItem](ctx, c, http.MethodGet, "items", params, nil)
}

// RemoveItems deletes items, and cancels the runs that they had begun.
func (c *Client) RemoveItems(ctx context.Context, req wire.Tend) (wire.Tended, error) {
	return post[wire.Tended](ctx, c, "items/remove", req)
}

// MoveItems puts items at the tail of another queue.
func (c *Client) MoveItems(ctx context.Context, req wire.Tend) (wire.Tended, error) {
	return post[wire.Tended](ctx, c, "items/move", req)
}
