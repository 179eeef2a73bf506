package grid

import (
	"github.com/cordon/cordon/tools/office/internal/numfmt"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// Style is how a cell looks.
type Style struct {
	format    *numfmt.Format
	ink, fill paint.Color
	// suspect is set if the style alone may make text faint.
	suspect bool
}

// Plain is the style of a cell that has none.
var Plain = new(Style)

// NewStyle returns a style. The format may be nil.
func NewStyle(format *numfmt.Format, ink, fill paint.Color) *Style {
	return &Style{format, ink, fill, format.Colored() || paint.Alike(ink, fill.Over(paint.White))}
}

// Format returns the style's number format.
func (s *Style) Format() *numfmt.Format { return s.format }

// ColumnStyles holds the styles that columns give to their cells that have none.
type ColumnStyles []columnStyle

type columnStyle struct {
	first, last int
	style       *Style
}

// Set gives a style, which may be nil, to the next columns that have one.
func (c *ColumnStyles) Set(first, last int, style *Style) {
	if style != nil && len(*c) < MaxColumns {
		*c = append(*c, columnStyle{first, last, style})
	}
}

// At returns a column's style, or nil.
func (c ColumnStyles) At(column int) *Style {
	low := 0
	for high := len(c); low < high; { // It runs for each cell, and calls are dear in Wasm.
		if middle := (low + high) / 2; c[middle].last < column {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low < len(c) && c[low].first <= column {
		return c[low].style
	}
	return nil
}
