package source

import (
	"maps"
	"slices"
	"time"

	"leather/api"
	"leather/internal/spec/load"
	"leather/internal/spec/plan"
)

// State is how the latest sync went.
type State struct {
	// Synced is false until the first sync has ended.
	Synced     bool
	Resources  int
	LastChange time.Time
	// Errors are the faults in the files, and the resources that another source holds.
	Errors   []string
	Warnings []string
	// Empty is set while the files declare nothing and the resources are kept.
	Empty bool
	// Err is why the store could not be written, and WatchErr why only rescans find changes.
	Err, WatchErr error
	// Commit is a repository's applied commit, and Attempted its newest. FetchErr is why there may be a newer one.
	Commit, Attempted string
	FetchErr          error
}

func (state *State) describe(result *load.Result, p *plan.Plan) {
	state.Resources = len(result.Objects)
	state.Empty = p.Empty
	state.Errors = slices.Clone(p.Conflicts)
	state.Warnings = slices.Clone(p.Shadowed)
	for _, obj := range result.Objects {
		if ref := obj.Ref(); ref.Kind == api.KindAgent && result.Gated[ref] != "" {
			state.Warnings = append(state.Warnings, ref.String()+" is neither created nor changed while the file of its gate is broken")
		}
	}
	state.addProblems(result)
	state.noteChange(p)
}

// addProblems adds what is wrong in the files.
func (state *State) addProblems(result *load.Result) {
	state.Warnings = slices.Concat(result.Notes, state.Warnings)
	for _, problem := range result.Problems {
		if problem.Warning {
			state.Warnings = append(state.Warnings, problem.String())
		} else {
			state.Errors = append(state.Errors, problem.String())
		}
	}
	if len(state.Errors) == 0 {
		state.Errors = slices.Sorted(maps.Values(result.Broken))
	}
}

func (state *State) noteChange(p *plan.Plan) {
	if slices.ContainsFunc(p.Changes, func(c plan.Change) bool { return c.Verb != plan.Unchanged }) {
		state.LastChange = time.Now()
	}
}
