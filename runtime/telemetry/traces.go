package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/internal/outcome"
)

// flushTimeout bounds the delay that an unreachable collector adds to an exit.
const flushTimeout = 3 * time.Second

// Traces makes a span of each call, with a child for each of its brokered requests. It is a
// [runtime.Observer] and a [broker.Observer].
type Traces struct {
	provider *sdktrace.TracerProvider
	tracer   trace.Tracer
	// outer is the span in $TRACEPARENT, if any.
	outer trace.SpanContext
	// calls maps the id of each running call to its trace.SpanContext.
	calls sync.Map
}

// TracesFromEnv returns Traces that follow the standard OTEL_* variables, or nil when those name
// neither an endpoint nor an exporter.
func TracesFromEnv(ctx context.Context) (*Traces, error) {
	exporter, err := exporterFromEnv(ctx)
	if exporter == nil || err != nil {
		return nil, err
	}
	// A malformed attribute in the environment is left out, and the rest are kept.
	source, _ := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "cordon")),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(source))
	outer := propagation.TraceContext{}.Extract(context.Background(),
		propagation.MapCarrier{"traceparent": os.Getenv("TRACEPARENT"), "tracestate": os.Getenv("TRACESTATE")})
	return &Traces{provider: provider, tracer: provider.Tracer("cordon"), outer: trace.SpanContextFromContext(outer)}, nil
}

func exporterFromEnv(ctx context.Context) (sdktrace.SpanExporter, error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	kind := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER"))
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || kind == "none" || kind == "" && setting("ENDPOINT") == "" {
		return nil, nil
	}
	if kind != "" && kind != "otlp" {
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q: use otlp or none", kind)
	}
	switch protocol := setting("PROTOCOL"); protocol {
	case "", "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q: use http/protobuf or grpc", protocol)
	}
}

// Begin implements [runtime.Observer].
func (t *Traces) Begin(ctx context.Context, call *runtime.Call) (context.Context, func(*runtime.Job) error, func(runtime.Outcome)) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = trace.ContextWithSpanContext(ctx, t.outer)
	}
	ctx, span := t.tracer.Start(ctx, "execute_tool "+call.Tool, trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", call.Tool),
		attribute.String("cordon.call", call.ID)), callerAttributes(call.Caller))
	t.calls.Store(call.ID, span.SpanContext())
	return ctx, nil, func(end runtime.Outcome) {
		t.calls.Delete(call.ID)
		report := end.Report
		span.SetAttributes(attribute.String("cordon.tier", report.Tier.String()), attribute.String("cordon.backend", report.Backend),
			attribute.String("cordon.origin", report.Origin.String()), attribute.String("cordon.reason", outcome.Reason(end)))
		if report.EscalatedFrom != 0 {
			span.SetAttributes(attribute.String("cordon.escalated_from", report.EscalatedFrom.String()))
		}
		if result := end.Result; result != nil {
			span.SetAttributes(attribute.Int("cordon.exit_code", result.ExitCode),
				attribute.Float64("cordon.acquire_ms", runtime.Milliseconds(result.Usage.Acquire)),
				attribute.Float64("cordon.run_ms", runtime.Milliseconds(result.Usage.Run)),
				attribute.Float64("cordon.teardown_ms", runtime.Milliseconds(result.Usage.Teardown)))
		} else if name := outcome.Name(call, end); name != outcome.PassedOn {
			span.SetAttributes(attribute.String("error.type", name))
			span.SetStatus(codes.Error, "")
		}
		span.End()
	}
}

func callerAttributes(caller runtime.Caller) trace.SpanStartOption {
	return trace.WithAttributes(attribute.String("cordon.principal", caller.Principal), attribute.String("cordon.conversation", caller.Conversation))
}

// Request implements [broker.Observer].
func (t *Traces) Request(event broker.Event) {
	parent := t.outer
	if call, ok := t.calls.Load(event.CallID); ok {
		parent = call.(trace.SpanContext)
	}
	name := event.Method
	if event.Grant == "" {
		name = "HTTP" // A method that no grant vouches for is any text at all.
	}
	_, span := t.tracer.Start(trace.ContextWithSpanContext(context.Background(), parent), name,
		trace.WithSpanKind(trace.SpanKindClient), trace.WithTimestamp(event.Start), callerAttributes(event.Caller), trace.WithAttributes(
			attribute.String("http.request.method", event.Method), attribute.String("url.full", event.Host+event.Path),
			attribute.String("cordon.call", event.CallID), attribute.String("cordon.grant", event.Grant),
			attribute.String("cordon.outcome", string(event.Outcome))))
	if event.Status != 0 {
		span.SetAttributes(attribute.Int("http.response.status_code", event.Status))
	}
	if event.Outcome != broker.Allowed || event.Status >= 400 {
		span.SetStatus(codes.Error, event.Reason)
	}
	span.End(trace.WithTimestamp(event.Start.Add(event.Duration)))
}

// Close sends the spans that are still waiting.
func (t *Traces) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	return t.provider.Shutdown(ctx)
}
