package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"leather/api"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
	"leather/store"
)

func (f *fixture) addHide(name, content string) {
	f.Helper()
	run := f.startRun("maker_"+name, "maker")
	done := store.Settlement{Run: run}
	done.Effects.Hides = []store.NewHide{{Hide: api.Hide{Header: api.NewHeader(api.KindHide, name)}, Content: store.NewBlob([]byte(content))}}
	f.check(f.store.Settle(f.Context(), done, nil))
}

// search returns the names on every page of a search.
func (f *fixture) search(words, params string) (names []string) {
	f.Helper()
	for cursor := ""; ; {
		var found wire.Found[api.Header]
		f.read("/search?"+url.Values{"q": {words}, "continue": {cursor}}.Encode()+"&"+params, &found)
		for _, hit := range found.Items {
			names = append(names, hit.Record.Name)
		}
		cursor = found.Metadata.Continue
		if cursor == "" {
			return names
		}
	}
}

func TestSearchPagesThroughIDsAndThenWords(t *testing.T) {
	f := setup(t, nil)
	f.seed(12)
	f.addHide("report", "What became of run_000010?")
	for _, limit := range []string{"limit=0", "limit=1", "limit=2"} {
		f.equal([]string{"run_000011", "run_000010"}, f.search("run_00001", limit))
		f.equal([]string{"run_000010", "report"}, f.search("run_000010", limit))
		f.equal([]string{"hide_000007", "artifact_000007", "run_000007"}, f.search("order 7", limit))
	}
	f.equal([]string{"hide_000003"}, f.search("hide/hide_000003", "kind=hides"))
	f.equal([]string{"report"}, f.search("run", ""))
	f.equal([]string{"run_000004"}, f.search("order", "kind=runs&fieldSelector=agent=c4"))
	f.equal([]string{"run_000011"}, f.search("run_00001", "kind=runs&fieldSelector=agent!=c10"))
	f.equal(12, len(f.search("order", "kind=artifacts&since=1h&limit=5")))
	f.equal(0, len(f.search("order", "since=1ns"))+len(f.search("run_0", "since=1ns")))
}

func TestSearchReadsWhatWasSaidInARun(t *testing.T) {
	f := setup(t, nil)
	run := f.startRun("run_1", "clerk")
	f.record(run, json.RawMessage(`{"kind":"system","text":"Be thrifty."}`), json.RawMessage(`{"kind":"prompt","text":"Count the llamas."}`))
	f.equal([]string{"run_1"}, f.search("llamas", ""))
	f.equal(0, len(f.search("thrifty", "")))
	run.Phase, run.Error = api.Failed, "the gate is shut"
	f.record(run, json.RawMessage(`{"kind":"reply","reply":{"message":{"toolCalls":[{"name":"open","arguments":{"pen":"north"}}]}}}`))
	f.equal([]string{"run_1"}, f.search("llamas north shut", "kind=runs&fieldSelector=phase=Failed"))
}

func TestSearchReadsTheTextOfAnyHide(t *testing.T) {
	f := setup(t, nil)
	f.addHide("binary", "\x00\x01\x02 needle \xff\xfe")
	f.addHide("windows", "\xff\xfen\x00e\x00e\x00d\x00l\x00e\x00")
	f.addHide("huge", "needle crème "+strings.Repeat("—", 400_000)+" beyond")
	f.addHide("scanned", "%PDF-1.4\n\x00")
	f.equal([]string{"huge", "windows"}, f.search("needle", ""))
	f.equal([]string{"huge"}, f.search("creme", ""))
	f.equal(0, len(f.search("beyond", "")))
	f.check(f.store.KeepDocument(f.Context(), "scanned", store.NewBlob([]byte(`{"text":"a needle on paper"}`))))
	f.equal([]string{"scanned"}, f.search("needle paper", ""))
}

func TestSearchRefusesBadInput(t *testing.T) {
	f := setup(t, nil)
	for path, want := range map[string]string{
		"/search": "give a word", "/search?q=%22*%00": "give a word", "/search?q=" + strings.Repeat("a", 501): "at most 500 bytes",
		"/search?q=a&kind=agents": "cannot be searched", "/search?q=a&since=soon": "not a duration",
		"/search?q=a&continue=x": "does not come from", "/facets/agents": "cannot be searched", "/agents?since=1h": "is for records",
	} {
		if code, body := f.send(http.MethodGet, wire.Prefix+path, ""); code != http.StatusBadRequest || !strings.Contains(body, want) {
			t.Errorf("%.40s: %d %s", path, code, body)
		}
	}
}

func TestLineageLeadsFromAHidePastExpiredRuns(t *testing.T) {
	f := setup(t, nil)
	f.seed(2)
	_, err := f.store.Expire(f.Context(), store.Retention{Runs: store.Limit{Age: time.Hour}}, time.Now().Add(2*time.Hour))
	f.check(err)
	var lineage server.Lineage
	f.read("/lineage/hides/hide_000000", &lineage)
	var got []string
	for _, n := range lineage.Nodes {
		got = append(got, fmt.Sprint(n.Name, " ", n.Gone))
	}
	f.equal([]string{
		"hide_000000 false", "run_000000 true", "artifact_000000 false", "hide_000001 false", "run_000001 true", "artifact_000001 false",
	}, got)
}
