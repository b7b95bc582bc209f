package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
	"leather/store"
)

// controlFlow gives curing/job further fields.
func (o *office) controlFlow(fields string) {
	o.t.Helper()
	declared, err := os.ReadFile(o.path("office.yaml"))
	must(o.t, err)
	lastFields := regexp.MustCompile(`maxAttempts: .*`)
	o.write("office.yaml", lastFields.ReplaceAllLiteralString(string(declared), "maxAttempts: 1, "+fields+"}"))
	o.run("apply", "-f", "office.yaml")
}

func (o *office) queued() []*store.Item {
	o.t.Helper()
	items, err := o.store.Read(o.t.Context()).Items(store.ItemFilter{}, 0)
	must(o.t, err)
	return items
}

func TestSupersedeCancelsARunOfAFullServerAndAnApprovalWhileTheModelIsDown(t *testing.T) {
	o := newOffice(t, officeSpecs{toolset: "requireApproval: [send]", queue: "concurrency: 2"})
	o.controlFlow(`key: "{{input.id}}", supersede: true`)
	o.model.Reply(errands([]string{"send/1"}))
	o.model.Hold()
	server := o.serve("--max-runs", "1", "--api", "--api-addr", "127.0.0.1:0")
	o.ingest("job", `{"id": 1}`)
	o.awaitRequests(1)
	_, stderr, _ := o.try("", "queue", "remove", "--yes", o.queued()[0].ID)
	o.same("the refusal to remove a running item", true, strings.Contains(stderr, "leather cancel run_"))
	o.ingest("job", `{"id": 1}`)
	o.await(1, api.Cancelled)
	o.model.Release()
	o.await(1, api.Parked)

	o.model.SetDown(http.StatusServiceUnavailable)
	o.ingest("job", `{"id": 2}`)
	o.shows("job +False", "get", "curings")
	o.ingest("job", `{"id": 1}`)
	o.await(2, api.Cancelled)
	o.same("the approval", api.ApprovalDenied, items[api.Approval](o.workspace, "approvals")[0].State)
	reply, err := http.Get(server.url() + "/metrics/prometheus")
	must(t, err)
	defer reply.Body.Close()
	metrics, err := io.ReadAll(reply.Body)
	must(t, err)
	o.same("the metric", true, strings.Contains(string(metrics), `leather_items_dropped_total{curing="job",reason="superseded"} 2`))
	o.same("calls", 0, len(o.called()))
}

func TestABatchLargerThanTheWindowIsReadWhole(t *testing.T) {
	const entries = 40
	o := newOffice(t, officeSpecs{model: "contextWindow: 4096"})
	o.controlFlow(fmt.Sprintf("batch: {size: %d}", entries))
	o.model.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{Content: "noted"} })
	for i := range entries {
		payload := fmt.Appendf(nil, `{"text": "first-%d %s last-%[1]d."}`, i, strings.Repeat("word ", 300))
		must(t, o.store.Enqueue(t.Context(), api.Item{Queue: "inbox", Payload: payload}))
	}
	o.serve()
	o.same("inputs", entries, len(o.await(1, api.Succeeded).Hides))
	read := fmt.Sprint(o.model.Requests())
	for i := range entries {
		if !strings.Contains(read, fmt.Sprintf("first-%d ", i)) || !strings.Contains(read, fmt.Sprintf("last-%d.", i)) {
			t.Errorf("entry %d was not read whole", i)
		}
	}
}

// failAfterTheCall lets an item call a tool and then become a dead letter. The model answers once mend is called.
func (o *office) failAfterTheCall() (failed *api.Run, mend func()) {
	o.t.Helper()
	var mended atomic.Bool
	reply := errands([]string{"send/1"})
	o.model.Reply(func(r modeltest.Request) modeltest.Response {
		if repliesIn(r) > 0 && !mended.Load() {
			return modeltest.Refusing(http.StatusBadRequest, "no")(r)
		}
		return reply(r)
	})
	o.controlFlow("")
	o.serve()
	o.ingest("job", "x")
	return o.await(1, api.Failed), func() { mended.Store(true) }
}

func TestARequeuedItemRepeatsNoToolCall(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	failed, mend := o.failAfterTheCall()
	mend()
	o.run("dlq", "requeue", "--all")
	done := o.await(1, api.Succeeded)
	o.same("the run, its attempts and its calls", []any{failed.Name, 1, []string{"send/1"}},
		[]any{done.Name, done.Attempts, o.called()})
}

func TestARequeueFromTheStartRepeatsTheCall(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	_, mend := o.failAfterTheCall()
	mend()
	o.run("dlq", "requeue", "--all", "--from-start")
	o.await(1, api.Succeeded)
	o.same("calls", []string{"send/1", "send/1"}, o.called())
}

func TestARequeuedItemGetsTheAgentThatHasBeenFixed(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	_, mend := o.failAfterTheCall()
	mend()
	o.declare(officeSpecs{prompt: "Fixed"})
	o.run("dlq", "requeue", "--all")
	o.same("the answer", "Fixed|did send/1", o.answer(o.await(1, api.Succeeded)))
}

func TestARequeuedItemIsNotFailedAgainByItsJournal(t *testing.T) {
	o := newOffice(t, officeSpecs{agent: "outputSchema: {type: object}"})
	o.controlFlow("")
	o.model.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{Content: "no JSON"} })
	o.serve()
	o.ingest("job", "x")
	o.await(1, api.Failed)
	o.model.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{Content: "{}"} })
	o.run("dlq", "requeue", "--all")
	o.await(1, api.Succeeded)
}
