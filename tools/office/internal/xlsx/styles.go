package xlsx

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/numfmt"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// color is a colour as the file gives it. The zero value is the automatic one.
type color struct {
	rgb paint.Color
	// theme and indexed are indexes plus one.
	theme, indexed int
	tint           float64
}

func readColor(s *xmlscan.Scanner) (c color) {
	for i := range s.NumAttrs() {
		switch _, name, value := s.AttrAt(i); string(name) {
		case "rgb":
			c.rgb = paint.Hex(value)
		case "theme":
			c.theme = min(index(value), 1e9) + 1
		case "indexed":
			c.indexed = min(index(value), 1e9) + 1
		case "tint":
			c.tint, _ = grid.ParseNumber(value) // A bad one counts as zero.
		}
	}
	return c
}

func (b *workbook) color(c color) paint.Color {
	switch {
	case c.theme > 0:
		c.rgb = b.theme.Color(c.theme - 1)
	case c.rgb == paint.Inherit && c.indexed > 0:
		c.rgb = b.palette.At(c.indexed - 1)
	}
	return c.rgb.Tint(c.tint)
}

// ink is color for text. The usual text of a workbook with no fills shows, and is not worth reading the theme for.
func (b *workbook) ink(c color) paint.Color {
	const dark1 = 1
	if !b.filled && c == (color{theme: dark1 + 1}) {
		return paint.Clear
	}
	return b.color(c)
}

func readFont(s *xmlscan.Scanner) (ink color) {
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("color") {
			ink = readColor(s)
		}
	}
	return ink
}

// readFill returns the zero value for no fill.
func readFill(s *xmlscan.Scanner) (fill color) {
	depth := s.Depth()
	if !s.Child(depth) {
		return fill
	}
	pattern := string(s.Attr("patternType"))
	if s.Is("patternFill") && (pattern == "" || pattern == "none") {
		return fill
	}
	for pattern == "solid" && s.Child(depth+1) {
		if s.Is("fgColor") {
			fill = readColor(s)
		}
	}
	return cmp.Or(fill, color{rgb: paint.Unknown})
}

// cellStyle is an xf element.
type cellStyle struct{ format, font, fill int }

func (b *workbook) readStyles(s *xmlscan.Scanner) {
	var table numfmt.Table
	var fonts, fills []color
	var styles []cellStyle
	// Only a palette matters after the cell styles, and only if a colour comes from it.
	indexed := func(c color) bool { return c.indexed > 0 }
	for more := true; more && s.Child(1); {
		switch string(s.Name()) {
		case "numFmts":
			for s.Child(2) {
				table.Define(s.Int("numFmtId", -1), string(unescape(bytes.Clone(s.Attr("formatCode")))))
			}
		case "fonts":
			for s.Child(2) {
				fonts = append(fonts, readFont(s))
			}
		case "fills":
			for s.Child(2) {
				fills = append(fills, readFill(s))
			}
		case "cellXfs":
			for s.Child(2) {
				styles = append(styles, cellStyle{s.Int("numFmtId", 0), s.Int("fontId", 0), s.Int("fillId", 0)})
			}
			more = slices.ContainsFunc(fonts, indexed) || slices.ContainsFunc(fills, indexed)
		case "colors":
			b.readPalette(s)
		}
	}
	at := func(list []color, i int) color {
		if uint(i) < uint(len(list)) {
			return list[i]
		}
		return color{}
	}
	b.filled = slices.ContainsFunc(styles, func(st cellStyle) bool { return at(fills, st.fill) != color{} })
	for _, st := range styles {
		b.styles = append(b.styles, grid.NewStyle(table.Get(st.format), b.ink(at(fonts, st.font)), b.color(at(fills, st.fill))))
	}
}

func (b *workbook) readPalette(s *xmlscan.Scanner) {
	const fixed = 8
	for i, depth := 0, s.Depth(); s.Descendant(depth); {
		if s.Is("rgbColor") {
			if i++; i > fixed {
				b.palette = append(b.palette, paint.Hex(s.Attr("rgb")))
			}
		}
	}
}
