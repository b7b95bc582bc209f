package server_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"leather/api"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
	"leather/store"
)

const largeRuns, largeCurings = 100_000, 250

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
	content := store.NewBlob([]byte(hide.Name))
	if err := st.Start(ctx, &store.NewRun{Run: run, Definition: store.NewBlob(nil)}); err != nil {
		return err
	}
	run.Phase, run.Artifact, run.Usage = api.Succeeded, artifact.Name, api.Usage{PromptTokens: 900, CompletionTokens: 80}
	done := store.Settlement{Run: &run, Progress: store.Progress{Usage: run.Usage}}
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

// BenchmarkLargeStore times what DevTools asks of a store with 100,000 runs and 500 resources.
func BenchmarkLargeStore(b *testing.B) {
	st, err := store.Open(b.Context(), b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	defer st.Close()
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
	handler := server.New(server.Options{Store: st, Live: new(server.Live)})
	for _, path := range []string{
		"flow", "resources", "queues", "deadletters?limit=200", "series", "series?agent=c7", "top",
		"runs?limit=50", "runs?limit=50&continue=run_000100", "runs?fieldSelector=agent=c7", "runs?fieldSelector=phase=Failed",
		"runs?fieldSelector=owner.name=c7", "runs?fieldSelector=parent=run_000100", "runs/run_000100/journal",
		"hides?continue=hide_000200", "hides?fieldSelector=hideKind=none", "artifacts?fieldSelector=run=run_000100",
		"lineage/hides/hide_000100", "lineage/artifacts/artifact_000103",
	} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				w := httptest.NewRecorder()
				handler.ServeHTTP(w, httptest.NewRequestWithContext(b.Context(), http.MethodGet, wire.Prefix+"/"+path, nil))
				if w.Code != http.StatusOK {
					b.Fatal(w.Body)
				}
			}
		})
	}
}
