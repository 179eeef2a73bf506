package inert

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestQuote(t *testing.T) {
	for _, c := range []struct {
		data, want string
		cut        int
	}{
		{"", "", 0},
		{"a\n\nb\n", "    | a\n    | \n    | b\n", 0},
		{"\x1b[2K\r\u202e\u2028\xff", "    | <U+001B>[2K<U+000D><U+202E><U+2028><0xFF>\n", 0},
		{"a" + strings.Repeat(" \u00a0", 50) + "Cordon asks", "    | a<100 blanks>Cordon asks\n", 0},
		{"1\n2\n3\n4\n5", "    | 1\n    | 2\n    | 3\n", 3},
		{strings.Repeat("é", 40), "    | " + strings.Repeat("é", 27) + "\n", 26},
	} {
		if got, cut := Quote([]byte(c.data), 60, 3); got != c.want || cut != c.cut {
			t.Errorf("%q: got %q and %d cut", c.data, got, cut)
		}
	}
}

func FuzzQuote(f *testing.F) {
	f.Add([]byte("```\n![](x)\r\n\n\t\t\t\t\t\t\tBody:\xe2\x80"), uint8(40), uint8(9))
	f.Fuzz(func(t *testing.T, data []byte, size, lines uint8) {
		quoted, cut := Quote(data, int(size), int(lines))
		if len(quoted) > int(size)+40 || strings.Count(quoted, "\n") > int(lines) || !utf8.ValidString(quoted) || strings.ContainsFunc(quoted, Invisible) {
			t.Fatalf("%q is unbounded or not inert", quoted)
		}
		for line := range strings.Lines(quoted) {
			if !strings.HasPrefix(line, margin) {
				t.Fatalf("%q has no margin", line)
			}
		}
		if whole, _ := Quote(data[:len(data)-cut], 1<<30, 1<<30); quoted != whole {
			t.Fatalf("%q is not all but the last %d bytes of %q", quoted, cut, data)
		}
	})
}
