package server_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"leather/api"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
	"leather/internal/work/intake"
	"leather/store"
)

func TestApplyNamesEveryFaultAndStoresNothing(t *testing.T) {
	f := setup(t, nil)
	_, err := f.client.Apply(t.Context(), wire.Apply{Sources: []wire.Declared{{Owner: "/site", Objects: []json.RawMessage{
		agent("good", "Hi."), agent("good", "Again."),
		manifest("Agent", "typo", `{"systemPromt":"Hi."}`),
		manifest("Curing", "bare", `{"queue":"inbox"}`),
		manifest("Run", "forged", `{}`),
	}}}})
	for _, want := range []string{
		"agent/good is also declared", `"systemPromt"`, "curing/bare: spec.agent: is required", "run/forged is a record",
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v\nlacks %q", err, want)
		}
	}
	f.equal([]string(nil), f.names(all("agents")))
}

func TestResourceThatMovesKeepsItsState(t *testing.T) {
	var settled atomic.Int32
	f := setup(t, &server.Live{Settle: func(context.Context) error { settled.Add(1); return nil }})
	f.apply(agent("sorter", "Hi."))
	_, err := f.client.Act(t.Context(), "suspend", wire.Action{Refs: []api.Ref{sorter}})
	f.check(err)
	result, err := f.client.Apply(t.Context(), wire.Apply{Sources: []wire.Declared{
		{Owner: "/site", Prune: true}, {Owner: "/other", Objects: []json.RawMessage{agent("sorter", "Hi.")}},
	}})
	f.check(err)
	f.equal([]wire.Change{{Ref: sorter, Verb: "unchanged"}}, result.Changes)
	obj, err := f.client.Get(t.Context(), sorter)
	f.check(err)
	f.equal([]any{true, "/other", int32(3)}, []any{obj.Head().Suspended, obj.Head().Origin.Owner, settled.Load()})
}

func TestActionLandsWholeOrNotAtAll(t *testing.T) {
	f := setup(t, nil)
	f.apply(agent("sorter", "Hi."))
	if _, err := f.client.Act(t.Context(), "delete",
		wire.Action{Refs: []api.Ref{sorter, {Kind: "Agent", Name: "nope"}}}); err == nil {
		t.Error("deleted an agent that does not exist")
	}
	f.equal([]string{"sorter"}, f.names(all("agents")))
}

func TestDecisionIsRecordedOnce(t *testing.T) {
	f := setup(t, nil)
	approval := &api.Approval{Run: f.startRun("r", "sorter").Name, Arguments: []byte("{}"), ExpiresAt: time.Now().Add(time.Hour)}
	approval.Header = api.NewHeader(api.KindApproval, "call")
	f.check(f.store.Settle(t.Context(), store.Settlement{Approval: approval}, nil))
	action := wire.Action{Refs: []api.Ref{approval.Ref()}, Reason: "not today", By: "ops"}
	_, err := f.client.Act(t.Context(), "deny", action)
	f.check(err)
	if _, err := f.client.Act(t.Context(), "approve", action); err == nil || !strings.Contains(err.Error(), "already decided") {
		t.Errorf("a second decision: %v", err)
	}
	got, err := f.store.Read(t.Context()).Approval(approval.Name)
	f.check(err)
	f.equal([]string{"Denied", "not today", "ops from 127.0.0.1"}, []string{got.State, got.Reason, got.DecidedBy})
}

func TestRequeueGivesAFreshStart(t *testing.T) {
	f := setup(t, nil)
	f.check(f.store.Enqueue(t.Context(),
		api.Item{ID: "a", Queue: "inbox-dlq", Attempts: 3, Error: "boom"}, api.Item{ID: "b", Queue: "review-dlq", Attempts: 3}))
	_, err := f.client.Requeue(t.Context(), wire.Requeue{IDs: []string{"a"}})
	f.check(err)
	waiting, err := f.store.Read(t.Context()).Waiting("inbox", 10)
	f.check(err)
	f.equal([]any{1, "a", 0}, []any{len(waiting), waiting[0].ID, waiting[0].Attempts})
	f.equal([]string{"inbox", "review-dlq"}, f.names(all("queues")))

	_, err = f.client.Requeue(t.Context(), wire.Requeue{All: true})
	f.check(err)
	f.equal([]string{"inbox", "review"}, f.names(all("queues")))
}

func TestIntakeAnswersAsClassicDoes(t *testing.T) {
	f := setup(t, nil)
	f.apply(manifest("Queue", "inbox", `{"maxDepth":1}`), manifest("Curing", "triage", `{"agent":"sorter","queue":"inbox"}`))
	for _, tc := range []struct {
		method, params, body string
		code                 int
		reply                string
	}{
		{"GET", "kind=note", "", 405, `{"error":"`},
		{"POST", "", "x", 400, `{"error":"`},
		{"POST", "kind=note&curing=triage", "x", 202, `","curing":"triage","queue":"inbox"}`},
		{"POST", "kind=note&curing=triage", "x", 503, `is full`},
		{"POST", "kind=note", "x", 202, `{"hide_id":"hide_note_`},
		{"POST", "kind=note", strings.Repeat("x", intake.MaxBytes+1), 413, `limit of 50 MiB`},
	} {
		code, reply := f.send(tc.method, "/intake?"+tc.params, tc.body, "Expect", "100-continue")
		if code != tc.code || !strings.Contains(reply, tc.reply) {
			t.Errorf("%s ?%s: %d %s, want %d %s", tc.method, tc.params, code, reply, tc.code, tc.reply)
		}
	}
	f.equal(2, len(f.names(all("hides"))))
	code, reply := f.send("POST", "/apis/leather/v1/apply", `"`+strings.Repeat("x", 64<<20))
	if code != 413 || !strings.Contains(reply, "limit of 64 MiB") {
		t.Errorf("a huge apply: %d %s", code, reply)
	}
	_, health := f.send("GET", "/healthz", "")
	f.equal(`{"status":"ok","checks":{"state_dir":{"ok":true},"llm_endpoint":{"ok":true}}}`+"\n", health)
}
