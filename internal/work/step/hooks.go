package step

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/store"
)

// CommandEnv returns the environment without the variables that are withheld, except for those that the commands name.
// A hook or a step that signs a request to a webhook has no other way to ask for the secret.
func CommandEnv(commands string, withheld []string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		named := name != tools.StoreVariable && strings.Contains(commands, name)
		return slices.Contains(withheld, name) && !named
	})
}

// HookFailure is a hook whose latest run failed.
type HookFailure struct {
	Agent   string `json:"agent"`
	Hook    string `json:"hook"`
	Command string `json:"command"`
	Message string `json:"message"`
}

// HookFailures holds those of a Curing or a Lifecycle, by agent and hook.
type HookFailures map[string]HookFailure

func hooksKey(owner api.Ref) string { return "hooks/" + owner.String() }

// ReadHookFailures returns those of a Curing or a Lifecycle.
func ReadHookFailures(r store.Reader, owner api.Ref) (failures HookFailures, err error) {
	_, err = r.Mark(hooksKey(owner), &failures)
	return failures, err
}

// String joins their messages, and is empty if there are none.
func (f HookFailures) String() string {
	var messages []string
	for _, key := range slices.Sorted(maps.Keys(f)) {
		messages = append(messages, f[key].Message)
	}
	return strings.Join(messages, "; ")
}

// Hooks remembers which hooks are failing.
type Hooks struct {
	Store *store.Store
	Log   *slog.Logger
	// Changed is told of an owner whose failing hooks have changed.
	Changed func(api.Ref)
}

// record makes an event of a hook's failure, and keeps it against the run's owner until the hook next succeeds.
func (h *Hooks) record(a *Attempt, hook string, hookErr error) {
	var err error
	if hookErr == nil {
		err = h.recordSuccess(a, hook)
	} else {
		err = h.recordFailure(a, hook, hookErr)
	}
	if err != nil {
		h.Log.Error("cannot store how a hook ended", "run", a.Run.Name, "hook", hook, "error", err)
	}
}

func (h *Hooks) recordSuccess(a *Attempt, hook string) error {
	ctx, key := context.Background(), a.Recipe.Definition.Agent+" "+hook
	known, err := ReadHookFailures(h.Store.Read(ctx), a.Owner)
	if _, wasFailing := known[key]; err != nil || !wasFailing {
		return err
	}
	defer h.Changed(a.Owner)
	return h.forget(ctx, a.Owner, func(k string, _ HookFailure) bool { return k == key })
}

func (h *Hooks) recordFailure(a *Attempt, hook string, hookErr error) error {
	ctx, def := context.Background(), a.Recipe.Definition
	message := fmt.Sprintf("the %s hook of agent/%s failed in %s: %v", hook, def.Agent, a.Run.Name, hookErr)
	if a.Owner.Name == "" {
		// A command's run has no owner whose status could show it.
		return h.Store.AddEvent(ctx, api.Ref{Kind: api.KindAgent, Name: def.Agent}, api.EventWarning, api.AlertHookFailed, message)
	}
	failed := HookFailure{Agent: def.Agent, Hook: hook, Command: agent.HookCommand(def.Hooks, hook), Message: message}
	defer h.Changed(a.Owner)
	key := hooksKey(a.Owner)
	return store.UpdateMark(ctx, h.Store, key, func(_ store.Reader, failures *HookFailures) (e store.Effects, _ error) {
		if *failures == nil {
			*failures = HookFailures{}
		}
		(*failures)[def.Agent+" "+hook] = failed
		e.AddWarning(a.Owner, api.AlertHookFailed, message)
		return e, nil
	})
}

func (h *Hooks) forget(ctx context.Context, owner api.Ref, which func(string, HookFailure) bool) error {
	return store.UpdateMark(ctx, h.Store, hooksKey(owner), func(_ store.Reader, failures *HookFailures) (store.Effects, error) {
		maps.DeleteFunc(*failures, which)
		return store.Effects{}, nil
	})
}

// Failing describes the owner's hooks whose latest run failed, or returns "". It forgets those that def no longer has.
func (h *Hooks) Failing(ctx context.Context, owner api.Ref, def *agent.Definition) (string, error) {
	edited := func(_ string, f HookFailure) bool {
		return !slices.ContainsFunc(def.Members(), func(d *agent.Definition) bool {
			return d.Agent == f.Agent && agent.HookCommand(d.Hooks, f.Hook) == f.Command
		})
	}
	failures, err := ReadHookFailures(h.Store.Read(ctx), owner)
	if err != nil {
		return "", err
	}
	stored := len(failures)
	maps.DeleteFunc(failures, edited)
	if len(failures) == stored {
		return failures.String(), nil
	}
	return failures.String(), h.forget(ctx, owner, edited)
}
