package history

import (
	"compress/gzip"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work"
)

func setup(o Options) *Recorder {
	o.Log = slog.New(slog.DiscardHandler)
	o.Scrub = strings.NewReplacer("hunter2", "***").Replace
	return New(o)
}

func report(owner, name string, calls ...agent.ToolRecord) work.Report {
	return work.Report{Run: &api.Run{Owner: api.Ref{Kind: owner}}, Definition: &agent.Definition{Name: name},
		Result: agent.Result{Turns: []agent.TurnRecord{{ToolCalls: calls}}}}
}

func TestToolCallsAreRedactedAndThenCut(t *testing.T) {
	call := agent.ToolRecord{Name: "post", Content: "hunter2" + strings.Repeat("é", 99),
		Args: `{"h":["Bearer abc.def"],"in":{"api_key":7},"n":12345678901234567890,"q":"a<b"}`}
	for limit, want := range map[int][]toolCall{
		0: nil,
		100: {{Name: "post", Content: "***" + strings.Repeat("é", 48) + "…[capped]",
			Args: `{"h":["Bearer [REDACTED]"],"in":{"api_key":"[REDACTED]"},"n":12345678901234567890,"q":"a<b"}`}},
	} {
		got := setup(Options{ToolCap: limit}).opts.record(report("", "a", call)).Turns[0].ToolCalls
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("with a cap of %d (-want +got):\n%s", limit, diff)
		}
	}
}

func TestRotationLosesNoRecord(t *testing.T) {
	dir := t.TempDir()
	r := setup(Options{Dir: dir, MaxBytes: 500})
	var runs sync.WaitGroup
	for range 20 {
		runs.Go(func() { r.Report(report(api.KindCuring, "a/b")) })
	}
	runs.Wait()
	failed := report("", "a/b")
	failed.Err = errors.New("a command's failure is not kept")
	r.Report(failed)

	plain, err := Load(dir, func(msg string, args ...any) { t.Error(msg, args) })
	rotated, _ := filepath.Glob(filepath.Join(dir, "a-b-????????T??????.jsonl.gz"))
	if err != nil || len(plain) == 0 || len(rotated) < 2 {
		t.Fatalf("%d plain records, %d rotated files, error %v", len(plain), len(rotated), err)
	}
	total := len(plain)
	for _, path := range rotated {
		data, _ := os.ReadFile(path)
		zip, err := gzip.NewReader(strings.NewReader(string(data)))
		if err != nil {
			t.Fatal(err)
		}
		text, _ := io.ReadAll(zip)
		total += strings.Count(string(text), "\n")
	}
	if total != 20 || len(r.Figures()) != 0 {
		t.Errorf("%d records on disk and %d jobs in memory, want 20 and 0", total, len(r.Figures()))
	}
}

func TestMemoryIsBoundedAndTotalsAreNot(t *testing.T) {
	r := setup(Options{})
	for i := 1; i <= 300; i++ {
		for _, name := range []string{"a", "b", "c"} {
			run := report(api.KindLifecycle, name)
			run.Started = time.Unix(int64(i), 0)
			run.Elapsed = time.Duration(i) * time.Millisecond
			r.Report(run)
		}
	}
	a, newest := r.Figures()["a"], Newest(r.Figures())
	if len(a.Recent) != 200 || len(newest) != 500 || newest[0].Time.Start != 300 {
		t.Errorf("%d recent and %d listed, from %d", len(a.Recent), len(newest), newest[0].Time.Start)
	}
	a.Recent = nil
	if diff := cmp.Diff(Figures{Runs: 300, AverageMS: 150.5, P50: 200, P95: 290, P99: 298}, a); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
