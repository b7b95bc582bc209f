package step

import (
	"cmp"
	"context"
	"errors"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/retry"
	"leather/internal/work/telemetry/metrics"
	"leather/internal/work/telemetry/tracing"
	"leather/llm"
	"leather/store"
)

// unknownTool stands for every name that a model makes up.
const unknownTool = "(unknown)"

// meter turns what one attempt does into metrics, spans and a bookmark.
type meter struct {
	metrics *metrics.Metrics
	// span is nil unless runs are traced.
	span     *tracing.Span
	store    *store.Store
	catalog  api.Catalog
	member   *member
	bill     *bill
	model    agent.Model
	began    time.Time
	bookmark *store.Bookmark
	// calling is the tool call that is open, since called.
	calling agent.Event
	called  time.Time
}

// startMeter begins to measure an attempt, until [meter.end].
func (t Telemetry) startMeter(
	ctx context.Context, st *store.Store, cat api.Catalog, of *member, b *bill,
) (context.Context, *meter) {
	m := &meter{metrics: t.Metrics, store: st, catalog: cat, member: of, bill: b, began: time.Now()}
	followed := of.attempt.Run.Name
	if of.attempt.Run.Step != "" {
		followed = of.attempt.Run.Parent
	}
	m.bookmark = st.OpenBookmark(ctx, followed)
	m.metrics.RunBegan()
	if t.Tracer != nil {
		ctx, m.span = t.Tracer.Invoke(ctx, of.attempt.Run, m.served(), traceOrigin(st.Read(ctx), of.attempt))
	}
	return ctx, m
}

// traceOrigin finds the run's place in a trace. A stage leaves its span in the hide that it hands on.
func traceOrigin(r store.Reader, a *Attempt) tracing.Origin {
	from := tracing.Origin{Event: a.Run.Name}
	if a.Run.Step != "" {
		return from // It nests in the span of its step.
	}
	for i, it := range a.Items {
		if i == 0 {
			from.Event = cmp.Or(it.Correlation, it.Hide, it.ID)
		}
		hide, err := r.Hide(it.Hide)
		if err == nil && hide.Details[tracing.Header] != "" {
			from.After = append(from.After, hide.Details[tracing.Header])
		}
	}
	return from
}

func (m *meter) traceparent() string {
	if m.span == nil {
		return ""
	}
	return m.span.Traceparent()
}

// wrap returns a model whose calls are measured.
func (m *meter) wrap(model agent.Model) agent.Model {
	m.model = model
	return m
}

// countedAs returns the run's Agent. A subagent that is none of its own counts as the one that it was derived from.
func (m *meter) countedAs() string {
	of := m.member
	for of.parent != nil && m.catalog.Get(api.Ref{Kind: api.KindAgent, Name: of.attempt.Run.Agent}) == nil {
		of = of.parent
	}
	return of.attempt.Run.Agent
}

// served returns the Model that took the latest call, which may be a fallback.
func (m *meter) served() tracing.Model {
	def := m.member.attempt.Recipe.Definition
	if m.bill.serving != "" && m.bill.serving != def.ModelRef {
		if other := api.Lookup[*api.Model](m.catalog, api.KindModel, m.bill.serving); other != nil {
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
	served, fault := m.served(), errorLabel(ctx, err)
	m.metrics.ModelCalled(served.Name, fault, began.Sub(asked), time.Since(began))
	m.span.Chat(served, began, req, reply, fault)
	return reply, err
}

// errorLabel returns a word for an error, as its text may quote a prompt.
func errorLabel(ctx context.Context, err error) string {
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
	if page, pages, changed := e.Reading(); changed {
		m.bookmark.Set(page, pages)
	}
	switch e.Kind {
	case agent.EventReply:
		m.metrics.Spent(m.countedAs(), m.served().Name, e.Usage)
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
	m.metrics.ToolCalled(name, fault, took)
	m.span.Tool(name, m.calling.CallID, m.called, fault)
	m.calling, m.called = agent.Event{}, time.Time{}
}

// outcomeOf returns the words for how an attempt, or one of its steps, has ended. fault is empty unless something went wrong.
func outcomeOf(ctx context.Context, a *Attempt, err error) (outcome, fault string) {
	outcome, fault = metrics.Failed, errorLabel(ctx, err)
	switch a.Decide(ctx, err, 0).Action {
	case retry.Finish:
		outcome = metrics.Succeeded
	case retry.Park:
		outcome, fault = metrics.Parked, ""
	case retry.Wait:
		outcome = metrics.Postponed
	case retry.Interrupt:
		outcome = metrics.Cancelled
		if errors.Is(context.Cause(ctx), ErrStopping) {
			outcome = metrics.Postponed
		}
	}
	return outcome, fault
}

func (m *meter) end(ctx context.Context, err error) {
	a := m.member.attempt
	outcome, fault := outcomeOf(ctx, a, err)
	m.endCall(0, fault)
	m.metrics.RunEnded(m.countedAs(), outcome, a.Latency(ctx, m.store, a.Run.Name, m.began))
	m.span.End(outcome, fault)
	m.bookmark.Close()
}
