package broker

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker/internal/target"
	"github.com/cordon/cordon/runtime/policy"
)

// refusal is the broker's own no, as opposed to a failure upstream.
type refusal struct {
	code   runtime.ErrorCode
	reason string
	// needs is the grant that would allow the request.
	needs *Grant
	// noYes says that it needed a person's yes.
	noYes bool
}

func (r *refusal) Error() string { return r.reason }

func refusef(code runtime.ErrorCode, format string, args ...any) *refusal {
	return &refusal{code: code, reason: fmt.Sprintf(format, args...)}
}

// overrides are the headers with which servers let a request claim another method, path or host.
var overrides = []string{
	"x-http-method-override", "x-http-method", "x-method-override",
	"x-original-method", "x-forwarded-method",
	"x-original-url", "x-original-uri", "x-rewrite-url", "x-forwarded-uri", "x-forwarded-prefix",
	"x-forwarded-host", "x-forwarded-server", "x-original-host", "x-http-host-override", "x-host", "forwarded",
}

// normalise returns the request's target, or why no grant could allow it.
func normalise(request *http.Request) (*target.Target, error) {
	t, err := target.Parse(request.URL)
	if err != nil {
		return nil, refusef(runtime.ErrDenied, "%v", err)
	}
	if request.Host != "" && request.Host != request.URL.Host {
		if claimed, err := target.ParseEndpoint(t.Scheme, request.Host); err != nil || claimed != t.Endpoint {
			return t, refusef(runtime.ErrDenied, "its Host header, %.100q, names another host than it connects to", request.Host)
		}
	}
	if !slices.Contains(grantable, request.Method) {
		return t, refusef(runtime.ErrDenied, "no grant can allow this method")
	}
	for name, values := range request.Header {
		// CGI and its heirs read an underscore as a hyphen.
		switch name = strings.ReplaceAll(strings.ToLower(name), "_", "-"); {
		case slices.Contains(overrides, name):
			return t, refusef(runtime.ErrDenied, "the header %s could override its method, path or host: leave it out", name)
		case name == "upgrade" && !slices.Equal(values, []string{"h2c"}):
			return t, refusef(runtime.ErrDenied, "the broker carries no WebSocket or other upgraded connection")
		}
	}
	for pair := range strings.FieldsFuncSeq(t.Query, func(r rune) bool { return r == '&' || r == ';' }) {
		// PHP reads ".method" as "_method", and Google's APIs take the header as a parameter.
		key := strings.ToLower(strings.TrimLeft(queryKey(pair), " $"))
		if key == "_method" || key == ".method" || key == "httpmethod" || slices.Contains(overrides[:3], key) {
			return t, refusef(runtime.ErrDenied, "the query parameter %s could override its method: leave it out", key)
		}
	}
	return t, nil
}

// choose returns the rule under which a request goes, and the verdict on it. It charges the request to that rule.
func (s *Session) choose(request *http.Request, t *target.Target) (*rule, policy.Verdict, error) {
	var nearest error
	var covering []*rule
	// Whichever rule has room, one that names the host makes it named, and one that asks for reads is obeyed.
	var shared policy.Facts
	for i := range s.rules {
		switch r := &s.rules[i]; {
		case !r.covers(request.Method, t):
		case t.EncodedSlash && !r.encodedSlashes:
			nearest = refusef(runtime.ErrDenied, "its path has an encoded slash. To allow it, add encoded_slashes = true to the grant %q", r.grant.label())
		case !r.coversDestination(request):
			nearest = refusef(runtime.ErrDenied, "its Destination header must be one URL that the grant %q covers too", r.grant.label())
		default:
			covering, shared = append(covering, r), shared|r.facts&(policy.HostNamed|policy.AsksForReads)
		}
	}
	for _, ruling := range []policy.Ruling{policy.Allow, policy.Ask} {
		for _, r := range covering {
			verdict := policy.Judge(policy.Action{Kind: kindOf(request), Facts: r.facts | shared})
			if verdict.Ruling != ruling {
				continue
			}
			// dial refuses such an address too, but only after a person has been asked in vain.
			if addr, err := netip.ParseAddr(t.Host); err == nil && ruling == policy.Ask && !target.Reachable(addr, r.private) {
				nearest = privateAddress(addr)
			} else if nearest = r.budget.take(request.ContentLength); nearest == nil {
				return r, verdict, nil
			}
		}
	}
	if nearest == nil {
		nearest = &refusal{code: runtime.ErrDenied, reason: "no grant allows it", needs: suggest(request.Method, t)}
	}
	return nil, policy.Verdict{}, nearest
}

// coversDestination checks the second place to which a WebDAV COPY or MOVE writes. The header goes
// out as it came, so it has to be in its normal spelling.
func (r *rule) coversDestination(request *http.Request) bool {
	if request.Method != "COPY" && request.Method != "MOVE" {
		return true
	}
	var values []string
	for name, some := range request.Header {
		if strings.EqualFold(name, "Destination") {
			values = append(values, some...)
		}
	}
	if len(values) != 1 {
		return len(values) == 0
	}
	destination, err := request.URL.Parse(values[0])
	if err != nil {
		return false
	}
	t, err := target.Parse(destination)
	return err == nil && (values[0] == t.Path || values[0] == t.String()+t.Path) && (!t.EncodedSlash || r.encodedSlashes) && r.covers(request.Method, t)
}
