package api

import "strings"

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

func (s *QueueStatus) stop() { s.Depth, s.Running = s.Depth+s.Running, 0 }

func (s *QueueStatus) clearCounters() { *s = QueueStatus{Status: s.Status} }

// QueueLimits returns the Queue that governs a queue: its own, or else that of its nearest prefix, or nil.
func QueueLimits(cat Catalog, queue string) *Queue {
	for {
		if q := Lookup[*Queue](cat, KindQueue, queue); q != nil {
			return q
		}
		slash := strings.LastIndexByte(queue, '/')
		if slash < 0 {
			return nil
		}
		queue = queue[:slash]
	}
}

var queueKind = &Kind{
	Name: KindQueue, make: func() Named { return new(Queue) },
	Doc:          "Limits on the queue of this name, or on all queues named NAME/anything. A queue needs none to exist.",
	OptionalSpec: true,
	Columns: []Column{
		countColumn("DEPTH", func(q *Queue) int { return q.Status.Depth }),
		countColumn("RUNNING", func(q *Queue) int { return q.Status.Running }),
		countColumn("DEAD", func(q *Queue) int { return q.Status.Dead }),
		countColumn("CONCURRENCY", func(q *Queue) int { return q.Spec.Concurrency }),
		column("MAX DEPTH", func(q *Queue) string { return limit(q.Spec.MaxDepth) }),
	},
}
