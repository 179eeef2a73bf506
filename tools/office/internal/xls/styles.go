package xls

import (
	"cmp"
	"math"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/numfmt"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// styles gathers what the records say of the cell styles. The palette comes after those that use it.
type styles struct {
	formats numfmt.Table
	// fonts holds the index of each font's colour.
	fonts   []int
	cells   []cellStyle
	palette paint.Palette
}

// cellStyle is an XF record.
type cellStyle struct {
	font, format, pattern, fill int
	// Excel 2007 and later save the true colours beside the nearest ones in the palette.
	trueInk, trueFill paint.Color
}

func (b *workbook) readStyle(t *styles) {
	switch b.kind {
	case recFormat:
		id, lengthSize := b.uint(2), 2
		if b.legacy != nil {
			lengthSize = 1
		}
		t.formats.Define(id, string(b.text(lengthSize)))
	case recFont:
		if len(t.fonts) == 4 { // No font has this index.
			t.fonts = append(t.fonts, -1)
		}
		b.skip(4)
		t.fonts = append(t.fonts, b.uint(2))
	case recXF:
		st := cellStyle{font: b.uint(2), format: b.uint(2)}
		if b.skip(4); b.legacy != nil {
			st.fill, st.pattern = b.uint(2)&0x7F, b.uint(2)&0x3F
		} else {
			b.skip(9)
			st.pattern, st.fill = b.uint(1)>>2, b.uint(2)&0x7F
		}
		t.cells = append(t.cells, st)
	case recXFExt:
		b.skip(14)
		if i := b.uint(2); i < len(t.cells) {
			b.skip(4)
			t.cells[i].extend(b.data)
		}
	case recPalette:
		for b.skip(2); len(b.data) >= 4; b.skip(4) {
			t.palette = append(t.palette, paint.RGB(b.data[0], b.data[1], b.data[2]))
		}
	}
}

// extend reads the properties of an XFExt record.
func (st *cellStyle) extend(data []byte) {
	const fill, gradient, ink = 4, 6, 13
	for len(data) >= 4 {
		kind, size := le.Uint16(data), min(max(int(le.Uint16(data[2:])), 4), len(data))
		switch {
		case kind == gradient:
			st.pattern = -1
		case kind == fill && size >= 12:
			st.trueFill = trueColor(data[4:])
		case kind == ink && size >= 12:
			st.trueInk = trueColor(data[4:])
		}
		data = data[size:]
	}
}

// trueColor reads a FullColorExt. It returns Inherit where the palette's colour will do. The theme is
// not read: its first two colours are white and black in the palette too, and another is like itself alone.
func trueColor(data []byte) paint.Color {
	const rgb, themed = 2, 3
	switch kind, tint := le.Uint16(data), int16(le.Uint16(data[2:])); {
	case kind == rgb:
		return paint.RGB(data[4], data[5], data[6]).Tint(float64(tint) / math.MaxInt16)
	case kind == themed && (tint != 0 || data[4] > 1):
		return paint.Named(int(data[4])<<16 | int(uint16(tint)))
	}
	return paint.Inherit
}

func (t *styles) ink(font int) paint.Color {
	if font >= len(t.fonts) {
		return paint.Unknown
	}
	return t.palette.At(t.fonts[font])
}

func (t *styles) resolve() (all []*grid.Style) {
	const none, solid = 0, 1
	for _, st := range t.cells {
		fill := paint.Unknown
		switch st.pattern {
		case none:
			fill = paint.Clear
		case solid:
			fill = cmp.Or(st.trueFill, t.palette.At(st.fill))
		}
		all = append(all, grid.NewStyle(t.formats.Get(st.format), cmp.Or(st.trueInk, t.ink(st.font)), fill))
	}
	return all
}

// runs returns the runs of a string by their bytes and colours, or nil.
func (t *styles) runs(text []byte, fonts []fontRun) (all []grid.Run) {
	offset, units := 0, 0
	for _, run := range fonts {
		for units < run.start && offset < len(text) {
			c, size := utf8.DecodeRune(text[offset:])
			offset, units = offset+size, units+utf16.RuneLen(c)
		}
		all = append(all, grid.Run{Start: offset, Ink: t.ink(run.font)})
	}
	return all
}
