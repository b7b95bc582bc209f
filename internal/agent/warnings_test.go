package agent_test

import (
	"fmt"
	"net/http"
	"testing"

	"leather/api"
	"leather/internal/secret"
)

func TestARunSaysThatRemovingASecretAlteredIt(t *testing.T) {
	r, secrets := newRig(t), new(secret.Resolver)
	secrets.Remember("banana")
	r.onTool(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "a banana") })
	r.script(use("look", "fruit"), say("Eat a banana."))
	req := r.request(api.AgentSpec{Tuning: desk})
	req.Scrub, req.HasWeakSecret = secrets.Scrub, secrets.HasWeak
	result := r.run(req)
	same(t, "Eat a [REDACTED].", result.Output)
	same(t, 2, len(result.Warnings))
	contains(t, fmt.Sprint(result.Warnings), "the result of look was altered", "the model's reply was altered")
	same(t, result.Warnings, r.run(resumed(req)).Warnings)

	r.script(say("I wrote [REDACTED] myself."))
	req.Journal = &journal{}
	same(t, nil, r.run(req).Warnings)
}
