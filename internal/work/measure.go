package work

import (
	"cmp"
	"context"
	"errors"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/telemetry/metrics"
	"leather/internal/work/telemetry/tracing"
	"leather/llm"
)

// unknownTool stands for every name that a model makes up.
const unknownTool = "(unknown)"

// meter turns what one attempt does into metrics and spans.
type meter struct {
	*attempt
	began time.Time
	model agent.Model
	// calling is the tool call that is open, since called.
	calling agent.Event
	called  time.Time
}

// measure begins to measure the attempt, until [meter.end].
func (a *attempt) measure(ctx context.Context) (context.Context, *meter) {
	m := &meter{attempt: a, began: time.Now()}
	if a.Metrics.RunBegan(); a.Tracer != nil {
		ctx, a.span = a.Tracer.Invoke(ctx, a.run, m.served(), a.origin(ctx))
	}
	return ctx, m
}

// origin finds the run's place in a trace. A stage leaves its span in the hide that it hands on.
func (a *attempt) origin(ctx context.Context) tracing.Origin {
	from := tracing.Origin{Event: a.run.Name}
	for i, it := range a.items {
		if i == 0 {
			from.Event = cmp.Or(it.Correlation, it.Hide, it.ID)
		}
		if hide, err := a.Store.Read(ctx).Hide(it.Hide); err == nil && hide.Details[tracing.Header] != "" {
			from.After = append(from.After, hide.Details[tracing.Header])
		}
	}
	return from
}

// attach puts the meter between a run and its model and observer.
func (m *meter) attach(req *agent.Request) {
	observe := req.Observer.OnEvent
	m.model, req.Model = req.Model, m
	req.Observer.OnEvent = func(e agent.Event) {
		m.count(e)
		observe(e)
	}
}

// countedAs returns the run's Agent. A subagent that is none of its own counts as the one that it was derived from.
func (m *meter) countedAs() string {
	a := m.attempt
	for a.parent != nil && a.Catalog.Get(api.Ref{Kind: api.KindAgent, Name: a.run.Agent}) == nil {
		a = a.parent
	}
	return a.run.Agent
}

// served returns the Model that took the latest call, which may be a fallback.
func (m *meter) served() tracing.Model {
	def := m.recipe.Definition
	if m.serving != "" && m.serving != def.ModelRef {
		if other := api.Lookup[*api.Model](m.Catalog, api.KindModel, m.serving); other != nil {
			return tracing.Model{Name: other.Name, Provider: other.Spec.Provider, ID: cmp.Or(other.Spec.Model, def.Model)}
		}
	}
	return tracing.Model{Name: def.ModelRef, Provider: def.Provider, ID: def.Model}
}

// Capabilities implements [agent.Model].
func (m *meter) Capabilities(ctx context.Context, modelID string) llm.Capabilities {
	return m.model.Capabilities(ctx, modelID)
}

// Complete implements [agent.Model]. The wait for a slot is no part of a call's time.
func (m *meter) Complete(ctx context.Context, req llm.Request, waiting func() func()) (*llm.Reply, error) {
	asked := time.Now()
	began := asked
	reply, err := m.model.Complete(ctx, req, func() func() {
		resume := waiting()
		return func() {
			resume()
			began = time.Now()
		}
	})
	served, fault := m.served(), faultOf(ctx, err)
	m.Metrics.ModelCalled(served.Name, fault, began.Sub(asked), time.Since(began))
	m.span.Chat(served, began, req, reply, fault)
	return reply, err
}

// faultOf returns a word for an error, as its text may quote a prompt.
func faultOf(ctx context.Context, err error) string {
	_, overflow := errors.AsType[*llm.OverflowError](err)
	switch {
	case err == nil:
		return ""
	case errors.Is(err, agent.ErrTimedOut), errors.Is(context.Cause(ctx), agent.ErrTimedOut):
		return "timeout"
	case ctx.Err() != nil:
		return "interrupted"
	case overflow:
		return "overflow"
	case agent.IsOutage(err):
		return "outage"
	}
	return "error"
}

func (m *meter) count(e agent.Event) {
	switch e.Kind {
	case agent.EventReply:
		m.Metrics.Spent(m.countedAs(), m.served().Name, e.Usage)
	case agent.EventToolCall:
		m.calling, m.called = e, time.Now()
	case agent.EventToolResult:
		fault := ""
		if e.Error != "" {
			fault = "error"
		}
		m.endCall(e.Duration, fault)
	}
}

func (m *meter) endCall(took time.Duration, fault string) {
	if m.called.IsZero() {
		return
	}
	name := m.calling.Name
	if m.calling.Unknown {
		name = unknownTool
	}
	m.Metrics.ToolCalled(name, fault, took)
	m.span.Tool(name, m.calling.CallID, m.called, fault)
	m.calling, m.called = agent.Event{}, time.Time{}
}

func (m *meter) end(ctx context.Context, err error) {
	outcome, fault := metrics.Failed, faultOf(ctx, err)
	switch {
	case err == nil:
		outcome = metrics.Succeeded
	case errors.Is(err, agent.ErrParked):
		outcome, fault = metrics.Parked, ""
	case ctx.Err() != nil && !errors.Is(context.Cause(ctx), errStopping):
		outcome = metrics.Cancelled
	case ctx.Err() != nil || m.waitsOut(err):
		outcome = metrics.Postponed
	}
	m.endCall(0, fault)
	m.Metrics.RunEnded(m.countedAs(), outcome, time.Since(m.began))
	m.span.End(outcome, fault)
}
