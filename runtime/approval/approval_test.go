package approval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/policy"
)

var ana = runtime.Caller{Principal: "ana", Conversation: "1"}

func action(caller runtime.Caller, like, body string) Action {
	return Action{
		Subject: Subject{Caller: caller, Tool: "post"}, Verdict: policy.Verdict{Ruling: policy.Ask, Reason: "a test"},
		Headline: "may it?", Like: like, LikeText: "its like",
		Parts: func(context.Context) ([]Part, error) { return []Part{{Title: "Body", Text: []byte(body)}}, nil },
	}
}

// person gives one answer after a delay, and counts the questions.
type person struct {
	answer Answer
	delay  time.Duration
	asked  atomic.Int32
}

func (p *person) ask(ctx context.Context, _ Question) (Answer, error) {
	p.asked.Add(1)
	select {
	case <-time.After(p.delay):
	case <-ctx.Done():
	}
	return p.answer, nil
}

func expect(t *testing.T, p *Petition, a Action, want string) {
	t.Helper()
	_, err := p.Clear(t.Context(), a)
	if want == "" && err != nil || want != "" && (!errors.Is(err, runtime.ErrDenied) || !strings.Contains(err.Error(), want)) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestOnlyAYesLetsAnActionPassAndNoAnswerUndoesARefusal(t *testing.T) {
	callers := []runtime.Caller{ana, {Principal: "ana", Conversation: "2"}, {Principal: "ben", Conversation: "1"}}
	answers := []Answer{Accepted, AcceptedLike, Declined, Redeemed, Deferred, "", "accept"}
	rapid.Check(t, func(rt *rapid.T) {
		desk, likes := New(Options{Settings: Settings{PerMinute: 1000}}), map[like]bool{}
		for range rapid.IntRange(1, 30).Draw(rt, "actions") {
			a := action(rapid.SampledFrom(callers).Draw(rt, "caller"), rapid.SampledFrom([]string{"a", "b"}).Draw(rt, "like"), "")
			a.Verdict = policy.Judge(policy.Action{
				Kind: policy.Kind(rapid.IntRange(0, 5).Draw(rt, "kind")), Facts: policy.Facts(rapid.UintMax(1023).Draw(rt, "facts")),
			})
			answer, broken, asked := rapid.SampledFrom(answers).Draw(rt, "answer"), rapid.Bool().Draw(rt, "broken"), false
			_, err := desk.Open(t.Context(), func(context.Context, Question) (Answer, error) {
				if asked = true; broken {
					return answer, errors.New("lost")
				}
				return answer, nil
			}, new(runtime.Clock)).Clear(t.Context(), a)

			kind, ruling := like{a.Caller, a.Like}, a.Verdict.Ruling
			yes := asked && !broken && (answer == Accepted || answer == AcceptedLike)
			if asked != (ruling == policy.Ask && !likes[kind]) || (err == nil) != (ruling == policy.Allow || ruling == policy.Ask && (likes[kind] || yes)) {
				rt.Fatalf("%v: asked %v, got %v", ruling, asked, err)
			}
			likes[kind] = likes[kind] || yes && (answer == AcceptedLike || a.Verdict.Once)
		}
	})
}

func TestCodeCannotWearAPersonDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		desk := New(Options{})
		open := func(p *person) *Petition { return desk.Open(t.Context(), p.ask, new(runtime.Clock)) }
		counted := func(p *person, want int32) {
			t.Helper()
			if p.asked.Load() != want {
				t.Errorf("%d questions, want %d", p.asked.Load(), want)
			}
		}
		firm := &person{answer: Declined}
		call := open(firm)
		for _, body := range []string{"a", "a", "a", "b", "c"} {
			expect(t, call, action(ana, "x", body), "the user declined it. Do not try another way")
		}
		expect(t, call, action(ana, "x", "d"), "declined 3 times")
		counted(firm, 3)

		willing := &person{answer: Accepted}
		for i := range 17 {
			expect(t, open(willing), action(ana, "x", fmt.Sprint(i)), "")
		}
		expect(t, open(willing), action(ana, "x", ""), "20 questions in a minute")
		expect(t, open(willing), action(runtime.Caller{Principal: "ben"}, "x", ""), "")
		time.Sleep(time.Minute)
		expect(t, open(willing), action(ana, "x", ""), "")

		// Its yes comes with the time-out, and is too late.
		away := &person{answer: Accepted, delay: time.Hour}
		call = open(away)
		expect(t, call, action(ana, "x", "a"), "nobody answered within 5m0s")
		expect(t, call, action(ana, "x", "b"), "may ask no more")
		counted(away, 1)

		call = open(away)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := call.Clear(ctx, action(ana, "x", "a")); !errors.Is(err, ErrNoYes) || !strings.Contains(err.Error(), "gave up") {
			t.Error(err)
		}
		expect(t, call, action(ana, "x", "b"), "may ask no more")
		counted(away, 2)
	})
}

func TestCallsAtOnceShareOneQuestionAndTheirClocksStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		desk, slow := New(Options{}), &person{answer: Accepted, delay: 20 * time.Second}
		var calls sync.WaitGroup
		for i := range 5 {
			calls.Go(func() {
				clock := new(runtime.Clock)
				before, read := clock.Now(), action(ana, "x", fmt.Sprint(i))
				read.Verdict.Once = true
				if expect(t, desk.Open(t.Context(), slow.ask, clock), read, ""); !clock.Now().Equal(before) {
					t.Errorf("a clock ran for %s", clock.Now().Sub(before))
				}
			})
		}
		if calls.Wait(); slow.asked.Load() != 1 {
			t.Errorf("%d questions", slow.asked.Load())
		}
		time.Sleep(likeLasts)
		expect(t, desk.Open(t.Context(), nil, new(runtime.Clock)), action(ana, "x", ""), "nobody to ask")
	})
}

func TestAYesFromTheTrayPassesTheSameActionOnce(t *testing.T) {
	tray := Tray(filepath.Join(t.TempDir(), "tray"))
	desk := New(Options{Tray: tray, Settings: Settings{PerMinute: 1000}})
	call := func() *Petition { return desk.Open(t.Context(), nil, new(runtime.Clock)) }
	approve := func() Waiting {
		id, _ := call().Clear(t.Context(), action(ana, "x", "a"))
		expect(t, call(), action(ana, "x", "a"), "cordon approve "+id)
		w, err := tray.Find(" " + strings.ToUpper(id))
		if err = errors.Join(err, tray.Answer(w, true)); err != nil || tray.Answer(w, true) == nil {
			t.Fatal("a question must take exactly one answer: ", err)
		}
		return w
	}
	approve()
	expect(t, call(), action(ana, "x", "A"), "cordon approve")
	expect(t, call(), action(runtime.Caller{Principal: "ben"}, "x", "a"), "cordon approve")
	refused := action(ana, "x", "a")
	refused.Verdict = policy.Judge(policy.Action{})
	expect(t, call(), refused, "no grant")
	var passed atomic.Int32
	var calls sync.WaitGroup
	for i := range 8 {
		calls.Go(func() {
			if _, err := call().Clear(t.Context(), action(runtime.Caller{Principal: "ana", Conversation: fmt.Sprint(i)}, "x", "a")); err == nil {
				passed.Add(1)
			}
		})
	}
	if calls.Wait(); passed.Load() != 1 {
		t.Errorf("it passed %d times", passed.Load())
	}

	old := time.Now().Add(-trayLasts)
	if err := os.Chtimes(tray.path(approve().Digest, yesEnding), old, old); err != nil {
		t.Fatal(err)
	}
	expect(t, call(), action(ana, "x", "a"), "cordon approve")
	for i := range maxWaiting - 2 {
		expect(t, call(), action(ana, "x", fmt.Sprint(i)), "cordon approve")
	}
	expect(t, call(), action(ana, "x", "one more"), "100 are waiting")
	expect(t, call(), action(runtime.Caller{Principal: "ben"}, "x", "one more"), "Tell the user to run")
}

func TestAQuestionIsBoundedAndCountsWhatItCuts(t *testing.T) {
	address := "POST https://example.com/?" + strings.Repeat("q", 16<<10)
	parts := []Part{{Title: "Request", Text: []byte(address), Whole: true}, {Title: "Empty"}}
	parts = append(parts, slices.Repeat([]Part{{Text: []byte(strings.Repeat("\u00a7", 5000))}}, 10)...)
	text := action(ana, "", "").question(parts).Text
	accounted := 2 * strings.Count(text, "\u00a7")
	for line := range strings.Lines(text) {
		var cut int
		if _, err := fmt.Sscanf(line, "    [%d more bytes", &cut); err != nil {
			_, _ = fmt.Sscanf(line, "There is no room to show another %d", &cut)
		}
		accounted += cut
	}
	if !strings.Contains(text, address) || strings.Contains(text, "Empty") || accounted != 100_000 || len(text) > 34<<10 {
		t.Errorf("%d bytes are shown or counted, in %d", accounted, len(text))
	}
}
