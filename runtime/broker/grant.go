package broker

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker/internal/target"
	"github.com/cordon/cordon/runtime/policy"
)

// Grant allows one tool some requests to one host, or read-only use of a package registry.
type Grant struct {
	// Name labels the grant in the audit log. The default is the preset or the host.
	Name string `toml:"name,omitempty" json:"name,omitempty"`
	// Preset is "pypi" or "npm". It takes the place of Host, Methods and Paths.
	Preset string `toml:"preset,omitempty" json:"preset,omitempty"`

	// Host is a name or an address, with an optional port. "*.example.com" covers subdomains, and
	// "*" every public host. The scheme is HTTPS unless Host starts with "http://".
	Host string `toml:"host,omitempty" json:"host,omitempty"`
	// Methods is GET and HEAD when nil. An empty list allows nothing.
	Methods []string `toml:"methods,omitzero" json:"methods,omitzero"`
	// Paths holds patterns, in which "*" stands for any text within a segment, and "**" for any
	// number of segments. An empty list allows nothing.
	Paths []string `toml:"paths,omitzero" json:"paths,omitzero"`
	// EncodedSlashes accepts %2F in a path, and matches it as a slash.
	EncodedSlashes bool `toml:"encoded_slashes,omitempty" json:"encoded_slashes,omitempty"`
	// Addresses names the private addresses or ranges to which the host may resolve.
	Addresses []string `toml:"addresses,omitempty" json:"addresses,omitempty"`

	// MaxRequests and MaxBytes bound one call's use of the grant. Bytes are those of the bodies, in
	// both directions. Zero is the default: 1,000 and 1 GiB, or 20,000 and 4 GiB for a preset.
	MaxRequests int          `toml:"max_requests,omitempty" json:"max_requests,omitempty"`
	MaxBytes    runtime.Size `toml:"max_bytes,omitempty" json:"max_bytes,omitempty"`

	// Secret names the operator's [Secret] to add to each request. A grant never says where a value
	// comes from, so a tool's manifest cannot read a file or run a command.
	Secret string `toml:"secret,omitempty" json:"secret,omitempty"`
	// AskForReads has a person approve each read too. AllowUntrustedWrites lets all else pass with no question.
	AskForReads          bool `toml:"ask_for_reads,omitempty" json:"ask_for_reads,omitempty"`
	AllowUntrustedWrites bool `toml:"allow_untrusted_writes,omitempty" json:"allow_untrusted_writes,omitempty"`
}

// grantable leaves out CONNECT, which hides a request, and TRACE, which reflects a credential.
var grantable = []string{"GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE",
	"QUERY", "PROPFIND", "PROPPATCH", "REPORT", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK"}

func writes(method string) bool {
	return method != http.MethodGet && method != http.MethodHead && method != http.MethodOptions
}

func (g Grant) methods() []string {
	if g.Methods == nil {
		return []string{http.MethodGet, http.MethodHead}
	}
	return g.Methods
}

func (g Grant) allowsNothing() bool {
	return g.Preset == "" && (len(g.methods()) == 0 || len(g.Paths) == 0)
}

func (g Grant) label() string { return cmp.Or(g.Name, g.Preset, g.Host) }

func (g Grant) limits() (int, runtime.Size) {
	if g.Preset != "" {
		return cmp.Or(g.MaxRequests, 20_000), cmp.Or(g.MaxBytes, 4*runtime.GiB)
	}
	return cmp.Or(g.MaxRequests, 1000), cmp.Or(g.MaxBytes, runtime.GiB)
}

// Writes reports whether the grant allows a method other than GET, HEAD and OPTIONS.
func (g Grant) Writes() bool { return slices.ContainsFunc(g.Methods, writes) }

// Validate checks all that does not depend on the broker's settings.
func (g Grant) Validate() error {
	_, err := g.rules(Registries{})
	return err
}

// String describes the grant's whole authority in one line.
func (g Grant) String() string {
	var text string
	switch {
	case g.Preset != "":
		text = "download from the " + g.Preset + " registry"
	case g.allowsNothing():
		return "nothing at " + g.Host + " (an empty list allows nothing)"
	default:
		host := g.Host
		if !strings.Contains(host, "://") {
			host = "https://" + host
		}
		text = strings.Join(g.methods(), ", ") + " " + host + strings.Join(g.Paths, " or ")
	}
	if g.EncodedSlashes {
		text += ", %2F allowed"
	}
	if len(g.Addresses) > 0 {
		text += ", also at the private addresses " + strings.Join(g.Addresses, " ")
	}
	if g.Secret != "" {
		text += fmt.Sprintf(", with the secret %q", g.Secret)
	}
	if g.AskForReads {
		text += ", asking before each read"
	}
	if g.AllowUntrustedWrites {
		text += ", writing unasked"
	} else if g.Writes() {
		text += ", asking before each write"
	}
	requests, bytes := g.limits()
	return fmt.Sprintf("%s; at most %d requests and %s a call", text, requests, bytes)
}

// rule is a grant, or one half of a preset, ready to match.
type rule struct {
	grant          Grant
	facts          policy.Facts
	host           target.HostPattern
	paths          []*target.PathPattern
	encodedSlashes bool
	// private holds the addresses that the grant names.
	private []netip.Prefix
	budget  *budget
}

func (g Grant) rules(registries Registries) ([]rule, error) {
	rules, err := g.compile(registries)
	if err != nil {
		return nil, fmt.Errorf("the grant %q: %w", g.label(), err)
	}
	return rules, nil
}

func (g Grant) compile(registries Registries) ([]rule, error) {
	if err := g.checkFields(); err != nil {
		return nil, err
	}
	places, addresses := []Grant{g}, g.Addresses
	if g.Preset != "" {
		var err error
		if places, err = registries.expand(g.Preset); err != nil {
			return nil, err
		}
		addresses = slices.Concat(addresses, registries.Addresses)
	}
	private, err := parseAddresses(addresses)
	if err != nil {
		return nil, err
	}
	shared := newBudget(g)
	rules := make([]rule, len(places))
	for i, place := range places {
		r := rule{grant: g, facts: g.facts(), encodedSlashes: g.EncodedSlashes || place.EncodedSlashes, budget: shared}
		if r.host, err = target.ParseHostPattern(place.Host); err != nil {
			return nil, err
		}
		for _, text := range place.Paths {
			pattern, err := target.ParsePathPattern(text)
			if err != nil {
				return nil, err
			}
			r.paths = append(r.paths, pattern)
		}
		named := r.host.Addresses()
		r.private = slices.Concat(named, private)
		if g.Secret != "" && r.host.Wild() && strings.Count(r.host.Host, ".") < 2 {
			return nil, errors.New("it would send its secret to anyone's host: name the host")
		}
		if g.Secret != "" && r.host.Scheme == "http" && (len(named) == 0 || !named[0].Addr().IsLoopback()) {
			return nil, errors.New("it would send its secret in clear text: use https")
		}
		rules[i] = r
	}
	return rules, nil
}

func (g Grant) checkFields() error {
	switch {
	case g.Preset != "" && (g.Host != "" || g.Methods != nil || g.Paths != nil):
		return errors.New("a preset takes no host, methods or paths")
	case g.Preset == "" && g.Host == "":
		return errors.New("it needs a host or a preset")
	case g.Preset == "" && g.Paths == nil:
		return errors.New(`it needs paths: ["/**"] is every path`)
	case g.MaxRequests < 0 || g.MaxBytes < 0:
		return errors.New("max_requests and max_bytes cannot be negative")
	}
	for _, method := range g.Methods {
		if !slices.Contains(grantable, method) {
			return fmt.Errorf("the method %q is not one of %s", method, strings.Join(grantable, ", "))
		}
	}
	// An operator reads a grant before consenting to it, so nothing in it may hide on a terminal.
	for _, text := range append([]string{g.Name, g.Host, g.Secret}, g.Paths...) {
		if len(text) > 1024 || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
			return fmt.Errorf("%+.80q is not up to 1024 characters of printable ASCII: use %% escapes or the xn-- form", text)
		}
	}
	return nil
}

func parseAddresses(list []string) ([]netip.Prefix, error) {
	prefixes := make([]netip.Prefix, len(list))
	for i, text := range list {
		var err error
		if addr, notAddress := netip.ParseAddr(text); notAddress == nil && addr.Zone() == "" {
			prefixes[i] = netip.PrefixFrom(addr, addr.BitLen())
		} else if prefixes[i], err = netip.ParsePrefix(text); err != nil {
			return nil, fmt.Errorf(`the address %q is not like "10.0.0.5" or "10.0.0.0/8"`, text)
		}
	}
	return prefixes, nil
}

// covers reports whether the rule names the request's host, method and path.
func (r *rule) covers(method string, t *target.Target) bool {
	return r.host.Match(t.Endpoint) && slices.Contains(r.grant.methods(), method) &&
		slices.ContainsFunc(r.paths, func(p *target.PathPattern) bool { return p.Match(t) })
}

// suggest returns the narrowest grant that allows a request.
func suggest(method string, t *target.Target) *Grant {
	return &Grant{Host: strings.TrimPrefix(t.String(), "https://"), Methods: []string{method},
		Paths: []string{t.Literal()}, EncodedSlashes: t.EncodedSlash}
}

// Suggest returns the narrowest grant that allows a request, as a TOML inline table.
func Suggest(method string, address *url.URL) (string, error) {
	t, err := target.Parse(address)
	if err != nil {
		return "", err
	}
	return suggest(method, t).inline(), nil
}

// inline writes a suggested grant as a TOML inline table.
func (g Grant) inline() string {
	text := fmt.Sprintf("{ host = %q, methods = [%q], paths = [%q]", g.Host, g.Methods[0], g.Paths[0])
	if g.EncodedSlashes {
		text += ", encoded_slashes = true"
	}
	return text + " }"
}
