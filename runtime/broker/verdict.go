package broker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
	"github.com/cordon/cordon/runtime/broker/internal/target"
	"github.com/cordon/cordon/runtime/policy"
)

// facts returns what the grant tells the policy about the requests that it covers.
func (g Grant) facts() policy.Facts {
	host, _ := target.ParseHostPattern(g.Host) // A preset has none, and any other has been checked.
	return policy.Granted | policy.HostNamed.If(!host.Wild()) | policy.AsksForReads.If(g.AskForReads) | policy.WritesUnasked.If(g.AllowUntrustedWrites)
}

// Verdicts returns those on the requests that the grant covers: on its reads, if it has any, and on the rest.
func (g Grant) Verdicts() (verdicts []policy.Verdict) {
	if g.allowsNothing() {
		return []policy.Verdict{policy.Judge(policy.Action{})}
	}
	if slices.ContainsFunc(g.methods(), func(method string) bool { return !writes(method) }) {
		verdicts = append(verdicts, policy.Judge(policy.Action{Kind: policy.Read, Facts: g.facts()}))
	}
	rest := policy.Judge(policy.Action{Kind: policy.Send, Facts: g.facts()})
	if !g.Writes() {
		rest.Reason = strings.Replace(rest.Reason, "writes or ", "", 1)
	}
	return append(verdicts, rest)
}

// WritesUnasked reports whether the grant lets any request but a read pass with no question.
func (g Grant) WritesUnasked() bool { return g.AllowUntrustedWrites && !g.allowsNothing() }

func hasBody(request *http.Request) bool { return request.Body != nil && request.Body != http.NoBody }

func kindOf(request *http.Request) policy.Kind {
	if writes(request.Method) || hasBody(request) {
		return policy.Send
	}
	return policy.Read
}

// clear holds a request until a person agrees, if its verdict says so. What is shown takes the place of
// the request's body, so that nothing else can go out.
func (x *exchange) clear(out *http.Request, t *target.Target, r *rule, verdict policy.Verdict) error {
	s, event := x.session, &x.event
	if verdict.Ruling == policy.Allow {
		return nil
	} else if s.clear == nil {
		return refusef(runtime.ErrDenied, "it is %s, and there is nobody to ask", verdict.Reason)
	}
	action := approval.Action{
		Subject: approval.Subject{Caller: s.caller, CallID: s.callID, Tool: s.tool, Method: event.Method, Host: event.Host, Path: event.Path, Secret: r.grant.Secret},
		Verdict: verdict, Headline: fmt.Sprintf("may %s send this request, with no credential of yours?", s.tool),
		Like: fmt.Sprintln("request", s.tool, out.Method, t.String(), t.Path, kindOf(out), r.grant.Secret), LikeText: "this tool's requests with this method, host and path",
		Parts: func(ctx context.Context) ([]approval.Part, error) { return x.hold(ctx, out, r) },
	}
	if r.grant.Secret != "" {
		action.Headline = fmt.Sprintf("may %s send this request, with your credential %q?", s.tool, r.grant.Secret)
	}
	if verdict.Once {
		action.Like, action.LikeText = fmt.Sprintln("host", t.String(), r.grant.Secret), "all such reads from this host, by any tool,"
	}
	var err error
	if event.Question, err = s.clear(out.Context(), action); errors.Is(err, approval.ErrNoYes) {
		return &refusal{code: runtime.ErrDenied, reason: err.Error(), noYes: true}
	}
	return err
}

// hold reads a request's body into memory, and returns the whole request as a person sees it.
func (x *exchange) hold(ctx context.Context, out *http.Request, r *rule) ([]approval.Part, error) {
	var body []byte
	if limit := x.session.maxHeld; hasBody(out) {
		var err error
		if out.ContentLength <= int64(limit) {
			body, err = readAll(ctx, io.LimitReader(out.Body, min(int64(limit), r.budget.left())+1))
		}
		switch size := max(int64(len(body)), out.ContentLength); {
		case err != nil:
			return nil, fmt.Errorf("its body broke off: %w", err)
		case size > int64(limit):
			return nil, refusef(runtime.ErrLimitExceeded, "its body is larger than %s, which is the most that can wait for a person: send less, or raise limits.input", limit)
		case !r.budget.fits(size):
			return nil, r.budget.tooManyBytes()
		case size != int64(len(body)):
			return nil, fmt.Errorf("its body broke off: %w", io.ErrUnexpectedEOF)
		}
		_ = out.Body.Close()
		if out.Body, out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body)); len(body) == 0 {
			out.Body = nil
		}
	}
	var header bytes.Buffer
	// The body's own length goes out, whatever the sandbox's header says.
	_ = out.Header.WriteSubset(&header, map[string]bool{"Content-Length": true}) // A Buffer takes all.
	return []approval.Part{
		{Title: "Request", Text: []byte(out.Method + " " + out.URL.String()), Whole: true},
		{Title: "Headers", Text: bytes.ReplaceAll(header.Bytes(), []byte("\r\n"), []byte("\n"))},
		{Title: fmt.Sprintf("Body (%s)", runtime.Size(len(body))), Text: body},
	}, nil
}

// readAll gives up when ctx ends, though the source's own Read may never return.
func readAll(ctx context.Context, source io.Reader) ([]byte, error) {
	near, far := io.Pipe()
	defer context.AfterFunc(ctx, func() { _ = far.CloseWithError(ctx.Err()) })()
	go func() {
		_, err := io.Copy(far, source)
		_ = far.CloseWithError(err)
	}()
	return io.ReadAll(near)
}
