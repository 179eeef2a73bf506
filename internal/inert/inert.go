// Package inert keeps untrusted text from acting on a terminal.
package inert

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text replaces each control character with a visible escape, and each byte that is not UTF-8
// likewise. Tabs and line ends stay; a carriage return alone, which overwrites a line, does not.
func Text(text string) string {
	var out strings.Builder
	from := 0
	for i := 0; i < len(text); {
		if c := text[i]; c-' ' < 0x7f-' ' || c == '\n' || c == '\t' || strings.HasPrefix(text[i:], "\r\n") {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if size == 1 {
			r = rune(text[i])
		}
		if size == 1 || unicode.IsControl(r) {
			out.WriteString(text[from:i])
			fmt.Fprintf(&out, `\x%02x`, r)
			from = i + size
		}
		i += size
	}
	if from == 0 {
		return text
	}
	out.WriteString(text[from:])
	return out.String()
}

// Line is Text with line ends escaped too, so that the text cannot pose as another message.
func Line(text string) string {
	return strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(Text(text))
}

// JSON escapes the control characters that a JSON encoder leaves alone. The value is unchanged.
func JSON(encoded string) string {
	bare := func(r rune) bool { return r >= 0x7f && r <= 0x9f }
	var out strings.Builder
	for {
		at := strings.IndexFunc(encoded, bare)
		if at < 0 {
			break
		}
		r, size := utf8.DecodeRuneInString(encoded[at:])
		fmt.Fprintf(&out, `%s\u%04x`, encoded[:at], r)
		encoded = encoded[at+size:]
	}
	return out.String() + encoded
}
