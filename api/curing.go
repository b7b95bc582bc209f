package api

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Curing consumes a queue: it runs an agent, or steps, on each item and keeps the answer as an artifact.
type Curing = Resource[CuringSpec, CuringStatus]

// CuringSpec is what a curing consumes, and where its answers go.
type CuringSpec struct {
	Description string `json:"description,omitempty" doc:"What the curing is for, shown by describe."`
	Agent       string `json:"agent,omitempty" refers:"Agent" doc:"The Agent to run. It is required, unless there are steps."`
	Pipeline
	Lifecycle             string            `json:"lifecycle,omitempty" refers:"Lifecycle" doc:"A Lifecycle of that agent whose overrides, prompts and outputs apply here too."`
	Queue                 string            `json:"queue,omitempty" refers:"Queue" doc:"The queue to consume."`
	QueuePrefix           string            `json:"queuePrefix,omitempty" refers:"Queue" doc:"Consume every queue named PREFIX/anything instead."`
	HideTypes             []string          `json:"hideTypes,omitempty" doc:"The hide kinds expected, shown by describe. It filters nothing."`
	PageSizeBytes         int               `json:"pageSizeBytes,omitempty" doc:"The most bytes of a hide that one request holds. Default: as many as fit the model's window."`
	MaxAttempts           int               `json:"maxAttempts,omitempty" default:"3" doc:"Tries of one item before it moves to QUEUE-dlq."`
	TimeoutSeconds        *int              `json:"timeoutSeconds,omitempty" doc:"Bounds a run, on top of the agent's timeout; with steps, each that has no timeout. Default, or 0: no bound."`
	Priority              int               `json:"priority,omitempty" doc:"Higher goes first when a Model's calls queue up."`
	CollectSize           int               `json:"collectSize,omitempty" doc:"Wait for this many items and run once on all of them."`
	CollectBy             string            `json:"collectBy,omitempty" default:"hide_id" enum:"hide_id|correlation_id|curing_name" doc:"What groups the items of a fixed queue. With queuePrefix, each queue is a group."`
	CollectTimeoutSeconds *int              `json:"collectTimeoutSeconds,omitempty" default:"900" doc:"A short group is dead-lettered once no leg has been on its way for this long; 0 waits for ever."`
	Output                CuringOutput      `json:"output,omitzero" doc:"Where the answer goes, besides the artifact: a list as in a Lifecycle, or this object."`
	Expose                bool              `json:"expose,omitempty" doc:"Offer the curing to OpenAI clients, to tokens of the scope ask, and as an MCP tool."`
	NodeSelector          map[string]string `json:"nodeSelector,omitempty" doc:"Run only on the nodes that have all these labels; see serve --node-label."`
	FlowControl
	Suspension
}

// CuringOutput is where a curing's answer goes. It is written as a list of outputs, or as an object with the other fields.
type CuringOutput struct {
	List     []Output `json:"-"`
	Queue    string   `json:"queue,omitempty" refers:"Queue" doc:"The next queue, when no branch matches; takes {{correlation_id}} and {{hide_id}}."`
	Branches []Branch `json:"branches,omitempty" doc:"Conditional next queues. The first that matches wins."`
	Notify   string   `json:"notify,omitempty" refers:"Notifier" doc:"A Notifier to tell."`
	On       string   `json:"on,omitempty" enum:"always|change|failure" doc:"Notify after every answer (the default), after one that differs from the last, or after a dead letter."`
}

// HasQueue reports whether the object form may choose a next queue.
func (o CuringOutput) HasQueue() bool { return o.Queue != "" || len(o.Branches) > 0 }

// curingOutputObject is [CuringOutput] without its methods.
type curingOutputObject CuringOutput

// MarshalJSON implements [json.Marshaler].
func (o CuringOutput) MarshalJSON() ([]byte, error) {
	if len(o.List) > 0 {
		return json.Marshal(o.List)
	}
	return json.Marshal(curingOutputObject(o))
}

// UnmarshalJSON implements [json.Unmarshaler]. It refuses unknown fields, as the decoder of a spec does.
func (o *CuringOutput) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if isJSONList(data) {
		return decoder.Decode(&o.List)
	}
	return decoder.Decode((*curingOutputObject)(o))
}

// Branch sends matching answers to a queue.
type Branch struct {
	When  string `json:"when" required:"true" doc:"An expr expression over output, the answer as JSON or else as text."`
	Queue string `json:"queue" refers:"Queue" required:"true" doc:"The next queue; takes {{correlation_id}} and {{hide_id}}."`
}

// CuringStatus is how much work a curing has and has done.
type CuringStatus struct {
	Status
	Revision  string  `json:"revision,omitempty" doc:"The agent revision that the next run uses."`
	Depth     int     `json:"depth" doc:"Items waiting."`
	Running   int     `json:"running" doc:"Runs in flight."`
	Parked    int     `json:"parked,omitempty" doc:"Runs that wait for an approval."`
	Done      int64   `json:"done" doc:"Runs that succeeded."`
	Dead      int     `json:"dead" doc:"Items in the dead-letter queue."`
	Dropped   Dropped `json:"dropped,omitzero" doc:"The items that flow control has dropped."`
	HeldBack  string  `json:"heldBack,omitempty" doc:"What flow control makes items wait for."`
	LastError string  `json:"lastError,omitempty" doc:"Why the newest finished run failed."`
	Groups    []Group `json:"groups,omitempty" doc:"The oldest groups that wait for more items."`
}

// Group is a fan-in group that is not yet full.
type Group struct {
	Key   string    `json:"key" doc:"The queue, or the value of collectBy."`
	Size  int       `json:"size" doc:"Items that have arrived."`
	Since time.Time `json:"since" doc:"When the first did."`
}

func (s *CuringSpec) work() Work {
	return Work{Agent: s.Agent, Pipeline: s.Pipeline, Outputs: s.Output.List}
}

func (s *CuringSpec) normalize() { s.Pipeline.normalize(&s.Agent) }

func (s *CuringSpec) validate(c *checker) {
	s.work().check(c)
	if len(s.Steps) > 0 {
		c.unused("spec", "steps", use{"lifecycle", s.Lifecycle != ""})
	}
	c.oneOf("queue", s.Queue != "", "queuePrefix", s.QueuePrefix != "")
	c.labels("spec.nodeSelector", s.NodeSelector)
	s.checkFlow(c, s.CollectSize)
	c.queue("spec.queue", s.Queue)
	c.queue("spec.queuePrefix", s.QueuePrefix)
	if strings.HasSuffix(s.QueuePrefix, "/") {
		c.fail("spec.queuePrefix", "must not end in /: the prefix join takes the queues join/anything")
	}
	c.queuePattern("spec.output.queue", s.Output.Queue)
	for i, b := range s.Output.Branches {
		c.queuePattern(fmt.Sprintf("spec.output.branches[%d].queue", i), b.Queue)
	}
	if s.Output.Notify == "" {
		c.unused("spec.output", "no notify", use{"on", s.Output.On != ""})
	}
}

func (s *CuringSpec) validateIn(c *checker, cat Catalog) {
	s.checkQueue(c, cat)
	if l := Lookup[*Lifecycle](cat, KindLifecycle, s.Lifecycle); l != nil && l.Spec.Agent != s.Agent {
		c.fail("spec.lifecycle", "%s runs agent %q, not %q", l.Ref(), l.Spec.Agent, s.Agent)
	}
}

func (s *CuringSpec) expressions() []Expression {
	list := s.work().expressions()
	list.addQueue("spec.output.queue", s.Output.Queue)
	for i, b := range s.Output.Branches {
		at := fmt.Sprintf("spec.output.branches[%d]", i)
		list.add(at+".when", ExprCondition, b.When)
		list.addQueue(at+".queue", b.Queue)
	}
	return append(list.all, s.flowExpressions()...)
}

func (s *CuringSpec) references(refs *referenceList) {
	s.work().references(refs)
	refs.need("spec.lifecycle", KindLifecycle, s.Lifecycle)
	refs.want("spec.output.notify", KindNotifier, s.Output.Notify)
}

func (s *CuringSpec) reads() Input { return Input{Queue: s.Queue, Prefix: s.QueuePrefix} }

func (s *CuringSpec) writes() []QueueField {
	fields := append(s.work().writes(), QueueField{"spec.output.queue", s.Output.Queue})
	for i, b := range s.Output.Branches {
		fields = append(fields, QueueField{fmt.Sprintf("spec.output.branches[%d].queue", i), b.Queue})
	}
	return fields
}

func (s *CuringStatus) stop() { s.Depth, s.Running = s.Depth+s.Running, 0 }

func (s *CuringStatus) clearCounters() { *s = CuringStatus{Status: s.Status, Revision: s.Revision} }

// CuringQueue returns the queue, or the pattern, that takes work which is meant for a Curing. It is empty if that does not exist.
func CuringQueue(cat Catalog, name string) string {
	c := Lookup[*Curing](cat, KindCuring, name)
	switch {
	case c == nil:
		return ""
	case c.Spec.QueuePrefix != "":
		return c.Spec.QueuePrefix + "/{{hide_id}}"
	}
	return c.Spec.Queue
}

func curingStage(c *Curing, cat Catalog) Stage {
	s, out := c.Status, c.Spec.Output
	stage := c.Spec.work().stage()
	stage.Figures = Figures{Depth: s.Depth, Running: s.Running, Parked: s.Parked, Dead: s.Dead, Done: s.Done}
	stage.Dropped = s.Dropped.Deduplicated + s.Dropped.Debounced + s.Dropped.Superseded
	last := Link{Queue: out.Queue}
	if out.Queue == "" {
		last.Output = linkToArtifacts
	}
	for _, b := range out.Branches {
		stage.To = append(stage.To, Link{Queue: b.Queue, Label: b.When})
		last.Label = "otherwise"
	}
	stage.To = append(stage.To, last)
	stage.To = append(stage.To, c.Spec.work().links()...)
	if out.Notify != "" {
		stage.To = append(stage.To, Output{Type: OutputNotify, Backend: out.Notify, On: out.On}.link())
	}
	if l := Lookup[*Lifecycle](cat, KindLifecycle, c.Spec.Lifecycle); l != nil {
		stage.To = append(stage.To, l.Spec.work().links()...)
	}
	return stage
}

func nextQueues(c *Curing) string {
	var queues []string
	for _, field := range Writes(c) {
		queues = append(queues, field.Queue)
	}
	return strings.Join(queues, ",")
}

var curingKind = &Kind{
	Name: KindCuring, make: func() Named { return new(Curing) },
	Doc:   "Consumes a queue: runs an agent, or steps, on each item and keeps the answer as an artifact.",
	Works: true, CountsRuns: true, FlowOrder: 5, stage: stageFunc(curingStage),
	Runs: func(obj Object) (agent, lifecycle string) {
		spec := &obj.(*Curing).Spec
		return spec.Agent, spec.Lifecycle
	},
	Columns: []Column{
		column("AGENT", func(c *Curing) string { return strings.Join(c.Spec.work().Agents(), ",") }),
		column("QUEUE", func(c *Curing) string { return c.Spec.reads().String() }),
		countColumn("DEPTH", func(c *Curing) int { return c.Status.Depth }),
		countColumn("RUNNING", func(c *Curing) int { return c.Status.Running }),
		countColumn("DONE", func(c *Curing) int64 { return c.Status.Done }),
		countColumn("DEAD", func(c *Curing) int { return c.Status.Dead }),
		wide(column("OUTPUT", nextQueues)),
		wide(column("REVISION", func(c *Curing) string { return c.Status.Revision })),
	},
}
