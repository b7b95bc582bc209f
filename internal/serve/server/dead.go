package server

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/store"
)

// deadIn returns what waits in a queue, or with "" in any dead-letter queue. A limit of 0 is all.
func deadIn(r store.Reader, queue string, limit int) ([]*store.Item, error) {
	limit = cmp.Or(limit, math.MaxInt32)
	if queue == "" {
		return r.DeadLetters(limit)
	}
	return r.Waiting(queue, limit)
}

func (s *Server) deadLetters(w http.ResponseWriter, r *http.Request) error {
	limit, err := countParam(r, "limit", 0)
	if err != nil {
		return err
	}
	dead, err := deadIn(s.opts.Store.Read(r.Context()), r.URL.Query().Get("queue"), limit)
	if err != nil {
		return err
	}
	items := make([]api.Item, len(dead))
	for i, it := range dead {
		items[i] = it.Item
	}
	return reply(w, http.StatusOK, items)
}

func (s *Server) requeue(w http.ResponseWriter, r *http.Request) error {
	var req wire.Requeue
	if err := readJSON(w, r, &req); err != nil {
		return err
	}
	if req.All == (len(req.IDs) > 0) {
		return Refuse(http.StatusBadRequest, "give either ids or all")
	}
	if req.To != "" {
		if err := api.CheckQueueName(req.To); err != nil {
			return Refuse(http.StatusBadRequest, "%v", err)
		}
	}
	var chosen []store.Requeueing
	err := s.opts.Store.RequeueDeadLetters(r.Context(), func(read store.Reader) (_ []store.Requeueing, err error) {
		chosen, err = chooseDeadLetters(read, req)
		return chosen, err
	})
	if err != nil {
		return err
	}
	moved, now := make([]api.Item, len(chosen)), s.opts.Store.Now()
	for i, one := range chosen {
		moved[i] = api.Item{ID: one.Item.ID, Queue: one.Queue, Hide: one.Item.Hide, EnqueuedAt: now}
	}
	return reply(w, http.StatusOK, moved)
}

// chooseDeadLetters returns the dead letters that a request picks, with their attempts reset.
func chooseDeadLetters(r store.Reader, req wire.Requeue) ([]store.Requeueing, error) {
	dead, err := deadIn(r, req.From, 0)
	if err != nil {
		return nil, err
	}
	for _, id := range req.IDs {
		if !slices.ContainsFunc(dead, func(it *store.Item) bool { return it.ID == id }) {
			return nil, fmt.Errorf("item %q %w in %s", id, store.ErrNotFound, cmp.Or(req.From, "any dead-letter queue"))
		}
	}
	if !req.All {
		dead = store.WithTheirGroups(dead, req.IDs)
	} else if req.From == "" || req.To == "" {
		dead = slices.DeleteFunc(dead, isFailedCall)
	}
	var chosen []store.Requeueing
	for _, it := range dead {
		if isFailedCall(it) && req.To == "" {
			return nil, Refuse(http.StatusBadRequest, "item %q only notes a tool call that did not get through, "+
				"so nothing would send it; dismiss it with leather queue remove", it.ID)
		}
		queue := cmp.Or(req.To, it.SourceQueue())
		if queue == "" {
			return nil, Refuse(http.StatusBadRequest, "item %q does not say which queue it came from; name one with --work-queue", it.ID)
		}
		it.Attempts, it.Error = 0, ""
		chosen = append(chosen, store.Requeueing{Item: it, Queue: queue, FromStart: req.FromStart})
	}
	return chosen, nil
}

// isFailedCall reports whether a dead letter is a note, and not work: nothing would take it from where it went.
func isFailedCall(it *store.Item) bool { return it.Queue == store.OutboundDead && it.DiedIn == "" }
