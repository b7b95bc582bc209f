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

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/encoding/htmlindex"
)

// Worker polls a URL, watches a drop folder or reads a mailbox, and queues what is new.
type Worker = Resource[WorkerSpec, WorkerStatus]

// WorkerSpec is what a worker polls, and where the items go.
type WorkerSpec struct {
	URL         Value            `json:"url,omitzero" doc:"The address to GET."`
	Path        string           `json:"path,omitempty" doc:"A drop folder to watch instead; each settled file becomes a hide."`
	IMAP        *Mailbox         `json:"imap,omitempty" doc:"A mailbox to read instead; each message becomes a hide."`
	Interval    Duration         `json:"interval,omitempty" default:"1m" doc:"The time between polls."`
	Headers     map[string]Value `json:"headers,omitempty" doc:"Request headers."`
	Format      string           `json:"format,omitempty" enum:"json|feed|page" doc:"json is an array of objects, feed is RSS, Atom or JSON Feed, and page yields an item when it changes. Default: json or feed, by the reply."`
	ItemsPath   string           `json:"itemsPath,omitempty" doc:"The dotted path to the array inside a JSON object."`
	FullArticle bool             `json:"fullArticle,omitempty" doc:"feed: add to each new entry the text that its link leads to."`
	Recursive   bool             `json:"recursive,omitempty" doc:"path: take the files in subdirectories too."`
	Glob        string           `json:"glob,omitempty" doc:"path: take only the files that match, such as *.{pdf,jpg}. With a slash, it matches the path inside the folder."`
	MoveTo      string           `json:"moveTo,omitempty" doc:"path: the directory that each file is moved to once its item is stored."`
	Encoding    string           `json:"encoding,omitempty" doc:"path, url: the encoding of text that is not UTF-8, such as windows-1252."`
	Baseline    bool             `json:"baseline,omitempty" doc:"The first poll only marks what exists as seen."`
	Output      WorkerOutput     `json:"output" doc:"Where items go."`
	Suspension
}

// WorkerOutput is where a worker's items go.
type WorkerOutput struct {
	Queue    string `json:"queue" refers:"Queue" required:"true" doc:"The queue."`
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
	if s.Glob != "" {
		parts = append(parts, s.Glob)
	}
	if s.IMAP != nil {
		parts = append(parts, describe(s.IMAP.Address), describe(s.IMAP.Username), s.IMAP.Mailbox)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

// WorkerLiterals returns the parts of w's address that hold a credential as a literal. The spec has only their places.
func WorkerLiterals(w *Worker) []Value {
	values := []Value{w.Spec.URL}
	for _, name := range slices.Sorted(maps.Keys(w.Spec.Headers)) {
		values = append(values, w.Spec.Headers[name])
	}
	if w.Spec.IMAP != nil {
		values = append(values, w.Spec.IMAP.Address, w.Spec.IMAP.Username)
	}
	return slices.DeleteFunc(values, func(v Value) bool { return v.Secret.At == "" })
}

func (s *WorkerSpec) validate(c *checker) {
	c.url("spec.url", s.URL.Text)
	c.queue("spec.output.queue", s.Output.Queue)
	if _, err := htmlindex.Get(s.Encoding); s.Encoding != "" && err != nil {
		c.fail("spec.encoding", "%q is no known encoding; use a name such as utf-16le, windows-1252 or shift_jis", s.Encoding)
	}
	jsonOnly := []use{{"itemsPath", s.ItemsPath != ""}, {"output.dedupKey", s.Output.DedupKey != ""}}
	feedOnly := []use{{"fullArticle", s.FullArticle}}
	urlOnly := slices.Concat(jsonOnly, feedOnly, []use{{"headers", len(s.Headers) > 0}, {"format", s.Format != ""}})
	pathOnly := []use{{"recursive", s.Recursive}, {"glob", s.Glob != ""}, {"moveTo", s.MoveTo != ""}}
	switch {
	case s.IMAP != nil:
		c.oneOf("url or path", !s.URL.IsZero() || s.Path != "", "imap", true)
		c.unused("spec", "imap", slices.Concat(urlOnly, pathOnly, []use{{"encoding", s.Encoding != ""}})...)
		s.IMAP.validate(c, "spec.imap")
	case s.Path != "":
		c.oneOf("url", !s.URL.IsZero(), "path", true)
		c.unused("spec", "path", urlOnly...)
		s.validateFolder(c)
	case s.URL.IsZero():
		c.fail("spec.url", "is required, unless path or imap is set")
	default:
		c.unused("spec", "url", pathOnly...)
		unusedWith := map[string][]use{"json": feedOnly, "feed": jsonOnly, "page": slices.Concat(jsonOnly, feedOnly)}
		c.unused("spec", "format "+s.Format, unusedWith[s.Format]...)
	}
}

func (s *WorkerSpec) validateFolder(c *checker) {
	switch {
	case !doublestar.ValidatePattern(s.Glob):
		c.fail("spec.glob", "%q is not a pattern such as *.pdf, *.{pdf,jpg} or scans/**/*.pdf", s.Glob)
	case strings.HasPrefix(s.Glob, "/") || strings.HasPrefix(s.Glob, "./") || strings.HasPrefix(s.Glob, "../"):
		c.fail("spec.glob", "matches paths inside the folder, so it cannot start with /, ./ or ../")
	case strings.Contains(s.Glob, "/") && !s.Recursive:
		c.fail("spec.glob", "looks into subdirectories, which needs recursive: true")
	}
	if s.MoveTo != "" && filepath.Clean(s.MoveTo) == filepath.Clean(s.Path) {
		c.fail("spec.moveTo", "is the drop folder itself; name another directory, such as %s", filepath.Join(s.Path, "done"))
	}
}

// place returns the folder or the mailbox that a worker watches, or "" if it polls a URL.
func (s *WorkerSpec) place() string {
	if s.IMAP != nil {
		return s.IMAP.Address.String() + "/" + s.IMAP.Mailbox
	}
	return s.Path
}

func (s *WorkerSpec) writes() []QueueField {
	return []QueueField{{"spec.output.queue", s.Output.Queue}}
}

func workerStage(w *Worker, _ Catalog) Stage {
	return Stage{Detail: cmp.Or(w.Spec.place(), "every "+w.Spec.Interval.String()), Figures: Figures{Done: w.Status.Items}}
}

var workerKind = &Kind{
	Name: KindWorker, make: func() Named { return new(Worker) },
	Doc:   "Polls a URL, watches a drop folder or reads a mailbox, and queues what is new.",
	Works: true, Restarts: true, FlowOrder: 3, stage: stageFunc(workerStage),
	Columns: []Column{
		column("QUEUE", func(w *Worker) string { return w.Spec.Output.Queue }),
		column("INTERVAL", func(w *Worker) string { return w.Spec.Interval.String() }),
		timeColumn("LAST POLL", func(w *Worker) time.Time { return w.Status.LastPoll }),
		countColumn("ITEMS", func(w *Worker) int64 { return w.Status.Items }),
		wide(column("FROM", func(w *Worker) string { return cmp.Or(w.Spec.URL.String(), w.Spec.place()) })),
	},
}
