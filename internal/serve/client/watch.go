package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"

	"leather/api"
	"leather/internal/serve/wire"
)

// Watch calls each for every change after a list's version. It returns only with an error: that of each, or why the watch ended.
func (c *Client) Watch(ctx context.Context, q Query, version string, each func(eventType string, obj api.Named) error) error {
	params := q.params()
	params.Set("resourceVersion", version)
	return c.watch(ctx, q.Kind, params, each)
}

// Follow calls listed with what a query picks, records oldest first, and then goes on as Watch does.
func (c *Client) Follow(
	ctx context.Context, q Query, listed func([]api.Named) error, each func(eventType string, obj api.Named) error,
) error {
	if q.Kind.Name == api.KindRun || q.Kind.Name == api.KindApproval {
		return c.followInOne(ctx, q, listed, each)
	}
	list, err := c.List(ctx, q)
	if err != nil {
		return err
	}
	if q.Kind.Record {
		slices.Reverse(list.Items)
	}
	if err := listed(list.Items); err != nil {
		return err
	}
	return c.Watch(ctx, q, list.Version, each)
}

// followInOne has the watch send the list. A version does not say which records were listed,
// so a second request would lose those that had left the query by then.
func (c *Client) followInOne(
	ctx context.Context, q Query, listed func([]api.Named) error, each func(string, api.Named) error,
) error {
	params := q.params()
	params.Set("sendInitialEvents", "true")
	var initial []api.Named
	begun := false
	return c.watch(ctx, q.Kind, params, func(eventType string, obj api.Named) error {
		switch {
		case eventType == wire.Bookmark:
			begun = true
			return listed(initial)
		case begun:
			return each(eventType, obj)
		}
		initial = append(initial, obj)
		return nil
	})
}

func (c *Client) watch(ctx context.Context, kind *api.Kind, params url.Values, each func(string, api.Named) error) error {
	params.Set("watch", "true")
	err := lines(ctx, c, kind.Plural(), params, func(event wire.WatchEvent[json.RawMessage]) error {
		switch event.Type {
		case wire.Bookmark:
			return each(event.Type, nil)
		case wire.Failed:
			refusal := new(Error)
			if err := json.Unmarshal(event.Object, refusal); err != nil {
				return err
			}
			return refusal
		}
		obj, err := api.Decode(event.Object)
		if err != nil {
			return err
		}
		return each(event.Type, obj)
	})
	if err == nil {
		return fmt.Errorf("the server has stopped, and with it the watch on %s", c.where)
	}
	return err
}
