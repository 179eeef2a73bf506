package paint

import (
	"bytes"
	"unicode"
)

// Inked reports whether a text is sure to be drawn in its ink. One of emoji alone is not, since many
// systems draw those in their own colours. Enclosed letters do not count as emoji: they can spell words.
func Inked(text []byte) bool {
	return bytes.ContainsFunc(text, func(r rune) bool {
		emoji := unicode.Is(unicode.So, r) && (0x2600 <= r && r <= 0x27BF || 0x2B00 <= r && r <= 0x2BFF || 0x1F300 <= r && r <= 0x1FAFF)
		joins := r == '\u200D' || r == '\uFE0F' || 0x1F3FB <= r && r <= 0x1F3FF // The last are skin tones.
		return !emoji && !joins && !unicode.IsSpace(r)
	})
}
