// Package wire is what the server and its clients share: the bodies of requests
// and replies, and the Unix socket by which they meet in a state directory.
package wire

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/serve/certificate"
	"leather/llm"
)

// Prefix starts the path of every resource route.
const Prefix = "/apis/" + api.Version

// List is the reply to GET {kind}. Metadata.Continue is set if there are more.
type List[T any] struct {
	APIVersion string          `json:"apiVersion"`
	Kind       string          `json:"kind"`
	Metadata   metav1.ListMeta `json:"metadata"`
	Items      []T             `json:"items"`
}

// WatchEvent is one line of the reply to GET {kind}?watch=true.
type WatchEvent[T any] struct {
	Type   string `json:"type"`
	Object T      `json:"object"`
}

// The types of a [WatchEvent]. The object of a Failed event is a [metav1.Status].
// A Bookmark ends the initial events, if those were asked for.
const (
	Added    = "ADDED"
	Modified = "MODIFIED"
	Deleted  = "DELETED"
	Failed   = "ERROR"
	Bookmark = "BOOKMARK"
)

// Apply is the body of POST apply. It lands whole or not at all.
type Apply struct {
	Sources    []Declared `json:"sources"`
	AllowEmpty bool       `json:"allowEmpty,omitempty"`
	Force      bool       `json:"force,omitempty"`
	DryRun     bool       `json:"dryRun,omitempty"`
	// Watch also stores a Source for each owner, which must be a path on the server.
	Watch bool `json:"watch,omitempty"`
}

// Declared is what one source declares.
type Declared struct {
	// Followed says that a Source in the same request applies these, so they need no other to watch them.
	Followed bool              `json:"followed,omitempty"`
	Owner    string            `json:"owner"`
	Prune    bool              `json:"prune,omitempty"`
	Objects  []json.RawMessage `json:"objects"`
	// Values are for the Source that Watch stores.
	Values map[string]string `json:"values,omitempty"`
}

// Action is the body of POST delete, suspend, resume, trigger, reset, cancel, approve
// and deny. It lands for all its objects or for none.
type Action struct {
	Refs []api.Ref `json:"refs"`
	// IgnoreNotFound turns a missing object into a warning.
	IgnoreNotFound bool `json:"ignoreNotFound,omitempty"`
	// Prune deletes what a deleted Source owns.
	Prune bool `json:"prune,omitempty"`
	// Key narrows a reset to what is remembered for it.
	Key *string `json:"key,omitempty"`
	// Reason and By are recorded with a decision or a cancellation.
	Reason string `json:"reason,omitempty"`
	By     string `json:"by,omitempty"`
}

// Promote is the body of POST rollout/promote.
type Promote struct {
	Action
	// Revision, if set, is the hash that must be the declared one.
	Revision string `json:"revision,omitempty"`
}

// Undo is the body of POST rollout/undo.
type Undo struct {
	Action
	// ToRevision is a number or a hash. Empty is the one before.
	ToRevision string `json:"toRevision,omitempty"`
}

// Result is the reply to an [Apply] or an [Action].
type Result struct {
	Changes  []Change `json:"changes"`
	Warnings []string `json:"warnings,omitempty"`
}

// Change is what happened to one object. Only a dry run sets Before and After.
type Change struct {
	api.Ref
	Verb   string          `json:"verb"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
}

// Requeue is the body of POST requeue, whose reply lists the items in their new queues.
type Requeue struct {
	// Either IDs or All picks the dead letters.
	IDs []string `json:"ids,omitempty"`
	All bool     `json:"all,omitempty"`
	// From looks in that queue only.
	From string `json:"from,omitempty"`
	// To replaces the queue that each came from.
	To string `json:"to,omitempty"`
	// FromStart begins new runs, where each would go on with the one that failed.
	FromStart bool `json:"fromStart,omitempty"`
}

// AgentUsage is one row of the reply to GET top.
type AgentUsage struct {
	Agent string `json:"agent"`
	// Owner is set instead for the runs of a resource that has steps. What they spent is in the rows of their agents.
	Owner  string    `json:"owner,omitempty"`
	Runs   int       `json:"runs"`
	Failed int       `json:"failed"`
	Usage  api.Usage `json:"usage"`
	Cost   float64   `json:"cost"`
	// P50 and P95 are over the runs that succeeded or failed, and leave out their waits for approvals.
	P50 api.Duration `json:"p50"`
	P95 api.Duration `json:"p95"`
	// Ratings has each revision with a rated run. The one that ran last is first.
	Ratings []api.RevisionRatings `json:"ratings,omitempty"`
}

// Access is the reply to GET access: what a client needs to use the TLS listener.
type Access struct {
	// Address is HOST:PORT.
	Address string `json:"address"`
	Token   string `json:"token"`
	certificate.Trust
}

// Link is the reply to GET link. URL leads to DevTools and holds the token; it is empty if the server has no API listener.
type Link struct {
	URL string `json:"url"`
}

// Series is the reply to GET series: the runs that have ended, by when they did.
type Series struct {
	StepSeconds float64  `json:"stepSeconds"`
	Buckets     []Bucket `json:"buckets"`
	// Totals add up the same runs. The row of a resource that has steps holds what its agents spent.
	Totals []AgentUsage `json:"totals"`
}

// Bucket is one step of a [Series].
type Bucket struct {
	Start     time.Time `json:"start"`
	Succeeded int       `json:"succeeded"`
	Failed    int       `json:"failed"`
	Cancelled int       `json:"cancelled,omitempty"`
	api.Usage
	P50 int64 `json:"p50Ms"`
	P95 int64 `json:"p95Ms"`
}

// Document is what a model reads of a hide.
type Document struct {
	MediaType string `json:"mediaType"`
	// Converted says that Text is derived from another format, and not only decoded.
	Converted bool   `json:"converted,omitempty"`
	Text      string `json:"text"`
	// Cut says that Text is only the start that was asked for.
	Cut bool `json:"cut,omitempty"`
	// Images counts the pictures, and Pictures has the first of them if any were asked for.
	Images   int         `json:"images,omitempty"`
	Pictures []llm.Image `json:"pictures,omitempty"`
	Warnings []string    `json:"warnings,omitempty"`
	// Error says why the hide cannot be converted.
	Error string `json:"error,omitempty"`
}
