package api

// Queue sets limits on the queue of its name, or on all queues named NAME/anything.
// A queue exists without one, as soon as something names it.
type Queue = Resource[QueueSpec, QueueStatus]

// QueueSpec is a queue's limits.
type QueueSpec struct {
	Concurrency int `json:"concurrency,omitempty" default:"1" doc:"Runs in flight at once."`
	MaxDepth    int `json:"maxDepth,omitempty" doc:"Intake is refused while the queue holds this many items; 0 is unlimited."`
	MaxAttempts int `json:"maxAttempts,omitempty" doc:"Overrides the maxAttempts of the curings that consume it."`
	Suspension
}

// QueueStatus is what a queue holds.
type QueueStatus struct {
	Status
	Depth   int `json:"depth" doc:"Items waiting."`
	Running int `json:"running" doc:"Runs in flight."`
	Dead    int `json:"dead" doc:"Items in the dead-letter queue."`
}

var queueKind = &Kind{
	Name: KindQueue, make: func() Named { return new(Queue) },
	Doc: "Limits on the queue of this name, or on all queues named NAME/anything. A queue needs none to exist.",
	Columns: []Column{
		countColumn("DEPTH", func(q *Queue) int { return q.Status.Depth }),
		countColumn("RUNNING", func(q *Queue) int { return q.Status.Running }),
		countColumn("DEAD", func(q *Queue) int { return q.Status.Dead }),
		countColumn("CONCURRENCY", func(q *Queue) int { return q.Spec.Concurrency }),
		column("MAX DEPTH", func(q *Queue) string { return limit(q.Spec.MaxDepth) }),
	},
}
