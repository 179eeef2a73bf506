// Package symbol maps the characters of the Symbol and Wingdings fonts, which documents store as
// plain letters or in the private range U+F020 to U+F0FF, to the ones that they show.
package symbol

import (
	"strings"
	"unicode/utf8"
)

// Font is a font with its own meaning for each code. The zero value is an ordinary font.
type Font uint8

// The fonts that have a mapping.
const (
	Symbol Font = iota + 1
	Wingdings
	Wingdings2
)

// Named returns the font with a name.
func Named(name string) Font {
	switch {
	case strings.EqualFold(name, "Symbol"):
		return Symbol
	case strings.EqualFold(name, "Wingdings"):
		return Wingdings
	case strings.EqualFold(name, "Wingdings 2"):
		return Wingdings2
	}
	return 0
}

var (
	// symbolLow starts at 0x20, and symbolHigh at 0xA0.
	symbolLow = []rune(" !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_" +
		"‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼")
	symbolHigh = []rune("€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓" +
		"◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪ ⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭")

	// Of the pictures, those that carry meaning in running text: ticks, boxes, arrows and faces.
	wingdings = map[rune]rune{
		0x22: '✂', 0x28: '☎', 0x29: '✆', 0x2A: '✉', 0x43: '👍', 0x44: '👎', 0x46: '☞', 0x4A: '☺', 0x4B: '😐', 0x4C: '☹',
		0x6C: '●', 0x6D: '❍', 0x6E: '■', 0x6F: '☐', 0x70: '☐', 0x71: '❑', 0x72: '❒', 0x75: '◆', 0x76: '❖', 0x78: '☒',
		0x9F: '•', 0xA1: '○', 0xA4: '◉', 0xA7: '▪', 0xA8: '☐', 0xAB: '★', 0xD8: '➢', 0xDF: '←', 0xE0: '→', 0xE1: '↑',
		0xE2: '↓', 0xE7: '←', 0xE8: '→', 0xE9: '↑', 0xEA: '↓', 0xEF: '⇦', 0xF0: '⇨', 0xF3: '⇔', 0xFB: '✗', 0xFC: '✓',
		0xFD: '☒', 0xFE: '☑',
	}
	wingdings2 = map[rune]rune{0x4F: '✗', 0x50: '✓', 0x51: '☒', 0x52: '☑', 0x53: '☒', 0x54: '☒', 0xA3: '☐'}
)

// Rune returns the character that the font shows for r. A picture with no mapping stays in the
// private range, where it is not mistaken for a letter.
func (f Font) Rune(r rune) rune {
	code := r
	if r >= 0xF020 && r <= 0xF0FF {
		code -= 0xF000
	}
	switch {
	case f == 0 || code < ' ' || code > 0xFF:
		return r
	case code == ' ':
		return code
	case f == Symbol && int(code-0x20) < len(symbolLow):
		return symbolLow[code-0x20]
	case f == Symbol && code >= 0xA0 && int(code-0xA0) < len(symbolHigh):
		return symbolHigh[code-0xA0]
	case f == Wingdings && wingdings[code] != 0:
		return wingdings[code]
	case f == Wingdings2 && wingdings2[code] != 0:
		return wingdings2[code]
	}
	return 0xF000 + code
}

// Append appends text as the font shows it.
func (f Font) Append(dst, text []byte) []byte {
	for _, r := range string(text) {
		dst = utf8.AppendRune(dst, f.Rune(r))
	}
	return dst
}
