package agent_test

import (
	"fmt"
	"net/http"
	"testing"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/secret"
)

func TestARunSaysThatRemovingASecretAlteredIt(t *testing.T) {
	r, secrets := newRig(t), new(secret.Resolver)
	secrets.Remember("banana")
	r.onTool(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "a banana") })
	r.script(use("look", "fruit"), say("Eat a banana."))
	req := r.request(api.AgentSpec{Tuning: desk})
	r.runner.Secrets = secrets
	result := r.run(req)
	same(t, "Eat a [REDACTED].", result.Output)
	same(t, 2, len(result.Warnings))
	contains(t, fmt.Sprint(result.Warnings), "the result of look was altered", "the model's reply was altered")
	same(t, result.Warnings, r.run(resumed(req)).Warnings)

	r.script(say("I wrote [REDACTED] myself."))
	req.History.Journal = &journal{}
	same(t, nil, r.run(req).Warnings)
}

func TestAMisspeltVariableFailsTheRunBeforeAnyCall(t *testing.T) {
	r := newRig(t)
	req := r.request(api.AgentSpec{Turns: turns("Begin.", "Sum up {{titel}}.")})
	req.Vars = map[string]string{"title": "T"}
	err := r.fail(req, "{{titel}} is no variable; did you mean {{title}}?")
	same(t, true, agent.IsPermanent(err))
	same(t, 0, len(r.model.Requests()))
}

func TestARunWarnsOfAVariableThatHasNoValue(t *testing.T) {
	r := newRig(t)
	result := r.run(r.request(api.AgentSpec{Tuning: desk, Turns: turns(`Keep {{"{{"}}name}}.`, "Tell of {{found}}.")}))
	same(t, []string{"{{found}} has no value, and is sent as typed"}, result.Warnings)
	same(t, "Keep {{name}}.", result.Turns[0].Prompt)
}
