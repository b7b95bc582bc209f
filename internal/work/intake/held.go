package intake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"leather/api"
	"leather/store"
)

// releaseBatch is the most items that one transaction moves on.
const releaseBatch = 500

// HeldQueues are where input waits while its route is suspended or has no queue. Each route has one.
var HeldQueues = store.Selector{Prefix: "@held"}

// HeldQueue returns the queue in which a route holds input.
// Its name ends in a full stop, so that no route's name can make it look like a dead-letter queue.
func HeldQueue(route string) string { return HeldQueues.Prefix + "/" + route + "." }

// HoldingRoutes returns the routes that hold input, whether or not they still exist.
func HoldingRoutes(r store.Reader) ([]api.Ref, error) {
	queues, err := r.QueueNames(HeldQueues.Prefix)
	var routes []api.Ref
	for _, queue := range queues {
		name := strings.TrimSuffix(strings.TrimPrefix(queue, HeldQueues.Prefix+"/"), ".")
		routes = append(routes, api.Ref{Kind: api.KindRoute, Name: name})
	}
	return routes, err
}

// Release moves on the oldest items that a route holds, if it can take them now. They go where it leads now.
// If it has been deleted, they become dead letters of the queue that they were meant for.
func Release(ctx context.Context, st *store.Store, route api.Ref) error {
	return st.MoveItems(ctx, func(r store.Reader) ([]store.Move, error) {
		deleted, err := r.Deleted(route)
		if err != nil {
			return nil, err
		}
		if deleted {
			return deadLetterHeld(r, route)
		}
		return forwardHeld(r, route)
	})
}

func forwardHeld(r store.Reader, route api.Ref) (moves []store.Move, err error) {
	target, err := currentTarget(r, route)
	if err != nil || target.Queue == "" {
		return nil, err
	}
	items, err := r.Waiting(HeldQueue(route.Name), releaseBatch)
	for _, it := range items {
		it.Curing, it.EnqueuedAt = target.Curing, r.Now()
		it.Payload = itemPayload{HideID: it.Hide, Curing: target.Curing}.encode()
		moves = append(moves, store.Move{Item: it, Queue: Expand(target.Queue, it.Hide, it.Correlation)})
	}
	return moves, err
}

// currentTarget returns where a route leads, or no queue if it must go on holding.
// It reads the store, which a catalog may lag behind.
func currentTarget(r store.Reader, ref api.Ref) (Target, error) {
	obj, err := r.Resource(ref)
	if errors.Is(err, store.ErrNotFound) {
		return Target{}, nil // The ingest command has read it from a file that is yet to be applied.
	}
	if err != nil || api.IsSuspended(obj) {
		return Target{}, err
	}
	route := obj.(*api.Route)
	known := api.NewSet()
	curing, err := r.Resource(api.Ref{Kind: api.KindCuring, Name: route.Spec.Curing})
	if err == nil {
		known = api.NewSet(curing)
	} else if !errors.Is(err, store.ErrNotFound) {
		return Target{}, err
	}
	return targetOf(known, route), nil
}

func deadLetterHeld(r store.Reader, route api.Ref) (moves []store.Move, err error) {
	items, err := r.Waiting(HeldQueue(route.Name), releaseBatch)
	for _, it := range items {
		var payload itemPayload
		if err := json.Unmarshal(it.Payload, &payload); err != nil {
			return nil, fmt.Errorf("read the held item %s: %w", it.ID, err)
		}
		it.DiedIn = cmp.Or(payload.Queue, payload.Curing)
		it.Error, it.NotBefore = route.String()+" was deleted while it held this item", time.Time{}
		moves = append(moves, store.Move{Item: it, Queue: it.DiedIn + store.DeadSuffix})
	}
	return moves, err
}
