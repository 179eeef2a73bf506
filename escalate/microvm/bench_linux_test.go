package microvm

import (
	"slices"
	"testing"
	"time"

	"github.com/cordon/cordon/runtime"
)

// BenchmarkPrint times print(1) from a cold boot, from a snapshot and from the pool, and reports the
// medians. The pool's target is cold/pooled of 20 or more. Run it with -benchtime 10x.
func BenchmarkPrint(b *testing.B) {
	call := &runtime.Job{
		Call: runtime.Call{Tool: "benchmark", Limits: runtime.DefaultLimits(), Command: &runtime.Command{Language: "python", Source: "print(1)"}},
	}
	for _, vmm := range []string{QEMU, Firecracker} {
		b.Run(vmm, func(b *testing.B) {
			config := usable(b, Config{VMM: vmm})
			restored, pooled := newSandbox(b, config), newSandbox(b, config)
			config.NoSnapshots = true
			cold := newSandbox(b, config)

			samples := map[*Sandbox][]time.Duration{}
			for b.Loop() {
				for _, s := range []*Sandbox{cold, restored, pooled} {
					// No refill or teardown may be running when a call starts, whichever kind it is.
					if err := pooled.Fill(b.Context(), call); err != nil {
						b.Fatal(err)
					}
					eventually(b, "only the pool is left", func() bool { return len(cells(config)) == DefaultPool })
					began := time.Now()
					if got := output(b, s, call); got != "1\n" {
						b.Fatalf("stdout = %q", got)
					}
					samples[s] = append(samples[s], time.Since(began))
				}
			}
			median := func(s *Sandbox) float64 {
				slices.Sort(samples[s])
				return samples[s][len(samples[s])/2].Seconds() * 1000
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(cold), "cold-ms")
			b.ReportMetric(median(restored), "restored-ms")
			b.ReportMetric(median(pooled), "pooled-ms")
			b.ReportMetric(median(cold)/median(pooled), "cold/pooled")
		})
	}
}
