package work

import (
	"errors"
	"fmt"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/retry"
	"leather/internal/work/step"
	"leather/store"
)

// reopens reports whether a requeued dead letter goes on with its failed run. An agent's journal fits only the recipe that
// it was written under, so an item whose agent or Curing has been fixed since gets a new run. Steps go on as they are now.
func (c *claim) reopens(r store.Reader, failed *api.Run, first *store.Item) (bool, error) {
	was, err := step.ReadRecipe(r, failed.Name)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, step.ErrBadRecipe) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if was.Definition.HasSteps() {
		return c.job.recipe.Definition.HasSteps(), nil
	}
	now := c.job.recipeFor(first)
	now.Definition = was.Sides[failed.Agent].Pick(now.Definition)
	return was.SameAs(now)
}

// afterReopening returns what the error of a reopened run means. Its journal may lead straight back to the old failure.
func afterReopening(err error) error {
	switch {
	case agent.IsPermanent(err):
		return fmt.Errorf("%w; leather dlq requeue --from-start begins again", err)
	case err != nil && !agent.Resumable(err):
		return retry.StartAgain(err.Error()) // The run has changed nothing outside, or it would have been resumable.
	}
	return err
}
