package api

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

// The kinds of resources and records.
const (
	KindAgent     = "Agent"
	KindLifecycle = "Lifecycle"
	KindCuring    = "Curing"
	KindWorker    = "Worker"
	KindToolset   = "Toolset"
	KindSkill     = "Skill"
	KindMCPServer = "MCPServer"
	KindModel     = "Model"
	KindQueue     = "Queue"
	KindWebhook   = "Webhook"
	KindRoute     = "Route"
	KindNotifier  = "Notifier"
	KindChannel   = "Channel"
	KindSource    = "Source"
	KindEval      = "Eval"

	KindRun      = "Run"
	KindHide     = "Hide"
	KindArtifact = "Artifact"
	KindEvent    = "Event"
	KindApproval = "Approval"
	KindNode     = "Node"
)

// Kind describes one kind of resource or record. Code elsewhere asks the kind, and keeps no list of kinds.
//
// A kind is declared in a file of its own, and listed in [Kinds]. Its spec type says the rest, with struct tags
// (see [Field]) and with those of these methods that apply:
//
//	normalize()                     see [Default]
//	validate(*checker)              see [Validate]
//	validateIn(*checker, Catalog)   see [ValidateIn]
//	expressions() []Expression      see [Expressions]
//	variables(Text) Variables       see [VariablesOf]
//	references(*referenceList)      see [References]
//	work() Work                     see [WorkOf]
//	Subject() Ref                   see [SubjectOf]
//	reads() Input                   see [Reads]
//	writes() []QueueField           see [Writes]
//
// Its status type may have stop and clearCounters: see [MarkStopped] and [ClearCounters].
type Kind struct {
	// Name is what a manifest has under kind.
	Name string
	// Doc says in a sentence what the kind is for.
	Doc string
	// Record marks what leather writes and users only read.
	Record bool
	// Columns are the kind's own columns in a table.
	Columns []Column
	// Reason returns a record's cell in the column REASON. It is nil if the record has none.
	Reason func(Named) string
	// Selectable returns the fields that a field selector can name, besides metadata.name. It may be nil.
	Selectable func(Named) map[string]string

	// OptionalSpec lets a manifest leave out spec.
	OptionalSpec bool
	// Sensitive lists the paths of the fields that are as good as credentials. Loading and diff treat them so.
	Sensitive []string
	// Works marks a kind that takes in or does work, which a fault of the store stops.
	Works bool
	// CountsRuns marks a kind whose status changes with its runs.
	CountsRuns bool
	// Restarts marks a kind whose controller starts afresh when leather trigger raises metadata.triggers.
	Restarts bool
	// Runs returns the Agent that a resource is or runs, and the Lifecycle whose overrides apply or "". It may be nil.
	// The agents of steps are those of [WorkOf].
	Runs func(Object) (agent, lifecycle string)
	// FlowOrder sorts the kinds of the flow graph, from where work comes in to where it is done.
	FlowOrder int

	// stage describes a resource for [StageOf]. It may be nil.
	stage func(Object, Catalog) Stage
	make  func() Named
}

// Column is one column of a table.
type Column struct {
	Name string
	// Wide columns appear only with -o wide.
	Wide bool
	// Value returns the cell of an object of the kind. Ages are counted up to now.
	Value func(obj Named, now time.Time) string
}

// Kinds returns every kind: resources, then records.
func Kinds() []*Kind {
	return []*Kind{
		agentKind, lifecycleKind, curingKind, workerKind, toolsetKind, skillKind, mcpServerKind,
		modelKind, queueKind, webhookKind, routeKind, notifierKind, channelKind, sourceKind, evalKind,
		runKind, hideKind, artifactKind, eventKind, approvalKind, nodeKind,
	}
}

// FindKind returns the kind with that singular or plural name in any case, or nil.
func FindKind(name string) *Kind {
	for _, k := range Kinds() {
		if strings.EqualFold(name, k.Name) || len(name) == len(k.Name)+1 && strings.EqualFold(name, k.Name+"s") {
			return k
		}
	}
	return nil
}

// KindOf returns the kind of a resource or record.
func KindOf(obj Named) *Kind { return FindKind(obj.Head().Kind) }

// Plural returns the kind's name in paths, such as curings.
func (k *Kind) Plural() string { return strings.ToLower(k.Name) + "s" }

// New returns an empty object of this kind. Unless the kind is a record, it is an [Object].
func (k *Kind) New(name string) Named {
	obj := k.make()
	*obj.Head() = NewHeader(k.Name, name)
	return obj
}

// NewHeader returns the envelope of a new object.
func NewHeader(kind, name string) Header {
	return Header{APIVersion: Version, Kind: kind, Metadata: Metadata{Name: name}}
}

// Decode reads one resource or record from its JSON form.
func Decode(data []byte) (Named, error) {
	var envelope struct {
		Kind string `json:"kind"`
	}
	if err := json.Unmarshal(data, &envelope); err != nil {
		return nil, err
	}
	kind := FindKind(envelope.Kind)
	if kind == nil {
		return nil, fmt.Errorf("unknown kind %q", envelope.Kind)
	}
	obj := kind.make()
	if err := json.Unmarshal(data, obj); err != nil {
		return nil, err
	}
	obj.Head().Kind = kind.Name
	return obj, nil
}

// typed adapts a function of one kind's type to a field of [Kind].
func typed[T Named, R any](f func(T) R) func(Named) R {
	return func(obj Named) R { return f(obj.(T)) }
}

func column[T Named](name string, value func(T) string) Column {
	return Column{Name: name, Value: func(obj Named, _ time.Time) string { return value(obj.(T)) }}
}

func countColumn[T Named, N int | int64](name string, value func(T) N) Column {
	return column(name, func(obj T) string { return strconv.FormatInt(int64(value(obj)), 10) })
}

// timeColumn shows a moment as "5m ago" or "in 5m", and nothing for the zero time.
func timeColumn[T Named](name string, value func(T) time.Time) Column {
	return Column{Name: name, Value: func(obj Named, now time.Time) string {
		switch t := value(obj.(T)); {
		case t.IsZero():
			return ""
		case t.After(now):
			return "in " + duration.HumanDuration(t.Sub(now))
		default:
			return duration.HumanDuration(now.Sub(t)) + " ago"
		}
	}}
}

func wide(c Column) Column {
	c.Wide = true
	return c
}

// limit shows a limit for which 0 is none.
func limit(n int) string {
	if n == 0 {
		return "unlimited"
	}
	return strconv.Itoa(n)
}
