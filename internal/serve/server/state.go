package server

import (
	"fmt"
	"math"
	"net/http"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/store"
)

// defaultStateKeys is how many keys are listed unless the request has a limit.
const defaultStateKeys = 1000

// state returns the route that lists what a resource of a kind remembers.
func (s *Server) state(kind string) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		limit, err := countParam(r, "limit", defaultStateKeys)
		if err != nil {
			return err
		}
		if limit == 0 {
			limit = math.MaxInt32
		}
		read, owner := s.opts.Store.Read(r.Context()), api.Ref{Kind: kind, Name: r.PathValue("name")}
		if _, err := read.Resource(owner); err != nil {
			return err
		}
		newest, total, err := read.States(owner, limit)
		if err != nil {
			return err
		}
		state := wire.State{Keys: make([]wire.StateKey, len(newest)), Total: total}
		for i, one := range newest {
			state.Keys[i] = wire.StateKey{Key: one.Key, Value: one.Value, UpdatedAt: one.UpdatedAt}
		}
		return reply(w, http.StatusOK, state)
	}
}

// forgetState is the reset of a Curing or a Lifecycle.
func forgetState(a *action, r store.Reader, ref api.Ref) (edit store.Edit, err error) {
	if a.Key == nil {
		edit.ForgetStates = ref
		edit.AddEvent(ref, "Reset", "all its state was cleared by "+a.By)
		a.report(ref, "reset")
		return edit, nil
	}
	value, err := r.State(ref, *a.Key)
	if err != nil {
		return edit, err
	}
	if value == nil {
		return edit, Refuse(http.StatusNotFound, "%s remembers nothing for the key %q", ref, *a.Key)
	}
	edit.States = []store.State{{Owner: ref, Key: *a.Key}}
	edit.AddEvent(ref, "Reset", fmt.Sprintf("its state for the key %q was cleared by %s", *a.Key, a.By))
	a.report(ref, "reset")
	return edit, nil
}
