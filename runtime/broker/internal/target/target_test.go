package target

import (
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func parse(text string) (*Target, error) {
	u, err := url.Parse(text)
	if err != nil {
		return nil, err
	}
	return Parse(u)
}

func TestNormalises(t *testing.T) {
	for in, want := range map[string]string{
		"https://API.Example.com.:443":      "https://api.example.com/",
		"https://a.test/x/./y/../z//w/":     "https://a.test/x/z/w/",
		"https://a.test/pub/%2e%2E/admin":   "https://a.test/admin",
		"https://a.test/../../x/..":         "https://a.test/",
		"https://a.test/a%20b/%40c?q=1 2#f": "https://a.test/a%20b/%40c?q=1%202",
		"https://a.test/é/100%25":           "https://a.test/%C3%A9/100%25",
		"https://a.test/a%2fb/{c}":          "https://a.test/a%2fb/%7Bc%7D",
		"http://bücher.test:8080/":          "http://xn--bcher-kva.test:8080/",
		"https://[::ffff:10.0.0.1]/":        "https://10.0.0.1/",
		"https://[2001:DB8:0::1]/":          "https://[2001:db8::1]/",
	} {
		if got, err := parse(in); err != nil || got.URL().String() != want {
			t.Errorf("%s: got %v, %v; want %s", in, got, err, want)
		}
	}
}

func TestRefusesAmbiguousURLs(t *testing.T) {
	for _, in := range []string{
		"https://good.test@evil.test/", "https://u:p@a.test/", "ftp://a.test/", "/relative", "https:opaque",
		"https://a.test/a%00b", "https://a.test/?a=%00", "https://a.test/a%0d%0ab", "https://a.test/a%5cb", `https://a.test/a\b`,
		"https://a.test/a%252fb", "https://a.test/%252e%252e/b", "https://a.test/..;/b", "https://a.test/..%20/b", "https://a.test/.../b",
		"https://a.test/a%2f..%2fb", "https://a.test/a%2f%2fb", "https://a.test/%c0%ae%c0%ae/b", "https://a.test/a%ef%bc%8fb",
		"https://2130706433/", "https://0x7f.1/", "https://0177.0.0.1/", "https://127.1/", "https://[fe80::1%25eth0]/",
		"https://a..test/", "https://a.test:0/", "https://a.test:99999/", "https://a.test/" + strings.Repeat("x", MaxURL),
	} {
		if got, err := parse(in); err == nil {
			t.Errorf("%.60s was accepted as %.60s", in, got.URL())
		}
	}
}

func TestHostPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, url string
		want         bool
	}{
		{"a.test", "https://A.test:443", true}, {"a.test", "http://a.test", false}, {"a.test", "https://a.test:8443", false},
		{"a.test", "https://xa.test", false}, {"a.test", "https://a.test.evil.test", false}, {"http://a.test", "http://a.test", true},
		{"*.a.test", "https://x.y.a.test", true}, {"*.a.test", "https://a.test", false}, {"*.a.test", "https://xa.test", false},
		{"*", "https://any.test", true}, {"*", "https://any.test:22", false}, {"*:8443", "https://any.test:8443", true},
	} {
		pattern, err := ParseHostPattern(c.pattern)
		if to, _ := parse(c.url); err != nil || pattern.Match(to.Endpoint) != c.want {
			t.Errorf("%s against %s: want %t, error %v", c.pattern, c.url, c.want, err)
		}
	}
}

func TestPathPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, path string
		want          bool
	}{
		{"/", "/", true}, {"/", "/a", false}, {"/**", "/", true}, {"/a/**", "/a", true}, {"/a/**", "/ab", false},
		{"/a/*", "/a/b/", true}, {"/a/*", "/a", false}, {"/a/*", "/a/b/c", false}, {"/a/*", "/a/b%2Fc", false}, {"/a", "/A", false},
		{"/a b", "/a%20b", true}, {"/%2A", "/b", false}, {"/*.json", "/admin;.json", false}, {"/a/*", "/a/b;v=1", true},
	} {
		pattern, err := ParsePathPattern(c.pattern)
		if to, _ := parse("https://a.test" + c.path); err != nil || pattern.Match(to) != c.want {
			t.Errorf("%s against %s: want %t, error %v", c.pattern, c.path, c.want, err)
		}
	}
}

func TestPathPatternsAgreeWithRegexps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*", "**", "a*", "*b", "a*a*b"}), 0, 5).Draw(t, "pattern")
		segments := rapid.SliceOfN(rapid.StringMatching("[ab]{1,4}"), 0, 6).Draw(t, "path")
		expression, text := "", ""
		for _, part := range parts {
			if part == "**" {
				expression += "(/[ab]+){0,}"
			} else {
				expression += "/" + strings.ReplaceAll(part, "*", "[ab]*")
			}
		}
		for _, segment := range segments {
			text += "/" + segment
		}
		pattern, _ := ParsePathPattern("/" + strings.Join(parts, "/"))
		if got := pattern.Match(&Target{Segments: segments}); got != regexp.MustCompile("^"+expression+"$").MatchString(text) {
			t.Fatalf("got %t", got)
		}
	})
}

func TestReachable(t *testing.T) {
	for _, text := range strings.Fields(`0.0.0.0 10.1.2.3 100.100.100.200 127.0.0.1 168.63.129.16 169.254.169.254 172.31.0.1 192.168.0.1
		224.0.0.1 255.255.255.255 :: ::1 ::7f00:1 ::ffff:127.0.0.1 64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1:: 2001::1 fd00:ec2::254 fe80::1 fe80::1%eth0 ff02::1`) {
		if Reachable(netip.MustParseAddr(text), nil) {
			t.Errorf("%s is reachable", text)
		}
	}
	named := []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")}
	for text, want := range map[string]bool{"8.8.8.8": true, "172.32.0.1": true, "2606:4700::1": true, "64:ff9b::808:808": true, "10.0.0.9": true, "10.0.1.9": false} {
		if Reachable(netip.MustParseAddr(text), named) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}

// FuzzParse checks that what is sent upstream is what was matched, and needs no more cleaning.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"https://a.test/a/%2e%2e/b%2Fc;d*?x=%20", "http://[::1]:8/é/", "https://a.test/{%2f}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := parse(text)
		if err != nil || len(text) > MaxURL/3 {
			return
		}
		sent := first.URL()
		if again, err := parse(sent.String()); err != nil || again.URL().String() != sent.String() || sent.EscapedPath() != first.Path {
			t.Fatalf("%s became %v, %v", sent, again, err)
		}
		if matched := "/" + strings.Join(first.Segments, "/"); path.Clean(sent.Path) != matched {
			t.Fatalf("matched %q and sent %q", matched, sent.Path)
		}
		if pattern, err := ParsePathPattern(first.Literal()); err != nil || !pattern.Match(first) {
			t.Fatalf("the suggested pattern %q does not match: %v", first.Literal(), err)
		}
	})
}
