package server

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/store"
)

// defaultItems is how many items are listed unless the request has a limit.
const defaultItems = 1000

// selectorOf reads a queue's name, or PREFIX/*.
func selectorOf(queue string) store.Selector {
	if prefix, ok := strings.CutSuffix(queue, "/*"); ok && prefix != "" {
		return store.Selector{Prefix: prefix}
	}
	return store.Selector{Queue: queue}
}

func (s *Server) items(w http.ResponseWriter, r *http.Request) error {
	limit, err := countParam(r, "limit", defaultItems)
	if err != nil {
		return err
	}
	after, err := countParam(r, "after", 0)
	if err != nil {
		return err
	}
	asker, err := s.asker(r)
	if err != nil {
		return err
	}
	read, params := s.opts.Store.Read(r.Context()), r.URL.Query()
	filter := store.ItemFilter{
		Selector: selectorOf(params.Get("queue")), Key: params.Get("key"), Dead: flag(r, "dead"), After: int64(after),
	}
	found, err := read.Items(filter, limit)
	if err != nil {
		return err
	}
	items, explain := make([]wire.Item, len(found)), flag(r, "why")
	for i, it := range found {
		items[i] = wire.Item{QueuedItem: it.Standing(), Position: it.Position()}
		if !explain || !slices.Contains([]string{api.ItemWaiting, api.ItemHeld, api.ItemBehind}, items[i].State) {
			continue
		}
		why, err := asker.Why(read, it)
		if err != nil {
			return err
		}
		items[i].Why = s.opts.Secrets.Scrub(why)
	}
	return reply(w, http.StatusOK, items)
}

func (s *Server) removeItems(w http.ResponseWriter, r *http.Request) error {
	req, err := readTend(w, r)
	if err != nil {
		return err
	}
	if req.To != "" {
		return Refuse(http.StatusBadRequest, "only a move takes to")
	}
	why := "removed by " + req.By
	return s.tend(w, r, req, "ItemsRemoved", why, func(ctx context.Context, f store.ItemFilter) (int, error) {
		return s.opts.Store.RemoveItems(ctx, f, "its item was "+why)
	})
}

func (s *Server) moveItems(w http.ResponseWriter, r *http.Request) error {
	req, err := readTend(w, r)
	if err != nil {
		return err
	}
	if err := api.CheckQueueName(req.To); err != nil {
		return Refuse(http.StatusBadRequest, "to: %v", err)
	}
	if selectorOf(req.To).Prefix != "" {
		return Refuse(http.StatusBadRequest, "to: %s names no single queue", req.To)
	}
	why := fmt.Sprintf("moved to %s by %s", req.To, req.By)
	return s.tend(w, r, req, "ItemsMoved", why, func(ctx context.Context, f store.ItemFilter) (int, error) {
		return s.opts.Store.TransferItems(ctx, f, req.To, "its item was "+why)
	})
}

func readTend(w http.ResponseWriter, r *http.Request) (req wire.Tend, err error) {
	if err := readJSON(w, r, &req); err != nil {
		return req, err
	}
	if req.All == (len(req.IDs) > 0) {
		return req, Refuse(http.StatusBadRequest, "give either ids or all")
	}
	if req.All && req.Queue == "" {
		return req, Refuse(http.StatusBadRequest, "all needs a queue")
	}
	req.By = newAction(r, wire.Action{By: req.By}).By
	return req, nil
}

// tend does something to the items that a request picks, and leaves an event of it.
func (s *Server) tend(
	w http.ResponseWriter, r *http.Request, req wire.Tend, reason, why string,
	do func(context.Context, store.ItemFilter) (int, error),
) (err error) {
	ctx, st := r.Context(), s.opts.Store
	filter := store.ItemFilter{Selector: selectorOf(req.Queue), IDs: req.IDs, Key: req.Key, Until: req.Until}
	result := wire.Tended{At: st.Now()}
	if req.DryRun {
		result.Items, err = st.Read(ctx).CountItems(filter)
	} else {
		result.Items, err = do(ctx, filter)
	}
	if err != nil {
		return err
	}
	if !req.DryRun && result.Items > 0 {
		queue := api.Ref{Kind: api.KindQueue, Name: cmp.Or(req.Queue, "*")}
		what := cmp.Or(strings.Join(req.IDs, ", "), fmt.Sprintf("%d of its items", result.Items))
		if err := st.AddEvent(ctx, queue, api.EventNormal, reason, what+": "+why); err != nil {
			return err
		}
	}
	return reply(w, http.StatusOK, result)
}
