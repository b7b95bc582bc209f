package work

import (
	"errors"
	"maps"

	"leather/api"
	"leather/internal/base/expr"
	"leather/internal/work/pipeline"
	"leather/internal/work/retry"
	"leather/internal/work/scope"
	"leather/internal/work/step"
	"leather/store"
)

// maxStateBytes is the most that is remembered for one key.
const maxStateBytes = 1 << 20

// remember works out the job's state. It builds on what is stored now, which a requeued item has not seen.
func (o outputs) remember(r stateReader, to *store.Effects, result step.Result) error {
	if len(o.job.remember) == 0 {
		return nil
	}
	stored, err := r.State(o.job.owner, result.Key)
	if err != nil {
		return retry.Postponed(err)
	}
	variables := maps.Clone(result.Scope)
	variables[api.ScopeState] = scope.Object(stored)
	values, err := pipeline.Evaluate(variables, o.job.remember)
	if err != nil {
		return err
	}
	maps.DeleteFunc(values, func(_ string, value any) bool { return value == nil })
	state := store.State{Owner: o.job.owner, Key: result.Key}
	if len(values) > 0 {
		state.Value, err = expr.JSON(values)
	}
	if len(state.Value) > maxStateBytes {
		return errors.New("the values are larger than the limit of 1 MiB")
	}
	to.States = append(to.States, state)
	return err
}
