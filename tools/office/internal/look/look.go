// Package look holds how a word processor's run of text looks: what Markdown can show of that, and
// whether a reader would see the text at all.
package look

import (
	"cmp"
	"sync"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/symbol"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// Flag is a set of properties of a run. The low bits are doc's styles.
type Flag uint16

// The properties beyond doc's styles.
const (
	Vanished Flag = 1 << (8 + iota)
	// Tiny is a size of one point or less.
	Tiny
	// Outlined is an outline, a shadow or a relief, which brings the letters out whatever their colour.
	Outlined
	SymbolFont
	WingdingsFont
	// Removed marks a tracked deletion.
	Removed

	// Emphasis holds the styles that in a paragraph's style are its look, and stress nothing.
	Emphasis = Flag(doc.Bold | doc.Italic | doc.Code)
)

// Page reports whether text of a colour, with no fill of its own, blends into what lies behind it.
type Page func(ink paint.Color) bool

// Paper returns a page of one colour. covered reports whether a picture or a shape may lie between it and the
// text. That takes a pass over the document, so it is asked once, and only about text in the page's colour.
func Paper(color paint.Color, covered func() bool) Page {
	covered = sync.OnceValue(covered)
	return func(ink paint.Color) bool { return paint.Alike(ink, color) && !covered() }
}

// Concealment names the reason why a reader would not see a run, or is empty. ground is the fill of its
// paragraph, cell or text box. page may be nil.
func (l *Layer) Concealment(text []byte, ground paint.Color, page Page) string {
	switch ground = l.Fill().Over(ground); {
	case l.On&Vanished != 0:
		return "hidden runs"
	case l.On&Tiny != 0:
		return "runs of one point or less"
	case l.On&Outlined != 0 || !l.Ink.Paints() || !paint.Inked(text):
	case paint.Alike(l.Ink, ground) || !ground.Paints() && page != nil && page(l.Ink):
		return paint.Blended
	}
	return ""
}

// Fill returns what the run itself puts behind its letters.
func (l *Layer) Fill() paint.Color { return l.Highlight.Over(l.Shade) }

// Suspect reports whether Concealment may find a reason.
func (l *Layer) Suspect() bool { return l.On&(Vanished|Tiny) != 0 || l.Ink.Paints() }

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
type Layer struct {
	Set, On Flag
	// Highlight lies over Shade, and both behind the letters.
	Ink, Shade, Highlight paint.Color
}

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
func (l Layer) Over(base Layer) Layer {
	return Layer{
		l.Set | base.Set, l.On | base.On&^l.Set,
		cmp.Or(l.Ink, base.Ink), cmp.Or(l.Shade, base.Shade), cmp.Or(l.Highlight, base.Highlight),
	}
}
