package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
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

func TestAnItemThatCrashesTheServerDoesNotStarveItsQueue(t *testing.T) {
	o := newOffice(t, officeSpecs{queue: "concurrency: 1"})
	var restarting atomic.Bool
	var crashes, crashesBeforeOthers atomic.Int32
	o.model.Reply(func(r modeltest.Request) modeltest.Response {
		switch {
		case restarting.Swap(false):
		case r.IsProbe():
			return modeltest.Response{Content: "pong"}
		case strings.Contains(fmt.Sprint(r.Messages), "poison"):
			crashes.Add(1)
			restarting.Store(true)
		default:
			crashesBeforeOthers.Store(crashes.Load())
			return modeltest.Response{Content: "fine"}
		}
		return modeltest.Response{Status: http.StatusBadGateway, Content: "gone"}
	})
	for _, text := range []string{"poison", "x", "y"} {
		o.ingest("job", text)
	}
	o.serve()
	failed := o.await(1, api.Failed)
	o.await(2, api.Succeeded)
	o.same("crashes before the other items ran", int32(2), crashesBeforeOthers.Load())
	o.same("crashes", int32(4), crashes.Load())
	o.same("attempts", 2, failed.Attempts)
	o.same("it says why", true, strings.Contains(failed.Error, "went down 4 times"))
}

func TestAnInputIsPagedAgainForASmallerFallback(t *testing.T) {
	o := newOffice(t, officeSpecs{model: "fallback: default"})
	o.model.SetProps(modeltest.Props{Window: 32768, Slots: 1, Tools: true})
	o.model.Reply(failsWith(http.StatusInternalServerError, "oops"))
	spare := modeltest.New(t)
	spare.SetProps(modeltest.Props{Window: 4096, Slots: 1, Tools: true})
	o.env = append(o.env, "LEATHER_LLM_ENDPOINT="+spare.URL)
	spare.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{Content: "noted"} })
	var input strings.Builder
	for line := range 1000 {
		fmt.Fprintf(&input, "This is line %04d of the text.\n", line)
	}
	o.ingest("job", input.String())
	o.serve()
	o.finishesUncharged(1)
	seen := ""
	for _, r := range spare.Requests() {
		text := fmt.Sprint(r.Messages)
		o.same("the request fits", true, len(text) < 4*4096)
		seen += text
	}
	for line := range strings.Lines(input.String()) {
		if !strings.Contains(seen, strings.TrimSpace(line)) {
			t.Fatalf("the fallback never saw %q", line)
		}
	}
}

func TestARefusalOfALargeRequestSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	for name, refusal := range map[string]modeltest.Response{
		"tokens a minute": {Status: 429, Content: "Request too large on tokens per min (TPM): Limit 6000, Requested 9000"},
		"a proxy's limit": {Status: 413, Content: "no"},
		"unknown words":   {Status: 400, Content: "no"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, officeSpecs{})
			o.model.SetProps(modeltest.Props{Window: 131072, Slots: 1, Tools: true})
			o.model.Reply(func(r modeltest.Request) modeltest.Response {
				if len(r.Body) > 24000 {
					return refusal
				}
				return modeltest.Response{Content: "noted"}
			})
			o.ingest("job", strings.Repeat("This is one more line of text.\n", 1100))
			o.serve()
			o.finishesUncharged(1)
		})
	}
}
