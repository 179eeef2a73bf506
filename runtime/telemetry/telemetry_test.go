package telemetry_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/telemetry"
)

func observe(observer interface {
	runtime.Observer
	broker.Observer
}) {
	_, _, end := observer.Begin(context.Background(), &runtime.Call{ID: "c1", Tool: "probe", Caller: runtime.Caller{Principal: "ana", Conversation: "talk"}})
	observer.Request(broker.Event{CallID: "c1", Tool: "probe", Method: "GET", Grant: "api", Outcome: broker.Allowed, Status: 200, Received: 7, Start: time.Now()})
	end(runtime.Outcome{Report: runtime.Report{Tier: runtime.GVisor, EscalatedFrom: runtime.Wasm, Reason: "private"}, Err: runtime.Errorf(runtime.ErrTimeout, "private")})
}

func TestMetrics(t *testing.T) {
	metrics := telemetry.NewMetrics()
	observe(metrics)
	page := httptest.NewRecorder()
	metrics.ServeHTTP(page, httptest.NewRequest("GET", "/metrics", nil))
	for _, want := range []string{
		`cordon_calls_total{origin="external",outcome="timeout",tier="gvisor",tool="probe"} 1`, "cordon_calls_in_flight 0",
		`cordon_call_duration_seconds_count{tier="gvisor",tool="probe"} 1`, `cordon_escalations_total{from="wasm",to="gvisor"} 1`,
		`cordon_broker_requests_total{grant="api",outcome="allowed",tool="probe"} 1`, `cordon_broker_bytes_total{direction="received",grant="api",tool="probe"} 7`,
	} {
		if !strings.Contains(page.Body.String(), want) {
			t.Errorf("no %s", want)
		}
	}
}

type sink struct {
	collector.UnimplementedTraceServiceServer
	got chan *collector.ExportTraceServiceRequest
}

func (s sink) Export(_ context.Context, request *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	s.got <- request
	return &collector.ExportTraceServiceResponse{}, nil
}

func (s sink) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	var export collector.ExportTraceServiceRequest
	_ = proto.Unmarshal(body, &export)
	s.got <- &export
}

func TestTracesFollowTheStandardVariables(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			s := sink{got: make(chan *collector.ExportTraceServiceRequest, 2)}
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer listener.Close()
			if protocol == "grpc" {
				server := grpc.NewServer()
				collector.RegisterTraceServiceServer(server, s)
				go func() { _ = server.Serve(listener) }()
			} else {
				go func() { _ = http.Serve(listener, s) }()
			}
			const traceID = "0af7651916cd43dd8448eb211c80319c"
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+listener.Addr().String())
			t.Setenv("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
			t.Setenv("OTEL_SERVICE_NAME", "my-cordon")
			t.Setenv("TRACEPARENT", "00-"+traceID+"-b7ad6b7169203331-01")
			traces, err := telemetry.TracesFromEnv(context.Background())
			if err != nil {
				t.Fatal(err)
			}
			observe(traces)
			if err := traces.Close(); err != nil || len(s.got) == 0 {
				t.Fatal("nothing was exported: ", err)
			}
			export := <-s.got
			spans, text := export.ResourceSpans[0].ScopeSpans[0].Spans, export.String()
			if len(spans) != 2 || spans[1].Name != "execute_tool probe" || !bytes.Equal(spans[0].ParentSpanId, spans[1].SpanId) ||
				fmt.Sprintf("%x", spans[1].TraceId) != traceID || !strings.Contains(text, "my-cordon") || strings.Contains(text, "private") {
				t.Fatal(text)
			}
		})
	}
}

func TestTracesAreOffUnlessAskedFor(t *testing.T) {
	for _, env := range [][3]string{{}, {"http://127.0.0.1:1", "none", ""}, {"http://127.0.0.1:1", "", "true"}} {
		t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "")
		t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", env[0])
		t.Setenv("OTEL_TRACES_EXPORTER", env[1])
		t.Setenv("OTEL_SDK_DISABLED", env[2])
		if traces, err := telemetry.TracesFromEnv(context.Background()); traces != nil || err != nil {
			t.Error(env, err)
		}
	}
}
