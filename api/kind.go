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
	KindSource    = "Source"
	KindEval      = "Eval"

	KindRun      = "Run"
	KindHide     = "Hide"
	KindArtifact = "Artifact"
	KindEvent    = "Event"
	KindApproval = "Approval"
	KindNode     = "Node"
)

// Kind describes one kind of resource or record.
type Kind struct {
	// Name is one of the constants above.
	Name string
	// Doc says in a sentence what the kind is for.
	Doc string
	// Record marks what leather writes and users only read.
	Record bool
	// Columns are the kind's own columns in a table.
	Columns []Column
	make    func() Named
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
		modelKind, queueKind, webhookKind, routeKind, notifierKind, sourceKind, evalKind,
		runKind, hideKind, artifactKind, eventKind, approvalKind, nodeKind,
	}
}

// FindKind returns the kind with that singular or plural name in any case, or nil.
func FindKind(name string) *Kind {
	for _, k := range Kinds() {
		if strings.EqualFold(name, k.Name) || strings.EqualFold(name, k.Name+"s") {
			return k
		}
	}
	return nil
}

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
