package server_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
	"leather/store"
)

func (f *fixture) read(path string, into any) {
	f.Helper()
	code, body := f.send(http.MethodGet, wire.Prefix+path, "")
	if code != http.StatusOK {
		f.Fatalf("%s: %d %s", path, code, body)
	}
	f.check(json.Unmarshal([]byte(body), into))
}

// seed stores the first n stages of [seedRun]'s pipelines.
func (f *fixture) seed(n int) {
	for i := range n {
		f.check(seedRun(f.Context(), f.store, i))
	}
}

func TestChangesNameWhatToReadAgain(t *testing.T) {
	f := setup(t, &server.Live{})
	req, err := http.NewRequestWithContext(f.Context(), http.MethodGet, f.web.URL+wire.Prefix+"/changes", nil)
	f.check(err)
	resp, err := f.web.Client().Do(req)
	f.check(err)
	defer resp.Body.Close()
	lines := bufio.NewScanner(resp.Body)
	next := func() string {
		for lines.Scan() {
			if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
				return data
			}
		}
		return "the stream ended"
	}
	f.equal(`{"topics":["resources","records","queues","approvals","events"]}`, next())
	f.check(f.store.Enqueue(f.Context(), api.Item{Queue: "join/1"}))
	f.equal(`{"topics":["queues"]}`, next())

	other, err := store.Open(f.Context(), f.store.Dir())
	f.check(err)
	defer other.Close()
	f.check(other.Enqueue(f.Context(), api.Item{Queue: "join/1"}))
	for data := next(); !strings.Contains(data, "queues"); data = next() {
		if lines.Err() != nil || !strings.HasPrefix(data, "{") {
			t.Fatal("another process's write was not told:", data)
		}
	}
}

func TestLineageLeadsBothWaysAndPastWhatIsGone(t *testing.T) {
	f := setup(t, nil)
	f.seed(6)
	f.check(f.store.DeleteHide(f.Context(), "hide_000000"))
	var lineage server.Lineage
	f.read("/lineage/artifacts/artifact_000001", &lineage)
	var got []string
	for _, n := range lineage.Nodes {
		got = append(got, fmt.Sprint(n.Distance, " ", n.Name, " ", n.Gone))
	}
	f.equal([]string{
		"-5 hide_000000 true", "-4 run_000000 false", "-3 artifact_000000 false", "-2 hide_000001 false", "-1 run_000001 false",
		"0 artifact_000001 false", "1 hide_000002 false", "2 run_000002 false", "3 artifact_000002 false",
		"4 hide_000003 false", "5 run_000003 false", "6 artifact_000003 false",
	}, got)
	f.equal(len(got)-1, len(lineage.Edges))
	f.equal(server.LineageEdge{From: "run_000001", To: "artifact_000001"}, lineage.Edges[0])
}

func TestSeriesCountsRunsWhenTheyEnd(t *testing.T) {
	f := setup(t, nil)
	f.seed(3)
	f.startRun("unfinished", "c1")
	failed := f.startRun("failed", "c1")
	failed.Phase = api.Failed
	f.record(failed)
	for query, want := range map[string][]int64{"": {3, 1, 2700}, "&agent=c1": {1, 1, 900}} {
		var series wire.Series
		f.read("/series?since=24h&buckets=4"+query, &series)
		f.equal([]float64{4, 6 * 3600}, []float64{float64(len(series.Buckets)), series.StepSeconds})
		got := make([]int64, 3)
		for _, b := range series.Buckets[2:] {
			got[0] += int64(b.Succeeded)
			got[1] += int64(b.Failed)
			got[2] += b.PromptTokens
		}
		f.equal(want, got)
	}
}

func TestDevToolsRoutesRefuseBadInput(t *testing.T) {
	f := setup(t, nil)
	f.apply(agent("a", "Hi."))
	for path, want := range map[string]int{
		"/series?buckets=0": 400, "/series?buckets=501": 400, "/series?since=-1h": 400, "/series?since=1ns": 200,
		"/series?from=today": 400, "/series?from=2999-01-01T00:00:00Z": 400, "/series?from=2001-01-01T00:00:00Z": 200,
		"/deadletters?limit=x": 400, "/lineage/agents/a": 400, "/lineage/runs/none": 404,
		"/agents/a/diff?from=7&to=8": 404, "/changes": 503,
	} {
		if code, body := f.send(http.MethodGet, wire.Prefix+path, ""); code != want {
			t.Errorf("%s: %d %s, want %d", path, code, body, want)
		}
	}
}
