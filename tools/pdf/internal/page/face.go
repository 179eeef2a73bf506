package page

import (
	"strings"

	"github.com/cordon/cordon/tools/internal/symbol"
)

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
		face.Symbols = Symbols(symbol.Wingdings)
	case strings.HasPrefix(name, "symbol"):
		face.Symbols = Symbols(symbol.Symbol)
	}
	return face
}

// Symbols names a font with its own meaning for each code. Zero is none.
type Symbols symbol.Font

// Rune returns the character that the font draws for r. Word processors write the characters of
// symbol fonts as private-use codes.
func (s Symbols) Rune(r rune) rune {
	private := r >= 0xF020 && r <= 0xF0FF
	if symbol.Font(s) != symbol.Wingdings && !private {
		return r
	}
	shown := symbol.Font(s).Rune(r)
	if symbol.Font(s) == symbol.Wingdings && shown>>8 == 0xF0 {
		return '•' // The other pictures serve as bullets.
	}
	return shown
}
