package wire

import (
	"strings"
	"unicode"
)

// maxUnreadField is the most characters that a mark quotes of a name or a cause.
const maxUnreadField = 300

// UnreadMark returns the line that stands where a part of a document was not read, the same from a
// parser and from the host. It is plain text, which the caller escapes.
func UnreadMark(what, why string) string {
	return "[Not read: " + markField(what) + ": " + markField(why) + "]"
}

// markField makes untrusted text short, visible and of one line.
func markField(text string) string {
	visible := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsGraphic(r) && !unicode.Is(unicode.Variation_Selector, r) {
			return r
		}
		return -1
	}, text)
	field := []rune(strings.Join(strings.Fields(visible), " "))
	if len(field) > maxUnreadField {
		return string(field[:maxUnreadField]) + "…"
	}
	return string(field)
}
