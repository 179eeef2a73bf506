package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/bench"
	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

// peakMemory returns the most that a process has had resident.
func peakMemory(b *testing.B, pid int) runtime.Size {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var size runtime.Size
	if _, unread := fmt.Sscan(line, &size); err != nil || unread != nil {
		b.Fatal(err, unread)
	}
	return size * runtime.KiB
}

// BenchmarkFlood times ben's parse of 1 KB over HTTP: alone, and then while ana keeps 60 parses of 48 MB under way.
func BenchmarkFlood(b *testing.B) {
	// The bound is server.memory, and what docs/principals.md allows beside it.
	const beside = 768 * runtime.MiB
	const small = "limits.memory = '256MiB'\nserver.memory = '2GiB'"
	for _, c := range []struct {
		name, version, settings string
		memory                  runtime.Size
	}{
		{"defaults", withSessions, "", runtime.NewDispatcher(runtime.Options{}).Quota().Memory},
		{"2GiB", withSessions, small, 2 * runtime.GiB},
		{"2GiB-sessionless", sessionless, small, 2 * runtime.GiB},
	} {
		b.Run(c.name, func(b *testing.B) {
			u := wasmOnly(b)
			u.Write("small.csv", string(bench.Table(1000)))
			u.Write("large.csv", string(bench.Table(48e6)))
			team(u, "roots = ['DIR']\n"+c.settings)
			server := u.Command("serve", "--http", "0")
			url := urlOf(b, server)
			ana, ben := signIn(b, url, anaToken, c.version), signIn(b, url, benToken, c.version)
			parse := func() time.Duration {
				// The pause lets the threads fall asleep, as they do between a real client's calls.
				time.Sleep(10 * time.Millisecond)
				began := time.Now()
				result, err := ben.CallTool(b.Context(), &mcp.CallToolParams{Name: "parse_document", Arguments: map[string]any{"path": "small.csv"}})
				if err != nil || result.IsError {
					b.Fatal(encode(result), err)
				}
				return time.Since(began)
			}
			var quiet, flooded []time.Duration
			for range 500 {
				quiet = append(quiet, parse())
			}

			ctx, stop := context.WithCancel(b.Context())
			var flood sync.WaitGroup
			var served atomic.Int64
			for range 60 {
				flood.Go(func() {
					for ctx.Err() == nil {
						if result, err := ana.CallTool(ctx, &mcp.CallToolParams{Name: "parse_document", Arguments: map[string]any{"path": "large.csv"}}); err == nil && !result.IsError {
							served.Add(1)
						} else if ctx.Err() == nil {
							b.Error(encode(result), err)
							return
						}
					}
				})
			}
			for b.Loop() {
				flooded = append(flooded, parse())
			}
			stop()
			flood.Wait()

			slices.Sort(quiet)
			slices.Sort(flooded)
			median, p99, peak := quiet[len(quiet)/2], flooded[len(flooded)*99/100], peakMemory(b, server.Process.Pid)
			b.ReportMetric(0, "ns/op")
			for unit, value := range map[string]float64{
				"quiet-p50-ms": runtime.Milliseconds(median), "flooded-p50-ms": runtime.Milliseconds(flooded[len(flooded)/2]), "flooded-p99-ms": runtime.Milliseconds(p99),
				"p99/quiet": float64(p99) / float64(median), "peak-MiB": float64(peak / runtime.MiB), "large-parses": float64(served.Load()),
			} {
				b.ReportMetric(value, unit)
			}
			if p99 > 10*median || peak > c.memory+beside {
				b.Errorf("the 99th percentile is %s, beside a quiet median of %s, and the server took %s", p99, median, peak)
			}
		})
	}
}

// BenchmarkInline gives a new server's peak memory for a parse of 50 MiB of base64.
func BenchmarkInline(b *testing.B) {
	args := map[string]any{"name": "a.csv", "content_base64": base64.StdEncoding.EncodeToString(bench.Table(50 << 20 * 3 / 4))}
	for _, transport := range []string{"stdio", withSessions, sessionless} {
		b.Run(transport, func(b *testing.B) {
			var peak runtime.Size
			for b.Loop() {
				u := wasmOnly(b)
				team(u, "")
				server := u.Command("serve", "--http", "0")
				var session *mcp.ClientSession
				if transport == "stdio" {
					server = u.Command("serve")
					session, _ = mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(b.Context(), &mcp.CommandTransport{Command: server}, nil)
				} else {
					session = signIn(b, urlOf(b, server), anaToken, transport)
				}
				if reply, _ := cordontest.Call(b, session, "parse_document", args); reply.Error != nil {
					b.Fatal(reply.Error)
				}
				peak = max(peak, peakMemory(b, server.Process.Pid))
				_ = session.Close()
			}
			b.ReportMetric(float64(peak/runtime.MiB), "peak-MiB")
		})
	}
}
