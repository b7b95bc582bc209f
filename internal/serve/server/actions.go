package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"leather/internal/serve/wire"

	"leather/api"
	"leather/internal/spec/plan"
	"leather/internal/work"
	"leather/store"
)

// acting is an [wire.Action] inside its transaction.
type acting struct {
	wire.Action
	tx     *store.Tx
	result wire.Result
}

func (a *acting) did(ref api.Ref, verb string) {
	a.result.Changes = append(a.result.Changes, wire.Change{Ref: ref, Verb: verb})
}

func (a *acting) warn(format string, args ...any) {
	a.result.Warnings = append(a.result.Warnings, fmt.Sprintf(format, args...))
}

// action returns the route that does verb to each object of an [wire.Action], and then calls after, if set.
func (s *Server) action(verb func(*acting, api.Ref) error, after func(context.Context)) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		var action wire.Action
		if err := readJSON(w, r, &action); err != nil {
			return err
		}
		return s.act(w, r, action, verb, after)
	}
}

func (s *Server) act(w http.ResponseWriter, r *http.Request, action wire.Action, verb func(*acting, api.Ref) error, after func(context.Context)) error {
	a := acting{Action: action, result: wire.Result{Changes: []wire.Change{}}}
	a.By = cmp.Or(a.By, "the API")
	if host, _, err := net.SplitHostPort(r.RemoteAddr); err == nil {
		a.By += " from " + host
	}
	err := s.opts.Store.Update(r.Context(), func(tx *store.Tx) error {
		a.tx = tx
		return a.each(verb)
	})
	if err != nil {
		return err
	}
	if after != nil {
		after(r.Context())
	}
	return reply(w, http.StatusOK, a.result)
}

func (a *acting) each(verb func(*acting, api.Ref) error) error {
	for _, ref := range a.Refs {
		kind, err := findKind(ref.Kind)
		if err != nil {
			return err
		}
		ref.Kind = kind.Name
		if slices.ContainsFunc(a.result.Changes, func(c wire.Change) bool { return c.Ref == ref }) {
			continue
		}
		if err := verb(a, ref); errors.Is(err, store.ErrNotFound) && a.IgnoreNotFound {
			a.warn("%v", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// resource returns the stored resource that an action is for.
func (a *acting) resource(ref api.Ref) (api.Object, error) {
	if api.FindKind(ref.Kind).Record {
		return nil, Refuse(http.StatusBadRequest, "%s is a record, which only leather writes", ref)
	}
	obj, err := a.tx.Resource(ref)
	if errors.Is(err, store.ErrNotFound) && ref.Kind == api.KindQueue {
		err = fmt.Errorf("%w: this needs a Queue resource of that name", err)
	}
	return obj, err
}

func remove(a *acting, ref api.Ref) error {
	obj, err := a.resource(ref)
	if err != nil {
		return err
	}
	source, isSource := obj.(*api.Source)
	if a.Prune && !isSource {
		return Refuse(http.StatusBadRequest, "only a Source has resources to prune, and %s is none", ref)
	}
	if err := a.delete(ref, "deleted"); err != nil {
		return err
	}
	sources, err := a.tx.Resources(api.KindSource)
	if err != nil {
		return err
	}
	watcher := plan.Watcher(sources, obj)
	returns := watcher != nil && !slices.Contains(a.Refs, watcher.Ref())
	if returns && watcher.Spec.Git != nil {
		a.warn("%s owns %s, and will bring it back at its next sync; remove it from %s in the repository, or use leather suspend",
			watcher.Ref(), ref, obj.Head().Origin.File)
	} else if returns {
		a.warn("%s watches %s, and will bring %s back; remove it there, or use leather suspend", watcher.Ref(), obj.Head().Origin.File, ref)
	} else if owner := obj.Head().Origin.Owner; owner == plan.OwnerServe {
		a.warn("%s comes from the settings and flags of leather serve, which will bring it back at its next start", ref)
	} else if owner == api.OwnerSettings {
		a.warn("%s comes from the settings and flags of leather serve, which will bring it back", ref)
	}
	if !a.Prune {
		return nil
	}
	owned, err := a.tx.Owned(plan.OwnerOf(source))
	for _, child := range owned {
		if err == nil {
			err = a.delete(child.Ref(), string(plan.Pruned))
		}
	}
	return err
}

func (a *acting) delete(ref api.Ref, verb string) error {
	a.did(ref, verb)
	return errors.Join(a.tx.DeleteResource(ref), a.tx.AddEvent(ref, api.EventNormal, "Deleted", verb+" by "+a.By))
}

func suspend(on bool) func(*acting, api.Ref) error {
	return func(a *acting, ref api.Ref) error {
		obj, err := a.resource(ref)
		if err != nil {
			return err
		}
		was := obj.Head().Suspended
		obj.Head().Suspended = on
		if !on && api.IsSuspended(obj) {
			a.warn("%s stays suspended, because its spec says so", ref)
		}
		if was == on {
			a.did(ref, string(plan.Unchanged))
			return nil
		}
		reason := "Resumed"
		if on {
			reason = "Suspended"
		}
		a.did(ref, strings.ToLower(reason))
		return errors.Join(a.tx.PutResource(obj), a.tx.AddEvent(ref, api.EventNormal, reason, "by "+a.By))
	}
}

func trigger(a *acting, ref api.Ref) error {
	obj, err := a.resource(ref)
	if err != nil {
		return err
	}
	if err := work.Trigger(a.tx, obj); store.IsFull(err) || errors.Is(err, store.ErrAway) {
		return err
	} else if err != nil {
		return Refuse(http.StatusConflict, "%v", err)
	}
	a.did(ref, "triggered")
	return nil
}

func reset(a *acting, ref api.Ref) error {
	obj, err := a.resource(ref)
	if err != nil {
		return err
	}
	w, ok := obj.(*api.Worker)
	if !ok {
		return Refuse(http.StatusBadRequest, "%s cannot be reset; only a worker can", ref)
	}
	if err := work.Reset(a.tx, w); err != nil {
		return err
	}
	if w.Spec.Baseline {
		a.warn("%s has baseline: true, so its next poll only marks what is there as seen", ref)
	}
	a.did(ref, "reset")
	return a.tx.AddEvent(ref, api.EventNormal, "Reset", "by "+a.By)
}

func cancel(a *acting, ref api.Ref) error {
	if ref.Kind != api.KindRun {
		return Refuse(http.StatusBadRequest, "%s is not a run", ref)
	}
	reason := "cancelled by " + a.By
	if a.Reason != "" {
		reason += ": " + a.Reason
	}
	if err := a.tx.CancelRun(ref.Name, reason); err != nil {
		return err
	}
	a.did(ref, "cancelled")
	return nil
}

func decide(state string) func(*acting, api.Ref) error {
	return func(a *acting, ref api.Ref) error {
		if ref.Kind != api.KindApproval {
			return Refuse(http.StatusBadRequest, "%s is not an approval", ref)
		}
		if err := a.tx.Decide(ref.Name, state, a.Reason, a.By); err != nil {
			return err
		}
		a.did(ref, strings.ToLower(state))
		return a.warnOfObstacle(ref.Name)
	}
}

// warnOfObstacle says so if a decision does not let its run go on.
func (a *acting) warnOfObstacle(approval string) error {
	decided, err := a.tx.Approval(approval)
	if err != nil {
		return err
	}
	obstacle, err := work.Obstacle(a.tx.Reader, decided.Run)
	if obstacle != "" {
		a.warn("run/%s does not go on: %s", decided.Run, obstacle)
	}
	return err
}
