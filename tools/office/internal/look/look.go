// Package look holds how a word processor's run of text looks: what Markdown can show of that, and
// whether a reader would see the text at all.
package look

import (
	"bytes"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/symbol"
)

// Flag is a set of properties of a run. The low bits are doc's styles.
type Flag uint16

// The properties beyond doc's styles.
const (
	Vanished Flag = 1 << (8 + iota)
	// Tiny is a size of one point or less.
	Tiny
	White
	Shaded
	Highlighted
	SymbolFont
	WingdingsFont
	// Removed marks a tracked deletion.
	Removed

	// Suspect holds the flags that can hide a run.
	Suspect = Vanished | Tiny | White
	// Emphasis holds the styles that in a paragraph's style are its look, and stress nothing.
	Emphasis = Flag(doc.Bold | doc.Italic | doc.Code)
)

// Concealment names the reason why a reader would not see a run, or is empty. onWhite tells that
// nothing but the page lies behind its paragraph.
func (f Flag) Concealment(onWhite bool) string {
	switch {
	case f&Vanished != 0:
		return "hidden runs"
	case f&Tiny != 0:
		return "runs of one point or less"
	case onWhite && f&(White|Shaded|Highlighted) == White:
		return "white runs on a white page"
	}
	return ""
}

// Shown returns text as the run's font shows it.
func (f Flag) Shown(text []byte) []byte {
	if f&SymbolFont != 0 {
		return symbol.Symbol.Append(nil, text)
	} else if f&WingdingsFont != 0 {
		return symbol.Wingdings.Append(nil, text)
	}
	return text
}

// Layer is one layer of formatting: the flags in Set have the values in On.
type Layer struct{ Set, On Flag }

// Put gives flags a value.
func (l *Layer) Put(which Flag, on bool) {
	if l.Set, l.On = l.Set|which, l.On&^which; on {
		l.On |= which
	}
}

// PutFont sets the flags of the font with a name.
func (l *Layer) PutFont(name string) {
	font := symbol.Named(name)
	l.Put(SymbolFont, font == symbol.Symbol)
	l.Put(WingdingsFont, font == symbol.Wingdings)
}

// Over returns base with l on top.
func (l Layer) Over(base Layer) Layer { return Layer{l.Set | base.Set, l.On | base.On&^l.Set} }

// IsWhite reports whether a colour in hexadecimal, with or without "#", is white.
func IsWhite(color []byte) bool {
	return len(color) >= 6 && bytes.EqualFold(bytes.TrimPrefix(color, []byte("#")), []byte("FFFFFF"))
}
