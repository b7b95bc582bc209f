// Package tracing exports runs as OpenTelemetry traces, as the standard OTEL_*
// variables say. Spans follow the GenAI conventions, and hold names and numbers
// only: no prompt, reply, argument or error text.
package tracing

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"leather/internal/base/version"
)

// flushTimeout is the longest that a collector can hold up the end of the process.
const flushTimeout = 2 * time.Second

// Tracer makes spans, and sends them in the background.
type Tracer struct {
	provider  *sdk.TracerProvider
	tracer    trace.Tracer
	collector *collector
}

// FromEnv returns nil, having started nothing, unless the variables ask for
// traces. What is wrong with them is a warning, as it must stop no work.
func FromEnv(log *slog.Logger) *Tracer {
	on, err := wanted()
	var c *collector
	if on {
		c, err = newCollector()
	}
	if err != nil {
		log.Warn("traces are off", "error", err)
	}
	if !on || err != nil {
		return nil
	}
	c.log = log
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn("tracing has a problem", "error", err) }))
	// The provider reads the variables again, and reports what is wrong with them.
	about, _ := resource.New(context.Background(), resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", "leather"), attribute.String("service.version", version.Version())),
		resource.WithFromEnv())
	provider := sdk.NewTracerProvider(sdk.WithResource(about), sdk.WithIDGenerator(ids{}),
		sdk.WithBatcher(otlptrace.NewUnstarted(c)))
	return &Tracer{provider: provider, tracer: provider.Tracer("leather"), collector: c}
}

// Close sends the spans that are left. t may be nil.
func (t *Tracer) Close() {
	if t == nil {
		return
	}
	close(t.collector.stopping)
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if t.provider.Shutdown(ctx) != nil {
		t.collector.logOutage(errors.New("it did not take the last spans within " + flushTimeout.String()))
	}
}

type originKey struct{}

// ids derives a trace's id from its [Origin.Event], so that every attempt in
// every process arrives at the same one with nothing stored.
type ids struct{}

// NewIDs implements [sdk.IDGenerator].
func (g ids) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	event, _ := ctx.Value(originKey{}).(string)
	sum := sha256.Sum256([]byte(event))
	id := trace.TraceID(sum[:16])
	return id, g.NewSpanID(ctx, id)
}

// NewSpanID implements [sdk.IDGenerator].
func (ids) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	_, _ = rand.Read(id[:]) // it never fails
	return id
}
