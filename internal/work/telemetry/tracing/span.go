package tracing

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"leather/api"
	"leather/llm"
)

// Header is the W3C name under which a span is handed on.
const Header = "traceparent"

// Origin says which trace a run belongs to. A subagent's is that of its context instead.
type Origin struct {
	// Event names what set the pipeline off.
	Event string
	// After are the [Span.Traceparent] of the runs that made its inputs. The first is its parent, and the rest are links.
	After []string
}

// Span is one attempt at a run or at a step. The methods of a nil Span do nothing.
type Span struct {
	tracer trace.Tracer
	ctx    context.Context
	span   trace.Span
	// used is what the attempt's own model calls took.
	used api.Usage
}

// Model is what serves a run or a call.
type Model struct {
	// Name is the resource's, and ID the provider's.
	Name, Provider, ID string
}

func (m Model) attributes(operation string) trace.SpanStartEventOption {
	return trace.WithAttributes(attribute.String("gen_ai.operation.name", operation),
		attribute.String("gen_ai.provider.name", m.Provider),
		attribute.String("gen_ai.request.model", m.ID), attribute.String("leather.model", m.Name))
}

// Invoke starts the span of an attempt. Runs that are started with the returned context nest in it.
func (t *Tracer) Invoke(ctx context.Context, run *api.Run, m Model, from Origin) (context.Context, *Span) {
	return t.start(ctx, "invoke_agent "+run.Agent, run, from, m.attributes("invoke_agent"), trace.WithAttributes(
		attribute.String("gen_ai.agent.name", run.Agent), attribute.String("gen_ai.agent.version", run.Revision)))
}

// InvokeSteps starts the span of an attempt at the steps of the Curing or Lifecycle that has a name.
func (t *Tracer) InvokeSteps(ctx context.Context, run *api.Run, name string, from Origin) (context.Context, *Span) {
	return t.start(ctx, "invoke_workflow "+name, run, from, trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "invoke_workflow"), attribute.String("gen_ai.workflow.name", name)))
}

// Step starts the span of a step, or of one of its elements, which id names. The run of its agent nests in it.
func (s *Span) Step(ctx context.Context, label, id, action string) (context.Context, *Span) {
	if s == nil {
		return ctx, nil
	}
	ctx, span := s.tracer.Start(ctx, "step "+label,
		trace.WithAttributes(attribute.String("leather.step", id), attribute.String("leather.action", action)))
	return ctx, &Span{tracer: s.tracer, ctx: ctx, span: span}
}

func (t *Tracer) start(
	ctx context.Context, name string, run *api.Run, from Origin, options ...trace.SpanStartOption,
) (context.Context, *Span) {
	ctx = context.WithValue(ctx, originKey{}, from.Event)
	var links []trace.Link
	for i, parent := range from.After {
		remote := propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{Header: parent})
		if i == 0 {
			ctx = remote
		} else {
			links = append(links, trace.LinkFromContext(remote))
		}
	}
	about := []attribute.KeyValue{
		attribute.String("gen_ai.conversation.id", run.Name), attribute.String("leather.run", run.Name),
		attribute.Int("leather.attempt", run.Attempts+1),
	}
	if run.Owner.Name != "" {
		about = append(about, attribute.String("leather.owner", run.Owner.String()))
	}
	if run.Queue != "" {
		about = append(about, attribute.String("leather.queue", run.Queue))
	}
	ctx, span := t.tracer.Start(ctx, name, append(options, trace.WithAttributes(about...), trace.WithLinks(links...))...)
	return ctx, &Span{tracer: t.tracer, ctx: ctx, span: span}
}

// Traceparent returns the value of [Header] for the runs that follow from this one.
func (s *Span) Traceparent() string {
	if s == nil {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(s.ctx, carrier)
	return carrier[Header]
}

// Chat records a model call that has just ended. Either reply is set, or else fault, a word for what went wrong.
func (s *Span) Chat(m Model, began time.Time, req llm.Request, reply *llm.Reply, fault string) {
	if s == nil {
		return
	}
	_, span := s.tracer.Start(s.ctx, "chat "+m.ID, trace.WithTimestamp(began), trace.WithSpanKind(trace.SpanKindClient),
		m.attributes("chat"), trace.WithAttributes(attribute.Int("gen_ai.request.max_tokens", req.MaxTokens)))
	if reply != nil {
		s.used.Add(reply.Usage)
		span.SetAttributes(attribute.StringSlice("gen_ai.response.finish_reasons", []string{reply.Finish}))
		setUsage(span, reply.Usage)
	}
	end(span, fault)
}

// Tool records a tool call that has just ended.
func (s *Span) Tool(name, callID string, began time.Time, fault string) {
	if s == nil {
		return
	}
	_, span := s.tracer.Start(s.ctx, "execute_tool "+name, trace.WithTimestamp(began), trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", name),
		attribute.String("gen_ai.tool.type", "function"), attribute.String("gen_ai.tool.call.id", callID)))
	end(span, fault)
}

// End ends the attempt. fault is empty unless it failed.
func (s *Span) End(outcome, fault string) {
	if s == nil {
		return
	}
	s.span.SetAttributes(attribute.String("leather.outcome", outcome))
	setUsage(s.span, s.used)
	end(s.span, fault)
}

func setUsage(span trace.Span, u api.Usage) {
	if u.Total() > 0 {
		span.SetAttributes(attribute.Int64("gen_ai.usage.input_tokens", u.PromptTokens),
			attribute.Int64("gen_ai.usage.output_tokens", u.CompletionTokens))
	}
}

func end(span trace.Span, fault string) {
	if fault != "" {
		span.SetAttributes(attribute.String("error.type", fault))
		span.SetStatus(codes.Error, fault)
	}
	span.End()
}
