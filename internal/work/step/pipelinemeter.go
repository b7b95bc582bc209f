package step

import (
	"context"
	"errors"
	"time"

	"leather/api"
	"leather/internal/work/pipeline"
	"leather/internal/work/telemetry/feed"
	"leather/internal/work/telemetry/metrics"
	"leather/internal/work/telemetry/tracing"
	"leather/store"
)

// pipelineMeter turns one attempt at a run of steps into metrics, spans and events of the feed.
type pipelineMeter struct {
	telemetry Telemetry
	store     *store.Store
	attempt   *Attempt
	// span is nil unless runs are traced.
	span *tracing.Span
}

// startPipelineMeter begins to measure an attempt, until [pipelineMeter.end].
func (t Telemetry) startPipelineMeter(ctx context.Context, st *store.Store, a *Attempt) (context.Context, *pipelineMeter) {
	m := &pipelineMeter{telemetry: t, store: st, attempt: a}
	t.Metrics.RunBegan()
	if t.Tracer != nil {
		ctx, m.span = t.Tracer.InvokeSteps(ctx, a.Run, a.Recipe.Definition.Name, traceOrigin(st.Read(ctx), a))
	}
	return ctx, m
}

// observe is [pipeline.Run.Observe].
func (m *pipelineMeter) observe(ctx context.Context, call *pipeline.Call) (context.Context, func(error)) {
	began := time.Now()
	ctx, span := m.span.Step(ctx, call.Label(), call.ID, call.Step.Action())
	m.publish("step.start", call, "")
	return ctx, func(err error) {
		outcome, fault := outcomeOf(ctx, m.attempt, err)
		if _, away := errors.AsType[*pipeline.Outage](err); away {
			outcome, fault = metrics.Postponed, "outage"
		}
		took := time.Since(began)
		if call.Step.Action() == api.ActionAgent {
			took = m.attempt.Latency(ctx, m.store, call.Key, began)
		}
		m.telemetry.Metrics.StepEnded(m.attempt.Owner, call.Label(), outcome, took)
		span.End(outcome, fault)
		m.publish("step."+outcome, call, fault)
	}
}

func (m *pipelineMeter) publish(kind string, call *pipeline.Call, fault string) {
	a := m.attempt
	event := feed.Event{Kind: kind, Source: "runner", EntityKind: "step", EntityID: call.ID, ParentSeq: a.FeedEvent, Err: fault}
	event.Payload = feed.Payload{Agent: a.Recipe.Definition.Name, Run: a.Run.Name, Tool: call.Step.Tool}
	if a.Owner.Kind == api.KindCuring {
		event.Payload.Curing = a.Owner.Name
	}
	m.telemetry.Feed.Publish(event)
}

func (m *pipelineMeter) end(ctx context.Context, err error) {
	outcome, fault := outcomeOf(ctx, m.attempt, err)
	m.telemetry.Metrics.PipelineEnded(m.attempt.Owner, outcome)
	m.span.End(outcome, fault)
}
