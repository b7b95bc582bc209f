package api

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Lifecycle runs an agent on a schedule, or on the items of a queue.
type Lifecycle = Resource[LifecycleSpec, LifecycleStatus]

// LifecycleSpec is when an agent runs, with what, and where its answer goes.
type LifecycleSpec struct {
	Agent            string            `json:"agent" required:"true" doc:"The Agent to run."`
	Schedule         string            `json:"schedule,omitempty" doc:"Cron with 5 fields, or 6 with seconds first; @daily and its like; @every 5m; or once, at each server start."`
	TimeZone         string            `json:"timeZone,omitempty" doc:"An IANA zone such as Europe/Paris. Default: the server's."`
	DayMatch         string            `json:"dayMatch,omitempty" default:"either" enum:"either|both" doc:"With day of month and weekday both set, which must match. Short files default to both."`
	CatchUp          *Duration         `json:"catchUp,omitempty" default:"24h" doc:"Slots missed no longer ago than this make one firing; 0 makes none."`
	MaxAttempts      int               `json:"maxAttempts,omitempty" default:"1" doc:"Tries of one firing."`
	Priority         int               `json:"priority,omitempty" doc:"Higher goes first when a Model's calls queue up."`
	Prompt           string            `json:"prompt,omitempty" doc:"The user turn, for an agent that has no turns."`
	Prompts          []string          `json:"prompts,omitempty" doc:"User turns that replace the agent's, and prompt."`
	QueueInput       string            `json:"queueInput,omitempty" doc:"Run once for each item of this queue, with its payload as variables."`
	QueueBatchSize   int               `json:"queueBatchSize,omitempty" default:"1" doc:"Items that one firing takes. Without a schedule, items are taken as they come."`
	QueueMaxAttempts *int              `json:"queueMaxAttempts,omitempty" doc:"Tries of one item before it is dead-lettered; 0 is for ever. Default: 3."`
	Output           []Output          `json:"output,omitempty" doc:"Where each answer goes."`
	NodeSelector     map[string]string `json:"nodeSelector,omitempty" doc:"Run only on the nodes that have all these labels; see serve --node-label."`
	Tuning
	Suspension
}

const defaultItemAttempts = 3

// ItemAttempts returns how often an item of QueueInput is tried, or 0 for ever.
func (s *LifecycleSpec) ItemAttempts() int {
	if s.QueueMaxAttempts == nil {
		return defaultItemAttempts
	}
	return *s.QueueMaxAttempts
}

// The types of [Output].
const (
	OutputFile     = "file"
	OutputQueue    = "queue"
	OutputHTTP     = "http"
	OutputArtifact = "artifact"
	OutputNotify   = "notify"
)

// When a notification is sent.
const (
	OnAlways  = "always"
	OnChange  = "change"
	OnFailure = "failure"
)

// Output is one destination of a Lifecycle's answer.
type Output struct {
	Type    string           `json:"type" required:"true" enum:"file|queue|http|artifact|notify" doc:"The kind of destination."`
	Path    string           `json:"path,omitempty" doc:"file: the path to overwrite; takes {{date}} and {{agent}}."`
	Queue   string           `json:"queue,omitempty" doc:"queue: the queue that gets the answer as an item."`
	URL     Value            `json:"url,omitzero" doc:"http: the address."`
	Method  string           `json:"method,omitempty" doc:"http: the method. Default: POST."`
	Headers map[string]Value `json:"headers,omitempty" doc:"http: request headers."`
	Backend string           `json:"backend,omitempty" doc:"notify: the Notifier."`
	On      string           `json:"on,omitempty" enum:"always|change|failure" doc:"notify: after every answer (the default), after one that differs from the last, or after a failure."`
}

// LifecycleStatus is when the schedule fired and will fire.
type LifecycleStatus struct {
	Status
	NextRun     time.Time `json:"nextRun,omitzero" doc:"The next slot."`
	LastRun     time.Time `json:"lastRun,omitzero" doc:"When the newest finished run began."`
	LastSuccess time.Time `json:"lastSuccess,omitzero" doc:"When a run last succeeded."`
	LastResult  string    `json:"lastResult,omitempty" doc:"How the newest finished run ended."`
	LastError   string    `json:"lastError,omitempty" doc:"Why it failed."`
	Running     int       `json:"running" doc:"Runs in flight."`
	Runs        int64     `json:"runs" doc:"Runs that have ended."`
}

func (s *LifecycleSpec) validate(c *checker) {
	s.check(c)
	if s.Schedule == "" && s.QueueInput == "" {
		c.fail("spec.schedule", "is required, unless queueInput is set")
	}
	c.labels("spec.nodeSelector", s.NodeSelector)
	c.queue("spec.queueInput", s.QueueInput)
	for i, o := range s.Output {
		o.check(c, fmt.Sprintf("spec.output[%d]", i))
	}
}

func (o Output) check(c *checker, path string) {
	variant := "type " + o.Type
	for _, owned := range []struct {
		by     string
		fields []use // the first is required
	}{
		{OutputFile, []use{{"path", o.Path != ""}}},
		{OutputQueue, []use{{"queue", o.Queue != ""}}},
		{OutputHTTP, []use{{"url", !o.URL.IsZero()}, {"method", o.Method != ""}, {"headers", len(o.Headers) > 0}}},
		{OutputNotify, []use{{"backend", o.Backend != ""}, {"on", o.On != ""}}},
	} {
		if owned.by == o.Type {
			c.needed(path, variant, owned.fields[0])
		} else if o.Type != "" {
			c.unused(path, variant, owned.fields...)
		}
	}
	c.queue(path+".queue", o.Queue)
	c.url(path+".url", o.URL.Text)
}

func (s *LifecycleSpec) expressions() []Expression {
	all := []Expression{
		{Path: "spec.timeZone", Language: TimeZoneName, Text: s.TimeZone},
		{Path: "spec.schedule", Language: CronSchedule, Text: s.Schedule, TimeZone: s.TimeZone, BothDays: s.DayMatch == "both"},
	}
	for i, o := range s.Output {
		all = append(all, Expression{Path: fmt.Sprintf("spec.output[%d].path", i), Language: PathTemplate, Text: o.Path})
	}
	return all
}

func (s *LifecycleSpec) variables(t Text) Variables {
	if t.Field != "path" {
		return Variables{}
	}
	return Variables{Names: []string{"agent", "date"}, Noun: "variable of a path", Open: strings.Contains(t.Text, "{{end}}")}
}

func (s *LifecycleSpec) references(refs *referenceList) {
	refs.need("spec.agent", KindAgent, s.Agent)
	for i, o := range s.Output {
		refs.want(fmt.Sprintf("spec.output[%d].backend", i), KindNotifier, o.Backend)
	}
	refs.addTools("spec", s.Skills, s.Toolsets, s.Tools, s.OptionalTools)
}

func (s *LifecycleSpec) reads() Input { return Input{Queue: s.QueueInput} }

func (s *LifecycleSpec) writes() (fields []QueueField) {
	for i, o := range s.Output {
		fields = append(fields, QueueField{fmt.Sprintf("spec.output[%d].queue", i), o.Queue})
	}
	return fields
}

func (s *LifecycleStatus) stop() { s.NextRun, s.Running = time.Time{}, 0 }

func (s *LifecycleSpec) links() (links []Link) {
	for _, o := range s.Output {
		links = append(links, o.link())
	}
	return links
}

func (o Output) link() (link Link) {
	if o.On != "" && o.On != OnAlways {
		link.Label = "on " + o.On
	}
	switch o.Type {
	case OutputQueue:
		link.Queue = o.Queue
	case OutputNotify:
		link.Resource = Ref{Kind: KindNotifier, Name: o.Backend}
	case OutputArtifact:
		link.Output = linkToArtifacts
	case OutputFile:
		link.Output = o.Path
	default:
		link.Output = o.Type // a URL may hold a key
	}
	return link
}

func lifecycleStage(l *Lifecycle, _ Catalog) Stage {
	return Stage{
		Agent: l.Spec.Agent, Detail: cmp.Or(l.Spec.Schedule, "agent "+l.Spec.Agent),
		Figures: Figures{Running: l.Status.Running, Done: l.Status.Runs}, To: l.Spec.links(),
	}
}

var lifecycleKind = &Kind{
	Name: KindLifecycle, make: func() Named { return new(Lifecycle) },
	Doc:   "Runs an agent on a schedule, or on the items of a queue.",
	Works: true, CountsRuns: true, FlowOrder: 4, stage: stageFunc(lifecycleStage),
	Runs: func(l Object) (agent, lifecycle string) { return l.(*Lifecycle).Spec.Agent, l.Head().Name },
	Columns: []Column{
		column("AGENT", func(l *Lifecycle) string { return l.Spec.Agent }),
		column("SCHEDULE", func(l *Lifecycle) string { return l.Spec.Schedule }),
		timeColumn("NEXT", func(l *Lifecycle) time.Time { return l.Status.NextRun }),
		timeColumn("LAST", func(l *Lifecycle) time.Time { return l.Status.LastRun }),
		column("RESULT", func(l *Lifecycle) string { return l.Status.LastResult }),
		countColumn("RUNS", func(l *Lifecycle) int64 { return l.Status.Runs }),
		wide(column("TIMEZONE", func(l *Lifecycle) string { return l.Spec.TimeZone })),
		wide(column("INPUT", func(l *Lifecycle) string { return l.Spec.QueueInput })),
	},
}
