package inert

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Invisible reports whether a character would not show, or would act on a terminal or on the text around it.
func Invisible(r rune) bool {
	return r != '\n' && r != '\t' && (r == '\u2800' || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point))
}

// margin starts each quoted line. After an empty line, Markdown takes the indent for code.
const margin = "    | "

// Quote shows data to a person who decides by it, in lines that cannot pass for the text around them.
// What would not show is spelt out, and so is a stretch of blanks that could push text onto a line of its own.
// It stops after about that many bytes, or that many lines, and counts the bytes of data that are left.
func Quote(data []byte, maxBytes, maxLines int) (quoted string, cut int) {
	const longestGap = 24
	var out strings.Builder
	for ; len(data) > 0 && out.Len() < maxBytes && maxLines > 0; maxLines-- {
		out.WriteString(margin)
		for more := true; more; {
			gap := len(data) - len(bytes.TrimLeftFunc(data, func(r rune) bool { return r == '\t' || unicode.Is(unicode.Zs, r) }))
			r, size := utf8.DecodeRune(data)
			switch {
			case gap+3*bytes.Count(data[:gap], []byte("\t")) > longestGap:
				size = gap
				fmt.Fprintf(&out, "<%d blanks>", utf8.RuneCount(data[:gap]))
			case r == utf8.RuneError && size == 1:
				fmt.Fprintf(&out, "<0x%02X>", data[0])
			case Invisible(r):
				fmt.Fprintf(&out, "<%U>", r)
			case r != '\n':
				out.WriteRune(r)
			}
			data = data[size:]
			more = len(data) > 0 && out.Len() < maxBytes && r != '\n'
		}
		out.WriteByte('\n')
	}
	return out.String(), len(data)
}

// CutNote returns the line that goes below a quote to count what it cut, or "".
func CutNote(cut int) string {
	if cut == 0 {
		return ""
	}
	return fmt.Sprintf("    [%d more bytes are not shown]\n", cut)
}
