package target

import (
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
)

// HostPattern matches endpoints. Its Host may be "*", or start with "*.".
type HostPattern struct{ Endpoint }

// ParseHostPattern reads "[http://]host[:port]".
func ParseHostPattern(text string) (HostPattern, error) {
	scheme, authority, found := strings.Cut(text, "://")
	if !found {
		scheme, authority = "https", text
	}
	wild := authority == "*" || strings.HasPrefix(authority, "*.") || strings.HasPrefix(authority, "*:")
	if wild {
		authority = "x" + authority[1:]
	}
	endpoint, err := ParseEndpoint(scheme, authority)
	if err != nil {
		return HostPattern{}, fmt.Errorf(`the host %q is not like "api.example.com", "*.example.com" or "http://10.0.0.5:8080"`, text)
	}
	if wild {
		endpoint.Host = "*" + endpoint.Host[1:]
	}
	return HostPattern{endpoint}, nil
}

// Match reports whether p covers e. "*.example.com" covers names at any depth below example.com.
func (p HostPattern) Match(e Endpoint) bool {
	suffix, wild := strings.CutPrefix(p.Host, "*")
	return p.Scheme == e.Scheme && p.Port == e.Port && (p.Host == e.Host || wild && strings.HasSuffix(e.Host, suffix))
}

// Wild reports whether p covers more than one host.
func (p HostPattern) Wild() bool { return strings.HasPrefix(p.Host, "*") }

// Addresses returns what p names outright: its own address, or loopback for "localhost".
func (p HostPattern) Addresses() []netip.Prefix {
	if p.Host == "localhost" {
		return []netip.Prefix{netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128")}
	}
	if addr, err := netip.ParseAddr(p.Host); err == nil {
		return []netip.Prefix{netip.PrefixFrom(addr, addr.BitLen())}
	}
	return nil
}

// PathPattern matches paths. It is a regular expression, so its time is at most the product of the
// two lengths. bare is the same without each segment's ";parameters".
type PathPattern struct{ whole, bare *regexp.Regexp }

// ParsePathPattern reads a pattern, in which "*" stands for any text within a segment and "**" for
// any number of segments. A final slash makes no difference.
func ParsePathPattern(text string) (*PathPattern, error) {
	if !strings.HasPrefix(text, "/") || strings.ContainsAny(text, "?#") {
		return nil, fmt.Errorf(`the path %q must start with "/" and have no query`, text)
	}
	var whole, bare string
	for segment := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' }) {
		if segment == "**" {
			whole, bare = whole+"(?:/[^/]*)*", bare+"(?:/[^/]*)*"
			continue
		}
		if segment == "." || segment == ".." || strings.Contains(segment, "**") {
			return nil, fmt.Errorf(`the path %q has a "." or ".." segment, or a "**" that is not a whole segment`, text)
		}
		pieces := strings.Split(segment, "*")
		for i, piece := range pieces {
			piece, err := url.PathUnescape(piece)
			if err != nil || strings.Contains(piece, "/") {
				return nil, fmt.Errorf(`the path %q has a broken escape or an encoded slash: write %%2F as "/"`, text)
			}
			// An expression must be UTF-8. No path has other bytes, or a NUL, so the piece still matches none.
			pieces[i] = regexp.QuoteMeta(strings.ToValidUTF8(piece, "\x00"))
		}
		expression := "/" + strings.Join(pieces, "[^/]*")
		name, _, _ := strings.Cut(expression, ";")
		whole, bare = whole+expression, bare+name
	}
	var p PathPattern
	var err error
	if p.whole, err = regexp.Compile("^" + whole + "$"); err == nil {
		p.bare, err = regexp.Compile("^" + bare + "$")
	}
	return &p, err
}

// Match reports whether p covers t, both as written and as read by servers that drop ";parameters".
func (p *PathPattern) Match(t *Target) bool {
	var whole, bare strings.Builder
	for _, segment := range t.Segments {
		name, _, _ := strings.Cut(segment, ";")
		whole.WriteString("/" + segment)
		bare.WriteString("/" + name)
	}
	return p.whole.MatchString(whole.String()) && p.bare.MatchString(bare.String())
}

// Literal returns the pattern that matches t's path and no other.
func (t *Target) Literal() string {
	return strings.NewReplacer("*", "%2A", "%2f", "/", "%2F", "/").Replace(t.Path)
}
