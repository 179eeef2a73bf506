package bench

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/runtime"
)

// rounded shows three digits, or all those before the point.
func rounded(value float64) string {
	if value <= 0 {
		return "0"
	}
	return strconv.FormatFloat(value, 'f', min(max(2-int(math.Floor(math.Log10(value))), 0), 4), 64)
}

// Table returns the report for a terminal.
func (r *Report) Table() string {
	var out strings.Builder
	fmt.Fprintf(&out, "cordon %s on %s\n", r.Machine.Cordon, r.Machine)
	for _, tier := range r.Tiers {
		if tier.Missing != "" {
			fmt.Fprintf(&out, "%s is missing: %s\n", tier.Tier, inert.Line(tier.Missing))
		} else {
			fmt.Fprintf(&out, "%s, with %s: %s\n", tier.Tier, tier.Backend, inert.Line(strings.Join(tier.Parts, "; ")))
		}
	}
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nTimes are in milliseconds. Teardown goes on past the reply. N:R is R calls a second from N callers.")
	fmt.Fprintln(table, "WORK\tTIER\tSTART\tCALLS\tP50\tP95\tP99\tACQUIRE\tRUN\tTEARDOWN\tMEMORY\tSUSTAINED")
	var notes string
	for _, row := range r.Rows {
		for _, s := range row.starts() {
			memory, rates := "-", ""
			if s.Memory > 0 {
				memory = runtime.Size(s.Memory).String()
			}
			if s.Latency == row.Pooled {
				for _, rate := range row.Sustained {
					rates += fmt.Sprintf("%d:%s ", rate.Concurrency, rounded(rate.PerSecond))
				}
			}
			if row.Tier == noSandbox {
				s.name = "-"
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%d\t", inert.Line(row.Work), row.label(), s.name, s.Calls)
			for _, ms := range []float64{s.P50, s.P95, s.P99, s.Acquire, s.Run, s.Teardown} {
				fmt.Fprintf(table, "%s\t", rounded(ms))
			}
			fmt.Fprintf(table, "%s\t%s\n", memory, strings.TrimSpace(rates))
		}
		if row.Note != "" {
			notes += inert.Line(fmt.Sprintf("%s on %s is not measured in full: %s", row.Work, row.label(), row.Note)) + "\n"
		}
	}
	_ = table.Flush() // A Builder never fails.
	if len(r.Differing) > 0 {
		return fmt.Sprintf("%s\n%sThe output DIFFERS for %s.\n", &out, notes, inert.Line(strings.Join(r.Differing, ", ")))
	}
	return fmt.Sprintf("%s\n%sEvery timed call of the same work gave the same output.\n", &out, notes)
}

// Benchstat returns the report in the format of `go test -bench`. Join several runs to compare them.
func (r *Report) Benchstat() string {
	out := fmt.Sprintf("goos: %s\ngoarch: %s\npkg: cordon/bench\ncpu: %s\n", r.Machine.OS, r.Machine.Arch, r.Machine.CPU)
	notInWord := regexp.MustCompile(`[^\pL\p{Nd}.-]`)
	for _, row := range r.Rows {
		name := fmt.Sprintf("BenchmarkCall/work=%s/tier=%s", notInWord.ReplaceAllString(row.Work, "_"), row.Tier)
		if row.Emulated {
			name += "/emulated=true"
		}
		for _, s := range row.starts() {
			out += fmt.Sprintf("%s/start=%s %d %.0f ns/op %.0f p95-ns/op %.0f p99-ns/op %.0f acquire-ns/op %.0f run-ns/op %.0f teardown-ns/op %d sandbox-B\n",
				name, s.name, s.Calls, s.P50*1e6, s.P95*1e6, s.P99*1e6, s.Acquire*1e6, s.Run*1e6, s.Teardown*1e6, s.Memory)
		}
		for _, rate := range row.Sustained {
			out += fmt.Sprintf("%s/callers=%d 1 %s calls/s\n", name, rate.Concurrency, rounded(rate.PerSecond))
		}
	}
	return out
}
