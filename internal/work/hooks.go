package work

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/store"
)

// hookFailure is a hook whose latest run failed.
type hookFailure struct {
	Agent   string `json:"agent"`
	Hook    string `json:"hook"`
	Command string `json:"command"`
	Message string `json:"message"`
}

// hookFailures holds those of a Curing or a Lifecycle, by agent and hook.
type hookFailures map[string]hookFailure

func hooksKey(owner api.Ref) string { return "hooks/" + owner.String() }

func readHookFailures(r store.Reader, owner api.Ref) (hookFailures, error) {
	failures := hookFailures{}
	_, err := r.Mark(hooksKey(owner), &failures)
	return failures, err
}

// String joins their messages, and is empty if there are none.
func (f hookFailures) String() string {
	var messages []string
	for _, key := range slices.Sorted(maps.Keys(f)) {
		messages = append(messages, f[key].Message)
	}
	return strings.Join(messages, "; ")
}

// hookEnded records a hook's failure as an event, and keeps it against the run's owner until the hook next succeeds.
func (a *attempt) hookEnded(hook string, failure error) {
	ctx, owner, def := context.Background(), a.job.owner, a.recipe.Definition
	key := def.Agent + " " + hook
	if failure == nil {
		known, err := readHookFailures(a.Store.Read(ctx), owner)
		if _, failed := known[key]; err == nil && !failed {
			return
		}
	}
	err := a.Store.Update(ctx, func(tx *store.Tx) error {
		failures, err := readHookFailures(tx.Reader, owner)
		if err != nil {
			return err
		}
		if failure == nil {
			delete(failures, key)
			return tx.SetMark(hooksKey(owner), failures)
		}
		message := fmt.Sprintf("the %s hook of agent/%s failed in %s: %v", hook, def.Agent, a.run.Name, failure)
		if owner.Name == "" {
			// A command's run has no owner whose status could show it.
			return tx.AddEvent(api.Ref{Kind: api.KindAgent, Name: def.Agent}, api.EventWarning, api.AlertHookFailed, message)
		}
		failures[key] = hookFailure{Agent: def.Agent, Hook: hook, Command: agent.HookCommand(def.Hooks, hook), Message: message}
		if err := tx.SetMark(hooksKey(owner), failures); err != nil {
			return err
		}
		return tx.AddEvent(owner, api.EventWarning, api.AlertHookFailed, message)
	})
	if err != nil {
		a.Log.Error("cannot store how a hook ended", "run", a.run.Name, "hook", hook, "error", err)
	}
	if owner.Name != "" {
		a.Changed(owner)
	}
}

// FailingHooks describes the job's hooks whose latest run failed, or returns "". It forgets those that have been edited since.
func (e *Engine) FailingHooks(ctx context.Context, job *Job) (string, error) {
	edited := func(_ string, f hookFailure) bool {
		return !slices.ContainsFunc(job.recipe.Definition.Members(), func(d *agent.Definition) bool {
			return d.Agent == f.Agent && agent.HookCommand(d.Hooks, f.Hook) == f.Command
		})
	}
	failures, err := readHookFailures(e.Store.Read(ctx), job.owner)
	stored := len(failures)
	maps.DeleteFunc(failures, edited)
	if err != nil || len(failures) == stored {
		return failures.String(), err
	}
	return failures.String(), e.Store.Update(ctx, func(tx *store.Tx) error {
		latest, err := readHookFailures(tx.Reader, job.owner)
		if err != nil {
			return err
		}
		maps.DeleteFunc(latest, edited)
		return tx.SetMark(hooksKey(job.owner), latest)
	})
}
