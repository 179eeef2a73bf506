package layout

import (
	"math"
	"slices"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// A strip of white may part two columns of text, which are read one after the other, or two columns
// of a table, which are read across. The text on either side tells which, and so does the order in
// which the file draws it: tables are drawn row by row, and columns one at a time.

const (
	maxDepth   = 24
	maxGutters = 14
)

// gutter is an upright strip that may be free of text.
type gutter struct{ x0, x1 float32 }

// section is a range of pieces that a gutter parts into columns.
type section struct{ from, to int }

// columns lays out pieces, which run from the top down, in reading order.
func (e *Engine) columns(pieces []*piece, depth int) {
	var (
		best     gutter
		sections []section
		tallest  float32
	)
	if depth < maxDepth && len(pieces) >= 3 && e.effort > 0 {
		for _, g := range e.gutters(pieces) {
			e.effort -= len(pieces)
			found := e.sections(pieces, g)
			for _, s := range found {
				if height := pieces[s.to-1].Y1 - pieces[s.from].Y0; height > tallest {
					best, sections, tallest = g, found, height
				}
			}
		}
	}
	if sections == nil {
		e.column(pieces)
		return
	}
	done := 0
	for _, s := range sections {
		e.columns(pieces[done:s.from], depth+1)
		var first, second []*piece
		for _, p := range pieces[s.from:s.to] {
			if best.leftOf(p) != e.rightToLeft {
				first = append(first, p)
			} else {
				second = append(second, p)
			}
		}
		e.columns(first, depth+1)
		e.columns(second, depth+1)
		done = s.to
	}
	e.columns(pieces[done:], depth+1)
}

func (g gutter) leftOf(p *piece) bool { return p.X0 < g.x0 }

// gutters returns strips beside the edges where most text starts.
func (e *Engine) gutters(pieces []*piece) []gutter {
	type edge struct{ x, size, weight float32 }
	sign := float32(1)
	if e.rightToLeft {
		sign = -1
	}
	edges := make([]edge, len(pieces))
	for i, p := range pieces {
		edges[i] = edge{page.Min(sign*p.X0, sign*p.X1), page.Min(p.size, e.body.size), p.Width() * p.Height()}
	}
	slices.SortFunc(edges, func(a, b edge) int { return compare(a.x, b.x) })
	outermost := edges[0].x
	var shared []edge
	for _, next := range edges {
		if n := len(shared); n > 0 && next.x-shared[n-1].x < 0.3*next.size {
			shared[n-1].weight += next.weight
		} else if next.x-outermost > 3*next.size {
			shared = append(shared, next)
		}
	}
	slices.SortStableFunc(shared, func(a, b edge) int { return compare(b.weight, a.weight) })
	gutters := make([]gutter, min(len(shared), maxGutters))
	for i := range gutters {
		near, off := sign*(shared[i].x-0.2*shared[i].size), sign*(shared[i].x-0.6*shared[i].size)
		gutters[i] = gutter{page.Min(near, off), page.Max(near, off)}
	}
	return gutters
}

// sections returns the ranges of pieces where the gutter parts columns of text.
func (e *Engine) sections(pieces []*piece, g gutter) []section {
	var found []section
	for from, to := 0, 0; from < len(pieces); from = to + 1 {
		for to = from; to < len(pieces) && (pieces[to].X1 <= g.x0 || pieces[to].X0 >= g.x1); {
			to++
		}
		// What shares a line with a piece that crosses the gutter stays with it.
		start, end := from, to
		for from > 0 && start < end && pieces[start].base-pieces[from-1].base < 0.5*pieces[start].size {
			start++
		}
		for to < len(pieces) && start < end && pieces[to].base-pieces[end-1].base < 0.5*pieces[end-1].size {
			end--
		}
		if end-start >= 3 {
			for _, s := range e.judge(pieces[start:end], g) {
				found = append(found, section{start + s.from, start + s.to})
			}
		}
	}
	return found
}

// judge returns the parts of a run of pieces, none of which crosses the gutter, that are columns.
func (e *Engine) judge(run []*piece, g gutter) []section {
	left, right := e.sides(run, g)
	if left.rows == 0 || right.rows == 0 {
		return nil
	}
	parts := e.drawnInTurn(run, g)
	if rows := min(left.rows, right.rows); rows >= 3 && 5*len(parts) >= 3*rows {
		// The file draws straight across, as it would a table. Only prose on both sides says otherwise.
		if left.prose() && right.prose() && 10*(left.long+right.long) >= 6*(left.pieces+right.pieces) {
			return []section{{0, len(run)}}
		}
	}
	many := len(parts) >= 3
	return slices.DeleteFunc(parts, func(s section) bool { return !e.isColumns(run[s.from:s.to], g, many) })
}

// drawnInTurn cuts a run wherever the file finishes all above before it draws anything below, and at
// rules across the gutter. It returns the parts that have text on both sides of the gutter.
func (e *Engine) drawnInTurn(run []*piece, g gutter) []section {
	earliest := make([]int, len(run)+1)
	earliest[len(run)] = math.MaxInt
	for i := len(run) - 1; i >= 0; i-- {
		if earliest[i] = earliest[i+1]; run[i].order != unordered {
			earliest[i] = min(earliest[i], run[i].order)
		}
	}
	var parts []section
	from, latest, bottom := 0, unordered, float32(-far)
	first, second := false, false
	for i, p := range run {
		latest, bottom = max(latest, p.order), page.Max(bottom, p.Y1)
		if g.leftOf(p) != e.rightToLeft {
			first = true
		} else {
			second = true
		}
		if i+1 < len(run) {
			next := run[i+1]
			inTurn := latest != unordered && latest < earliest[i+1] && (second || next.Y0-bottom > 0.9*next.size)
			if next.Y0 < bottom-0.3*next.size || !inTurn && !e.ruleBetween(p.base, next.base, page.Box{X0: g.x0 - 8*p.size, X1: g.x1 + 8*p.size}, 0.99) {
				continue
			}
		}
		if first && second {
			parts = append(parts, section{from, i + 1})
		}
		from, first, second = i+1, false, false
	}
	return parts
}

// side sums up the pieces on one side of a gutter.
type side struct {
	rows, pieces int
	// These count pieces.
	long, numeric, labels, bullets, fields int
	// level counts the rows that share their baseline with a row of the other side.
	level int
	base  float32
}

func (s *side) prose() bool { return s.long >= 2 && 2*s.long >= s.rows }

// tabular reports whether the side holds what only makes sense with the other side's rows.
func (s *side) tabular() bool {
	return 4*s.numeric > s.pieces && 2*s.numeric >= s.rows || 2*s.labels > s.rows || 2*s.fields > s.pieces
}

func (e *Engine) sides(run []*piece, g gutter) (left, right side) {
	for _, p := range run {
		s, other := &right, &left
		if g.leftOf(p) {
			s, other = other, s
		}
		if !p.isText() {
			rows := int(p.Height()/(1.2*e.body.size)) + 1
			s.rows, s.pieces, s.long = s.rows+rows, s.pieces+rows, s.long+rows
			continue
		}
		if s.rows == 0 || p.base-s.base > 0.5*p.size {
			s.rows, s.base = s.rows+1, p.base
			if other.rows > 0 && p.base-other.base < 0.25*p.size {
				s.level, other.level = s.level+1, other.level+1
			}
		}
		s.pieces++
		switch {
		case p.order == unordered:
			s.fields++
		case p.long():
			s.long++
		case p.numeric:
			s.numeric++
		case e.chars[p.to-1].r == ':':
			s.labels++
		}
		if p.bulleted || isBullet(e.chars[p.from].r) {
			s.bullets++
		}
	}
	return left, right
}

// isColumns judges a part of a run. When the run has many, they may be the rows of a table.
func (e *Engine) isColumns(part []*piece, g gutter, many bool) bool {
	const tall = 8
	left, right := e.sides(part, g)
	fewer, more := min(left.rows, right.rows), max(left.rows, right.rows)
	switch {
	case more < 2, many && more < tall && (!left.prose() || !right.prose() || fewer < 4):
		return false
	case left.prose() && right.prose():
		return true
	case 2*left.bullets >= left.rows && 2*right.bullets >= right.rows:
		return true
	case fewer == 1 && left.level == 1:
		return false
	case crossings(part, g) > 3+fewer/6:
		return false
	case 10*left.level < 7*fewer:
		return fewer > 1 || more >= tall
	case left.tabular() || right.tabular():
		return false
	}
	// Three or more level columns of short entries are a table, unless they are as tall as an index.
	crowded := func(s *side) bool { return !s.prose() && 10*s.pieces >= 17*s.rows }
	return more >= 30 || !crowded(&left) && !crowded(&right)
}

// crossings counts how often the file's order of drawing passes from one side to the other.
func crossings(part []*piece, g gutter) int {
	drawn := make([]int, 0, len(part))
	for _, p := range part {
		if p.order == unordered {
			continue
		}
		if drawn = append(drawn, 2*p.order); g.leftOf(p) {
			drawn[len(drawn)-1]++
		}
	}
	slices.Sort(drawn)
	count := 0
	for i := 1; i < len(drawn); i++ {
		count += (drawn[i] ^ drawn[i-1]) & 1
	}
	return count
}

// column lays out pieces that no gutter parts.
func (e *Engine) column(pieces []*piece) {
	var measure *page.Box
	for _, p := range pieces {
		if p.isText() {
			if measure == nil {
				measure = new(p.Box)
			}
			*measure = measure.Union(p.Box)
		}
	}
	for len(pieces) > 0 {
		end := slices.IndexFunc(pieces, func(p *piece) bool { return p.table != nil })
		if end < 0 {
			end = len(pieces)
		}
		text := slices.DeleteFunc(slices.Clone(pieces[:end]), func(p *piece) bool { return !p.isText() })
		first := len(e.out.Blocks)
		e.tablesAndParagraphs(e.lines(text), measure)
		for _, p := range pieces[:end] {
			for i := first; i < len(e.out.Blocks) && !p.isText(); i++ {
				if b := &e.out.Blocks[i]; page.Abs(p.Y0-b.box.Y1) < 3*b.style.size {
					b.overFigure = true
				}
			}
		}
		if end < len(pieces) {
			e.out.Blocks = append(e.out.Blocks, *pieces[end].table)
			end++
		}
		pieces = pieces[end:]
	}
}
