package api

import (
	"encoding/json"
	"strings"
	"time"
)

// Hide records one piece of raw input.
type Hide struct {
	Header
	HideKind  string            `json:"hideKind" doc:"What sort of input it is."`
	Source    string            `json:"source" doc:"Where it came from."`
	MediaType string            `json:"mediaType,omitempty" doc:"What its bytes are, such as application/json, if its sender or its file's name said so. Its charset names the encoding of a text."`
	FileName  string            `json:"fileName,omitempty" doc:"The name of the file that it came from, if any."`
	SizeBytes int64             `json:"sizeBytes" doc:"Its length."`
	Digest    string            `json:"digest" doc:"The SHA-256 of its bytes."`
	Details   map[string]string `json:"details,omitempty" doc:"What intake knew, such as the event type or the artifact that it repeats."`
}

// Artifact records one answer, with its lineage.
type Artifact struct {
	Header
	Curing   string   `json:"curing" doc:"The Curing, or the Lifecycle, that made it."`
	Agent    string   `json:"agent" doc:"The Agent."`
	Revision string   `json:"revision" doc:"The agent's revision."`
	Commit   string   `json:"commit,omitempty" doc:"The commit of its run."`
	Run      string   `json:"run" doc:"The run."`
	Queue    string   `json:"queue,omitempty" doc:"The queue of its input."`
	Hides    []string `json:"hides,omitempty" doc:"Its input hides."`
	HideKind string   `json:"hideKind,omitempty" doc:"Their kind; for a fan-in, the curing's name."`
	Digest   string   `json:"digest" doc:"The SHA-256 of the content."`
	Content  string   `json:"content" doc:"The answer."`
}

// Event records something that happened to a resource.
type Event struct {
	Header
	Object  Ref    `json:"involvedObject" doc:"The resource."`
	Type    string `json:"type" doc:"Normal or Warning."`
	Reason  string `json:"reason" doc:"A stable word for what happened."`
	Message string `json:"message" doc:"What happened."`
}

// The types of an [Event].
const (
	EventNormal  = "Normal"
	EventWarning = "Warning"
)

// Item is one piece of work on a queue.
type Item struct {
	ID    string `json:"id"`
	Queue string `json:"queue"`
	// Hide is the input. An item without one has only its payload.
	Hide     string `json:"hide,omitempty"`
	HideKind string `json:"hideKind,omitempty"`
	// Correlation is shared by all work that stems from one event.
	Correlation string `json:"correlation,omitempty"`
	// Curing made the item or, at intake, is the one that it was meant for.
	Curing string `json:"curing,omitempty"`
	Agent  string `json:"agent,omitempty"`
	// Key is what the consumer's key template gave, or what a producer has set. Items of one key run one at a time.
	Key string `json:"key,omitempty"`
	// AskedBy is the token, or the sender on a channel, that brought the work.
	AskedBy string `json:"askedBy,omitempty"`
	// Payload is a JSON object. Its fields are a queueInput run's variables.
	Payload json.RawMessage `json:"payload,omitempty"`
	// Vars is a JSON object of what a Route or a queue output has set. It is carried to every later stage.
	Vars       json.RawMessage `json:"vars,omitempty"`
	Attempts   int             `json:"attempts"`
	Error      string          `json:"error,omitempty"`
	Run        string          `json:"run,omitempty"`
	EnqueuedAt time.Time       `json:"enqueuedAt"`
	// NotBefore holds the item back until then.
	NotBefore time.Time `json:"notBefore,omitzero"`
	// DiedIn is the queue that a dead letter came from.
	DiedIn string `json:"diedIn,omitempty"`
}

// QueuedItem is an item with what it waits for.
type QueuedItem struct {
	Item
	State string `json:"state"`
	// Due is when it may run, if it waits for a time.
	Due time.Time `json:"due,omitzero"`
}

// The states of a [QueuedItem].
const (
	ItemWaiting = "Waiting"
	// ItemHeld waits for a quiet key, a retry or its batch.
	ItemHeld = "Held"
	// ItemBehind waits for another item: the first of its key or its batch, or the rest of its group.
	ItemBehind  = "Behind"
	ItemRunning = "Running"
	ItemParked  = "Parked"
	ItemDead    = "Dead"
)

const previewRunes = 48

func preview(text string) string {
	const enough = 4 * previewRunes * 4
	text = strings.ToValidUTF8(text[:min(len(text), enough)], "")
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > previewRunes {
		return string(runes[:previewRunes-1]) + "…"
	}
	return string(runes)
}

var hideKind = &Kind{
	Name: KindHide, Record: true, make: func() Named { return new(Hide) },
	Doc: "One piece of raw input.",
	Selectable: typed(func(h *Hide) map[string]string {
		return map[string]string{"hideKind": h.HideKind, "source": h.Source, "details.conversation": h.Details["conversation"]}
	}),
	Columns: []Column{
		column("KIND", func(h *Hide) string { return h.HideKind }),
		column("SOURCE", func(h *Hide) string { return h.Source }),
		countColumn("BYTES", func(h *Hide) int64 { return h.SizeBytes }),
		wide(column("DIGEST", func(h *Hide) string { return h.Digest })),
	},
}

var artifactKind = &Kind{
	Name: KindArtifact, Record: true, make: func() Named { return new(Artifact) },
	Doc: "One answer, with its lineage.",
	Selectable: typed(func(a *Artifact) map[string]string {
		return map[string]string{"curing": a.Curing, "agent": a.Agent, "run": a.Run}
	}),
	Columns: []Column{
		column("CURING", func(a *Artifact) string { return a.Curing }),
		column("AGENT", func(a *Artifact) string { return a.Agent }),
		column("CONTENT", func(a *Artifact) string { return preview(a.Content) }),
		wide(column("REVISION", func(a *Artifact) string { return a.Revision })),
		wide(column("RUN", func(a *Artifact) string { return a.Run })),
		wide(column("HIDES", func(a *Artifact) string { return strings.Join(a.Hides, ",") })),
		wide(column("COMMIT", func(a *Artifact) string { return ShortCommit(a.Commit) })),
	},
}

var eventKind = &Kind{
	Name: KindEvent, Record: true, make: func() Named { return new(Event) },
	Doc: "Something that happened to a resource.",
	Selectable: typed(func(e *Event) map[string]string {
		return map[string]string{
			"type": e.Type, "reason": e.Reason, "involvedObject.kind": e.Object.Kind, "involvedObject.name": e.Object.Name,
		}
	}),
	Columns: []Column{
		column("TYPE", func(e *Event) string { return e.Type }),
		column("REASON", func(e *Event) string { return e.Reason }),
		column("OBJECT", func(e *Event) string { return e.Object.String() }),
		column("MESSAGE", func(e *Event) string { return e.Message }),
	},
}
