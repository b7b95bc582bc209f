package work

import (
	"errors"
	"log/slog"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/retry"
	"leather/internal/work/scope"
	"leather/internal/work/telemetry/feed"
	"leather/store"
)

// Report is the outcome of one attempt.
type Report struct {
	Run        *api.Run
	Definition *agent.Definition
	Result     agent.Result
	Err        error
	Started    time.Time
	Elapsed    time.Duration
	// DeadLetter is the queue that its items were moved to, if they were.
	DeadLetter string
}

func (o *outcome) report() Report {
	return Report{
		Run: o.attempt.Run, Definition: o.attempt.Recipe.Definition, Result: o.result.Transcript, Err: o.err,
		Started: o.started, Elapsed: o.elapsed, DeadLetter: o.settlement.DeadQueue,
	}
}

// announcer tells the feed, the log and the engine's owner of what has been committed.
type announcer struct {
	feed   *feed.Feed
	log    *slog.Logger
	report func(Report)
}

// started returns the feed event that the run's own events belong to.
func (an announcer) started(job *Job, it *store.Item) int64 {
	kind := "queue.run"
	switch job.mode {
	case hides:
		kind = "queue.dequeue"
	case firings:
		kind = "schedule.fire"
	}
	return an.publish(kind, job, it, 0, "")
}

func (an announcer) publish(kind string, job *Job, it *store.Item, parent int64, fault string) int64 {
	event := feed.Event{Kind: kind, Source: "scheduler", EntityKind: "queue", EntityID: it.Queue, ParentSeq: parent, Err: fault}
	event.Payload = feed.Payload{
		Agent: job.recipe.Definition.Name, Queue: it.Queue, Run: it.Run, HideID: it.Hide, Attempt: it.Attempts,
	}
	switch job.mode {
	case hides:
		event.Source, event.Payload.Curing = "curing", job.owner.Name
	case firings:
		event.EntityKind, event.EntityID, event.Payload.Queue = "agent", job.owner.Name, ""
	}
	return an.feed.Publish(event)
}

// nextStages publishes the items that an outcome has handed on.
func (an announcer) nextStages(o *outcome) {
	for _, item := range o.enqueued() {
		if item.Hide == "" {
			continue // It is a delivery.
		}
		an.feed.Publish(feed.Event{
			Kind: "queue.enqueue", Source: "curing", EntityKind: "queue", EntityID: item.Queue, ParentSeq: o.attempt.FeedEvent,
			Payload: feed.Payload{Curing: item.Curing, Queue: item.Queue, HideID: item.Hide},
		})
	}
}

// settled tells of a background attempt that has succeeded, failed or been parked.
func (an announcer) settled(o *outcome) {
	if o.settled.Cancelled {
		return
	}
	a := o.attempt
	about := []any{"resource", o.job.owner.String(), "run", a.Run.Name}
	switch o.decision.Action {
	case retry.Finish:
		an.nextStages(o)
		if a.Run.Artifact != "" {
			about = append(about, "artifact", a.Run.Artifact)
		}
		an.log.Info("run succeeded", about...)
		an.report(o.report())
	case retry.Park:
		an.log.Warn("approval needed", append(about, "message", a.Run.Error)...)
		an.publish("queue.park", o.job, a.Items[0], a.FeedEvent, a.Run.Error)
	case retry.Retry, retry.GiveUp:
		an.log.Error(failureMessage(o), append(about, "attempt", a.Run.Attempts, "error", a.Run.Error)...)
		if o.settlement.DeadQueue != "" {
			an.publish("queue.dlq", o.job, a.Items[0], a.FeedEvent, a.Run.Error)
		} else if o.job.mode != firings {
			an.publish("queue.retry", o.job, a.Items[0], a.FeedEvent, a.Run.Error)
		}
		an.report(o.report())
	}
}

func failureMessage(o *outcome) string {
	switch {
	case errors.Is(o.err, scope.ErrHideMissing):
		return "hide missing"
	case o.job.mode == hides:
		return "process failed"
	}
	return "run failed"
}
