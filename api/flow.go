package api

import (
	"slices"
	"strings"
)

// Input is the queues whose items a resource takes: one queue, or all named Prefix/anything. The zero Input is none.
type Input struct{ Queue, Prefix string }

// Takes reports whether a queue, or a pattern of queues, is among them.
func (in Input) Takes(queue string) bool {
	if in.Prefix != "" {
		return strings.HasPrefix(queue, in.Prefix+"/")
	}
	return in.Queue != "" && queue == in.Queue
}

// String returns the queue's name or PREFIX/*, and is empty for none.
func (in Input) String() string {
	if in.Prefix != "" {
		return in.Prefix + "/*"
	}
	return in.Queue
}

// Reads returns the queues whose items obj takes.
func Reads(obj Object) Input {
	if spec, ok := obj.SpecValue().(interface{ reads() Input }); ok {
		return spec.reads()
	}
	return Input{}
}

// QueueField is a field of a spec that sends work to a queue.
type QueueField struct {
	// Path is as in [FieldError].
	Path string
	// Queue is a name, or a pattern such as review/{{hide_id}}.
	Queue string
}

// Writes returns the fields of obj's spec that are set and send work to a queue.
func Writes(obj Object) []QueueField {
	spec, ok := obj.SpecValue().(interface{ writes() []QueueField })
	if !ok {
		return nil
	}
	return slices.DeleteFunc(spec.writes(), func(f QueueField) bool { return f.Queue == "" })
}

// NamedQueues returns, sorted, the queues that exist even while they are empty: each that is
// a Queue, or that a resource reads or writes by its whole name. Any other exists only while it holds items.
func NamedQueues(cat Catalog) []string {
	var names []string
	for _, obj := range All(cat) {
		if obj.Head().Kind == KindQueue {
			names = append(names, obj.Head().Name)
		}
		if queue := Reads(obj).Queue; queue != "" {
			names = append(names, queue)
		}
		for _, field := range Writes(obj) {
			if !strings.Contains(field.Queue, "{{") {
				names = append(names, field.Queue)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Stage is a resource as the flow graph shows it.
type Stage struct {
	// Detail is one line under its name, and Agent the agents that it runs, with commas between them.
	Detail, Agent string
	// Steps has a line for each.
	Steps []string
	// Warning is what is amiss although it may be ready.
	Warning string
	Figures
	// From is what feeds it, besides the queues that it reads.
	From []Link
	// To is where its work goes. If it is nil, that is the queues that it writes.
	To []Link
	// OnlyLinked leaves the resource out unless another stage links to it.
	OnlyLinked bool
}

// Figures count the work at a [Stage].
type Figures struct {
	Depth   int   `json:"depth,omitempty"`
	Running int   `json:"running,omitempty"`
	Parked  int   `json:"parked,omitempty"`
	Dead    int   `json:"dead,omitempty"`
	Done    int64 `json:"done,omitempty"`
	Failed  int64 `json:"failed,omitempty"`
	Dropped int64 `json:"dropped,omitempty"`
}

// Link joins a [Stage] to one of a queue, a resource and an output.
type Link struct {
	// Queue is a name or a pattern.
	Queue    string
	Resource Ref
	// Output names a destination that is no resource, such as a file.
	Output string
	// Label says when work goes this way.
	Label string
}

// linkToArtifacts is the Output of a [Link] to the stored artifacts.
const linkToArtifacts = "artifacts"

// StageOf returns obj's place in the flow, if its kind declares one, or if it reads or writes a queue.
func StageOf(obj Object, cat Catalog) (stage Stage, ok bool) {
	describe, writes := KindOf(obj).stage, Writes(obj)
	if describe != nil {
		stage = describe(obj, cat)
	}
	if stage.To == nil {
		for _, field := range writes {
			stage.To = append(stage.To, Link{Queue: field.Queue})
		}
	}
	return stage, describe != nil || len(writes) > 0 || Reads(obj) != Input{}
}

func stageFunc[T Object](describe func(T, Catalog) Stage) func(Object, Catalog) Stage {
	return func(obj Object, cat Catalog) Stage { return describe(obj.(T), cat) }
}
