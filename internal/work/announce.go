package work

import (
	"errors"

	"leather/internal/agent"
	"leather/internal/work/telemetry/feed"
	"leather/store"
)

// feedKinds names the agent's events on the feed.
var feedKinds = map[string]string{
	agent.EventTurn:       "agent.turn.event",
	agent.EventSkill:      "agent.turn.skill",
	agent.EventContext:    "agent.turn.context",
	agent.EventExtract:    "agent.turn.extract",
	agent.EventAnswer:     "agent.response",
	agent.EventToolCall:   "tool.call",
	agent.EventToolResult: "tool.result",
	agent.EventCut:        "hide.cut",
}

func (e *Engine) publishQueue(kind string, job *Job, it *store.Item, parent int64, fault string) int64 {
	event := feed.Event{Kind: kind, Source: "scheduler", EntityKind: "queue", EntityID: it.Queue, ParentSeq: parent, Err: fault,
		Payload: feed.Payload{Agent: job.recipe.Definition.Name, Queue: it.Queue, Run: it.Run, HideID: it.Hide, Attempt: it.Attempts}}
	switch job.mode {
	case hides:
		event.Source, event.Payload.Curing = "curing", job.owner.Name
	case firings:
		event.EntityKind, event.EntityID, event.Payload.Queue = "agent", job.owner.Name, ""
	}
	return e.Feed.Publish(event)
}

func (a *attempt) announce() {
	kind := "queue.run"
	switch a.job.mode {
	case hides:
		kind = "queue.dequeue"
	case firings:
		kind = "schedule.fire"
	}
	a.announced = a.publishQueue(kind, a.job, a.items[0], 0, "")
}

func (a *attempt) observe(e agent.Event) {
	if a.Watch != nil {
		a.Watch(a.run, e)
	}
	if once := a.root().once; once != nil && once.Watch != nil {
		once.Watch(a.run, e)
	}
	kind, shown := feedKinds[e.Kind]
	if !shown {
		return
	}
	name := a.recipe.Definition.Name
	event := feed.Event{Kind: kind, Source: "runner", EntityKind: "agent", EntityID: name, ParentSeq: a.announced, Err: e.Error,
		Payload: feed.Payload{Agent: name, Run: a.run.Name, Turn: e.Turn, Text: e.Text,
			PromptTokens: e.Usage.PromptTokens, CompletionTokens: e.Usage.CompletionTokens}}
	if e.Kind == agent.EventToolCall || e.Kind == agent.EventToolResult {
		event.Payload.Tool = e.Name
	}
	a.Feed.Publish(event)
}

// report logs and publishes an attempt that has succeeded or failed.
func (a *attempt) report(r Report) {
	about := []any{"resource", a.job.owner.String(), "run", a.run.Name}
	if r.Err == nil {
		if a.run.Artifact != "" {
			about = append(about, "artifact", a.run.Artifact)
		}
		a.Log.Info("run succeeded", about...)
	} else {
		a.reportFailure(r, append(about, "attempt", a.run.Attempts, "error", a.run.Error))
	}
	if a.Report != nil {
		a.Report(r)
	}
}

// reportParked tells whoever watches the server why the run has gone quiet.
func (a *attempt) reportParked() {
	a.Log.Warn("approval needed", "resource", a.job.owner.String(), "run", a.run.Name, "message", a.run.Error)
	a.publishQueue("queue.park", a.job, a.items[0], a.announced, a.run.Error)
}

func (a *attempt) reportFailure(r Report, about []any) {
	switch {
	case errors.Is(r.Err, errHideMissing):
		a.Log.Error("hide missing", about...)
	case a.job.mode == hides:
		a.Log.Error("process failed", about...)
	default:
		a.Log.Error("run failed", about...)
	}
	switch {
	case r.DeadLetter != "":
		a.publishQueue("queue.dlq", a.job, a.items[0], a.announced, a.run.Error)
	case a.job.mode != firings:
		a.publishQueue("queue.retry", a.job, a.items[0], a.announced, a.run.Error)
	}
}
