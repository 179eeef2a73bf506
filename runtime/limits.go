package runtime

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Limits bounds one call. Each field's comment gives its key under [limits], in the configuration
// and in a manifest.
type Limits struct {
	// Timeout (timeout) is the tool's own running time, not counting the wait for a sandbox or a person.
	Timeout time.Duration
	// Memory (memory) is a Module's linear memory, or a Command's whole process tree.
	Memory Size
	// Input (input) is the size of all input files together.
	Input Size
	// Output (output) is a Module's whole reply, or each of a Command's two streams.
	Output Size
	// Disk (disk) is a Command's writable space, and so the size of its output files together.
	Disk Size
	// Files (files) is the number of output files.
	Files int
	// Processes (processes) counts a Command's processes and threads.
	Processes int
	// CPUs (cpus) is a Command's share of the processors.
	CPUs float64
}

// DefaultLimits returns the limits of a call for which nobody set any.
func DefaultLimits() Limits {
	return Limits{
		Timeout: 2 * time.Minute, Memory: 2 * GiB, Input: 256 * MiB, Output: 512 * MiB,
		Disk: 256 * MiB, Files: 256, Processes: 256, CPUs: 2,
	}
}

// Or returns l with each zero field taken from fallback.
func (l Limits) Or(fallback Limits) Limits {
	return Limits{
		Timeout: cmp.Or(l.Timeout, fallback.Timeout), Memory: cmp.Or(l.Memory, fallback.Memory),
		Input: cmp.Or(l.Input, fallback.Input), Output: cmp.Or(l.Output, fallback.Output),
		Disk: cmp.Or(l.Disk, fallback.Disk), Files: cmp.Or(l.Files, fallback.Files),
		Processes: cmp.Or(l.Processes, fallback.Processes), CPUs: cmp.Or(l.CPUs, fallback.CPUs),
	}
}

// Size is a number of bytes. As text it takes a unit: "512KiB", "100MB", "1.5GiB".
type Size int64

// Binary units.
const (
	KiB Size = 1 << (10 * (iota + 1))
	MiB
	GiB
)

var sizeUnits = []struct {
	name string
	size Size
}{{"GiB", GiB}, {"MiB", MiB}, {"KiB", KiB}, {"GB", 1e9}, {"MB", 1e6}, {"KB", 1e3}, {"B", 1}}

// String rounds to one decimal of the largest binary unit that fits.
func (s Size) String() string {
	for _, unit := range sizeUnits[:3] {
		if s >= unit.size {
			return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(s)/float64(unit.size)), ".0") + " " + unit.name
		}
	}
	return fmt.Sprintf("%d B", int64(s))
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	number, scale := strings.ToUpper(string(text)), Size(1)
	for _, unit := range sizeUnits {
		if rest, ok := strings.CutSuffix(number, strings.ToUpper(unit.name)); ok {
			number, scale = rest, unit.size
			break
		}
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	value *= float64(scale)
	if err != nil || math.IsNaN(value) || value < 0 || value > 1<<50 {
		return fmt.Errorf("%q is not a size: write one like \"512MiB\" or \"2GB\"", text)
	}
	*s = Size(value)
	return nil
}

// UnmarshalJSON takes a number of bytes, which is how a Size marshals, or text with a unit.
func (s *Size) UnmarshalJSON(data []byte) error {
	return s.UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}
