package work

import (
	"fmt"
	"strings"

	"leather/api"
	"leather/internal/work/schedule"
	"leather/internal/work/step"
	"leather/store"
)

// Obstacle says why a run that waits will not go on from where it is, and what to do. It is empty if the run will.
func Obstacle(r store.Reader, id string) (string, error) {
	run, err := r.Run(id)
	if err != nil || run.Queue == "" {
		return "", err
	}
	resources, err := r.Resources("")
	if err != nil {
		return "", err
	}
	catalog := api.NewSet(resources...)
	taker, agent := takerOf(catalog, run)
	if taker == nil {
		return fmt.Sprintf("%s was deleted or takes other items now, and nothing else takes its item; "+
			"apply it as it was, or run leather cancel %s", run.Owner, id), nil
	}
	recipe, err := step.ReadRecipe(r, id)
	if err != nil {
		return "", err
	}
	if gone := missingFor(catalog, run, recipe, taker.Ref(), agent); gone != (api.Ref{}) {
		return fmt.Sprintf("%s was deleted, so %s starts its item again, and asks again for any approval", gone, taker.Ref()), nil
	}
	if api.IsSuspended(taker) {
		return fmt.Sprintf("%s is suspended; run leather resume %[1]s", taker.Ref()), nil
	}
	if ready := taker.CommonStatus().Condition(api.Ready); ready != nil && !api.IsReady(taker) {
		return fmt.Sprintf("%s is not ready: %s", taker.Ref(), ready.Message), nil
	}
	return "", nil
}

// takerOf returns the Curing or Lifecycle that takes a run's items, its owner before any other, and that one's agent.
func takerOf(catalog api.Catalog, run *api.Run) (taker api.Object, agent string) {
	if run.Owner.Kind != api.KindCuring && run.Owner.Kind != api.KindLifecycle {
		return catalog.Get(run.Owner), run.Agent // No other takes the messages for it.
	}
	consider := func(obj api.Object, selected store.Selector, its string) {
		takes := selected.Queue == run.Queue || selected.Prefix != "" && strings.HasPrefix(run.Queue, selected.Prefix+"/")
		if takes && (taker == nil || obj.Ref() == run.Owner) {
			taker, agent = obj, its
		}
	}
	for _, obj := range catalog.List(api.KindCuring) {
		c := obj.(*api.Curing)
		consider(c, CuringSelector(c), c.Spec.Agent)
	}
	for _, obj := range catalog.List(api.KindLifecycle) {
		l := obj.(*api.Lifecycle)
		consider(l, schedule.Selector(l), l.Spec.Agent)
	}
	return taker, agent
}

// missingFor returns the deleted resource without which taker cannot go on with a run, or the zero Ref.
// A taker of the owner's kind and with the run's agent is the owner under a new name.
func missingFor(catalog api.Catalog, run *api.Run, recipe step.Recipe, taker api.Ref, agent string) api.Ref {
	var needs []api.Ref
	if run.Owner != taker && (taker.Kind != run.Owner.Kind || agent != run.Agent) {
		needs = append(needs, run.Owner)
	}
	members := recipe.Definition.Members()
	if recipe.Definition.HasSteps() {
		members = nil // Its steps go on with the agents and tools as they are now, and none that has finished is repeated.
	}
	for _, member := range members {
		needs = append(needs, api.Ref{Kind: api.KindModel, Name: member.ModelRef})
		for _, server := range member.Library.Servers() {
			if member.Library.Declared[server] {
				needs = append(needs, api.Ref{Kind: api.KindMCPServer, Name: server})
			}
		}
	}
	for _, ref := range needs {
		if catalog.Get(ref) == nil {
			return ref
		}
	}
	return api.Ref{}
}
