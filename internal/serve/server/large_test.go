package server_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"leather/api"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
	"leather/internal/work/search"
	"leather/store"
)

const largeRuns, largeCurings = 100_000, 250

// seedText returns an order's number and 60 words out of 50,000. As in a language, a few of them are common and most are rare.
func seedText(i int) string {
	ranks := rand.NewZipf(rand.New(rand.NewPCG(uint64(i), 0)), 1.1, 1, 50_000)
	text := fmt.Sprint("Order ", i, ":")
	for range 60 {
		text += fmt.Sprint(" word", ranks.Uint64(), "s")
	}
	return text
}

// seedRun stores one stage of a four-stage pipeline, as a curing would have.
func seedRun(ctx context.Context, st *store.Store, i int) error {
	name := fmt.Sprint("c", i%largeCurings)
	hide := api.Hide{Header: api.NewHeader(api.KindHide, fmt.Sprintf("hide_%06d", i)), HideKind: "note"}
	if i%4 > 0 {
		hide.Details = map[string]string{"run": fmt.Sprintf("run_%06d", i-1), "artifact": fmt.Sprintf("artifact_%06d", i-1)}
	}
	run := api.Run{Header: api.NewHeader(api.KindRun, fmt.Sprintf("run_%06d", i)), Agent: name,
		Owner: api.Ref{Kind: api.KindCuring, Name: name}, Hides: []string{hide.Name}}
	artifact := api.Artifact{Header: api.NewHeader(api.KindArtifact, fmt.Sprintf("artifact_%06d", i)), Curing: name, Run: run.Name}
	text := seedText(i)
	content := store.NewBlob([]byte(text))
	if err := st.Start(ctx, &store.NewRun{Run: run, Definition: store.NewBlob(nil)}); err != nil {
		return err
	}
	run.Phase, run.Artifact, run.Usage = api.Succeeded, artifact.Name, api.Usage{PromptTokens: 900, CompletionTokens: 80}
	done := store.Settlement{Run: &run, Progress: store.Progress{Usage: run.Usage}}
	done.Progress.Steps = []json.RawMessage{fmt.Appendf(nil, `{"kind":"prompt","text":%q}`, text)}
	done.Effects.Hides = []store.NewHide{{Hide: hide, Content: content}}
	done.Effects.Artifacts = []store.NewArtifact{{Artifact: artifact, Content: content}}
	return st.Settle(ctx, done, nil)
}

func seedResources(store.Reader) (edit store.Edit, _ error) {
	for i := range largeCurings {
		name := fmt.Sprint("c", i)
		curing := &api.Curing{Header: api.NewHeader(api.KindCuring, name), Spec: api.CuringSpec{Agent: name, Queue: name}}
		if i%4 < 3 {
			curing.Spec.Output.Queue = fmt.Sprint("c", i+1)
		}
		edit.Put = append(edit.Put, curing, &api.Agent{Header: api.NewHeader(api.KindAgent, name)})
	}
	return edit, nil
}

// largeStore returns a store with 500 resources, and with 100,000 runs that each have a hide and an artifact.
func largeStore(b *testing.B) *store.Store {
	st, err := store.Open(b.Context(), b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = st.Close() })
	began := time.Now()
	if err := st.EditResources(b.Context(), seedResources); err != nil {
		b.Fatal(err)
	}
	// Runs that are stored together share their commits.
	const together = 100
	for first := 0; first < largeRuns; first += together {
		var seeding sync.WaitGroup
		for i := first; i < first+together; i++ {
			seeding.Go(func() {
				if err := seedRun(b.Context(), st, i); err != nil {
					b.Error(err)
				}
			})
		}
		seeding.Wait()
	}
	b.Logf("seeded in %s", time.Since(began))
	return st
}

// BenchmarkLargeStore times what DevTools asks of a store with 100,000 runs and 500 resources.
func BenchmarkLargeStore(b *testing.B) {
	handler := server.New(server.Options{Store: largeStore(b), Live: new(server.Live)})
	for _, path := range []string{
		"flow", "resources", "queues", "deadletters?limit=200", "series", "series?agent=c7", "top",
		"runs?limit=50", "runs?limit=50&continue=run_000100", "runs?fieldSelector=agent=c7", "runs?fieldSelector=phase=Failed",
		"runs?fieldSelector=owner.name=c7", "runs?fieldSelector=parent=run_000100", "runs/run_000100/journal",
		"hides?continue=hide_000200", "hides?fieldSelector=hideKind=none", "artifacts?fieldSelector=run=run_000100",
		"lineage/hides/hide_000100", "lineage/artifacts/artifact_000103", "facets/runs",
	} {
		b.Run(path, func(b *testing.B) { timeRead(b, handler, path) })
	}
}

// timeRead returns the last reply.
func timeRead(b *testing.B, handler http.Handler, path string) (body []byte) {
	for b.Loop() {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequestWithContext(b.Context(), http.MethodGet, wire.Prefix+"/"+path, nil))
		if w.Code != http.StatusOK {
			b.Fatal(w.Body)
		}
		body = w.Body.Bytes()
	}
	return body
}

// BenchmarkSearch times a page of 50 matches, with their snippets, among 100,000 runs and as many hides and artifacts.
func BenchmarkSearch(b *testing.B) {
	st := largeStore(b)
	began := time.Now()
	if _, err := search.CatchUp(b.Context(), st, time.Hour); err != nil {
		b.Fatal(err)
	}
	b.Logf("indexed in %s", time.Since(began))
	handler := server.New(server.Options{Store: st})
	for _, c := range []struct{ name, query string }{
		{"common word", "order"},
		{"rare word", "word49000s"},
		{"two words", "order+word49000s"},
		{"two common words", "word1s+word2s"},
		{"five common words", "order+word0s+word1s+word2s+word3s"},
		{"start of 111 words", "word100"},
		{"start of 1,111 words", "word10"},
		{"start of 11,000 words", "word1"},
		{"id prefix", "run_0001"},
		{"one agent", "order&kind=runs&fieldSelector=agent=c7"},
		{"since", "order&since=24h"},
	} {
		b.Run(c.name, func(b *testing.B) {
			var found wire.Found[api.Header]
			body := timeRead(b, handler, "search?limit=50&q="+c.query)
			if err := json.Unmarshal(body, &found); err != nil || len(found.Items) == 0 {
				b.Fatal(err, string(body))
			}
			b.ReportMetric(float64(len(found.Items)), "matches")
		})
	}
}
