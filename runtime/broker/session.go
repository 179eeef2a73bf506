package broker

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
	"github.com/cordon/cordon/runtime/broker/internal/scrub"
)

const (
	// MaxWatchedBody is how much of a request's body an [Attempt] holds.
	MaxWatchedBody = 256 << 10
	// maxRefused ends a session's network, so that a flood cannot push the audit log's past out.
	maxRefused = 10_000
	// maxListed bounds [Session.Refusals].
	maxListed = 20
	// maxDenials bounds [runtime.Result.Denied].
	maxDenials = 5
	// maxConnections bounds a session's open proxy connections.
	maxConnections = 256
)

// Session is one call's network. It implements [runtime.Network], and is safe for concurrent use.
type Session struct {
	broker       *Broker
	callID, tool string
	caller       runtime.Caller
	origin       runtime.Origin
	rules        []rule
	env          []string
	secrets      atomic.Pointer[scrub.Set]
	watch        func(Attempt)
	onRefusal    func(string)
	clear        func(context.Context, approval.Action) (string, error)
	// maxHeld bounds the body of a request that waits for a person.
	maxHeld     runtime.Size
	connections chan struct{}

	ctx    context.Context
	cancel context.CancelFunc
	// active counts requests and connections. It grows only under mu, and before ctx ends.
	active sync.WaitGroup

	mu       sync.Mutex
	refused  int
	refusals []string
	// denials are the first few distinct refusals for want of a person's yes.
	denials []string
}

var _ runtime.Network = (*Session)(nil)

// Attempt is a request as the sandbox made it, before any credential was added. All of it is untrusted.
type Attempt struct {
	// Method is CONNECT for a tunnel that carried no HTTP request.
	Method string
	// URL is whole, and Host is its host and port.
	URL, Host string
	Header    http.Header
	// Body is the first [MaxWatchedBody] bytes.
	Body []byte
	// Refusal is empty when a grant covers the request.
	Refusal string
	// Needs is the narrowest grant that would allow a refused request, or nil if there is none.
	Needs *Grant
}

// Access is what a call may do on the network, and who looks on.
type Access struct {
	Grants []Grant
	// Watch, when set, sees each attempted request before it is sent or refused. It runs on many goroutines.
	Watch func(Attempt)
	// Refused, when set, gets the first few distinct refusals as they come. Otherwise they join the call's outcome.
	Refused func(message string)
	// Clear is [approval.Petition.Clear]. Without it, a request that needs a person is refused.
	Clear func(context.Context, approval.Action) (question string, _ error)
}

// Gateway returns the way out for a job.
func (b *Broker) Gateway(access Access) runtime.Gateway {
	return func(job *runtime.Job) (func(*runtime.Result, error) (*runtime.Result, error), error) {
		s, err := b.Open(&job.Call, access.Grants)
		if err != nil {
			return nil, err
		}
		job.Network, s.watch, s.onRefusal, s.clear = s, access.Watch, access.Refused, access.Clear
		if progress := job.Progress; progress != nil {
			job.Progress = func(done, total int64, message string) { progress(done, total, s.ScrubText(message)) }
		}
		if job.Echo != nil && slices.ContainsFunc(access.Grants, func(g Grant) bool { return g.Secret != "" }) {
			job.Echo = s.scrubLines(job.Echo)
		}
		return s.end, nil
	}
}

// scrubLines holds back an unfinished line, which may end inside a secret. No secret spans two.
func (s *Session) scrubLines(echo func(runtime.Stream, string)) func(runtime.Stream, string) {
	var held [2][]byte
	return func(stream runtime.Stream, text string) {
		end := strings.LastIndexByte(text, '\n') + 1
		if end > 0 {
			echo(stream, s.ScrubText(string(held[stream])+text[:end]))
			held[stream] = nil
		}
		held[stream] = append(held[stream], text[end:]...)
	}
}

// end closes the session, and returns its call's outcome without secrets.
func (s *Session) end(result *runtime.Result, err error) (*runtime.Result, error) {
	s.Close()
	var refusals, denials []string
	if s.onRefusal == nil {
		refusals, denials = s.Refusals(), s.denials
	}
	if err == nil {
		s.scrub(result)
		result.Warnings = append(result.Warnings, slices.DeleteFunc(refusals, func(refusal string) bool { return slices.Contains(denials, refusal) })...)
		result.Denied = strings.Join(denials, "\n")
		return result, nil
	}
	code, message := runtime.AsError(err).Code, err.Error()
	if len(denials) > 0 {
		code = runtime.ErrDenied
	}
	for _, refusal := range slices.Concat(denials, refusals) {
		if !strings.Contains(message, refusal) {
			message += "\n" + refusal
		}
	}
	return nil, runtime.Errorf(code, "%s", s.ScrubText(message)).Because(err)
}

// Open returns the network of a call, whose ID, tool and inputs must be final. With no grants the
// session refuses everything. The caller closes it.
func (b *Broker) Open(call *runtime.Call, grants []Grant) (*Session, error) {
	rules, err := b.rules(grants)
	if err != nil {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "%s: %w", call.Tool, err)
	}
	s := &Session{broker: b, callID: call.ID, tool: call.Tool, caller: call.Caller, origin: call.Origin(), rules: rules,
		connections: make(chan struct{}, maxConnections), maxHeld: call.Limits.Or(runtime.DefaultLimits()).Input}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	for _, grant := range grants {
		s.env = append(s.env, b.options.Registries.env(grant.Preset)...)
		if grant.Secret == "" {
			continue
		}
		secret := b.credentials[grant.Secret]
		s.env = append(s.env, secret.placeholder())
		// A command may prompt or be slow, so it waits for a request that needs it. That request
		// also reports a secret that cannot be read.
		if len(secret.Command) == 0 {
			_, _, _ = secret.load(s.ctx)
		}
		_, forms, _ := secret.cached()
		s.learn(forms)
	}
	slices.Sort(s.env)
	s.env = slices.Compact(s.env)
	return s, nil
}

func (s *Session) learn(forms *scrub.Set) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.secrets.Store(s.secrets.Load().Union(forms))
}

// CACert implements [runtime.Network].
func (s *Session) CACert() []byte {
	ca, err := s.broker.authority()
	if err != nil {
		return nil // The sandbox then trusts nobody, and each tunnel reports the error.
	}
	return ca.pem
}

// Env implements [runtime.Network]. Beside the placeholders it points pip, uv and npm at the presets' registries.
func (s *Session) Env() []string { return slices.Clone(s.env) }

// Refusals returns the first few distinct refusals, each with the grant that would allow the request.
func (s *Session) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

// GrantsUsed labels the grants that have allowed a request.
func (s *Session) GrantsUsed() []string {
	var used []string
	for _, r := range s.rules {
		if r.budget.requests.Load() > 0 && !slices.Contains(used, r.budget.label) {
			used = append(used, r.budget.label)
		}
	}
	return used
}

func (s *Session) noteRefusal(message string, noYes bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if noYes && len(s.denials) < maxDenials && !slices.Contains(s.denials, message) {
		s.denials = append(s.denials, message)
	}
	if s.refused++; s.refused == maxRefused {
		s.list(fmt.Sprintf("the network was cut off after %d refused requests", maxRefused))
		s.cancel()
	}
	if len(s.refusals) > maxListed || slices.Contains(s.refusals, message) {
		return
	}
	if len(s.refusals) == maxListed {
		message = "more requests were refused: `cordon audit --call " + s.callID + "` lists them"
	}
	s.list(message)
}

// list adds to the refusals. The caller holds s.mu.
func (s *Session) list(message string) {
	if s.refusals = append(s.refusals, message); s.onRefusal != nil {
		s.onRefusal(message)
	}
}

// enter counts a request or connection, unless the session is over.
func (s *Session) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return false
	}
	s.active.Add(1)
	return true
}

// Close ends the session's requests and connections, and waits until observers have heard of them.
func (s *Session) Close() {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.active.Wait()
}

// ScrubText overwrites the session's secrets in text with asterisks.
func (s *Session) ScrubText(text string) string { return s.secrets.Load().String(text) }

// scrub overwrites the session's secrets throughout a result, in place.
func (s *Session) scrub(result *runtime.Result) {
	secrets := s.secrets.Load()
	if secrets == nil {
		return
	}
	texts := []*string{&result.Sandbox.Reason, &result.Lost}
	blobs := [][]byte{result.Stdout, result.Stderr, result.Value}
	for i := range result.Warnings {
		texts = append(texts, &result.Warnings[i])
	}
	for i, file := range result.Files {
		texts, blobs = append(texts, &result.Files[i].Name), append(blobs, file.Data)
	}
	if reply := result.Reply; reply != nil {
		blobs = append(blobs, reply.Text, reply.Value)
		for i := range reply.Warnings {
			texts = append(texts, &reply.Warnings[i])
		}
		for i := range reply.Sections {
			texts = append(texts, &reply.Sections[i].Title, &reply.Sections[i].Kind)
		}
		for i, part := range reply.Parts {
			texts, blobs = append(texts, &reply.Parts[i].Name), append(blobs, part.Data)
		}
		for name, value := range reply.Properties {
			if reply.Properties[name] = secrets.String(value); secrets.String(name) != name {
				delete(reply.Properties, name)
			}
		}
		if reply.Failure != nil {
			texts = append(texts, &reply.Failure.Message)
		}
	}
	for _, text := range texts {
		*text = secrets.String(*text)
	}
	for _, blob := range blobs {
		secrets.Bytes(blob)
	}
}
