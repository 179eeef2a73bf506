package layout

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// char is a character, in the frame of its direction.
type char struct {
	r               rune
	x0, x1, y, size float32
	link            uint16
	flags           flags
	direction       page.Direction
}

type flags uint8

const (
	bold flags = 1 << iota
	italic
	mono
	// apart is PDFium's guess that a word starts here, and spaced the verdict.
	apart
	spaced
	// drawnSpace is set when the file draws a space before the character.
	drawnSpace
	// newRun is set on the first character of a text-showing operation.
	newRun
	// entered is set on the text of a field.
	entered
)

// far bounds coordinates and sizes, which keeps arithmetic on them finite.
const far = 1e6

// readChars fills e.chars from the page's glyphs.
func (e *Engine) readChars(p *page.Page) {
	if cap(e.chars) < len(p.Glyphs) {
		e.chars = make([]char, 0, len(p.Glyphs)+len(p.Glyphs)/8)
	}
	e.chars, e.mixed = e.chars[:0], false
	links := e.indexLinks(p)
	var (
		run  int32 = -1
		base char
	)
	for i := range p.Glyphs {
		g := &p.Glyphs[i]
		c := base
		if g.Run != run {
			run, base = g.Run, charOf(&p.Runs[g.Run])
			c = base
			c.flags |= newRun
		}
		if g.Apart {
			c.flags |= apart
		}
		c.r, c.x0, c.x1, c.y = g.Rune, g.Box.X0, g.Box.X1, g.Y
		origin := g.X
		if c.direction == page.Right && g.Rune >= 0x2E80 && stacked(p.Glyphs, i, c.size) {
			// Vertical writing reads like text turned to run downwards, with its origin in the middle.
			c.direction, c.x0, c.x1, c.y = page.Down, g.Y, g.Y+c.size, p.Width-g.X
			origin = c.x0
		} else if c.direction != page.Right {
			box := turnBox(g.Box, c.direction, p)
			origin, c.y = turn(g.X, g.Y, c.direction, p)
			c.x0, c.x1 = box.X0, box.X1
		}
		// Ink may overhang the origin. But the characters of a replacement text all share one origin.
		if origin > c.x0 || c.x0-origin < 0.15*c.size || c.direction == page.Oblique {
			c.x0 = origin
		}
		if !(c.x0 > -far && c.x1 < far && c.x1 > -far && c.x0 < far && c.y > -far && c.y < far) {
			c.x0, c.x1, c.y = 0, 0, 0
		}
		c.x1 = page.Max(c.x0, c.x1)
		if links != nil {
			c.link = links.at(g, c.direction, c.size)
		}
		if c.r >= ' ' && c.r < 0x7F {
			e.chars = append(e.chars, c)
		} else {
			e.addUnusual(c, p.Glyphs, i)
		}
	}
	e.rightToLeft = false
	if e.mixed {
		e.orderVisually()
	}
}

func charOf(run *page.Run) char {
	c := char{size: run.Size, direction: min(run.Direction, page.Oblique)}
	if !(c.size > 0.01 && c.size < far) {
		c.size = 1
	}
	if run.Bold {
		c.flags |= bold
	}
	if run.Italic {
		c.flags |= italic
	}
	if run.Mono {
		c.flags |= mono
	}
	return c
}

// stacked reports whether the glyph is one of at least three that follow each other straight down.
func stacked(glyphs []page.Glyph, i int, size float32) bool {
	below := func(j int) bool {
		if j < 1 || j >= len(glyphs) {
			return false
		}
		drop := glyphs[j].Y - glyphs[j-1].Y
		return drop > 0.45*size && drop < 1.15*size && page.Abs(glyphs[j].X-glyphs[j-1].X) < 0.2*size
	}
	if below(i) {
		return below(i-1) || below(i+1)
	}
	return below(i+1) && below(i+2)
}

// texLigatures holds what TeX's fonts have at the codes of control characters.
var texLigatures = map[rune]string{
	0x0B: "ff", 0x0C: "fi", 0x0D: "fl", 0x0E: "ffi", 0x0F: "ffl", 0x1B: "ff", 0x1C: "fi", 0x1D: "fl", 0x1E: "ffi", 0x1F: "ffl",
}

// addUnusual adds a character from outside printable ASCII.
func (e *Engine) addUnusual(c char, glyphs []page.Glyph, i int) {
	letterAt := func(j int) bool {
		return j >= 0 && j < len(glyphs) && glyphs[j].Y == glyphs[i].Y && glyphs[j].Rune >= 'a' && glyphs[j].Rune <= 'z'
	}
	switch r := c.r; {
	case r >= 0x3400 && r < 0xD800:
	case r < ' ' && texLigatures[r] != "" && (letterAt(i+1) || r&0xF == 0xB && letterAt(i-1)):
		e.addEach(c, texLigatures[r])
		return
	case unicode.IsSpace(r):
		c.r = ' '
	case r == 0xAD:
		c.r = '-' // It is drawn, so it shows.
	case r >= 0xFB00 && r <= 0xFDFF || r >= 0xFE70 && r <= 0xFEFC || r >= 0x2E80 && r <= 0x2FDF:
		// Ligatures, Arabic presentation forms, and radicals that fonts confuse with ideographs.
		e.addEach(c, strings.TrimSpace(norm.NFKC.String(string(r))))
		return
	case meaningless(r):
		if !leadsLine(glyphs, i, c.size) {
			e.out.Unknown++
			return
		}
		c.r = '•'
	case rightToLeft(r):
		e.mixed = true
	}
	e.chars = append(e.chars, c)
}

func meaningless(r rune) bool {
	return r < ' ' || r >= 0x7F && r < 0xA0 || r >= 0xD800 && r <= 0xF8FF || r >= 0xFFFD && r <= 0xFFFF || r >= 0xF0000
}

// leadsLine reports whether a glyph stands alone before the words of a line, as a bullet does.
func leadsLine(glyphs []page.Glyph, i int, size float32) bool {
	g, next := &glyphs[i], i+1
	for next < len(glyphs) && glyphs[next].Rune == ' ' {
		next++
	}
	if next+1 >= len(glyphs) || i > 0 && page.Abs(glyphs[i-1].Y-g.Y) < size/2 || g.Box.Width() > 1.3*size {
		return false
	}
	word := &glyphs[next]
	gap := word.X - g.Box.X1
	return page.Abs(word.Y-g.Y) < size/3 && gap > size/5 && gap < 3*size && unicode.IsLetter(word.Rune) && !meaningless(glyphs[next+1].Rune)
}

// addEach adds the characters that one glyph stands for, from left to right.
func (e *Engine) addEach(c char, text string) {
	first := len(e.chars)
	for _, c.r = range text {
		e.chars = append(e.chars, c)
		c.flags &^= apart | newRun
	}
	if rightToLeft(c.r) {
		e.mixed = true
		for i, j := first, len(e.chars)-1; i < j; i, j = i+1, j-1 {
			e.chars[i].r, e.chars[j].r = e.chars[j].r, e.chars[i].r
		}
	}
}

// accents maps the accents that TeX draws as glyphs of their own to combining ones.
var accents = map[rune]rune{
	'`': 0x300, '´': 0x301, 'ˆ': 0x302, '˜': 0x303, '¯': 0x304, '˘': 0x306, '˙': 0x307, '¨': 0x308,
	'˚': 0x30A, '˝': 0x30B, 'ˇ': 0x30C, '¸': 0x327, '˛': 0x328,
}

// compose joins two overlapping characters if one is an accent on the other.
func compose(a, b *char) (char, bool) {
	letter, accent := *b, accents[a.r]
	if accent == 0 {
		letter, accent = *a, accents[b.r]
	}
	if accent == 0 {
		return letter, false
	}
	if letter.r == 'ı' {
		letter.r = 'i'
	}
	composed := []rune(norm.NFC.String(string([]rune{letter.r, accent})))
	letter.r, letter.flags = composed[0], a.flags
	return letter, len(composed) == 1
}

// linkIndex finds the link under a glyph, by horizontal strips of the page.
type linkIndex struct {
	strips [64][]linkArea
	scale  float32
}

type linkArea struct {
	box page.Box
	id  uint16
}

func (e *Engine) indexLinks(p *page.Page) *linkIndex {
	const perStrip, longest = 200, 8192
	if len(p.Links) == 0 || !(p.Height > 0) {
		return nil
	}
	index := &linkIndex{scale: 64 / p.Height}
	ids := map[string]uint16{}
	for _, link := range p.Links[:min(len(p.Links), maxLinks)] {
		if len(link.URL) > longest {
			continue
		}
		if ids[link.URL] == 0 {
			e.out.URLs = append(e.out.URLs, link.URL)
			ids[link.URL] = uint16(len(e.out.URLs))
		}
		for i := index.strip(link.Box.Y0); i <= index.strip(link.Box.Y1); i++ {
			if len(index.strips[i]) < perStrip {
				index.strips[i] = append(index.strips[i], linkArea{link.Box, ids[link.URL]})
			}
		}
	}
	return index
}

func (l *linkIndex) strip(y float32) int { return int(page.Min(page.Max(y*l.scale, 0), 63)) }

func (l *linkIndex) at(g *page.Glyph, direction page.Direction, size float32) uint16 {
	x, y := (g.Box.X0+g.Box.X1)/2, (g.Box.Y0+g.Box.Y1)/2
	if direction == page.Right {
		y = g.Y - 0.3*size
	}
	for _, area := range l.strips[l.strip(y)] {
		if area.box.Holds(x, y) {
			return area.id
		}
	}
	return 0
}
