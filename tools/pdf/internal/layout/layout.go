// Package layout finds the structure of a PDF document in the positions of its glyphs.
//
// An [Engine] turns one page into blocks in reading order: glyphs become pieces of lines, ruled
// tables take theirs, gutters split the rest into columns, and each column's lines become aligned
// tables, list items and paragraphs. [Finish] then settles what needs the whole document: running
// headers, headings, footnote labels and line-end hyphens.
//
// Lengths in ems are multiples of the font size at hand.
package layout

import (
	"slices"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// Kind says what a block is.
type Kind uint8

// The kinds of block.
const (
	Paragraph Kind = iota
	Heading
	Item
	Code
	Table
	Footnote
)

// Block is a paragraph or the like.
type Block struct {
	Kind Kind
	// Level is a heading's from 1, or an item's from 0.
	Level int
	// Label is an item's number, which is empty for a bullet, or a footnote's name.
	Label string
	Text  Text
	Rows  [][]Cell

	box   page.Box
	style style
	lines int
	// margin is set for a block that stands apart at the top or the bottom of the page.
	margin bool
	// numberApart is set when such a block has a number that stands by itself.
	numberApart bool
	// repeats is set for the one that is kept of a running header or footer.
	repeats bool
	// open is set when the last line is full, so that the text may go on in another column.
	open bool
	// overFigure is set when a picture follows.
	overFigure bool
	// aside is set for text that does not run in the page's main direction.
	aside bool
}

// Cell is a table's cell. It covers Columns columns; one that a cell above covers is empty.
type Cell struct {
	Text    Text
	Columns int
}

// Page is a page's blocks, in reading order.
type Page struct {
	// Number counts from 1.
	Number int
	Blocks []Block
	// URLs holds the addresses that the blocks' texts link to.
	URLs []string
	// Bookmarks are the entries of the document's outline that lead here and match no heading.
	Bookmarks []page.Bookmark
	// Unknown counts the glyphs left out because they stand for no character.
	Unknown int
	// LineNumbers is set when numbers down the margin were left out.
	LineNumbers bool

	height float32
}

// Engine lays out pages. It keeps its buffers from one page to the next.
type Engine struct {
	chars   []char
	scratch []char
	text    []byte

	out *Page
	// rules holds the horizontal rules of the frame at hand, from the top down.
	rules []rule
	// body is the style of most of the page's text.
	body style
	// rightToLeft is set when most of the page's letters are Arabic or Hebrew, and mixed when any are.
	rightToLeft, mixed bool
	// effort is what the search for columns may still spend on this page, in pieces looked at.
	effort int
}

// Page lays out one page.
func (e *Engine) Page(number int, p *page.Page) *Page {
	e.out, e.effort = &Page{Number: number}, 4_000_000
	frames := e.readPieces(p)
	main := page.Right
	for direction := page.Down; direction < page.Oblique; direction++ {
		if charCount(frames[direction]) > charCount(frames[main]) {
			main = direction
		}
	}
	e.body = commonStyle(frames[main])
	frames[main] = e.withFields(frames[main], p, main)
	e.frame(p, main, &frames)
	first := len(e.out.Blocks)
	for direction := range page.Oblique {
		e.frame(p, direction, &frames)
	}
	for _, oblique := range frames[page.Oblique] {
		e.paragraphs(e.lines([]*piece{oblique}), nil)
	}
	for i := first; i < len(e.out.Blocks); i++ {
		e.out.Blocks[i].aside, e.out.Blocks[i].margin = true, false
	}
	e.out.height = turnBox(p.Bounds(), main, p).Y1
	e.findFootnotes()
	e.out.Blocks = rejoin(e.out.Blocks)
	return e.out
}

// frames holds a page's pieces by their direction. Each piece's coordinates are turned so that its
// text runs to the right.
type frames [page.Oblique + 1][]*piece

// frame lays out the pieces that run in one direction, and takes them from all.
func (e *Engine) frame(p *page.Page, direction page.Direction, all *frames) {
	pieces := all[direction]
	if all[direction] = nil; len(pieces) == 0 {
		return
	}
	bounds := turnBox(p.Bounds(), direction, p)
	horizontal, vertical := mergeRules(p, direction)
	e.rules = horizontal
	for _, g := range findGrids(horizontal, vertical, &e.effort) {
		pieces = e.ruledTable(g, pieces, p, direction, all)
	}
	sortDown(pieces)
	pieces = e.dropLineNumbers(pieces, bounds)
	markBullets(pieces, p, direction)
	top, bottom := margins(pieces, bounds)
	e.margin(pieces[:top])
	e.columns(withFigures(pieces[top:bottom:bottom], p, direction), 0)
	e.margin(pieces[bottom:])
}

// margins returns where the page's body starts and ends among the pieces, which run from the top down.
func margins(pieces []*piece, bounds page.Box) (top, bottom int) {
	const share, most = 0.13, 12
	reach := float32(0)
	for i, p := range pieces[:min(len(pieces), most+1)] {
		if i > 0 && p.Y0-reach > 0.7*pieces[i-1].size {
			top = i
			break
		}
		if reach = page.Max(reach, p.Y1); p.table != nil || p.Y1 > share*bounds.Y1 {
			break
		}
	}
	bottom = len(pieces)
	for i := len(pieces) - 1; i >= top && i >= len(pieces)-most; i-- {
		p := pieces[i]
		if p.table != nil || p.Y0 < (1-1.4*share)*bounds.Y1 {
			break
		}
		if i == top || p.Y0-pieces[i-1].Y1 > 0.7*p.size {
			bottom = i
			break
		}
	}
	// A widely spaced table has the same gaps as a margin.
	if top > 1 && top < bottom && sameColumns(pieces[:top], pieces[top:bottom]) {
		top = 0
	}
	if len(pieces)-bottom > 1 && top < bottom && sameColumns(pieces[bottom:], pieces[top:bottom]) {
		bottom = len(pieces)
	}
	return top, bottom
}

// sameColumns reports whether most pieces of a row line up with pieces of the body just beside it.
func sameColumns(row, body []*piece) bool {
	aligned := 0
	for _, p := range row {
		if slices.ContainsFunc(body, func(q *piece) bool {
			return page.Abs(q.base-p.base) < 3.2*p.size && page.Abs(q.size-p.size) < 0.25*p.size && !q.long() && linesUp(p.Box, q.Box, p.size)
		}) {
			aligned++
		}
	}
	return aligned >= 2 && 2*aligned >= len(row)
}

// margin lays out what may be a header or a footer.
func (e *Engine) margin(pieces []*piece) {
	first := len(e.out.Blocks)
	e.paragraphs(e.lines(pieces), nil)
	apart := slices.ContainsFunc(pieces, func(p *piece) bool { return p.numeric && p.words == 1 && p.to-p.from <= 6 })
	for i := first; i < len(e.out.Blocks); i++ {
		e.out.Blocks[i].margin, e.out.Blocks[i].numberApart = true, apart
	}
}

// withFigures adds the pictures that no text lies on, since they too divide a page.
func withFigures(pieces []*piece, p *page.Page, direction page.Direction) []*piece {
	const most, smallest = 16, 40
	text, looked := pieces, 0
	for i := range p.Fills {
		f := &p.Fills[i]
		if f.Kind != page.Image || f.Box.Width() < smallest || f.Box.Height() < smallest {
			continue
		}
		if looked++; looked > most {
			break
		}
		box := turnBox(f.Box, direction, p)
		if !slices.ContainsFunc(text, func(t *piece) bool { return t.Intersect(box).Area() > 0 }) {
			pieces = append(pieces, blockPiece(box, nil))
		}
	}
	if len(pieces) > len(text) {
		sortDown(pieces)
	}
	return pieces
}

// turn maps a point of the page into the frame where text of the given direction runs to the right.
func turn(x, y float32, direction page.Direction, p *page.Page) (float32, float32) {
	switch direction {
	case page.Down:
		return y, p.Width - x
	case page.Left:
		return p.Width - x, p.Height - y
	case page.Up:
		return p.Height - y, x
	}
	return x, y
}

// unturn is the inverse of turn.
func unturn(x, y float32, direction page.Direction, p *page.Page) (float32, float32) {
	switch direction {
	case page.Down:
		return p.Width - y, x
	case page.Up:
		return y, p.Height - x
	}
	return turn(x, y, direction, p)
}

func turnBox(b page.Box, direction page.Direction, p *page.Page) page.Box {
	x0, y0 := turn(b.X0, b.Y0, direction, p)
	x1, y1 := turn(b.X1, b.Y1, direction, p)
	return page.Box{X0: page.Min(x0, x1), Y0: page.Min(y0, y1), X1: page.Max(x0, x1), Y1: page.Max(y0, y1)}
}
