package app

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/dev/modeltest"
	"leather/internal/serve/wire"
	"leather/internal/work/ask"
	"leather/llm"
	"leather/store"
)

func askedRig(t *testing.T) *rig {
	r := newRig(t)
	r.save("w/helper.agent.md", agentFile("helper", "Help."))
	r.start("w")
	r.awaitAgents("helper=Help.")
	return r
}

// ask stores a message for the agent helper, and returns its id.
func (r *rig) ask(m ask.Message) string {
	r.Helper()
	submission, err := m.Submission(ask.Queue("helper"))
	r.must(err)
	_, err = r.server.Store().Submit(r.Context(), submission)
	r.must(err)
	return submission.Items[0].Hide
}

func (r *rig) tracker() ask.Tracker {
	return ask.Tracker{Store: r.server.Store(), Catalog: r.server.Catalog()}
}

// awaitOutcome follows a message until the summary of its outcome starts with want.
func (r *rig) awaitOutcome(id, want string) ask.Outcome {
	r.Helper()
	reached := errors.New("reached")
	outcome, err := r.tracker().Follow(r.Context(), id, func(o ask.Outcome) error {
		if strings.HasPrefix(o.Summary(), want) {
			return reached
		}
		return nil
	})
	if !errors.Is(err, reached) {
		r.Fatalf("%s ended as %q, not %q: %v", id, outcome.Summary(), want, err)
	}
	return outcome
}

func TestAMessageBringsItsFilesAndItsConversation(t *testing.T) {
	r := askedRig(t)
	id := r.ask(ask.Message{
		Text: "And {{this}}?", By: "laptop",
		Files: []document.File{{Name: "note.txt", Content: []byte("milk and eggs")}},
		Earlier: []llm.Message{
			{Role: llm.System, Content: "Be brief."}, {Role: llm.User, Content: "Hello"}, {Role: llm.Assistant, Content: "Hi"},
		},
	})
	outcome := r.awaitOutcome(id, "Succeeded")

	var roles []string
	request := r.model.Requests()[0]
	for _, m := range request.Messages {
		roles = append(roles, m.Role)
	}
	if diff := cmp.Diff([]string{"system", "user", "assistant", "user"}, roles); diff != "" {
		t.Errorf("the roles (-want +got):\n%s", diff)
	}
	for _, want := range []string{"Help.", "Be brief.|And {{this}}?", "milk and eggs"} {
		if !strings.Contains(outcome.Answer, want) {
			t.Errorf("the model's echo lacks %q:\n%s", want, outcome.Answer)
		}
	}
	run, err := r.store.Read(t.Context()).Run(outcome.Run)
	r.must(err)
	if run.AskedBy != "laptop" || run.Owner.String() != "agent/helper" {
		t.Errorf("the run was asked by %q for %s", run.AskedBy, run.Owner)
	}
}

func TestAMessageOutlastsItsServer(t *testing.T) {
	r := askedRig(t)
	r.model.Hold()
	id := r.ask(ask.Message{Text: "Slow"})
	began := r.awaitOutcome(id, "Running")
	r.model.Await(1)
	r.stopWithin(0)
	r.model.Release()
	r.start("w")
	if ended := r.awaitOutcome(id, "Succeeded"); ended.Run != began.Run {
		t.Errorf("%s answered in the place of %s", ended.Run, began.Run)
	}
}

func TestAMessageWaitsForItsAgentWithAllItsParts(t *testing.T) {
	r := askedRig(t)
	r.save("w/helper.agent.md", "---\nname: helper\nskills: [absent]\n---\nHelp.\n")
	r.awaitAgents()
	id := r.ask(ask.Message{Text: "Read", Files: []document.File{{Content: []byte("the file")}}})
	r.awaitOutcome(id, "Queued: agent/helper is not ready")
	_, err := r.store.Expire(t.Context(), store.Retention{Hides: store.Limit{Age: time.Second}}, time.Now().Add(time.Hour))
	r.must(err)

	r.save("w/helper.agent.md", agentFile("helper", "Help."))
	if answer := r.awaitOutcome(id, "Succeeded").Answer; !strings.Contains(answer, "the file") {
		t.Errorf("the model did not get the file:\n%s", answer)
	}
}

func TestACancelledMessageLeavesNoItem(t *testing.T) {
	r := askedRig(t)
	r.model.Hold()
	id := r.ask(ask.Message{Text: "Never mind"})
	r.awaitOutcome(id, "Running")
	r.must(r.tracker().Cancel(t.Context(), id, "its asker went away"))
	r.awaitOutcome(id, string(api.Cancelled)+": its asker went away")
	await(r, 0, func() int {
		items, err := r.store.Read(t.Context()).ItemsOn(id)
		r.must(err)
		return len(items)
	})
}

func TestIntakeWaitsForTheAnswerOrSaysWhereToAskAgain(t *testing.T) {
	r := apiRig(t)
	r.save("w/stages.yaml", `{apiVersion: leather/v1, kind: Curing, metadata: {name: first},
  spec: {agent: helper, queue: first, expose: true, output: {queue: last}}}
---
{apiVersion: leather/v1, kind: Curing, metadata: {name: last}, spec: {queue: last, steps: [{agent: other}, {agent: other}]}}`)
	await(r, 2, func() int { return len(r.server.Catalog().List(api.KindCuring)) })
	r.model.Reply(func(modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: "answer " + strconv.Itoa(len(r.model.Requests())), Usage: api.Usage{PromptTokens: 10}}
	})
	token := r.token("shop", api.ScopeAsk)
	r.expect(400, token, "POST", "/intake?kind=note&curing=first&wait=soon", "text")

	r.model.Hold()
	pending := decoded[wire.Answer](r, r.expect(202, token, "POST", "/intake?kind=note&curing=first&wait=1ms", "text"))
	r.model.Release()
	answer := decoded[wire.Answer](r, r.expect(200, token, "GET", pending.URL+"?wait=20s", ""))
	if answer.Answer != "answer 3" || answer.Usage.PromptTokens != 30 {
		t.Errorf("the pipeline came to %+v", answer)
	}
	run, err := r.store.Read(t.Context()).Run(answer.Run)
	r.must(err)
	if run.Owner.Name != "last" || run.AskedBy != "shop" {
		t.Errorf("the answer is from a run for %s, asked by %q", run.Owner, run.AskedBy)
	}

	r.model.Reply(modeltest.Refusing(400, "no such luck"))
	question := `{"to": {"kind": "Agent", "name": "helper"}, "text": "Hi"}`
	if failed := r.expect(422, token, "POST", wire.Prefix+"/ask?wait=20s", question); !strings.Contains(failed, "no such luck") {
		t.Errorf("the failure is told as %s", failed)
	}
}
