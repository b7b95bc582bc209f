package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	loop "leather/internal/agent"
	"leather/internal/serve/client"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
	"leather/store"
)

var sorter = api.Ref{Kind: api.KindAgent, Name: "sorter"}

func TestAnyNameCanBeRead(t *testing.T) {
	f := setup(t, nil)
	for _, name := range []string{"a/b", "a/../b", "a//b/", "équipe 1", "50%?#", "x,y=z\\", "a/journal"} {
		ref := api.Ref{Kind: api.KindAgent, Name: name}
		f.apply(agent(name, "Hi."))
		obj, err := f.client.Get(t.Context(), ref)
		f.check(err)
		f.equal(ref, obj.Ref())
		f.equal([]string{name}, f.names(client.Named(ref)))
	}
}

func TestStatusClaimsOnlyWhatAServerStandsBehind(t *testing.T) {
	ready := func(f *fixture) string {
		obj, err := f.client.Get(f.Context(), sorter)
		f.check(err)
		c := obj.(api.Object).CommonStatus().Condition(api.Ready)
		return string(c.Status) + "/" + c.Reason
	}
	for name, tc := range map[string]struct {
		live *server.Live
		want []string
	}{
		"with a server": {&server.Live{}, []string{"Unknown/Pending", "True/Ready", "Unknown/Pending"}},
		"without one":   {nil, []string{"Unknown/NoServer", "Unknown/NoServer", "Unknown/NoServer"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := setup(t, tc.live)
			f.apply(agent("sorter", "One."))
			fresh := ready(f)
			f.setReady(sorter, api.Condition{Status: "True", Reason: "Ready"})
			reconciled := ready(f)
			f.apply(agent("sorter", "Two."))
			f.equal(tc.want, []string{fresh, reconciled, ready(f)})
		})
	}
}

func TestTableSaysWhyOnlyIfSomethingIsWrong(t *testing.T) {
	f := setup(t, &server.Live{})
	f.apply(agent("sorter", "Hi."))
	lastColumn := func() (string, any) {
		_, body := f.send("GET", wire.Prefix+"/agents", "", "Accept", "application/json;as=Table;v=v1;g=meta.k8s.io,application/json")
		var table metav1.Table
		f.check(json.Unmarshal([]byte(body), &table))
		last := len(table.ColumnDefinitions) - 1
		return table.ColumnDefinitions[last].Name, table.Rows[0].Cells[last]
	}
	f.setReady(sorter, api.Condition{Status: "True", Reason: "Ready"})
	name, _ := lastColumn()
	f.equal("AGE", name)
	f.setReady(sorter, api.Condition{Status: "False", Reason: "Missing", Message: "waits for model/big"})
	name, cell := lastColumn()
	f.equal([]any{"REASON", "Missing: waits for model/big"}, []any{name, cell})
}

func TestMistakesAreAnsweredWithAStatus(t *testing.T) {
	f := setup(t, nil)
	for request, want := range map[string]int{
		"GET /agents/nope":                 404,
		"GET /pods":                        404,
		"GET /runs/nope/journal":           404,
		"GET /agents?labelSelector=%21%21": 400,
		"GET /runs?fieldSelector=colour=1": 400,
		"GET /runs?limit=-1":               400,
		"GET /agents?watch=true":           503,
		"DELETE /agents/sorter":            405,
		"POST /apply":                      400,
	} {
		method, path, _ := strings.Cut(request, " ")
		code, body := f.send(method, wire.Prefix+path, "")
		var status metav1.Status
		f.check(json.Unmarshal([]byte(body), &status))
		if code != want || int(status.Code) != want || status.Kind != "Status" || status.Reason == "" {
			t.Errorf("%s: %d %s, want %d", request, code, body, want)
		}
	}
}

func TestRecordsComeInPages(t *testing.T) {
	f := setup(t, nil)
	var hides []store.NewHide
	for i := range 130 {
		hide := api.Hide{Header: api.NewHeader(api.KindHide, fmt.Sprint("h", i)), HideKind: fmt.Sprint("k", min(i, 1))}
		hides = append(hides, store.NewHide{Hide: hide, Content: store.NewBlob(nil)})
	}
	_, err := f.store.Submit(t.Context(), store.Submission{Hides: hides})
	f.check(err)
	page := func(params string) []any {
		var list wire.List[api.Hide]
		_, body := f.send(http.MethodGet, wire.Prefix+"/hides?"+params, "")
		f.check(json.Unmarshal([]byte(body), &list))
		return []any{len(list.Items), list.Items[0].Name, list.Metadata.Continue}
	}
	f.equal([]any{100, "h129", "h30"}, page(""))
	f.equal([]any{30, "h29", ""}, page("continue=h30"))
	f.equal([]any{130, "h129", ""}, page("limit=0"))
	f.equal([]any{1, "h0", ""}, page("limit=1&fieldSelector=hideKind=k0"))
}

// watch returns a function that gives the next event, and after the last the error.
func (f *fixture) watch(q client.Query, version string) (next func() string) {
	events, done := make(chan string, 100), make(chan struct{})
	go func() {
		defer close(done)
		events <- f.client.Watch(f.Context(), q, version, func(eventType string, obj api.Named) error {
			events <- eventType + " " + obj.Head().Name
			return nil
		}).Error()
	}()
	f.Cleanup(func() { <-done })
	return func() string { return <-events }
}

func TestWatchGoesOnFromAList(t *testing.T) {
	f := setup(t, &server.Live{})
	remove := func(name string) {
		_, err := f.client.Act(t.Context(), "delete", wire.Action{Refs: []api.Ref{{Kind: "agents", Name: name}}})
		f.check(err)
	}
	f.apply(agent("old", "Hi."), agent("gone", "Hi."))
	list, err := f.client.List(t.Context(), all("agents"))
	f.check(err)
	remove("gone")
	f.apply(agent("sorter", "Hi."), manifest("Queue", "inbox", "{}"))

	next := f.watch(all("agents"), list.Version)
	f.equal("DELETED gone", next())
	f.equal("ADDED sorter", next())
	f.setReady(sorter, api.Condition{Status: "True", Reason: "Ready"})
	f.equal("MODIFIED sorter", next())
	remove("old")
	f.equal("DELETED old", next())

	f.check(f.web.Config.Shutdown(t.Context()))
	if end := next(); !strings.Contains(end, "the server has stopped") {
		t.Errorf("after a shutdown: %s", end)
	}
}

func TestJournalIsFollowedUntilTheRunEnds(t *testing.T) {
	f := setup(t, &server.Live{})
	run := f.startRun("r", "sorter")
	f.record(run, []byte(`{"text":"one"}`))
	var texts []string
	f.check(f.client.Journal(t.Context(), "r", true, func(step loop.Step) error {
		texts = append(texts, step.Text)
		if len(texts) == 1 {
			run.Phase = api.Succeeded
			f.record(run, []byte(`{"text":"two"}`))
		}
		return nil
	}))
	f.equal([]string{"one", "two"}, texts)
}

func TestTopAddsUpEachAgent(t *testing.T) {
	f := setup(t, nil)
	for i, phase := range []api.Phase{api.Succeeded, api.Failed, api.Running} {
		run := f.startRun(fmt.Sprint("r", i), "sorter")
		run.Phase, run.Usage, run.Cost = phase, api.Usage{PromptTokens: 10, CompletionTokens: 1}, 0.5
		f.record(run)
	}
	rows, err := f.client.Top(t.Context(), 0)
	f.check(err)
	if rows[0].P50 <= 0 || rows[0].P95 < rows[0].P50 {
		t.Errorf("latencies: %+v", rows[0])
	}
	rows[0].P50, rows[0].P95 = 0, 0
	f.equal([]wire.AgentUsage{
		{Agent: "sorter", Runs: 3, Failed: 1, Usage: api.Usage{PromptTokens: 30, CompletionTokens: 3}, Cost: 1.5},
	}, rows)
}
