package target

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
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

// PathPattern matches paths. Each element is a segment's literal pieces, which stars separate, or
// nil for "**".
type PathPattern [][]string

// ParsePathPattern reads a pattern, in which "*" stands for any text within a segment and "**" for
// any number of segments. A final slash makes no difference.
func ParsePathPattern(text string) (PathPattern, error) {
	if !strings.HasPrefix(text, "/") || strings.ContainsAny(text, "?#") {
		return nil, fmt.Errorf(`the path %q must start with "/" and have no query`, text)
	}
	pattern := PathPattern{}
	for segment := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '/' }) {
		if segment == "**" {
			pattern = append(pattern, nil)
			continue
		}
		if segment == "." || segment == ".." || strings.Contains(segment, "**") {
			return nil, fmt.Errorf(`the path %q has a "." or ".." segment, or a "**" that is not a whole segment`, text)
		}
		pieces := strings.Split(segment, "*")
		for i, piece := range pieces {
			var err error
			if pieces[i], err = url.PathUnescape(piece); err != nil || strings.Contains(pieces[i], "/") {
				return nil, fmt.Errorf(`the path %q has a broken escape or an encoded slash: write %%2F as "/"`, text)
			}
		}
		pattern = append(pattern, pieces)
	}
	return pattern, nil
}

// Match reports whether p covers t, both as written and as read by servers that drop ";parameters".
func (p PathPattern) Match(t *Target) bool {
	if !p.match(t.Segments) {
		return false
	}
	if !slices.ContainsFunc(t.Segments, func(s string) bool { return strings.Contains(s, ";") }) {
		return true
	}
	bare, bareSegments := slices.Clone(p), slices.Clone(t.Segments)
	for i := range bareSegments {
		bareSegments[i], _, _ = strings.Cut(bareSegments[i], ";")
	}
	for i, pieces := range bare {
		if at := slices.IndexFunc(pieces, func(s string) bool { return strings.Contains(s, ";") }); at >= 0 {
			bare[i] = slices.Clone(pieces[:at+1])
			bare[i][at], _, _ = strings.Cut(pieces[at], ";")
		}
	}
	return bare.match(bareSegments)
}

// match backtracks to the latest "**" alone, so its time is at most the product of the two lengths.
func (p PathPattern) match(segments []string) bool {
	at, star, resume := 0, -1, 0
	for i := 0; i < len(segments); {
		switch {
		case at < len(p) && p[at] == nil:
			star, resume = at, i
			at++
		case at < len(p) && matchSegment(p[at], segments[i]):
			at++
			i++
		case star >= 0:
			resume++
			at, i = star+1, resume
		default:
			return false
		}
	}
	return !slices.ContainsFunc(p[at:], func(pieces []string) bool { return pieces != nil })
}

func matchSegment(pieces []string, text string) bool {
	text, ok := strings.CutPrefix(text, pieces[0])
	if !ok || len(pieces) == 1 {
		return ok && text == ""
	}
	for _, piece := range pieces[1 : len(pieces)-1] {
		if _, text, ok = strings.Cut(text, piece); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, pieces[len(pieces)-1])
}

// Literal returns the pattern that matches t's path and no other.
func (t *Target) Literal() string {
	return strings.NewReplacer("*", "%2A", "%2f", "/", "%2F", "/").Replace(t.Path)
}
