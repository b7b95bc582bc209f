package api

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Worker polls a URL or watches a drop folder, and queues what is new.
type Worker = Resource[WorkerSpec, WorkerStatus]

// WorkerSpec is what a worker polls, and where the items go.
type WorkerSpec struct {
	URL       Value            `json:"url,omitzero" doc:"The address to GET."`
	Path      string           `json:"path,omitempty" doc:"A drop folder to watch instead; each settled file becomes a hide."`
	Interval  Duration         `json:"interval,omitempty" default:"1m" doc:"The time between polls."`
	Headers   map[string]Value `json:"headers,omitempty" doc:"Request headers."`
	Format    string           `json:"format,omitempty" enum:"json|feed|page" doc:"json is an array of objects, feed is RSS, Atom or JSON Feed, and page yields an item when it changes. Default: json or feed, by the reply."`
	ItemsPath string           `json:"itemsPath,omitempty" doc:"The dotted path to the array inside a JSON object."`
	Baseline  bool             `json:"baseline,omitempty" doc:"The first poll only marks what exists as seen."`
	Output    WorkerOutput     `json:"output" doc:"Where items go."`
	Suspension
}

// WorkerOutput is where a worker's items go.
type WorkerOutput struct {
	Queue    string `json:"queue" required:"true" doc:"The queue."`
	DedupKey string `json:"dedupKey,omitempty" doc:"The field that identifies a JSON item. Without it, every poll queues every JSON item."`
	HideKind string `json:"hideKind,omitempty" doc:"The kind of the hides. Default: the worker's name."`
}

// WorkerStatus is how polling goes.
type WorkerStatus struct {
	Status
	LastPoll time.Time `json:"lastPoll,omitzero" doc:"When the last poll ended."`
	Items    int64     `json:"items" doc:"Items queued so far."`
}

// WorkerAddress is a digest of what w polls, and of how it tells the items apart.
// Headers count, since one URL shows each account its own items.
// The places of [WorkerLiterals] do not, as they move with the file.
func WorkerAddress(w *Worker) string {
	s := w.Spec
	resolve := func(path string) string {
		switch {
		case path == "":
			return ""
		case filepath.IsAbs(path), strings.HasPrefix(path, "~/"):
			return filepath.Clean(path)
		}
		return filepath.Join(w.Origin.BaseDir, path)
	}
	describe := func(v Value) string {
		v.Secret.File = resolve(v.Secret.File)
		v.Secret.At = ""
		return fmt.Sprint(v)
	}
	parts := []string{describe(s.URL), resolve(s.Path), s.ItemsPath, s.Output.DedupKey, fmt.Sprint(s.Format == "page")}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		parts = append(parts, name, describe(s.Headers[name]))
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// WorkerLiterals returns w's URL and headers that hold a credential as a literal. The spec has only their places.
func WorkerLiterals(w *Worker) []Value {
	values := []Value{w.Spec.URL}
	for _, name := range slices.Sorted(maps.Keys(w.Spec.Headers)) {
		values = append(values, w.Spec.Headers[name])
	}
	return slices.DeleteFunc(values, func(v Value) bool { return v.Secret.At == "" })
}

func (s *WorkerSpec) validate(c *checker) {
	c.oneOf("url", !s.URL.IsZero(), "path", s.Path != "")
	c.url("spec.url", s.URL.Text)
	c.queue("spec.output.queue", s.Output.Queue)
	jsonOnly := []use{{"itemsPath", s.ItemsPath != ""}, {"output.dedupKey", s.Output.DedupKey != ""}}
	switch {
	case s.Path != "":
		c.unused("spec", "path", append(jsonOnly, use{"headers", len(s.Headers) > 0}, use{"format", s.Format != ""})...)
	case s.Format == "feed" || s.Format == "page":
		c.unused("spec", "format "+s.Format, jsonOnly...)
	}
}

func (s *WorkerSpec) writes() []QueueField {
	return []QueueField{{"spec.output.queue", s.Output.Queue}}
}

func workerStage(w *Worker, _ Catalog) Stage {
	return Stage{Detail: cmp.Or(w.Spec.Path, "every "+w.Spec.Interval.String()), Figures: Figures{Done: w.Status.Items}}
}

var workerKind = &Kind{
	Name: KindWorker, make: func() Named { return new(Worker) },
	Doc:   "Polls a URL or watches a drop folder, and queues what is new.",
	Works: true, Restarts: true, FlowOrder: 3, stage: stageFunc(workerStage),
	Columns: []Column{
		column("QUEUE", func(w *Worker) string { return w.Spec.Output.Queue }),
		column("INTERVAL", func(w *Worker) string { return w.Spec.Interval.String() }),
		timeColumn("LAST POLL", func(w *Worker) time.Time { return w.Status.LastPoll }),
		countColumn("ITEMS", func(w *Worker) int64 { return w.Status.Items }),
		wide(column("FROM", func(w *Worker) string { return cmp.Or(w.Spec.URL.String(), w.Spec.Path) })),
	},
}
