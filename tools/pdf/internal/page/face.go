package page

import "strings"

// Face is what a font's name tells about it. The flags in a font's descriptor are often wrong.
type Face struct {
	Bold, Italic, Mono bool
	// Regular is set when the name rules out bold, or names a family whose flags mislead.
	Regular bool
	Symbols Symbols
}

// FaceOf reads a PostScript font name, with or without a subset's prefix.
func FaceOf(name string) Face {
	if len(name) > 7 && name[6] == '+' {
		name = name[7:]
	}
	name = strings.ToLower(name)
	has := func(parts ...string) bool {
		for _, part := range parts {
			if strings.Contains(name, part) {
				return true
			}
		}
		return false
	}
	face := Face{
		Bold:   has("bold", "black", "heavy", "demi", "-bd", "-medi", "cmbx", "cmssbx", "sfbx", "sfsx", "cmb10") && !has("-medium", "academi"),
		Italic: has("ital", "obli", "-it", "cmti", "cmsl", "sfti"),
		Mono:   has("courier", "mono", "consol", "menlo", "cmtt", "sftt", "nimbusmon", "typewriter", "sourcecode") && !has("monotype"),
	}
	face.Regular = !face.Bold && has("regu", "roman", "light", "book", "medium", "cmr", "cmmi", "cmsy", "mincho", "gothic", "sun", "song")
	switch {
	case has("wingdings", "webdings"):
		face.Symbols = wingdings
	case strings.HasPrefix(name, "symbol"):
		face.Symbols = symbol
	}
	return face
}

// Symbols names a font whose characters word processors write as private-use codes. Zero is none.
type Symbols uint8

const (
	symbol Symbols = iota + 1
	wingdings
)

// symbolLetters holds what the Symbol font draws for the codes from 'A' to 'z'.
var symbolLetters = []rune("ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ")

var symbolSigns = map[rune]rune{
	0x2D: '−', 0xA3: '≤', 0xA5: '∞', 0xA8: '♦', 0xAB: '↔', 0xAC: '←', 0xAD: '↑', 0xAE: '→', 0xAF: '↓', 0xB0: '°',
	0xB1: '±', 0xB3: '≥', 0xB4: '×', 0xB6: '∂', 0xB7: '•', 0xB8: '÷', 0xB9: '≠', 0xBA: '≡', 0xBB: '≈', 0xCE: '∈',
	0xD2: '®', 0xD3: '©', 0xD4: '™', 0xD6: '√', 0xD7: '⋅', 0xDE: '⇒', 0xE5: '∑', 0xF2: '∫',
}

var wingdingsSigns = map[rune]rune{
	0x20: ' ', 0x28: '☎', 0x2A: '✉', 0x4A: '☺', 0x6F: '☐', 0x70: '☐', 0x71: '❑', 0x72: '☐', 0x78: '☒', 0xA8: '☐',
	0xDF: '←', 0xE0: '→', 0xE8: '➔', 0xFB: '✗', 0xFC: '✓', 0xFD: '☒', 0xFE: '☑',
}

// Rune returns the character that the font draws for r.
func (s Symbols) Rune(r rune) rune {
	private := r >= 0xF020 && r <= 0xF0FF
	code := r & 0xFF
	switch {
	case s == wingdings && (private || r <= 0xFF):
		if sign, ok := wingdingsSigns[code]; ok {
			return sign
		}
		return '•' // The other pictures serve as bullets.
	case !private:
		return r
	case symbolSigns[code] != 0:
		return symbolSigns[code]
	case code >= 'A' && code <= 'z':
		return symbolLetters[code-'A']
	case code < 0x7F:
		return code
	}
	return r
}
