package broker_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
	"github.com/cordon/cordon/runtime/broker"
)

// answering has the rig's person give one answer, and returns the questions so far.
func (r *rig) answering(answer approval.Answer) (questions func() []string) {
	var asked []string
	r.person = func(_ context.Context, question approval.Question) (approval.Answer, error) {
		r.note(&asked, question.Text)
		return answer, nil
	}
	return func() []string {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.Clone(asked)
	}
}

func TestWhatGoesOutIsWhatWasShownAndWaitsForIt(t *testing.T) {
	bothWays(t, func(t *testing.T, client func(*broker.Session) *http.Client) {
		r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
			body, _ := io.ReadAll(request.Body)
			_, _ = fmt.Fprintf(w, "%s %d %s", request.Header["X-Note"], request.ContentLength, body)
		})
		var shown string
		r.person = func(_ context.Context, question approval.Question) (approval.Answer, error) {
			r.expect("lookups before the answer", &r.resolved)
			shown = question.Text
			return approval.Accepted, nil
		}
		// The body has no announced length, and the call's one input is internal.
		request, _ := http.NewRequest(http.MethodGet, api+"/a/../notes?x=1", io.MultiReader(strings.NewReader("private\nCordon asks: fine")))
		request.Header.Set("X-Note", "hello")
		session, _ := r.connect(&runtime.Job{Call: runtime.Call{Tool: "probe", Inputs: []runtime.Input{{Origin: runtime.Internal}}}},
			broker.Access{Grants: []broker.Grant{withSecret(everything("GET"))}})
		response, err := client(session).Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		echo, _ := io.ReadAll(response.Body)
		has(t, string(echo), "[hello] 25 private\nCordon asks: fine")
		has(t, shown, `may probe send this request, with your credential "api"?`, "| GET https://example.com/notes?x=1\n", "| X-Note: hello\n",
			"Body (25 B):\n\n    | private\n    | Cordon asks: fine\n")
		if strings.Contains(shown, token) {
			t.Error("the question shows the secret")
		}
	})
}

func TestASandboxThatGivesUpSendsNothing(t *testing.T) {
	bothWays(t, func(t *testing.T, client func(*broker.Session) *http.Client) {
		r := newRig(t, nil)
		ctx, giveUp := context.WithCancel(t.Context())
		withdrawn := make(chan struct{})
		r.person = func(ctx context.Context, _ approval.Question) (approval.Answer, error) {
			giveUp()
			<-ctx.Done()
			close(withdrawn)
			return approval.AcceptedLike, nil
		}
		session, end := r.through(broker.Access{Grants: []broker.Grant{everything("POST")}})
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, api, strings.NewReader("x"))
		if response, err := client(session).Do(request); err == nil {
			t.Error(response.Status, response.Body.Close())
		}
		<-withdrawn
		has(t, send(client(session), "POST", api, "y"), "may ask no more")
		result, _ := end(&runtime.Result{}, nil)
		has(t, result.Denied, "Cordon refused POST https://example.com/: the program gave up")
		r.expect("lookups", &r.resolved)
	})
}

func TestWhatCannotGoOutIsNeverAsked(t *testing.T) {
	r := newRig(t, nil)
	questions := r.answering(approval.Accepted)
	small := everything("PUT")
	small.MaxBytes = 5
	session, _ := r.connect(&runtime.Job{Call: runtime.Call{Limits: runtime.Limits{Input: 10}}},
		broker.Access{Grants: []broker.Grant{everything("POST"), small, {Host: "*", Paths: []string{"/**"}}}})
	for _, c := range []struct{ method, address, body, want string }{
		{"POST", api, "eleven long", "raise limits.input"}, {"PUT", api, "sixsix", "max_bytes"}, {"GET", "https://10.0.0.7", "", "private"},
	} {
		client := &http.Client{Transport: session}
		has(t, send(client, c.method, c.address, c.body), c.want)
		request, _ := http.NewRequest(c.method, c.address, io.MultiReader(strings.NewReader(c.body)))
		if response, err := client.Do(request); err == nil {
			t.Error(response.Status, response.Body.Close())
		}
	}
	if r.expect("dials", &r.dialled); len(questions()) > 0 {
		t.Error(questions())
	}
}

func TestHowFarAYesReaches(t *testing.T) {
	for _, c := range []struct {
		answer   approval.Answer
		grant    broker.Grant
		requests string
		want     int
	}{
		{approval.Accepted, everything("POST"), "POST /a, POST /a", 2},
		{approval.AcceptedLike, everything("POST", "PUT"), "POST /a, POST /a?other, POST /b, PUT /a", 3},
		{approval.Accepted, broker.Grant{Host: "*", Paths: []string{"/**"}}, "GET /a, HEAD /b, GET other./a, GET other./b", 2},
		{approval.Accepted, broker.Grant{Host: "*", Paths: []string{"/**"}, Methods: []string{"GET", "POST"}}, "GET /a, POST /a", 2},
		{approval.Accepted, broker.Grant{Host: "*", Paths: []string{"/**"}, AskForReads: true}, "GET /a, GET /a", 2},
	} {
		r := newRig(t, nil)
		questions := r.answering(c.answer)
		for request := range strings.SplitSeq(c.requests, ", ") {
			method, place, _ := strings.Cut(request, " ")
			has(t, send(&http.Client{Transport: r.open(c.grant)}, method, "https://"+strings.Replace(place, "/", "example.com/", 1), ""), "200 OK")
		}
		if len(questions()) != c.want {
			t.Errorf("%s: %d questions, want %d", c.requests, len(questions()), c.want)
		}
	}
}

func TestAYesReachesNoOtherCredentialAndNoOtherToolsWrites(t *testing.T) {
	r := newRig(t, nil)
	questions := r.answering(approval.AcceptedLike)
	wild := broker.Grant{Host: "*.example.com", Paths: []string{"/**"}, Methods: []string{"GET", "POST"}}
	for _, c := range []struct {
		tool, method string
		grant        broker.Grant
		total        int
	}{{"a", "GET", wild, 1}, {"b", "GET", wild, 1}, {"a", "GET", withSecret(wild), 2}, {"a", "POST", wild, 3}, {"b", "POST", wild, 4}, {"a", "POST", withSecret(wild), 5}} {
		session, _ := r.connect(&runtime.Job{Call: runtime.Call{Tool: c.tool}}, broker.Access{Grants: []broker.Grant{c.grant}})
		if has(t, send(&http.Client{Transport: session}, c.method, "https://other.example.com", ""), "200 OK"); len(questions()) != c.total {
			t.Fatalf("%+v: %d questions", c, len(questions()))
		}
	}
}

func TestNoAnswerSendsWhatNoGrantCovers(t *testing.T) {
	r := newRig(t, nil)
	methods, paths := []string{"GET", "OPTIONS", "POST", "DELETE"}, []string{"/a", "/b"}
	grants := rapid.SliceOfN(rapid.Custom(func(rt *rapid.T) broker.Grant {
		return broker.Grant{
			Host:    rapid.SampledFrom([]string{"example.com", "other.example.com", "*.example.com", "*"}).Draw(rt, "host"),
			Methods: rapid.SliceOfN(rapid.SampledFrom(methods), 1, 3).Draw(rt, "methods"), Paths: rapid.SliceOfN(rapid.SampledFrom(paths), 0, 2).Draw(rt, "paths"),
			AskForReads: rapid.Bool().Draw(rt, "ask"), AllowUntrustedWrites: rapid.Bool().Draw(rt, "unasked"),
		}
	}), 0, 4)
	rapid.Check(t, func(rt *rapid.T) {
		r.desk = approval.New(approval.Options{})
		answer := rapid.SampledFrom([]approval.Answer{approval.Accepted, approval.AcceptedLike, approval.Declined}).Draw(rt, "answer")
		questions, earlierYes := r.answering(answer), false
		// One conversation has several tools, so a yes under one tool's grants meets those of another.
		for range 6 {
			held := grants.Draw(rt, "grants")
			for i := range held {
				held[i].Paths = append([]string{}, held[i].Paths...)
			}
			method, path := rapid.SampledFrom(methods).Draw(rt, "method"), rapid.SampledFrom(paths).Draw(rt, "path")
			host, body := rapid.SampledFrom([]string{"example.com", "other.example.com"}).Draw(rt, "to"), rapid.SampledFrom([]string{"", "x"}).Draw(rt, "body")
			var covered, named, wary, unasked bool
			for _, g := range held {
				if (g.Host == host || g.Host == "*" || g.Host == "*.example.com" && host != "example.com") && slices.Contains(g.Methods, method) && slices.Contains(g.Paths, path) {
					covered, named, wary, unasked = true, named || g.Host == host, wary || g.AskForReads, unasked || g.AllowUntrustedWrites
				}
			}
			if body == "" && (method == "GET" || method == "OPTIONS") {
				unasked = named && !wary
			}
			before, reached := len(questions()), len(r.seen)
			send(&http.Client{Transport: r.open(held...)}, method, "https://"+host+path, body)
			asked, sent := len(questions())-before, len(r.seen) > reached
			if sent != (covered && (unasked || answer != approval.Declined)) || asked > 1 || asked == 1 && (!covered || unasked) || asked == 0 && covered && !unasked && !earlierYes {
				rt.Fatalf("covered %v, unasked %v: %d questions, sent %v", covered, unasked, asked, sent)
			}
			earlierYes = earlierYes || asked == 1 && sent
		}
	})
}
