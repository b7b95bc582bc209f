package client

import (
	"bytes"
	"context"
	"net/http"
	"net/url"
	"strconv"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/internal/work/intake"
)

// Apply stores resources, all or none.
func (c *Client) Apply(ctx context.Context, req wire.Apply) (wire.Result, error) {
	return post[wire.Result](ctx, c, "apply", req)
}

// Act does one of delete, suspend, resume, trigger, reset, cancel, approve, deny and rollout/promote.
func (c *Client) Act(ctx context.Context, verb string, action wire.Action) (wire.Result, error) {
	return post[wire.Result](ctx, c, verb, action)
}

// Undo takes agents back to an earlier revision.
func (c *Client) Undo(ctx context.Context, req wire.Undo) (wire.Result, error) {
	return post[wire.Result](ctx, c, "rollout/undo", req)
}

// Requeue gives dead letters fresh attempts, and returns them in their new queues.
func (c *Client) Requeue(ctx context.Context, req wire.Requeue) ([]api.Item, error) {
	return post[[]api.Item](ctx, c, "requeue", req)
}

// Ingest stores input and queues it. A dry run only says where it would go.
func (c *Client) Ingest(ctx context.Context, req intake.Request, dryRun bool) (intake.Receipt, error) {
	params := url.Values{
		"kind": {req.Kind}, "source": {req.Source}, "event_type": {req.EventType}, "file_name": {req.FileName},
		"media_type": {req.MediaType},
		"curing":     {req.Curing}, "queue": {req.Queue}, "held_by": {req.HeldBy}, "vars": {string(req.Vars)},
		"dryRun": {strconv.FormatBool(dryRun)},
	}
	params.Set("asked_by", req.AskedBy)
	path := wire.IntakePath
	if req.IgnoreDepth || dryRun {
		path = "ingest"
	}
	return call[intake.Receipt](ctx, c, http.MethodPost, path, params, bytes.NewReader(req.Content))
}
