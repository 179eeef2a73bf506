package broker

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker/internal/target"
	"github.com/cordon/cordon/runtime/policy"
)

// maxQuoted bounds each piece of a sandbox's text in an event or a message.
const maxQuoted = 512

// exchange is one request on its way through a session.
type exchange struct {
	session        *Session
	event          Event
	sent, received atomic.Int64
	// release frees what the exchange holds upstream.
	release func()

	once sync.Once
	err  error
}

// RoundTrip implements [http.RoundTripper]. It follows no redirect: the client does, with a request
// that is checked like any other. A refusal is a [runtime.Error] that names the grant it lacks.
func (s *Session) RoundTrip(request *http.Request) (*http.Response, error) {
	if !s.enter() {
		closeBody(request)
		return nil, runtime.Errorf(runtime.ErrDenied, "the call's network is closed")
	}
	x, in := s.newExchange(), *request
	in.Method = cmp.Or(in.Method, http.MethodGet)
	t, err := normalise(&in)
	x.describe(&in, t)
	var allowedBy *rule
	var verdict policy.Verdict
	if err == nil {
		allowedBy, verdict, err = s.choose(&in, t)
	}
	if s.watch != nil {
		x.show(&in, err)
	}
	if err != nil {
		closeBody(request)
		return nil, x.finish(err)
	}
	response, err := x.forward(&in, t, allowedBy, verdict)
	if err != nil {
		closeBody(request)
		return nil, x.finish(err)
	}
	response.Request = request
	return response, nil
}

func closeBody(request *http.Request) {
	if request.Body != nil {
		_ = request.Body.Close()
	}
}

// newExchange takes over one count of s.active, which finish gives back.
func (s *Session) newExchange() *exchange {
	return &exchange{session: s, release: func() {},
		event: Event{CallID: s.callID, Tool: s.tool, Caller: s.caller, Origin: s.origin, Start: time.Now()}}
}

// describe names the request in the event, by its target if it has one.
func (x *exchange) describe(request *http.Request, t *target.Target) {
	host, path := request.URL.Scheme+"://"+request.URL.Host, request.URL.EscapedPath()
	if t != nil {
		host, path = t.String(), t.Path
	}
	x.event.Method, x.event.Host, x.event.Path = x.quote(request.Method), x.quote(host), x.quote(path)
}

// quote makes a sandbox's or an upstream's text fit for a log: scrubbed, printable and short.
func (x *exchange) quote(text string) string {
	text = x.session.ScrubText(text)
	if len(text) > maxQuoted {
		text = text[:maxQuoted] + "..."
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return strings.Trim(strconv.QuoteToASCII(text), `"`)
	}
	return text
}

// show hands the request to the watcher, and puts back what it read of the body.
func (x *exchange) show(request *http.Request, verdict error) {
	attempt := Attempt{Method: request.Method, URL: request.URL.String(), Host: request.URL.Host, Header: request.Header.Clone()}
	if attempt.Header != nil && request.Host != "" {
		attempt.Header.Set("Host", request.Host)
	}
	if body := request.Body; hasBody(request) {
		attempt.Body, _ = io.ReadAll(io.LimitReader(body, MaxWatchedBody)) // The next read meets the error again.
		request.Body = readCloser{io.MultiReader(bytes.NewReader(bytes.Clone(attempt.Body)), body), body}
	}
	if no, ok := errors.AsType[*refusal](verdict); ok {
		attempt.Refusal, attempt.Needs = no.reason, no.needs
	}
	x.session.watch(attempt)
}

type readCloser struct {
	io.Reader
	io.Closer
}

// forward sends a request built afresh from the parts that were checked.
func (x *exchange) forward(in *http.Request, t *target.Target, r *rule, verdict policy.Verdict) (*http.Response, error) {
	s := x.session
	x.event.Grant = r.grant.label()
	transport, err := s.broker.transport(r, t.URL())
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(in.Context())
	stop := context.AfterFunc(s.ctx, cancel)
	x.release = func() { stop(); cancel() }

	out := (&http.Request{Method: in.Method, URL: t.URL(), Header: endToEnd(in.Header)}).WithContext(ctx)
	if hasBody(in) {
		out.Body, out.ContentLength = in.Body, in.ContentLength
	}
	if transport.Proxy != nil {
		// The reply may be the proxy's own page, and those quote the request.
		proxy, _ := transport.Proxy(out)
		s.learn(loginForms(proxy.User))
	}
	// This comes first, so that a person sees the headers as they go out. A secret may be yet to load.
	if s.secrets.Load() != nil || slices.ContainsFunc(s.rules, func(r rule) bool { return r.grant.Secret != "" }) {
		askForScrubbable(out.Header)
	}
	if err := x.clear(out, t, r, verdict); err != nil {
		return nil, err
	}
	if admit := s.broker.options.Admit; admit != nil {
		if err := admit(x.event); err != nil {
			return nil, refusef(runtime.ErrDenied, "%v", err)
		}
	}
	if out.Body != nil {
		out.Body = readCloser{metered{out.Body, r.budget, &x.sent}, out.Body}
	}
	if r.grant.Secret != "" {
		secret := s.broker.credentials[r.grant.Secret]
		value, forms, err := secret.load(ctx)
		if err != nil {
			return nil, err
		}
		s.learn(forms)
		secret.apply(out, value)
		x.event.Secret = r.grant.Secret
	}
	secrets := s.secrets.Load()
	upstream, err := transport.RoundTrip(out)
	if err != nil {
		return nil, err
	}
	x.event.Status = upstream.StatusCode
	response, err := x.reply(upstream, r, secrets)
	if err != nil {
		_ = upstream.Body.Close()
		return nil, err
	}
	// A body that nobody closes must not keep the session from closing.
	response.Body.(*replyBody).unwatch = context.AfterFunc(ctx, func() { _ = x.finish(ctx.Err()) })
	return response, nil
}

// finish reports the exchange, once, and returns the error for the sandbox.
func (x *exchange) finish(cause error) error {
	x.once.Do(func() {
		defer x.session.active.Done()
		x.release()
		event := x.event
		event.Outcome, event.Duration = Allowed, time.Since(event.Start)
		event.Sent, event.Received = x.sent.Load(), x.received.Load()
		if cause != nil {
			x.err = x.explain(&event, cause)
		}
		for _, observer := range x.session.broker.options.Observers {
			observer.Request(event)
		}
	})
	return x.err
}

// explain words a refusal or a failure. It wraps nothing, since an upstream's error may quote a secret.
func (x *exchange) explain(event *Event, cause error) error {
	request := event.Method + " " + event.Host + event.Path
	if no, ok := errors.AsType[*refusal](cause); ok {
		event.Outcome, event.Reason = Refused, x.quote(no.reason)
		message := fmt.Sprintf("Cordon refused %s: %s", request, event.Reason)
		if no.needs != nil {
			message += fmt.Sprintf(". To allow it, add to the grants of %s: %s", event.Tool, x.quote(no.needs.inline()))
		}
		x.session.noteRefusal(message, no.noYes)
		return runtime.Errorf(no.code, "%s", message)
	}
	event.Outcome, event.Reason = Failed, x.quote(cause.Error())
	if _, ok := errors.AsType[*tls.CertificateVerificationError](cause); ok {
		event.Reason += " (a private CA goes in network.ca_files)"
	}
	for _, ended := range []error{context.Canceled, context.DeadlineExceeded} {
		if errors.Is(cause, ended) {
			return runtime.AsError(fmt.Errorf("%s failed: %w", request, ended))
		}
	}
	return runtime.Errorf(runtime.ErrToolFailed, "%s failed: %s", request, event.Reason)
}
