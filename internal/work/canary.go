package work

import (
	"cmp"
	"context"

	"leather/internal/work/ask"
	"leather/internal/work/step"
	"leather/store"
)

// sidedRecipe returns the recipe of a new run on an item. Only an item's first run is part of a canary,
// so one that has failed there goes to the serving revision, and no retry moves to the candidate.
func (j *Job) sidedRecipe(r store.Reader, first *store.Item) (step.Recipe, error) {
	recipe := j.recipeFor(first)
	if first.Run != "" || !recipe.Definition.HasCanary() {
		return recipe, nil
	}
	key := first.Key
	if key == "" && j.messages != nil {
		key = ask.ConversationOf(&first.Item)
	}
	return recipe.WithSides(r, cmp.Or(key, first.ID))
}

// reviewCanaries counts an outcome for the canaries that its items are part of, and may send those to the serving revision.
func (r *runner) reviewCanaries(ctx context.Context, o *outcome) {
	var instead error
	o.canaries, instead = r.agents.ReviewCanaries(ctx, step.Ending{
		Attempt: o.attempt, Serving: o.job.recipe.Definition, Result: o.result, Err: o.err, Decision: o.decision,
	})
	if instead != nil {
		o.err = instead
		o.decision = o.attempt.Decide(ctx, instead, o.job.maxAttempts)
	}
}
