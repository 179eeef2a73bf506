package grid

import (
	"bytes"
	"cmp"

	"github.com/cordon/cordon/tools/office/internal/paint"
)

// maxComparisons bounds the work of looking for faint cells in painted ranges. Past it, one range
// around them all stands for them.
const maxComparisons = 1 << 26

// Run is a part of a cell's text that lasts until the next one. Text before the first has the cell's colour.
type Run struct {
	Start int
	Ink   paint.Color
}

// faint is a cell with text in the colour of its fill. rest is the cell without that text, if any is left.
type faint struct {
	cell, rest packed
	runs       int32
	ink        paint.Color
	unfilled   bool
}

// colors holds what is needed to tell which cells do not show, much of which follows them in the file.
type colors struct {
	faint   []faint
	painted []Range
	// pictured is set if a picture lies behind the cells.
	pictured bool
}

// Paint marks a range whose colours are not its cells' alone to decide: that of a conditional format or a
// table's style. Its text is taken to show.
func (g *Sheet) Paint(r Range) { g.painted = append(g.painted, r) }

// Picture says that a picture lies behind the cells that have no fill.
func (g *Sheet) Picture() { g.pictured = true }

// Doubts reports whether anything seems not to show, and so whether Paint and Filter matter.
func (g *Sheet) Doubts() bool { return len(g.faint)+len(g.rows.lines) > 0 }

// Bare reports whether nothing but their own fills colours the cells.
func (g *Sheet) Bare() bool { return !g.pictured && len(g.painted) == 0 }

// Blank notes an empty cell. Long text runs on into it from the left, and may show on its fill.
func (g *Sheet) Blank(row, column int, style *Style) {
	const fits = 8 // characters, in a column of the usual width
	if len(g.faint) == 0 {
		return
	}
	last := &g.faint[len(g.faint)-1]
	if h := readHead(last.cell); h.row() == row && h.column() == column-1 && h&isNumber == 0 && h.size() > fits &&
		last.unfilled && !paint.Alike(last.ink, style.fill.Over(paint.White)) {
		last.rest.drop()
		g.faint = g.faint[:len(g.faint)-1]
	}
}

// inspect looks for faint text in the cell just added. formatInk is the number format's colour.
func (g *Sheet) inspect(cell packed, runs []Run, formatInk paint.Color, style *Style) {
	if cell == nil {
		return
	}
	text, rest := cell[headSize:], g.scratch[:0]
	f := faint{cell: cell, ink: style.fill.Over(paint.White), unfilled: !style.fill.Paints()}
	for i, run := 0, (Run{}); i <= len(runs); i++ {
		next := Run{Start: len(text)}
		if i < len(runs) {
			next = Run{min(max(runs[i].Start, run.Start), len(text)), runs[i].Ink}
		}
		// Programs differ on whether the format's colour or a run's wins, so both must blend.
		ink := paint.Either(formatInk, run.Ink)
		if part := text[run.Start:next.Start]; paint.Alike(cmp.Or(ink, style.ink), f.ink) && paint.Inked(part) {
			f.runs++
		} else {
			rest = append(rest, part...)
		}
		run = next
	}
	if g.scratch = rest; f.runs == 0 {
		return
	}
	if h := readHead(cell); len(bytes.TrimSpace(rest)) > 0 {
		f.rest = g.add(h.row(), h.column(), rest, 0)
	}
	g.faint, g.size = append(g.faint, f), g.size+pendingSize
}

// settleColors drops the faint text that nothing else brings out.
func (g *Sheet) settleColors() {
	if len(g.faint)*len(g.painted) > maxComparisons {
		all := g.painted[0]
		for _, r := range g.painted {
			all = Range{min(all.Top, r.Top), min(all.Left, r.Left), max(all.Bottom, r.Bottom), max(all.Right, r.Right)}
		}
		g.painted = []Range{all}
	}
	for _, f := range g.faint {
		h := readHead(f.cell)
		shows := !f.cell.kept() || g.pictured && f.unfilled
		for i := 0; i < len(g.painted) && !shows; i++ {
			shows = g.painted[i].Holds(h.row(), h.column())
		}
		for i := int32(0); i < f.runs && !shows; i++ {
			shows = !g.w.OmitHidden(paint.Blended)
		}
		if shows {
			f.rest.drop()
		} else {
			f.cell.drop()
		}
	}
}
