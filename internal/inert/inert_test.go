package inert

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 漢\t\r\n\n\uFFFD": "plain é 漢\t\r\n\n\uFFFD",
		"\x1b]0;title\x07":        `\x1b]0;title\x07`,
		"a\rb\u009b2J\x9b\x7f":    `a\x0db\x9b2J\x9b\x7f`,
	} {
		if got := Text(text); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func FuzzNothingActs(f *testing.F) {
	f.Add("\x1b[2J\u0085\xc2\r\n\r\x7f")
	f.Fuzz(func(t *testing.T, text string) {
		acts := func(r rune) bool { return unicode.IsControl(r) && r != '\t' }
		if line := Line(text); strings.ContainsFunc(line, acts) || !utf8.ValidString(line) {
			t.Fatalf("%q", line)
		}
		encoded, _ := json.Marshal(text)
		var want, got string
		safe := JSON(string(encoded))
		if json.Unmarshal(encoded, &want) != nil || json.Unmarshal([]byte(safe), &got) != nil || got != want || strings.ContainsFunc(safe, acts) {
			t.Fatalf("%q", safe)
		}
	})
}
