package api

import (
	"cmp"
	"reflect"
	"strings"
	"time"
)

// Lifecycle runs an agent, or steps, on a schedule or on the items of a queue.
type Lifecycle = Resource[LifecycleSpec, LifecycleStatus]

// LifecycleSpec is when an agent runs, with what, and where its answer goes.
type LifecycleSpec struct {
	Agent string `json:"agent,omitempty" refers:"Agent" doc:"The Agent to run. It is required, unless there are steps."`
	Pipeline
	Schedule         string            `json:"schedule,omitempty" doc:"Cron with 5 fields, or 6 with seconds first; @daily and its like; @every 5m; or once, at each server start."`
	TimeZone         string            `json:"timeZone,omitempty" doc:"An IANA zone such as Europe/Paris. Default: the server's."`
	DayMatch         string            `json:"dayMatch,omitempty" default:"either" enum:"either|both" doc:"With day of month and weekday both set, which must match. Short files default to both."`
	CatchUp          *Duration         `json:"catchUp,omitempty" default:"24h" doc:"Slots missed no longer ago than this make one firing; 0 makes none."`
	MaxAttempts      int               `json:"maxAttempts,omitempty" default:"1" doc:"Tries of one firing."`
	Priority         int               `json:"priority,omitempty" doc:"Higher goes first when a Model's calls queue up."`
	Prompt           string            `json:"prompt,omitempty" doc:"The user turn, for an agent that has no turns."`
	Prompts          []string          `json:"prompts,omitempty" doc:"User turns that replace the agent's, and prompt."`
	QueueInput       string            `json:"queueInput,omitempty" refers:"Queue" doc:"Run once for each item of this queue, with its payload as variables."`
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
	Failed      int64     `json:"failed,omitempty" doc:"Those of them that failed or were cancelled."`
}

func (s *LifecycleSpec) work() Work {
	return Work{Agent: s.Agent, Pipeline: s.Pipeline, Outputs: s.Output}
}

func (s *LifecycleSpec) normalize() {
	s.Tuning.normalize()
	s.Pipeline.normalize(&s.Agent)
}

func (s *LifecycleSpec) validate(c *checker) {
	s.work().check(c)
	s.check(c)
	if s.Schedule == "" && s.QueueInput == "" {
		c.fail("spec.schedule", "is required, unless queueInput is set")
	}
	c.labels("spec.nodeSelector", s.NodeSelector)
	c.queue("spec.queueInput", s.QueueInput)
	if len(s.Steps) > 0 {
		s.checkNoOverrides(c)
	}
}

// checkNoOverrides fails each field that is laid over the one agent, of which steps may have none or many.
func (s *LifecycleSpec) checkNoOverrides(c *checker) {
	const variant = "steps; set it in the Agent"
	c.unused("spec", variant, use{"prompt", s.Prompt != ""}, use{"prompts", len(s.Prompts) > 0})
	tuning := reflect.ValueOf(s.Tuning)
	for _, f := range Fields(tuning.Type()) {
		c.unused("spec", variant, use{f.Key, f.Key != "tags" && !tuning.FieldByIndex(f.Index).IsZero()})
	}
}

func (s *LifecycleSpec) expressions() []Expression {
	return append(s.work().expressions().all,
		Expression{Path: "spec.timeZone", Language: TimeZoneName, Text: s.TimeZone},
		Expression{
			Path: "spec.schedule", Language: CronSchedule, Text: s.Schedule, TimeZone: s.TimeZone, BothDays: s.DayMatch == "both",
		},
	)
}

func (s *LifecycleSpec) references(refs *referenceList) {
	s.work().references(refs)
	refs.addTools("spec", s.Skills, s.Toolsets, s.Tools, s.OptionalTools)
}

func (s *LifecycleSpec) reads() Input { return Input{Queue: s.QueueInput} }

func (s *LifecycleSpec) writes() []QueueField { return s.work().writes() }

func (s *LifecycleStatus) stop() { s.NextRun, s.Running = time.Time{}, 0 }

func lifecycleStage(l *Lifecycle, _ Catalog) Stage {
	work := l.Spec.work()
	stage := work.stage()
	stage.Detail, stage.To = cmp.Or(l.Spec.Schedule, stage.Detail), work.links()
	stage.Figures = Figures{Running: l.Status.Running, Done: l.Status.Runs - l.Status.Failed, Failed: l.Status.Failed}
	return stage
}

var lifecycleKind = &Kind{
	Name: KindLifecycle, make: func() Named { return new(Lifecycle) },
	Doc:   "Runs an agent, or steps, on a schedule or on the items of a queue.",
	Works: true, CountsRuns: true, FlowOrder: 4, stage: stageFunc(lifecycleStage),
	Runs: func(l Object) (agent, lifecycle string) { return l.(*Lifecycle).Spec.Agent, l.Head().Name },
	Columns: []Column{
		column("AGENT", func(l *Lifecycle) string { return strings.Join(l.Spec.work().Agents(), ",") }),
		column("SCHEDULE", func(l *Lifecycle) string { return l.Spec.Schedule }),
		timeColumn("NEXT", func(l *Lifecycle) time.Time { return l.Status.NextRun }),
		timeColumn("LAST", func(l *Lifecycle) time.Time { return l.Status.LastRun }),
		column("RESULT", func(l *Lifecycle) string { return l.Status.LastResult }),
		countColumn("RUNS", func(l *Lifecycle) int64 { return l.Status.Runs }),
		wide(column("TIMEZONE", func(l *Lifecycle) string { return l.Spec.TimeZone })),
		wide(column("INPUT", func(l *Lifecycle) string { return l.Spec.QueueInput })),
	},
}
