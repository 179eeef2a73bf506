package bench

import (
	"context"
	"encoding/xml"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/runtime"
)

func TestPercentilesAreByNearestRank(t *testing.T) {
	values := make([]time.Duration, 200)
	for i, at := range rand.New(rand.NewPCG(1, 2)).Perm(len(values)) {
		values[at] = time.Duration(i + 1)
	}
	got := []time.Duration{percentile(values, 50), percentile(values, 95), percentile(values, 99), percentile(values[:2], 50), percentile(values[:2], 99)}
	if want := []time.Duration{100, 190, 198, 1, 2}; !slices.Equal(got, want) {
		t.Errorf("got %d, want %d", got, want)
	}
}

// The tiers here are faults that no real one can be made to have.
func TestFaultsAreReportedAndNeverEstimated(t *testing.T) {
	const name = "</text>\x1b[2J a&b\uffff"
	report, err := Run(t.Context(), Options{
		Quick: true, Progress: func(string, string) {},
		Open:  func(runtime.Observer) (*Host, error) { return &Host{Close: func() {}}, nil },
		Tiers: []Tier{{Tier: runtime.Wasm}, {Tier: runtime.Container}, {Tier: runtime.GVisor, Missing: "no runsc"}, {Tier: runtime.MicroVM, Emulated: true}},
		Work: []Work{{Name: name, Do: func(_ context.Context, _ *Host, tier runtime.Tier) (Output, error) {
			if tier == runtime.Container {
				return nil, runtime.Errorf(runtime.ErrDenied, "the file is external")
			}
			return Output{[]byte(tier.String())}, nil
		}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(report.Rows) != 3 || report.Rows[1].Cold != nil || !slices.Equal(report.Differing, []string{name + " on microvm"}) {
		t.Fatalf("%+v", report)
	}
	var drawn string
	for decoder := xml.NewDecoder(strings.NewReader(report.SVG())); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if text, ok := token.(xml.CharData); ok {
			drawn += string(text)
		}
	}
	for text, parts := range map[string][]string{
		report.Table():     {"gvisor is missing: no runsc", "microvm (emulated)", "denied: the file is external", "DIFFERS"},
		drawn:              {"</text>", "gvisor is missing: no runsc", "microvm (emulated)", "not measured", "1ms"},
		report.Benchstat(): {"BenchmarkCall/work=__text___2J_a_b_/tier=microvm/emulated=true/start=cold "},
	} {
		for _, part := range parts {
			if !strings.Contains(text, part) || strings.Contains(text, "\x1b") {
				t.Errorf("%q is missing, or there is an escape, in:\n%s", part, text)
			}
		}
	}
}
