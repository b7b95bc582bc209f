package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/internal/spec/plan"
	"leather/internal/work"
	"leather/store"
)

// action is a [wire.Action] that is being carried out, with its result so far.
type action struct {
	wire.Action
	// token is the name of the caller's, if it has one.
	token  string
	result wire.Result
}

func newAction(r *http.Request, body wire.Action) *action {
	a := &action{Action: body, token: Caller(r.Context()).Name}
	a.By = cmp.Or(a.By, "the API")
	if a.token != "" {
		a.By = "token " + a.token // The name that a caller gives for itself is only a claim.
	}
	if host, _, err := net.SplitHostPort(r.RemoteAddr); err == nil {
		a.By += " from " + host
	}
	a.reset()
	return a
}

func readAction(w http.ResponseWriter, r *http.Request) (*action, error) {
	var body wire.Action
	if err := readJSON(w, r, &body); err != nil {
		return nil, err
	}
	return newAction(r, body), nil
}

// reset empties the result, as the store may ask for the action's changes more than once.
func (a *action) reset() { a.result = wire.Result{Changes: []wire.Change{}} }

func (a *action) report(ref api.Ref, verb string) {
	a.result.Changes = append(a.result.Changes, wire.Change{Ref: ref, Verb: verb})
}

func (a *action) warn(format string, args ...any) {
	a.result.Warnings = append(a.result.Warnings, fmt.Sprintf(format, args...))
}

// visit calls do with one of the action's objects, unless the result has it already.
func (a *action) visit(ref api.Ref, do func(api.Ref) error) error {
	kind, err := findKind(ref.Kind)
	if err != nil {
		return err
	}
	ref.Kind = kind.Name
	if slices.ContainsFunc(a.result.Changes, func(c wire.Change) bool { return c.Ref == ref }) {
		return nil
	}
	err = do(ref)
	if errors.Is(err, store.ErrNotFound) && a.IgnoreNotFound {
		a.warn("%v", err)
		return nil
	}
	return err
}

// verb returns the edit that an action makes for one resource, and reports it in the action's result.
type verb func(*action, store.Reader, api.Ref) (store.Edit, error)

// resourceAction returns the route that does a verb to each resource of a [wire.Action].
func (s *Server) resourceAction(do verb) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		a, err := readAction(w, r)
		if err != nil {
			return err
		}
		return s.editResources(w, r, a, do)
	}
}

func (s *Server) editResources(w http.ResponseWriter, r *http.Request, a *action, do verb) error {
	steps := make([]store.EditFunc, len(a.Refs))
	for i, ref := range a.Refs {
		steps[i] = func(read store.Reader) (edit store.Edit, err error) {
			if i == 0 {
				a.reset()
			}
			err = a.visit(ref, func(ref api.Ref) (err error) {
				edit, err = do(a, read, ref)
				return err
			})
			return edit, err
		}
	}
	if err := s.opts.Store.EditResources(r.Context(), steps...); err != nil {
		return err
	}
	s.settle(r.Context())
	return reply(w, http.StatusOK, a.result)
}

// storedResource returns the resource that an action is for.
func storedResource(r store.Reader, ref api.Ref) (api.Object, error) {
	if api.FindKind(ref.Kind).Record {
		return nil, Refuse(http.StatusBadRequest, "%s is a record, which only leather writes", ref)
	}
	obj, err := r.Resource(ref)
	if errors.Is(err, store.ErrNotFound) && ref.Kind == api.KindQueue {
		err = fmt.Errorf("%w: this needs a Queue resource of that name", err)
	}
	return obj, err
}

func remove(a *action, r store.Reader, ref api.Ref) (edit store.Edit, err error) {
	obj, err := storedResource(r, ref)
	if err != nil {
		return edit, err
	}
	source, isSource := obj.(*api.Source)
	if a.Prune && !isSource {
		return edit, Refuse(http.StatusBadRequest, "only a Source has resources to prune, and %s is none", ref)
	}
	a.delete(&edit, ref, "deleted")
	sources, err := r.Resources(api.KindSource)
	if err != nil {
		return edit, err
	}
	a.warnOfReturn(obj, plan.Watcher(sources, obj))
	if !a.Prune {
		return edit, nil
	}
	owned, err := r.Owned(plan.OwnerOf(source))
	for _, child := range owned {
		if child.Ref() != ref {
			a.delete(&edit, child.Ref(), string(plan.Pruned))
		}
	}
	return edit, err
}

func (a *action) delete(edit *store.Edit, ref api.Ref, verb string) {
	a.report(ref, verb)
	edit.Delete = append(edit.Delete, ref)
	edit.AddEvent(ref, "Deleted", verb+" by "+a.By)
}

// warnOfReturn says what will bring a deleted resource back. watcher is the Source that applies it, or nil.
func (a *action) warnOfReturn(obj api.Object, watcher *api.Source) {
	ref, origin := obj.Ref(), obj.Head().Origin
	watched := watcher != nil && watcher.Ref() != ref && !slices.Contains(a.Refs, watcher.Ref())
	switch {
	case watched && watcher.Spec.Git != nil:
		a.warn("%s owns %s, and will bring it back at its next sync; remove it from %s in the repository, or use leather suspend",
			watcher.Ref(), ref, origin.File)
	case watched:
		a.warn("%s watches %s, and will bring %s back; remove it there, or use leather suspend", watcher.Ref(), origin.File, ref)
	case origin.Owner == plan.OwnerServe:
		a.warn("%s comes from the settings and flags of leather serve, which will bring it back at its next start", ref)
	case origin.Owner == api.OwnerSettings:
		a.warn("%s comes from the settings and flags of leather serve, which will bring it back", ref)
	}
}

func suspend(on bool) verb {
	return func(a *action, r store.Reader, ref api.Ref) (edit store.Edit, err error) {
		obj, err := storedResource(r, ref)
		if err != nil {
			return edit, err
		}
		was := obj.Head().Suspended
		obj.Head().Suspended = on
		if !on && api.IsSuspended(obj) {
			a.warn("%s stays suspended, because its spec says so", ref)
		}
		if was == on {
			a.report(ref, string(plan.Unchanged))
			return edit, nil
		}
		reason := "Resumed"
		if on {
			reason = "Suspended"
		}
		a.report(ref, strings.ToLower(reason))
		edit.Put = []api.Object{obj}
		edit.AddEvent(ref, reason, "by "+a.By)
		return edit, nil
	}
}

func trigger(a *action, r store.Reader, ref api.Ref) (edit store.Edit, err error) {
	obj, err := storedResource(r, ref)
	if err != nil {
		return edit, err
	}
	edit, err = work.Trigger(r, obj)
	if store.IsFull(err) || errors.Is(err, store.ErrUnavailable) {
		return edit, err
	}
	if err != nil {
		return edit, Refuse(http.StatusConflict, "%v", err)
	}
	for i := range edit.Enqueue {
		edit.Enqueue[i].AskedBy = a.token
	}
	if l, ok := obj.(*api.Lifecycle); ok && len(edit.Enqueue)+len(edit.Marks) == 0 {
		a.warn("%s starts no further run, because %s", ref, whyIdleFiring(l))
	}
	a.report(ref, "triggered")
	return edit, nil
}

func whyIdleFiring(l *api.Lifecycle) string {
	if l.Spec.QueueInput != "" {
		return "nothing waits in " + l.Spec.QueueInput
	}
	return "one is waiting already"
}

func reset(a *action, r store.Reader, ref api.Ref) (edit store.Edit, err error) {
	obj, err := storedResource(r, ref)
	if err != nil {
		return edit, err
	}
	if _, remembers := api.WorkOf(obj); remembers {
		return forgetState(a, r, ref)
	}
	w, ok := obj.(*api.Worker)
	if !ok {
		return edit, Refuse(http.StatusBadRequest, "%s cannot be reset; only a worker, a curing or a lifecycle can", ref)
	}
	if a.Key != nil {
		return edit, Refuse(http.StatusBadRequest, "%s has no keys; it forgets all that it has seen, or nothing", ref)
	}
	if w.Spec.Baseline {
		a.warn("%s has baseline: true, so its next poll only marks what is there as seen", ref)
	}
	a.report(ref, "reset")
	edit = work.Reset(w)
	edit.AddEvent(ref, "Reset", "by "+a.By)
	return edit, nil
}

// chooseRecords returns the names of the action's records that pass check, and reports verb for each.
func (a *action) chooseRecords(verb string, check func(api.Ref) error) (names []string, err error) {
	a.reset()
	for _, ref := range a.Refs {
		err := a.visit(ref, func(ref api.Ref) error {
			if err := check(ref); err != nil {
				return err
			}
			a.report(ref, verb)
			names = append(names, ref.Name)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

func (s *Server) cancel(w http.ResponseWriter, r *http.Request) error {
	a, err := readAction(w, r)
	if err != nil {
		return err
	}
	reason := "cancelled by " + a.By
	if a.Reason != "" {
		reason += ": " + a.Reason
	}
	err = s.opts.Store.CancelRuns(r.Context(), reason, func(read store.Reader) ([]string, error) {
		return a.chooseRecords("cancelled", func(ref api.Ref) error {
			if ref.Kind != api.KindRun {
				return Refuse(http.StatusBadRequest, "%s is not a run", ref)
			}
			_, err := read.Run(ref.Name)
			return err
		})
	})
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, a.result)
}

// decide returns the route that gives approvals a state.
func (s *Server) decide(state string) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		a, err := readAction(w, r)
		if err != nil {
			return err
		}
		decision := store.Decision{State: state, Reason: a.Reason, By: a.By}
		err = s.opts.Store.DecideApprovals(r.Context(), decision, func(read store.Reader) ([]string, error) {
			return a.chooseRecords(strings.ToLower(state), func(ref api.Ref) error { return a.checkApproval(read, ref) })
		})
		if err != nil {
			return err
		}
		return reply(w, http.StatusOK, a.result)
	}
}

// checkApproval fails unless ref is a stored approval. It warns if a decision will not let the run go on.
func (a *action) checkApproval(r store.Reader, ref api.Ref) error {
	if ref.Kind != api.KindApproval {
		return Refuse(http.StatusBadRequest, "%s is not an approval", ref)
	}
	approval, err := r.Approval(ref.Name)
	if err != nil || approval.State != api.ApprovalPending {
		return err // the store refuses one that is decided
	}
	obstacle, err := work.Obstacle(r, approval.Run)
	if obstacle != "" {
		a.warn("run/%s does not go on: %s", approval.Run, obstacle)
	}
	return err
}
