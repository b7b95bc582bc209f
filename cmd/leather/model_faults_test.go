package main

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"leather/api"
	"leather/internal/modeltest"
)

// finishesUncharged waits for so many runs to succeed, each at its first attempt.
func (o *office) finishesUncharged(runs int) {
	o.t.Helper()
	o.await(runs, api.Succeeded)
	for _, run := range o.runs(api.Succeeded) {
		o.same("attempts", 1, run.Attempts)
	}
	o.same("failed runs", 0, len(o.runs(api.Failed)))
}

// wantFailedAttempts expects the model to have seen so many attempts, each of which made its call twice.
func (w *workspace) wantFailedAttempts(n int) {
	w.t.Helper()
	calls := slices.DeleteFunc(w.model.Requests(), modeltest.Request.IsProbe)
	if len(calls) != 2*n {
		w.t.Errorf("the model had %d calls besides probes, want %d", len(calls), 2*n)
	}
}

func failsWith(status int, message string) func(modeltest.Request) modeltest.Response {
	return func(modeltest.Request) modeltest.Response {
		return modeltest.Response{Status: status, Content: message}
	}
}

func TestAModelThatFailsEverythingIsDown(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		status                  int
		message, reason, advice string
	}{
		"not pulled":    {404, "model 'test' not found", "ModelNotFound", "run ollama pull test"},
		"no credit":     {402, "Insufficient Balance", "NoCredit", "add credit"},
		"loading":       {503, "Loading model", "Overloaded", "still loading"},
		"server errors": {500, "oops", "Failing", "server's log"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, officeSpecs{queue: "concurrency: 2"})
			o.model.Reply(failsWith(c.status, c.message))
			_, stderr, code := o.try("", "run", "agent/clerk")
			if code == 0 || !strings.Contains(stderr, c.advice) {
				t.Errorf("leather run: exit %d, %s", code, stderr)
			}
			commandRuns := len(o.runs(api.Failed))
			for range 3 {
				o.ingest("job", "x")
			}
			o.serve()
			o.shows(c.reason+".*"+c.advice, "describe", "model/gpu")
			o.shows("False .*gpu", "get", "curing/job")
			o.model.Reply(errands())
			o.await(3, api.Succeeded)
			for _, run := range o.runs(api.Succeeded) {
				o.same("attempts", 1, run.Attempts)
			}
			o.same("failed runs", commandRuns, len(o.runs(api.Failed)))
		})
	}
}

func TestAHangingModelIsDown(t *testing.T) {
	t.Parallel()
	for name, specs := range map[string]officeSpecs{
		"found by silence":         {model: "idleTimeout: 2s"},
		"found by a run's timeout": {model: "idleTimeout: 4s", agent: "timeout: 2s"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, specs)
			o.model.Hold()
			o.ingest("job", "x")
			o.ingest("job", "y")
			o.serve()
			o.shows("Unreachable.*did not answer", "describe", "model/gpu")
			o.model.Release()
			o.finishesUncharged(2)
		})
	}
}

func TestAFallbackTakesOverFromServerErrors(t *testing.T) {
	o := newOffice(t, officeSpecs{model: "fallback: default"})
	spare := modeltest.New(t)
	o.env = append(o.env, "LEATHER_LLM_ENDPOINT="+spare.URL)
	o.model.SetDown(http.StatusInternalServerError)
	o.run("run", "agent/clerk")
	o.ingest("job", "x")
	o.serve()
	o.finishesUncharged(2)
	o.same("calls of the fallback", 2, len(spare.Requests()))
}

func TestAQuotaSpendsNoAttempt(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	o.model.Reply(modeltest.Refusing(http.StatusTooManyRequests, "over the quota"))
	o.ingest("job", "x")
	o.serve()
	waiting := o.await(1, api.Waiting)
	o.same("attempts", 0, waiting.Attempts)
	o.model.Reply(errands())
	o.finishesUncharged(1)
}

func TestAWrongModelIDHoldsOnlyItsAgent(t *testing.T) {
	o := newOffice(t, officeSpecs{agent: "model: typo"})
	o.pipe(officeResource("Agent", "other", "modelRef: gpu, systemPrompt: Work")+
		officeResource("Curing", "other", "agent: other, queue: elsewhere"), "apply", "-f", "-")
	o.model.Reply(func(r modeltest.Request) modeltest.Response {
		if r.Model == "typo" {
			return modeltest.Response{Status: http.StatusNotFound, Content: "model 'typo' not found"}
		}
		return modeltest.Response{Content: "fine"}
	})
	o.ingest("job", "x")
	o.serve()
	o.shows("clerk +False .*ollama pull typo", "get", "agents", "-o", "wide")
	o.ingest("other", "y")
	o.await(1, api.Succeeded)
	o.shows("True", "get", "model/gpu")

	o.declare(officeSpecs{})
	o.finishesUncharged(2)
}

func TestCallsThatShareAContextAllFinish(t *testing.T) {
	o := newOffice(t, officeSpecs{queue: "concurrency: 4"})
	o.model.SetProps(modeltest.Props{Window: 8192, Slots: 4, Tools: true})
	o.pipe(officeResource("Agent", "clerk", "modelRef: gpu, systemPrompt: "+strings.Repeat("word ", 2800)), "apply", "-f", "-")
	var calls, inFlight, crowded atomic.Int32
	o.model.Reply(func(modeltest.Request) modeltest.Response {
		first := calls.Add(1) <= 4
		if !first {
			defer inFlight.Add(-1)
		}
		if first || inFlight.Add(1) > 1 {
			crowded.Add(1)
			return modeltest.Response{Status: http.StatusInternalServerError, Content: "Context size has been exceeded."}
		}
		return modeltest.Response{Content: "fine"}
	})
	o.model.Hold()
	for range 12 {
		o.ingest("job", "x")
	}
	o.serve()
	o.awaitRequests(4)
	o.model.Release()
	o.finishesUncharged(12)
	o.same("calls that failed", int32(4), crowded.Load())
	o.shows(`^gpu .* 8192 +4 `, "get", "models", "-o", "wide")
}
