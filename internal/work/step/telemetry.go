package step

import (
	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/telemetry/feed"
	"leather/internal/work/telemetry/metrics"
	"leather/internal/work/telemetry/tracing"
)

// Telemetry is who hears of what runs do. Each field may be nil.
type Telemetry struct {
	Feed    *feed.Feed
	Metrics *metrics.Metrics
	Tracer  *tracing.Tracer
	// Watch is told what a run does, as it does it. It must not block.
	Watch func(*api.Run, agent.Event)
}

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

func (t Telemetry) publish(a *Attempt, e agent.Event) {
	if t.Watch != nil {
		t.Watch(a.Run, e)
	}
	if a.Terminal != nil && a.Terminal.Watch != nil {
		a.Terminal.Watch(a.Run, e)
	}
	kind, shown := feedKinds[e.Kind]
	if !shown {
		return
	}
	name := a.Recipe.Definition.Name
	event := feed.Event{Kind: kind, Source: "runner", EntityKind: "agent", EntityID: name, ParentSeq: a.FeedEvent, Err: e.Error}
	event.Payload = feed.Payload{
		Agent: name, Run: a.Run.Name, Turn: e.Turn, Text: e.Text,
		PromptTokens: e.Usage.PromptTokens, CompletionTokens: e.Usage.CompletionTokens,
	}
	if e.Kind == agent.EventToolCall || e.Kind == agent.EventToolResult {
		event.Payload.Tool = e.Name
	}
	t.Feed.Publish(event)
}
