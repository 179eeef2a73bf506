package layout

import (
	"slices"
	"unicode/utf8"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// line is the pieces on one baseline, from left to right.
type line struct {
	page.Box
	style
	base   float32
	pieces []*piece
}

// lines groups pieces, which run from the top down, by baseline. It reorders them within each line.
func (e *Engine) lines(pieces []*piece) []line {
	lines := make([]line, 0, len(pieces))
	for from, to := 0, 0; from < len(pieces); from = to {
		widest := pieces[from]
		for to = from + 1; to < len(pieces); to++ {
			p := pieces[to]
			if p.base-widest.base > 0.5*page.Min(page.Max(p.size, widest.size), 1.5*page.Min(p.size, widest.size)) {
				break
			}
			if p.Width() > widest.Width() {
				widest = p
			}
		}
		lines = append(lines, lineOf(pieces[from:to:to]))
	}
	return lines
}

func lineOf(pieces []*piece) line {
	if len(pieces) > 1 {
		slices.SortStableFunc(pieces, func(a, b *piece) int { return compare(a.X0, b.X0) })
	}
	l := line{Box: pieces[0].Box, pieces: pieces}
	widest := pieces[0]
	for _, p := range pieces[1:] {
		if l.Box = l.Union(p.Box); p.to-p.from > widest.to-widest.from {
			widest = p
		}
	}
	l.style, l.base = widest.style, widest.base
	for _, p := range pieces {
		if p.to-p.from > 2 {
			l.face &= p.face
		}
	}
	return l
}

// spell returns a line's characters in logical order, with its spaces among them, and whether it
// reads from the right. The slice lasts until the next call.
func (e *Engine) spell(l *line) ([]char, bool) {
	out, reach := e.scratch[:0], float32(0)
	typed := false
	for n, p := range l.pieces {
		for i := p.from; i < p.to; i++ {
			c := &e.chars[i]
			space := c.flags&spaced != 0
			if i == p.from {
				gap := p.X0 - reach
				space = n > 0 && (gap > wordGap*l.size || gap < -l.size || p.order == unordered || page.Abs(p.base-l.pieces[n-1].base) > 0.25*l.size && p.size == l.pieces[n-1].size || l.pieces[n-1].order == unordered)
				typed = typed || p.order == unordered && rightToLeft(c.r)
			}
			if space {
				last := &out[len(out)-1]
				out = append(out, char{r: ' ', x0: last.x1, x1: c.x0, y: l.base, size: l.size})
				if last.link == c.link {
					out[len(out)-1].link = c.link
				}
			}
			out = append(out, *c)
		}
		if n == 0 || p.X1 > reach {
			reach = p.X1
		}
	}
	e.scratch = out
	if !e.mixed {
		return out, false
	}
	// A field's text is in logical order already, so it is turned to look as it would be drawn.
	for from := 0; typed && from < len(out); from++ {
		to := from
		for i := from; i < len(out) && (out[i].flags&entered != 0 || out[i].r == ' ' && i > from); i++ {
			if out[i].r != ' ' {
				to = i + 1
			}
		}
		if _, count := balance(out[from:to]); count > 0 {
			reverseAroundIslands(out[from:to])
		}
		from = max(from, to-1)
	}
	return out, e.orderLogically(out)
}

// encode writes out characters of a line, with marks for links and superscripts.
func (e *Engine) encode(chars []char, l *line) Text {
	text := e.text[:0]
	link, up := uint16(0), false
	for i := range chars {
		c := &chars[i]
		if high := c.size < 0.86*l.size && l.base-c.y > 0.2*l.size && !isNumerator(chars[i:]); high != up {
			if up = high; up {
				text = append(text, raised)
			} else {
				text = append(text, lowered)
			}
		}
		if c.link != link {
			link = c.link
			text = utf8.AppendRune(text, noLink+rune(link))
		}
		if c.r < utf8.RuneSelf {
			text = append(text, byte(c.r))
		} else {
			text = utf8.AppendRune(text, c.r)
		}
	}
	if up {
		text = append(text, lowered)
	}
	if link != 0 {
		text = utf8.AppendRune(text, noLink)
	}
	e.text = text
	return Text(text)
}

// isNumerator reports whether the characters start with a few digits and a fraction's stroke.
func isNumerator(chars []char) bool {
	i := 0
	for i < min(len(chars)-1, 3) && isDigit(chars[i].r) {
		i++
	}
	return chars[i].r == '⁄' || chars[i].r == '/' && i > 0
}

// cellText returns the text of pieces that share a cell.
func (e *Engine) cellText(pieces []*piece) Text {
	if len(pieces) == 0 {
		return ""
	}
	if len(pieces) == 1 {
		l := lineOf(pieces)
		chars, _ := e.spell(&l)
		return e.encode(chars, &l)
	}
	sortDown(pieces)
	var text []byte
	lines := e.lines(pieces)
	for i := range lines {
		l := &lines[i]
		chars, _ := e.spell(l)
		switch next := e.encode(chars, l); {
		case i == 0:
			text = append(text, next...)
		case markerOf(chars, l).found && (isBullet(chars[0].r) || isDigit(chars[0].r) && len(lines) > 2) || l.base-lines[i-1].base > 1.7*l.size:
			text = append(append(text, '\n'), next...)
		default:
			text = appendWrapped(text, next)
		}
	}
	return Text(text)
}

// linesUp reports whether two boxes share their left edge, their right edge or their centre.
func linesUp(a, b page.Box, size float32) bool {
	slack := 0.35 * size
	return page.Abs(a.X0-b.X0) < slack || page.Abs(a.X1-b.X1) < slack || page.Abs(a.X0+a.X1-b.X0-b.X1) < 2*slack
}
