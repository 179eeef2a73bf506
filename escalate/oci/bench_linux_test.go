package oci

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/runtime"
)

// eachTierOnHost gives each tier a driver of its own, on a containerd that ctr can reach too.
func eachTierOnHost(b *testing.B, benchmark func(*testing.B, *Sandbox)) {
	for i, tier := range []func(*Driver) *Sandbox{(*Driver).Container, (*Driver).GVisor} {
		b.Run([]string{"container", "gvisor"}[i], func(b *testing.B) {
			config := testConfig(b)
			config.Containerd = daemonSocket(startHostContainerd(b).dir)
			benchmark(b, tier(newDriver(b, config)))
			b.ReportMetric(0, "ns/op")
		})
	}
}

// ctrRun returns a function that runs `true` by `ctr run --rm`, with the tier's runtime and the same
// root folder. That spares ctr the snapshot that an image would need.
func ctrRun(b *testing.B, s *Sandbox) func() {
	root, err := s.driver.store.Get(image.Tools)
	if err != nil {
		b.Fatal(err)
	}
	binary, _ := s.findRuntime()
	if s == s.driver.gvisor {
		if binary, err = s.driver.config.installWrapper(binary); err != nil {
			b.Fatal(err)
		}
	}
	socket := s.driver.config.Containerd
	dir := filepath.Dir(socket)
	var serial atomic.Int64
	return func() {
		// The default cgroup has a parent that would stay behind.
		ctr := exec.Command("ctr", "--address", socket, "run", "--rm", "--read-only", "--cgroup=", "--fifo-dir", dir,
			"--runc-binary", binary, "--runc-root", dir+"/runtime", "--rootfs", root.Root, fmt.Sprintf("%s-%dc", filepath.Base(dir), serial.Add(1)), "/bin/true")
		if said, err := ctr.CombinedOutput(); err != nil {
			b.Errorf("ctr: %v: %s", err, said)
		}
	}
}

func noOp(b *testing.B, s *Sandbox) func() {
	return func() {
		if result, err := runtime.Once(b.Context(), s, command(image.Tools, "true")); err != nil || result.ExitCode != 0 {
			b.Errorf("Run = %+v, %v", result, err)
		}
	}
}

// BenchmarkNoOp times `true` from the pool and by ctr, in turns, and reports the medians. The pool's
// target is ctr/pooled of 10 or more. Run it with -benchtime 30x.
func BenchmarkNoOp(b *testing.B) {
	eachTierOnHost(b, func(b *testing.B, s *Sandbox) {
		runs := []func(){noOp(b, s), ctrRun(b, s)}
		samples := make([][]float64, len(runs))
		for b.Loop() {
			for i, run := range runs {
				// Neither is timed beside a refill or a teardown.
				if err := s.Fill(b.Context(), command(image.Tools)); err != nil {
					b.Fatal(err)
				}
				eventually(b, "only the pool is left", func() []string { return records(b, s.driver.instance.link, "")[s.driver.config.Pool:] })
				began := time.Now()
				run()
				samples[i] = append(samples[i], time.Since(began).Seconds()*1000)
			}
		}
		median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
		b.ReportMetric(median(samples[0]), "pooled-ms")
		b.ReportMetric(median(samples[1]), "ctr-ms")
		b.ReportMetric(median(samples[1])/median(samples[0]), "ctr/pooled")
	})
}

// BenchmarkSustained has four callers make calls without a pause. The pool starts empty, and the time
// runs until the last sandbox is gone, so every start and teardown counts. Run it with -benchtime 100x.
func BenchmarkSustained(b *testing.B) {
	eachTierOnHost(b, func(b *testing.B, s *Sandbox) {
		rate := func(run, finish func()) float64 {
			var calls atomic.Int64
			var callers sync.WaitGroup
			began := time.Now()
			for range 4 {
				callers.Go(func() {
					for calls.Add(1) <= int64(b.N) {
						run()
					}
				})
			}
			callers.Wait()
			finish()
			return float64(b.N) / time.Since(began).Seconds()
		}
		s.pool.Stock()
		b.ReportMetric(rate(noOp(b, s), s.pool.Close), "calls/s")
		b.ReportMetric(rate(ctrRun(b, s), func() {}), "ctr-calls/s")
	})
}
