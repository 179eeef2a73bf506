package pdfium

import (
	"slices"
	"unicode/utf16"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// font is what is known of a font object.
type font struct {
	bold, italic, mono, substituted bool
	// nameless fonts are mostly of Type 3, whose stated size says little about their glyphs' size.
	nameless bool
	symbols  page.Symbols
	// extent and count sum the widths of a nameless font's glyphs, in stated ems.
	extent, count float32
}

func (d *Document) fontOf(handle uint32) *font {
	c := &d.current
	if f := d.fonts[handle]; f != nil {
		return f
	}
	const fixedPitch, italic, forceBold = 1, 1 << 6, 1 << 18
	name := byteString(func(into, size uint32) uint32 { return fontName(handle, into, size) })
	face, flags := page.FaceOf(name), max(fontFlags(handle), 0)
	f := &font{
		bold:   face.Bold || flags&forceBold != 0 || !face.Regular && fontWeight(handle) >= 700,
		italic: face.Italic || flags&italic != 0, mono: face.Mono || flags&fixedPitch != 0 && !face.Regular,
		substituted: fontEmbedded(handle) == 0, nameless: name == "", symbols: face.Symbols,
	}
	d.fonts[handle], c.newFont = f, true
	return f
}

// place is where PDFium says a character is.
type place struct {
	box  page.Box
	x, y float64
}

const placeSize = 32

var places [scratchSize / placeSize]place

// readGlyphs reads the characters of the runs that readRun found.
func (d *Document) readGlyphs() {
	c := &d.current
	if len(c.Runs) == 0 {
		return
	}
	text := loadText(c.handle)
	defer closeText(text)
	count := max(charCount(text), 0)
	c.Glyphs = slices.Grow(c.Glyphs, int(count))
	var (
		runs    map[uint32]int32
		object  uint32
		run     int32 = -1
		apart   bool
		pending uint32
	)
	for i := range count {
		r := charCode(text, i)
		if r <= ' ' {
			if charGenerated(text, i) == 1 {
				apart = true
				continue
			}
			if r == 2 && charHyphen(text, i) == 1 {
				r = '-'
			}
		}
		if next := charObject(text, i); next != object {
			// Characters mostly come in the order of their runs.
			if int(run+1) < len(c.texts) && c.texts[run+1].handle == next {
				run++
			} else {
				if runs == nil {
					runs = c.runsByObject()
				}
				run = runs[next] - 1
			}
			if object = next; run >= 0 && r != ' ' && charUnmapped(text, i) == 1 {
				c.Runs[run].Unmapped = true
			}
		}
		if run < 0 {
			continue
		}
		if symbols := c.texts[run].font.symbols; symbols != 0 {
			r, c.Runs[run].Unmapped = symbols.Rune(r), false
		}
		if r >= 0xDC00 && r <= 0xDFFF || r >= 0xD800 && r < 0xDC00 {
			if n := len(c.Glyphs); n > 0 && utf16.IsSurrogate(c.Glyphs[n-1].Rune) {
				// PDFium reverses the halves of a pair in right-to-left text.
				half := c.Glyphs[n-1].Rune
				c.Glyphs[n-1].Rune = utf16.DecodeRune(min(half, r), max(half, r))
				continue
			}
		}
		at := scratch + pending*placeSize
		charBox(text, i, at)
		charOrigin(text, i, at+16, at+24)
		c.Glyphs = append(c.Glyphs, page.Glyph{Rune: r, Run: run, Apart: apart})
		apart = false
		if pending++; int(pending) == len(places) {
			c.place(len(places))
			pending = 0
		}
	}
	c.place(int(pending))
	c.sizeNamelessFonts()
}

// runsByObject maps each text object to one more than its run's index.
func (c *loaded) runsByObject() map[uint32]int32 {
	runs := make(map[uint32]int32, len(c.texts))
	for i, text := range c.texts {
		runs[text.handle] = int32(i + 1)
	}
	return runs
}

// place gives the last n glyphs the positions that wait in the scratch area.
func (c *loaded) place(n int) {
	fetchSlice(scratch, places[:n])
	glyphs, m := c.Glyphs[len(c.Glyphs)-n:], c.view
	for i := range glyphs {
		g, p := &glyphs[i], &places[i]
		g.X, g.Y = m.apply(float32(p.x), float32(p.y))
		// The view turns by quarters, so two corners are enough.
		x0, y0 := m.apply(p.box.X0, p.box.Y0)
		x1, y1 := m.apply(p.box.X1, p.box.Y1)
		g.Box.X0, g.Box.X1, g.Box.Y0, g.Box.Y1 = page.Min(x0, x1), page.Max(x0, x1), page.Min(y0, y1), page.Max(y0, y1)
	}
}

// sizeNamelessFonts takes an em to be two glyphs wide, where the stated size is far from that.
func (c *loaded) sizeNamelessFonts() {
	if !slices.ContainsFunc(c.texts, func(t textObject) bool { return t.font.nameless }) {
		return
	}
	for i := range c.Glyphs {
		g := &c.Glyphs[i]
		if f, run := c.texts[g.Run].font, &c.Runs[g.Run]; f.nameless && run.Size > 0 && g.Rune != ' ' {
			width := g.Box.Width()
			if run.Direction == page.Down || run.Direction == page.Up {
				width = g.Box.Height()
			}
			f.extent, f.count = f.extent+width/run.Size, f.count+1
		}
	}
	for i, text := range c.texts {
		if f := text.font; f.count > 0 && (f.extent > 1.6*f.count || f.extent < 0.12*f.count) {
			c.Runs[i].Size *= 2 * f.extent / f.count
		}
	}
}
