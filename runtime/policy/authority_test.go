package policy

import "testing"

// everyAction yields them all, with kinds and facts that nothing produces.
func everyAction(yield func(Action) bool) {
	for kind := Kind(-1); kind <= HostWrite+1; kind++ {
		for facts := range 4 * PlainNewFile {
			if !yield(Action{kind, facts}) {
				return
			}
		}
	}
}

func TestTheTableOfAuthority(t *testing.T) {
	seen := map[Verdict]bool{}
	for action := range everyAction {
		is := func(fact Facts) bool { return action.Facts&fact != 0 }
		allowed, known := map[Kind]bool{
			Read:       is(HostNamed) && !is(AsksForReads),
			Send:       is(WritesUnasked),
			ServerCall: !is(WritesUnasked) || is(OnlyReads) || is(AlwaysMay) || is(Addressed) && !is(Stranger) && !is(Linked),
			HostWrite:  is(PlainNewFile),
		}[action.Kind]
		want := Ask
		if !known || !is(Granted) {
			want = Refuse
		} else if allowed {
			want = Allow
		}
		got := Judge(action)
		if once := want == Ask && action.Kind == Read && !is(AsksForReads); got.Ruling != want || got.Once != once || got.Reason == "" {
			t.Fatalf("%+v: got %+v, want %v", action, got, want)
		}
		seen[got] = true
	}
	if len(seen) != len(authority)+1 {
		t.Errorf("%d verdicts came of %d rows and the refusal", len(seen), len(authority))
	}
}

func TestNoWarningSignMakesAVerdictLooser(t *testing.T) {
	for action := range everyAction {
		for _, sign := range []Facts{AsksForReads, Stranger, Linked} {
			if worse := (Action{action.Kind, action.Facts | sign}); Judge(worse).Ruling > Judge(action).Ruling {
				t.Fatalf("%+v is looser than %+v", worse, action)
			}
		}
	}
}
