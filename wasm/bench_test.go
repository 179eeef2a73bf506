package wasm

import (
	"context"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/tools"
)

func parseCall(module *runtime.Module, name string, data []byte) *runtime.Job {
	call := withDocument(newCall(module, "document", "document"), name, data)
	call.Limits.Memory = runtime.DefaultLimits().Memory
	return call
}

// BenchmarkInterruptChecks parses with the checks and without them, in turns, and compares the medians.
func BenchmarkInterruptChecks(b *testing.B) {
	checked, unchecked := cached(), cached()
	unchecked.rewrite.Unchecked = true
	defer checked.Close()
	defer unchecked.Close()
	page := "<html>" + strings.Repeat("<h2>Tides</h2><p>High <b>water</b> &amp; <a href='/low'>low</a> water at the north pier.</p><ul><li>one<li>two</ul>", 8000)
	for _, job := range []struct {
		name string
		call *runtime.Job
	}{
		{"csv", parseCall(tools.Text(), "a.csv", table(1<<20))},
		{"html", parseCall(tools.Text(), "a.html", []byte(page))},
		{"docx", parseCall(tools.Office(), "a.docx", must(os.ReadFile("../examples/report.docx")))},
		{"pdf", parseCall(tools.PDF(), "a.pdf", must(os.ReadFile("../examples/report.pdf")))},
	} {
		b.Run(job.name, func(b *testing.B) {
			run := func(s *Sandbox) time.Duration { return must(runtime.Once(context.Background(), s, job.call)).Usage.Run }
			with, without := []time.Duration{run(checked)}, []time.Duration{run(unchecked)}
			for b.Loop() {
				with, without = append(with, run(checked)), append(without, run(unchecked))
			}
			slices.Sort(with)
			slices.Sort(without)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(runtime.Milliseconds(with[len(with)/2]), "ms")
			b.ReportMetric(100*(float64(with[len(with)/2])/float64(without[len(with)/2])-1), "%-added")
		})
	}
}

// BenchmarkResidentMemory compares the process's resident memory after 1,000 calls and after 100,000.
func BenchmarkResidentMemory(b *testing.B) {
	call := parseCall(tools.Text(), "a.csv", table(1000))
	s := cached()
	defer s.Close()
	text(b, s, call)
	debug.FreeOSMemory() // What the compiler left would hide a leak.
	after := func(calls int) float64 {
		for range calls {
			text(b, s, call)
		}
		pages, err := os.ReadFile("/proc/self/statm")
		if err != nil {
			b.Skip(err)
		}
		return float64(must(strconv.Atoi(strings.Fields(string(pages))[1]))*os.Getpagesize()) / float64(runtime.MiB)
	}
	for b.Loop() {
		early, late := after(1000), after(99_000)
		b.ReportMetric(early, "MiB-early")
		b.ReportMetric(late, "MiB-late")
		b.ReportMetric(100*(late/early-1), "%-growth")
	}
}

// BenchmarkSmallCall is for profiling. Use -cpu 1,2 to see how it scales.
func BenchmarkSmallCall(b *testing.B) {
	call := parseCall(tools.Text(), "a.csv", table(1000))
	text(b, Shared(), call)
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(turns *testing.PB) {
		for turns.Next() {
			must(runtime.Once(context.Background(), Shared(), call))
		}
	})
}
