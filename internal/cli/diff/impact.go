// Package diff says what a change to resources will do, before it is made:
// which fields differ, what follows from that, and how the changed agents
// answer inputs that they have already had. It changes nothing.
package diff

import (
	"fmt"
	"maps"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/serve/wire"
	"leather/internal/spec/plan"
)

// Input is a dry run, and the state that it was made against.
type Input struct {
	Stored  api.Set
	Changes []wire.Change
	// Followed are the Sources whose resources the changes cover.
	Followed []api.Ref
	// Queues are all the queues, declared or not, with their depths.
	Queues []*api.Queue
	// Model stands for Model/default where none is stored or declared.
	Model    *api.Model
	Defaults agent.Defaults
	Now      time.Time
}

// Report is what a change will do.
type Report struct {
	// After is all the resources as they will be.
	After api.Set

	changes      []change
	consequences []consequence
	replays      []replay

	before, after side
	now           time.Time
	// edited holds the resources whose specs differ, come or go.
	edited map[api.Ref]bool
	// planned holds the resources that the dry run speaks of, changed or not.
	planned map[api.Ref]bool
	// followed are the Sources whose resources the dry run covers.
	followed []api.Ref
}

type change struct {
	ref  api.Ref
	verb string
	// lines each start with a space, + or -.
	lines []string
}

// consequence is a sentence about one resource. Its words are kept apart from
// the users' values, which a format may have to escape.
type consequence struct {
	about  api.Ref
	risky  bool
	format string
	values []string
}

func (c consequence) sentence(quote func(string) string) string {
	values := []any{quote(c.about.String())}
	for _, v := range c.values {
		values = append(values, quote(v))
	}
	return fmt.Sprintf("%s "+c.format, values...)
}

// Assess compares what is stored with what a dry run would leave.
func Assess(in Input) (*Report, error) {
	r := &Report{After: api.Set{}, edited: map[api.Ref]bool{}, planned: map[api.Ref]bool{}, now: in.Now, followed: in.Followed}
	before := api.Set{}
	maps.Copy(before, in.Stored)
	maps.Copy(r.After, in.Stored)
	for _, c := range in.Changes {
		r.planned[c.Ref] = true
		if c.Verb == string(plan.Unchanged) {
			continue
		}
		if err := r.add(c, before); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Ref, err)
		}
	}
	for _, set := range []api.Set{before, r.After} {
		if set[in.Model.Ref()] == nil {
			set[in.Model.Ref()] = in.Model
		}
	}
	registry, err := tools.NewRegistry(tools.Options{})
	if err != nil {
		return nil, err
	}
	for _, name := range tools.BuiltinNames() {
		registry.Register(tools.Builtin{Name: name})
	}
	registry = registry.DryRun(tools.Stubs{InferTools: true, Known: likelyTools(before, r.After)})
	r.before = newSide(before, in.Defaults, registry)
	r.after = newSide(r.After, in.Defaults, registry)
	if r.Differs() {
		r.explain(in.Queues)
	}
	return r, nil
}

// add takes both sides from the dry run, which is newer than the list of what is stored.
func (r *Report) add(c wire.Change, before api.Set) error {
	was, err := put(before, c.Ref, c.Before)
	if err != nil {
		return err
	}
	now, err := put(r.After, c.Ref, c.After)
	if err != nil {
		return err
	}
	r.edited[c.Ref] = was == nil || now == nil || !same(was.SpecValue(), now.SpecValue())
	r.changes = append(r.changes, change{c.Ref, c.Verb, fieldLines(fieldsOf(was), fieldsOf(now))})
	return nil
}

// put replaces a resource, or with no data removes it.
func put(set api.Set, ref api.Ref, data []byte) (api.Object, error) {
	if data == nil {
		delete(set, ref)
		return nil, nil
	}
	named, err := api.Decode(data)
	obj, ok := named.(api.Object)
	if !ok {
		return nil, fmt.Errorf("read the dry run: %w", err)
	}
	set[ref] = obj
	return obj, nil
}

// Differs reports whether anything would change.
func (r *Report) Differs() bool { return len(r.changes) > 0 }
