package bench

import (
	"cmp"
	"fmt"
	"os"
	goruntime "runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
)

// reportVersion is the version of the JSON form.
const reportVersion = 1

// Report is the outcome of a run.
type Report struct {
	Version int     `json:"version"`
	Machine Machine `json:"machine"`
	Tiers   []Tier  `json:"tiers"`
	Rows    []Row   `json:"rows"`
	// Differing names each row that gave another output than the first call of its work did.
	Differing []string `json:"differing,omitempty"`
}

func (r *Report) differ(work, tier string) {
	if name := work + " on " + tier; !slices.Contains(r.Differing, name) {
		r.Differing = append(r.Differing, name)
	}
}

// Tier describes a tier on this host.
type Tier struct {
	Tier    runtime.Tier `json:"tier"`
	Backend string       `json:"backend,omitempty"`
	// Missing says why the host does not offer it.
	Missing  string `json:"missing,omitempty"`
	Emulated bool   `json:"emulated,omitempty"`
	// Parts holds what `cordon doctor` found, versions included.
	Parts []string `json:"parts,omitempty"`
}

// noSandbox is the baseline's name, where a tier's would be.
const noSandbox = "none"

func (t Tier) label() string { return cmp.Or(t.Tier.String(), noSandbox) }

// Row is one piece of work on one tier. With no sandbox it has only Pooled.
type Row struct {
	Work      string   `json:"work"`
	Tier      string   `json:"tier"`
	Emulated  bool     `json:"emulated,omitempty"`
	Cold      *Latency `json:"cold,omitempty"`
	Pooled    *Latency `json:"pooled,omitempty"`
	Sustained []Rate   `json:"sustained,omitempty"`
	// Note says why some of it was not measured.
	Note string `json:"note,omitempty"`
}

func (r Row) label() string {
	if r.Emulated {
		return r.Tier + " (emulated)"
	}
	return r.Tier
}

// start is one of a row's two ways to begin a call.
type start struct {
	name string
	*Latency
}

func (r Row) starts() []start {
	return slices.DeleteFunc([]start{{"cold", r.Cold}, {"pooled", r.Pooled}}, func(s start) bool { return s.Latency == nil })
}

// Latency is the time from a call to its reply. Acquire, Run and Teardown are medians, and Teardown
// goes on past the reply.
type Latency struct {
	Calls    int     `json:"calls"`
	P50      float64 `json:"p50_ms"`
	P95      float64 `json:"p95_ms"`
	P99      float64 `json:"p99_ms"`
	Acquire  float64 `json:"acquire_ms"`
	Run      float64 `json:"run_ms"`
	Teardown float64 `json:"teardown_ms"`
	// Memory is the most that one sandbox had.
	Memory int64 `json:"memory_bytes,omitempty"`
}

// Rate is what some callers keep up.
type Rate struct {
	Concurrency int     `json:"concurrency"`
	PerSecond   float64 `json:"calls_per_second"`
}

// Machine is the hardware and the software of a run. What the system does not tell is left out.
type Machine struct {
	CPU    string `json:"cpu,omitempty"`
	Cores  int    `json:"cores"`
	Memory string `json:"memory,omitempty"`
	OS     string `json:"os"`
	Arch   string `json:"arch"`
	Kernel string `json:"kernel,omitempty"`
	Go     string `json:"go"`
	Cordon string `json:"cordon,omitempty"`
	Wazero string `json:"wazero,omitempty"`
}

func (m Machine) String() string {
	parts := []string{m.CPU, fmt.Sprint(m.Cores, " cores"), m.Memory, strings.TrimSpace(m.OS + "/" + m.Arch + " " + m.Kernel), m.Go, "wazero " + m.Wazero}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

func thisMachine() Machine {
	field := func(file, name string) string {
		text, _ := os.ReadFile(file) // Only Linux has these.
		_, rest, _ := strings.Cut(string(text), name)
		line, _, _ := strings.Cut(rest, "\n")
		return strings.Trim(line, " \t:")
	}
	m := Machine{
		CPU: field("/proc/cpuinfo", "model name"), Cores: goruntime.GOMAXPROCS(0), Kernel: field("/proc/sys/kernel/osrelease", ""),
		OS: goruntime.GOOS, Arch: goruntime.GOARCH, Go: goruntime.Version(),
	}
	var kibibytes runtime.Size
	if _, err := fmt.Sscanf(field("/proc/meminfo", "MemTotal"), "%d", &kibibytes); err == nil {
		m.Memory = (kibibytes * runtime.KiB).String()
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		m.Cordon = info.Main.Version
		if at := slices.IndexFunc(info.Deps, func(dep *debug.Module) bool { return dep.Path == "github.com/tetratelabs/wazero" }); at >= 0 {
			m.Wazero = info.Deps[at].Version
		}
	}
	return m
}
