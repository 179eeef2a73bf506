// Package target reduces a request's URL to one spelling, which is both matched against grants and
// sent upstream. It refuses spellings that two servers could read in two ways.
package target

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// MaxURL is the longest path and query together.
const MaxURL = 16 << 10

// Endpoint is a scheme, host and port.
type Endpoint struct {
	// Scheme is "https" or "http".
	Scheme string
	// Host is a lower-case ASCII name with no final dot, or an address with no brackets.
	Host string
	Port int
}

// Target is a normalised URL.
type Target struct {
	Endpoint
	// Path is escaped, and has no empty, "." or ".." segment but for a final slash.
	Path  string
	Query string
	// Segments are the decoded parts of Path. An encoded slash separates two, and sets EncodedSlash.
	Segments     []string
	EncodedSlash bool
}

// ParseEndpoint reads "host" or "host:port".
func ParseEndpoint(scheme, authority string) (Endpoint, error) {
	e := Endpoint{Scheme: scheme, Port: defaultPorts[scheme]}
	if e.Port == 0 {
		return e, fmt.Errorf("the scheme %q is neither https nor http", scheme)
	}
	host := authority
	if i := strings.LastIndexByte(authority, ':'); i > strings.LastIndexByte(authority, ']') {
		port, err := strconv.ParseUint(authority[i+1:], 10, 16)
		if err != nil || port == 0 {
			return e, fmt.Errorf("%q has no valid port", authority)
		}
		host, e.Port = authority[:i], int(port)
	}
	var err error
	e.Host, err = parseHost(host)
	return e, err
}

func parseHost(host string) (string, error) {
	if inner, ok := strings.CutPrefix(host, "["); ok {
		inner, closed := strings.CutSuffix(inner, "]")
		addr, err := netip.ParseAddr(inner)
		if !closed || err != nil || !addr.Is6() || addr.Zone() != "" {
			return "", fmt.Errorf("%q is not an IPv6 address", host)
		}
		return addr.Unmap().String(), nil
	}
	name := host
	if strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		var err error
		if name, err = idna.Lookup.ToASCII(name); err != nil {
			return "", fmt.Errorf("%q is not a host name", host)
		}
	}
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	var last string
	for last = range strings.SplitSeq(name, ".") {
		if last == "" || len(last) > 63 || len(name) > 253 || strings.ContainsFunc(last, notInName) {
			return "", fmt.Errorf("%q is not a host name", host)
		}
	}
	// Resolvers take 0x7f.1 and 2130706433 for addresses.
	if strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") {
		if _, err := netip.ParseAddr(name); err != nil {
			return "", fmt.Errorf("%q is not an address in dotted decimal form", host)
		}
	}
	return name, nil
}

func notInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

var defaultPorts = map[string]int{"https": 443, "http": 80}

// Authority returns the host, with the port unless that is the scheme's own.
func (e Endpoint) Authority() string {
	authority := net.JoinHostPort(e.Host, strconv.Itoa(e.Port))
	if e.Port == defaultPorts[e.Scheme] {
		return authority[:strings.LastIndexByte(authority, ':')]
	}
	return authority
}

// String returns "scheme://authority".
func (e Endpoint) String() string { return e.Scheme + "://" + e.Authority() }

// Parse normalises an absolute URL.
func Parse(u *url.URL) (*Target, error) {
	// EscapedPath gives up on a RawPath with any stray byte, and would then hide an encoded slash.
	escaped := u.RawPath
	if escaped == "" {
		escaped = u.EscapedPath()
	}
	switch {
	case u.User != nil:
		return nil, errors.New("the URL has a user name or password")
	case u.Opaque != "" || u.Host == "" || escaped != "" && escaped[0] != '/':
		return nil, errors.New("the URL is not absolute")
	case len(escaped)+len(u.RawQuery) > MaxURL:
		return nil, fmt.Errorf("the URL is longer than %d bytes", MaxURL)
	case strings.Contains(u.RawQuery, "%00") || strings.ContainsFunc(u.RawQuery, unicode.IsControl):
		return nil, errors.New("the query has a NUL or control character")
	}
	endpoint, err := ParseEndpoint(u.Scheme, u.Host)
	if err != nil {
		return nil, err
	}
	t := &Target{Endpoint: endpoint, Query: escapeStray(u.RawQuery, "?/[]{}|^`\\")}
	return t, t.setPath(escaped)
}

func (t *Target) setPath(escaped string) error {
	var kept []string
	folder := false
	for segment := range strings.SplitSeq(escaped, "/") {
		text, err := url.PathUnescape(segment)
		if err != nil {
			return errors.New("the path has a broken % escape")
		}
		folder = text == "" || text == "." || text == ".."
		switch {
		case text == ".." && len(kept) > 0:
			kept = kept[:len(kept)-1]
		case !folder:
			if err := checkSegment(text); err != nil {
				return err
			}
			kept = append(kept, escapeStray(segment, ""))
		}
	}
	for _, segment := range kept {
		text, _ := url.PathUnescape(segment) // It was decoded once already.
		t.EncodedSlash = t.EncodedSlash || strings.Contains(text, "/")
		t.Segments = append(t.Segments, strings.Split(text, "/")...)
	}
	if folder {
		kept = append(kept, "")
	}
	t.Path = "/" + strings.Join(kept, "/")
	return nil
}

// checkSegment refuses decoded text that some server takes for a separator, an end or a step up.
func checkSegment(text string) error {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return errors.New("the path has a NUL, a control character or invalid UTF-8")
	}
	if strings.ContainsAny(text, "\\\uff0f\uff3c") {
		return errors.New("the path has a backslash or a full-width slash")
	}
	if lower := strings.ToLower(text); strings.Contains(text, "%") {
		for _, escape := range []string{"%00", "%25", "%2e", "%2f", "%5c", "%u00"} {
			if strings.Contains(lower, escape) {
				return errors.New("the path is encoded twice")
			}
		}
	}
	for part := range strings.SplitSeq(text, "/") {
		name, _, _ := strings.Cut(part, ";")
		if strings.Trim(name, ". \uff0e\u2024\u2025") == "" {
			return errors.New(`the path has a disguised ".", ".." or empty segment`)
		}
	}
	return nil
}

// escapeStray escapes the bytes that neither RFC 3986 allows in a path segment nor also lists.
func escapeStray(text, also string) string {
	stray := func(r rune) bool {
		return (r >= utf8.RuneSelf || notInName(unicode.ToLower(r))) &&
			!strings.ContainsRune("%.~!$&'()*+,;=:@", r) && !strings.ContainsRune(also, r)
	}
	if !strings.ContainsFunc(text, stray) {
		return text
	}
	var out []byte
	for _, c := range []byte(text) {
		if stray(rune(c)) {
			out = fmt.Appendf(out, "%%%02X", c)
		} else {
			out = append(out, c)
		}
	}
	return string(out)
}

// URL returns the URL to request.
func (t *Target) URL() *url.URL {
	path, _ := url.PathUnescape(t.Path) // Parse has decoded each segment.
	return &url.URL{Scheme: t.Scheme, Host: t.Authority(), Path: path, RawPath: t.Path, RawQuery: t.Query}
}
