package layout

import (
	"slices"
	"strconv"
	"unicode"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// piece is a stretch of a line with no wide gap in it, or else a figure or a ruled table.
type piece struct {
	page.Box
	style
	base float32
	// from and to delimit the piece in Engine.chars, and are equal for a figure or a table.
	from, to int
	// order is the place in the file's own order of drawing, which is a strong hint of reading order.
	order int
	words int
	// numeric pieces have digits, and hardly any letters.
	numeric bool
	// bulleted is set when a dot is drawn before the piece.
	bulleted bool
	table    *Block
}

// unordered is the order of what the file's order says nothing about.
const unordered = -1

// style is how most of some text is set.
type style struct {
	size float32
	face flags
}

func (p *piece) isText() bool { return p.to > p.from }

// long reports whether the piece looks like a line of prose.
func (p *piece) long() bool { return p.words >= 4 && p.X1-p.X0 >= 9*p.size }

func blockPiece(box page.Box, table *Block) *piece {
	return &piece{Box: box, style: style{size: 10}, base: box.Y0 + 8, order: unordered, table: table}
}

// The gaps, in ems, that end a word and a piece.
const (
	wordGap  = 0.14
	pieceGap = 0.82
)

// readPieces cuts the page's text into pieces.
func (e *Engine) readPieces(p *page.Page) frames {
	e.readChars(p)
	e.foldSpaces()
	var all frames
	for from, to := 0, 0; from < len(e.chars); from = to {
		to = e.stretch(from)
		e.findWords(e.chars[from:to])
		direction := e.chars[from].direction
		all[direction] = e.cut(all[direction], from, to)
	}
	return all
}

// foldSpaces turns spaces into a flag on what follows, and puts accents on their letters.
func (e *Engine) foldSpaces() {
	chars, n := e.chars, 0
	spaceAt, afterSpace := float32(0), false
	for i := range chars {
		c := &chars[i]
		if c.r == ' ' {
			spaceAt, afterSpace = c.x0, true
			continue
		}
		if n > 0 {
			last := &chars[n-1]
			// Some writers draw a space and take its width back, or draw one under a letter.
			if afterSpace && (c.x0-spaceAt > 0.06*c.size && spaceAt > last.x0 || c.direction == page.Oblique) {
				c.flags |= drawnSpace
			}
			if c.x0 < last.x1 && (c.r >= 0xA8 || last.r >= 0xA8 || last.r == '`') && c.x1 > last.x0 &&
				page.Min(c.x1, last.x1)-page.Max(c.x0, last.x0) > 0.15*c.size && page.Abs(c.y-last.y) < 0.5*c.size {
				if letter, ok := compose(last, c); ok {
					*last, afterSpace = letter, false
					continue
				}
			}
			if last.size > 2*c.size && dropCap(last, c) {
				last.y, last.size, c.flags = c.y, c.size, c.flags&^apart
				last.x1 = c.x0
			}
		}
		chars[n], afterSpace = *c, false
		n++
	}
	e.chars = chars[:n]
}

// dropCap reports whether a large letter hangs down from the line that next starts.
func dropCap(large, next *char) bool {
	rise := large.y - next.y
	return rise > 0.8*next.size && rise < large.size && page.Abs(next.x0-large.x1) < next.size &&
		unicode.IsUpper(large.r) && unicode.IsLetter(next.r)
}

// stretch returns the end of the characters that follow each other closely on one baseline.
func (e *Engine) stretch(from int) int {
	chars := e.chars
	first := &chars[from]
	base, size, reach := first.y, first.size, first.x1
	for i := from + 1; i < len(chars); i++ {
		c, last := &chars[i], &chars[i-1]
		em := page.Max(size, c.size)
		switch {
		case c.direction != first.direction:
			return i
		case c.direction == page.Oblique:
			if page.Abs(c.x0-last.x0)+page.Abs(c.y-last.y) > 2.2*em {
				return i
			}
		case c.x0-reach > pieceGap*page.Min(em, 1.5*page.Min(size, c.size)) || c.x0 < last.x0-0.7*em || page.Abs(c.y-base) > 0.55*em:
			return i
		}
		// The baseline follows text of full size, which may run askew.
		if c.size > 0.9*size {
			base, size = c.y, c.size
		}
		reach = page.Max(reach, c.x1)
	}
	return len(chars)
}

// findWords sets the spaced flag where a word starts.
func (e *Engine) findWords(chars []char) {
	tracking := letterSpacing(chars)
	reach := chars[0].x1
	for i := 1; i < len(chars); i++ {
		c, last := &chars[i], &chars[i-1]
		gap := (c.x0-reach)/page.Max(c.size, last.size) - tracking
		reach = page.Max(reach, c.x1)
		switch {
		case c.flags&drawnSpace != 0:
		case c.direction == page.Oblique:
			if c.flags&apart == 0 || c.flags&newRun != 0 {
				continue
			}
		case c.r >= 0x300 && (combining(c.r) && !rightToLeft(c.r) || unspaced(c.r) && unspaced(last.r) && gap < 0.6):
			continue
		case gap > wordGap, c.size == last.size && page.Abs(c.y-last.y) > 0.3*c.size:
		// The ink of a slanted letter or an f reaches into the space after it.
		case c.flags&apart != 0 && tracking == 0 && (gap > 0.09 || gap > -0.1 && (last.r == 'f' || last.flags&italic != 0 && gap > 0.02)):
		default:
			continue
		}
		c.flags |= spaced
	}
}

// letterSpacing returns the gap, in ems, that the letters of spaced-out text keep, or else 0.
func letterSpacing(chars []char) float32 {
	const most = 0.6
	if len(chars) < 4 {
		return 0
	}
	pairs, loose, least := 0, 0, float32(most)
	for i := 1; i < len(chars); i++ {
		c, last := &chars[i], &chars[i-1]
		if c.flags&drawnSpace != 0 || c.r < 'A' || last.r < 'A' || c.r > 0x52F || c.x0 == last.x0 {
			continue
		}
		pairs++
		if gap := (c.x0 - last.x1) / c.size; gap > 0.06 && gap < most {
			loose++
			least = page.Min(least, gap)
		} else if pairs > 5 && 2*loose < pairs {
			return 0
		}
	}
	if loose < 3 || 4*loose < 3*pairs {
		return 0
	}
	return least
}

// cut adds the pieces of a stretch, which ends one at a row of dots and between two numbers.
func (e *Engine) cut(pieces []*piece, from, to int) []*piece {
	const leader = 5
	chars := e.chars
	for i := from; i < to; i++ {
		c := &chars[i]
		if c.r == '.' || c.r == '…' || c.r == '·' {
			end := i + 1
			for end < to && chars[end].r == c.r {
				end++
			}
			if end-i >= leader {
				if i > from {
					pieces = append(pieces, e.newPiece(from, i))
				}
				from = end
			}
			i = end - 1
		} else if i > from && c.flags&(spaced|drawnSpace|mono) == spaced && c.x0-chars[i-1].x1 > 0.48*c.size &&
			endsNumber(chars[i-1].r) && startsNumber(c.r) {
			pieces = append(pieces, e.newPiece(from, i))
			from = i
		}
	}
	if to > from {
		pieces = append(pieces, e.newPiece(from, to))
	}
	return pieces
}

func endsNumber(r rune) bool { return isDigit(r) || r == '%' }

func startsNumber(r rune) bool { return isDigit(r) || r == '$' || r == '-' || r == '(' }

func (e *Engine) newPiece(from, to int) *piece {
	chars := e.chars[from:to]
	p := &piece{from: from, to: to, order: from, words: 1}
	p.X0, p.X1 = chars[0].x0, chars[0].x1
	var digits, letters, ideographs, bolds, italics, monos, votes, largeCount int
	common, largest := &chars[0], &chars[0]
	for i := range chars {
		c := &chars[i]
		p.X0, p.X1 = page.Min(p.X0, c.x0), page.Max(p.X1, c.x1)
		if c.flags&spaced != 0 && i > 0 {
			p.words++
		}
		switch {
		case isDigit(c.r):
			digits++
		case c.r >= 0x2E80:
			ideographs++
			letters++
		case c.r >= 'A' && c.r <= 'z' || c.r >= 0xC0 && c.r < 0x2000:
			letters++
		}
		bolds, italics, monos = bolds+int(c.flags&bold), italics+int(c.flags&italic>>1), monos+int(c.flags&mono>>2)
		if votes == 0 {
			common = c
		}
		if votes--; c.size == common.size {
			votes += 2
		}
		if c.size > largest.size {
			largest, largeCount = c, 0
		}
		if c.size == largest.size {
			largeCount++
		}
	}
	// Scripts and small capitals do not set the size, and neither does a lone large symbol.
	if 5*largeCount >= len(chars) || largest == &chars[0] && unicode.IsUpper(largest.r) && largest.size < 1.35*common.size {
		common = largest
	}
	p.size, p.base = common.size, common.y
	p.Y0, p.Y1 = p.base-0.8*p.size, p.base+0.2*p.size
	p.words += ideographs / 2
	p.numeric = digits > 0 && letters <= digits/2
	p.face = mostly(bold, bolds, len(chars)) | mostly(italic, italics, len(chars)) | mostly(mono, monos, len(chars))
	return p
}

// mostly returns the flag if nearly all of the characters have it.
func mostly(flag flags, count, all int) flags {
	if 100*count >= 88*all {
		return flag
	}
	return 0
}

func charCount(pieces []*piece) int {
	count := 0
	for _, p := range pieces {
		count += p.to - p.from
	}
	return count
}

// tally counts characters by size, in half points, and by face.
type tally struct {
	sizes            [256]int
	bolds, monos, of int
}

func (t *tally) add(s style, count int) {
	t.sizes[int(page.Min(2*s.size+0.5, 255))] += count
	t.bolds, t.monos, t.of = t.bolds+count*int(s.face&bold), t.monos+count*int(s.face&mono>>2), t.of+count
}

func (t *tally) common() style {
	best := 20
	for size, count := range &t.sizes {
		if count > t.sizes[best] {
			best = size
		}
	}
	s := style{size: float32(max(best, 1)) / 2}
	if 2*t.bolds > t.of {
		s.face |= bold
	}
	if 4*t.monos > 3*t.of {
		s.face |= mono
	}
	return s
}

func commonStyle(pieces []*piece) style {
	var t tally
	for _, p := range pieces {
		t.add(p.style, p.to-p.from)
	}
	return t.common()
}

func compare(a, b float32) int {
	switch {
	case a < b:
		return -1
	case a > b:
		return 1
	}
	return 0
}

func sortDown(pieces []*piece) {
	slices.SortFunc(pieces, func(a, b *piece) int {
		if a.base != b.base {
			return compare(a.base, b.base)
		}
		return a.from - b.from
	})
}

// markBullets finds the pieces that have a bullet drawn as a shape before them, as browsers do it.
func markBullets(pieces []*piece, p *page.Page, direction page.Direction) {
	const most = 200 // More dots than this make a chart.
	if len(p.Dots) > most {
		return
	}
	for _, dot := range p.Dots {
		dot = turnBox(dot, direction, p)
		y := (dot.Y0 + dot.Y1) / 2
		i, _ := slices.BinarySearchFunc(pieces, y, func(p *piece, y float32) int { return compare(p.base, y) })
		for _, text := range pieces[i:min(i+32, len(pieces))] {
			if gap := text.X0 - dot.X1; text.isText() && text.Y0+0.15*text.size < y && gap > 0.2*text.size && gap < 1.5*text.size &&
				dot.Width() < 0.55*text.size {
				text.bulleted = true
			}
		}
	}
}

// dropLineNumbers takes out the numbers down the margin of a pleading or a manuscript.
func (e *Engine) dropLineNumbers(pieces []*piece, bounds page.Box) []*piece {
	const fewest = 15
	var numbers []*piece
	var (
		next, others, long int
		edge               float32
	)
	for _, p := range pieces {
		if p.numeric && p.to-p.from <= 4 && p.X1 < 0.22*bounds.X1 {
			if n, err := strconv.Atoi(e.plain(p)); err == nil && (n == next || len(numbers) < 3) {
				if n != next {
					numbers = numbers[:0]
				}
				numbers, next, edge = append(numbers, p), n+1, p.X1
			}
		} else if others++; p.long() {
			long++
		}
	}
	// The rows of a numbered table have more cells, and a heading above the numbers.
	if len(numbers) < fewest || 2*others > 3*len(numbers) || 3*long < others || slices.ContainsFunc(pieces, func(p *piece) bool {
		return !p.numeric && p.X0 < edge && p.base > numbers[0].base-3*p.size && p.base < numbers[len(numbers)-1].base
	}) {
		return pieces
	}
	e.out.LineNumbers = true
	return slices.DeleteFunc(pieces, func(p *piece) bool {
		found := len(numbers) > 0 && p == numbers[0]
		if found {
			numbers = numbers[1:]
		}
		return found
	})
}

// plain returns a piece's characters from left to right, without spaces.
func (e *Engine) plain(p *piece) string {
	runes := make([]rune, 0, 16)
	for _, c := range e.chars[p.from:p.to] {
		runes = append(runes, c.r)
	}
	return string(runes)
}
