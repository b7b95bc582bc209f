package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/internal/spec/load"
	"leather/internal/spec/plan"
	"leather/store"
)

func (s *Server) apply(w http.ResponseWriter, r *http.Request) error {
	var req wire.Apply
	if err := readJSON(w, r, &req); err != nil {
		return err
	}
	requests, err := decodeApply(req)
	if err != nil {
		return err
	}
	changes, err := s.applyRequests(r.Context(), requests, req)
	if err != nil {
		return err
	}
	if !req.DryRun {
		s.settle(r.Context())
	}
	result := wire.Result{Changes: make([]wire.Change, len(changes))}
	for i, c := range changes {
		result.Changes[i] = wire.Change{Ref: c.Ref, Verb: string(c.Verb)}
		if warning := drifts(c); warning != "" && !req.Watch {
			result.Warnings = append(result.Warnings, warning)
		}
		if req.DryRun && c.Verb != plan.Unchanged {
			result.Changes[i].Before = encoded(c.Before)
			result.Changes[i].After = encoded(c.After)
		}
	}
	return reply(w, http.StatusOK, result)
}

// drifts says so if a change is one that a git Source will undo.
func drifts(c plan.Change) string {
	if c.After == nil {
		return ""
	}
	origin := c.After.Head().Origin
	name, ok := strings.CutPrefix(origin.TakenFrom, api.OwnerGit)
	if !ok || strings.HasPrefix(origin.Owner, api.OwnerGit) {
		return ""
	}
	return fmt.Sprintf("source/%s owns %s, and will undo this at its next sync; change it in the repository, "+
		"or run leather suspend source/%[1]s", name, c.Ref)
}

func encoded(obj api.Object) json.RawMessage {
	if obj == nil {
		return nil
	}
	data, _ := json.Marshal(obj) // it has just been stored as JSON
	return data
}

// applyRequests applies all sources before it prunes any, so that a resource which moves between them keeps its state.
func (s *Server) applyRequests(ctx context.Context, requests []plan.Request, a wire.Apply) ([]plan.Change, error) {
	var steps applySteps
	for _, req := range requests {
		req.Prune = false
		steps.add(func(store.Reader) (plan.Request, error) { return req, nil })
	}
	for i, req := range requests {
		if req.Prune {
			steps.add(func(store.Reader) (plan.Request, error) { return req, nil })
		}
		if a.Watch && !a.Sources[i].Followed {
			steps.add(func(r store.Reader) (plan.Request, error) { return watchRequest(r, req, a.Sources[i].Values) })
		}
	}
	write := s.opts.Store.EditResources
	if a.DryRun {
		write = s.opts.Store.DryRunEdits
	}
	if err := write(ctx, steps.edits...); err != nil {
		return nil, err
	}
	return slices.Concat(steps.changes...), nil
}

// applySteps are the steps of one apply, each with the changes that it reports.
type applySteps struct {
	edits   []store.EditFunc
	changes [][]plan.Change
}

// add appends a step that plans a request. One that prunes reports only that, as an earlier step has reported the rest.
func (a *applySteps) add(request func(store.Reader) (plan.Request, error)) {
	step := len(a.edits)
	a.changes = append(a.changes, nil)
	a.edits = append(a.edits, func(r store.Reader) (store.Edit, error) {
		req, err := request(r)
		if err != nil {
			return store.Edit{}, err
		}
		p, err := plan.Make(r, req)
		if err != nil {
			return store.Edit{}, err
		}
		reported := func(c plan.Change) bool { return req.Prune && c.Verb != plan.Pruned }
		a.changes[step] = slices.DeleteFunc(slices.Clone(p.Changes), reported)
		return p.Edit(), nil
	})
}

// watchRequest returns the request for the Source that keeps applying the owner of req.
func watchRequest(r store.Reader, req plan.Request, values map[string]string) (plan.Request, error) {
	source, err := plan.SourceFor(r, req.Owner)
	if err != nil {
		return plan.Request{}, err
	}
	// A Source that a file declares stays that file's.
	owner, transient := source.Origin.Owner, source.Origin.Transient
	if owner == "" || owner == plan.OwnerServe || owner == plan.OwnerWatch {
		owner, transient = plan.OwnerWatch, false
		source.Spec.AllowEmpty = source.Spec.AllowEmpty || req.AllowEmpty
		source.Spec.Values = values
	}
	return plan.Request{Owner: owner, Objects: []api.Object{source}, Transient: transient}, nil
}

// decodeApply returns the sources as plan takes them, or all that is wrong in them.
func decodeApply(a wire.Apply) ([]plan.Request, error) {
	var (
		requests []plan.Request
		faults   []string
		declared = map[api.Ref]string{}
		owners   = map[string]bool{"": true}
	)
	for _, source := range a.Sources {
		if owners[source.Owner] {
			faults = append(faults, fmt.Sprintf("owner %q: each source needs an owner of its own", source.Owner))
		} else if _, err := os.Stat(source.Owner); a.Watch && !source.Followed && (err != nil || !filepath.IsAbs(source.Owner)) {
			faults = append(faults, source.Owner+" cannot be watched: it is no path on the server's machine")
		}
		owners[source.Owner] = true
		req := plan.Request{Owner: source.Owner, Prune: source.Prune, AllowEmpty: a.AllowEmpty, Force: a.Force}
		for i, data := range source.Objects {
			obj, err := decodeResource(data)
			if err != nil {
				faults = append(faults, fmt.Sprintf("%s: object %d: %v", source.Owner, i+1, err))
				continue
			}
			place := cmp.Or(obj.Head().Origin.File, source.Owner)
			for _, fault := range load.Validate(obj) {
				faults = append(faults, fmt.Sprintf("%s: %s: %v", place, obj.Ref(), fault))
			}
			if first, twice := declared[obj.Ref()]; twice {
				faults = append(faults, fmt.Sprintf("%s: %s is also declared by %s", place, obj.Ref(), first))
			}
			declared[obj.Ref()] = place
			req.Objects = append(req.Objects, obj)
		}
		requests = append(requests, req)
	}
	for i := range requests {
		requests[i].Together = slices.Collect(maps.Keys(owners))
	}
	if len(faults) > 0 {
		return nil, Refuse(http.StatusUnprocessableEntity, "%s", strings.Join(faults, "\n"))
	}
	return requests, nil
}

func decodeResource(data []byte) (api.Object, error) {
	named, err := api.Decode(data)
	if err != nil {
		return nil, err
	}
	obj, ok := named.(api.Object)
	if !ok {
		return nil, fmt.Errorf("%s is a record, which only leather writes", named.Ref())
	}
	if got := obj.Head().APIVersion; got != api.Version {
		return nil, fmt.Errorf("apiVersion is %q, not %s", got, api.Version)
	}
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	if err := strict.Decode(api.FindKind(obj.Head().Kind).New("")); err != nil {
		return nil, err
	}
	api.Default(obj)
	return obj, nil
}
