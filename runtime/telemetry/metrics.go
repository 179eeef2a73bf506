// Package telemetry reports calls and brokered requests as Prometheus metrics and OpenTelemetry
// traces. Like the audit log, neither holds content or secrets.
package telemetry

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/internal/outcome"
)

// Metrics is a [runtime.Observer] and a [broker.Observer], and serves what it saw over HTTP.
// No label takes its value from a sandbox, so none can grow without bound.
type Metrics struct {
	http.Handler
	running                             prometheus.Gauge
	calls, escalations, requests, bytes *prometheus.CounterVec
	callTime, phaseTime, requestTime    *prometheus.HistogramVec
}

// NewMetrics returns Metrics with a registry of their own.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	// The process's own collectors are slow to make, and most runs are never scraped.
	page := sync.OnceValue(func() http.Handler {
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	})
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		// From a small Wasm call, at 0.1 ms, to a few minutes.
		return factory.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(1e-4, 3, 14)}, labels)
	}
	return &Metrics{
		Handler:     http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { page().ServeHTTP(w, r) }),
		running:     factory.NewGauge(prometheus.GaugeOpts{Name: "cordon_calls_in_flight", Help: "Calls that are running or waiting."}),
		calls:       counter("cordon_calls_total", "Finished calls.", "tool", "tier", "origin", "outcome"),
		escalations: counter("cordon_escalations_total", "Calls that moved up a tier.", "from", "to"),
		callTime:    histogram("cordon_call_duration_seconds", "The whole time of a call.", "tool", "tier"),
		phaseTime:   histogram("cordon_call_phase_seconds", "A call's time to acquire, run and tear down its sandbox.", "tier", "phase"),
		requests:    counter("cordon_broker_requests_total", "Brokered requests.", "tool", "grant", "outcome"),
		bytes:       counter("cordon_broker_bytes_total", "Bytes of brokered bodies.", "tool", "grant", "direction"),
		requestTime: histogram("cordon_broker_request_duration_seconds", "The time of an allowed request, to the end of its reply.", "tool", "grant"),
	}
}

// Begin implements [runtime.Observer].
func (m *Metrics) Begin(ctx context.Context, call *runtime.Call) (context.Context, func(*runtime.Job) error, func(runtime.Outcome)) {
	start := time.Now()
	m.running.Inc()
	return ctx, nil, func(end runtime.Outcome) {
		m.running.Dec()
		tier := cmp.Or(end.Report.Tier.String(), "none")
		m.calls.WithLabelValues(call.Tool, tier, end.Report.Origin.String(), outcome.Name(call, end)).Inc()
		m.callTime.WithLabelValues(call.Tool, tier).Observe(time.Since(start).Seconds())
		if from := end.Report.EscalatedFrom; from != 0 {
			m.escalations.WithLabelValues(from.String(), tier).Inc()
		}
		if result := end.Result; result != nil {
			m.phaseTime.WithLabelValues(tier, "acquire").Observe(result.Usage.Acquire.Seconds())
			m.phaseTime.WithLabelValues(tier, "run").Observe(result.Usage.Run.Seconds())
			m.phaseTime.WithLabelValues(tier, "teardown").Observe(result.Usage.Teardown.Seconds())
		}
	}
}

// Request implements [broker.Observer].
func (m *Metrics) Request(event broker.Event) {
	m.requests.WithLabelValues(event.Tool, event.Grant, string(event.Outcome)).Inc()
	if event.Grant != "" {
		m.bytes.WithLabelValues(event.Tool, event.Grant, "sent").Add(float64(event.Sent))
		m.bytes.WithLabelValues(event.Tool, event.Grant, "received").Add(float64(event.Received))
	}
	if event.Outcome == broker.Allowed {
		m.requestTime.WithLabelValues(event.Tool, event.Grant).Observe(event.Duration.Seconds())
	}
}
