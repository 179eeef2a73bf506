package policy

import (
	"slices"
	"strings"
	"testing"
)

func all(Tier) bool { return true }

func TestTheTable(t *testing.T) {
	for _, row := range []struct {
		origin Origin
		acts   bool
		want   []Tier
	}{
		{Internal, false, []Tier{Wasm, Container, GVisor, MicroVM}},
		{Internal, true, []Tier{Wasm, GVisor, MicroVM}},
		{External, false, []Tier{Wasm, GVisor, MicroVM}},
		{External, true, []Tier{Wasm, GVisor, MicroVM}},
		{Code, false, []Tier{MicroVM}},
		{Code, true, []Tier{MicroVM}},
	} {
		got := Decide(Request{Origin: row.origin, Acts: row.acts, Forms: Tiers()}, func(Tier) bool { return false })
		if got.Tier != 0 || !slices.Equal(got.Missing, row.want) {
			t.Errorf("%v, acts %v: allowed %v, want %v", row.origin, row.acts, got.Missing, row.want)
		}
	}
}

func subset(mask int) []Tier {
	return slices.DeleteFunc(Tiers(), func(tier Tier) bool { return mask&(1<<(tier-1)) == 0 })
}

// The inputs are few enough to try them all, values that no parser produces included.
func TestNoRequestGetsATierThatTheTableForbids(t *testing.T) {
	decided := 0
	for origin := Internal - 1; origin <= Code+1; origin++ {
		for floor := Tier(-1); floor <= MicroVM+1; floor++ {
			for only := Tier(-1); only <= MicroVM+1; only++ {
				for mask := range 1 << 9 {
					request := Request{Origin: origin, Acts: mask>>8 == 1, Forms: subset(mask), Floor: floor, Only: only}
					host := subset(mask >> 4)
					got := Decide(request, func(tier Tier) bool { return slices.Contains(host, tier) })
					want := Tier(0)
					for _, tier := range slices.Backward(host) {
						forbidden := origin < Internal || origin > Code || origin == Code && tier != MicroVM ||
							tier == Container && (origin != Internal || request.Acts)
						if !forbidden && tier >= floor && (only == 0 || only == tier) && slices.Contains(request.Forms, tier) {
							want = tier
						}
					}
					if got.Tier != want || got.Reason == "" {
						t.Fatalf("%+v on %v: got %+v, want %v", request, host, got, want)
					}
					if want != 0 {
						decided++
					}
				}
			}
		}
	}
	if decided == 0 {
		t.Fatal("every request was refused")
	}
}

func TestTheReasonNamesWhatDecided(t *testing.T) {
	got := Decide(Request{Origin: External, Forms: Tiers(), Floor: Container}, func(tier Tier) bool { return tier == MicroVM })
	want := "external input may run in wasm, gvisor or microvm; the floor is container; this host does not offer gvisor"
	if got.Tier != MicroVM || got.Reason != want {
		t.Errorf("got %+v", got)
	}
	if got = Decide(Request{Origin: External, Forms: Tiers(), Only: Container}, all); len(got.Missing) > 0 || !strings.Contains(got.Reason, "container was asked for") {
		t.Errorf("got %+v", got)
	}
}

func TestAnUnlabelledInputIsExternal(t *testing.T) {
	if (Request{}).Origin != External {
		t.Fatal("the zero origin is not external")
	}
}
