package rtf

import (
	"slices"

	"github.com/cordon/cordon/tools/office/internal/paint"
)

const (
	// minWidth is the least distance between two cells' edges, in twentieths of a point, that makes a column.
	minWidth = 60
	// Tables within more than maxTables others run on in the outer cell. Past maxCells in a row, or
	// maxEdges in a table, a cell spans one column.
	maxTables, maxCells, maxEdges = 32, 1024, 1 << 16
)

// tables finds the tables in a story. RTF has no mark for one: paragraphs say how deep they lie.
type tables struct {
	*writer
	story *story
	depth int
	// inRow and inCell tell what the innermost table has open.
	inRow, inCell bool

	// The rest is of the outermost table. edges holds the lines between its columns.
	edges []int
	row   *row
	// cells counts the open row's, and column is the edge at which the latest ended.
	cells, column int
	covered       bool
}

// enter opens what a paragraph lies in, and reports whether that is a cell under a merged one.
func (t *tables) enter(index int) (covered bool) {
	p := &t.story.paragraphs[index]
	if t.setDepth(int(p.depth), index); p.ending != endsRow || t.story.hasText(index) {
		t.openCell(index)
	}
	return t.covered && t.depth > 0
}

// ground returns the fill of the open cell. The rows of inner tables are not read.
func (t *tables) ground() paint.Color {
	switch {
	case t.depth == 0:
		return paint.Clear
	case t.depth > 1 || t.row == nil || t.cells > len(t.row.cells) || t.cells == 0:
		return paint.Unknown
	case t.row.fill.Paints(): // Programs differ on whether it shows.
		return t.row.cells[t.cells-1].fill.Over(paint.Unknown)
	}
	return t.row.cells[t.cells-1].fill
}

func (t *tables) leave(e ending) {
	if e != endsParagraph {
		t.endParagraphs()
		t.inCell, t.inRow = false, t.inRow && e != endsRow
	}
}

func (t *tables) setDepth(depth, index int) {
	for ; t.depth > depth; t.depth-- {
		t.endParagraphs()
		t.w.EndTable()
		t.inRow, t.inCell = true, true
	}
	for t.depth < depth {
		if t.endParagraphs(); t.depth == 0 {
			t.findEdges(index)
		}
		t.openCell(index)
		t.w.BeginTable(0)
		t.depth, t.inRow, t.inCell = t.depth+1, false, false
	}
}

// findEdges gathers the edges of all the cells of the table that starts at a paragraph, since a
// cell that spans columns is only a wider one.
func (t *tables) findEdges(index int) {
	t.edges = t.edges[:0]
	var last *row
	for _, p := range t.story.paragraphs[index:] {
		if p.depth == 0 || len(t.edges) > maxEdges {
			break
		}
		if p.row != nil && (last == nil || !slices.Equal(last.cells, p.row.cells)) {
			last = p.row
			for _, c := range p.row.cells {
				t.edges = append(t.edges, c.right)
			}
		}
	}
	slices.Sort(t.edges)
	t.edges = slices.CompactFunc(t.edges, func(a, b int) bool { return max(a-b, b-a) < minWidth })
}

// columnAt counts the columns that end at or before an edge.
func (t *tables) columnAt(edge int) int {
	n, _ := slices.BinarySearch(t.edges, edge+1)
	return n
}

func (t *tables) openCell(index int) {
	if t.depth == 0 || t.inCell {
		return
	}
	if t.inCell = true; !t.inRow {
		t.inRow = true
		if t.w.Row(); t.depth == 1 {
			t.startRow(index)
		}
	}
	span := 1
	if t.depth == 1 {
		if t.covered = false; t.row != nil && t.cells < len(t.row.cells) {
			c := t.row.cells[t.cells]
			span, t.covered = max(t.columnAt(c.right)-t.column, 1), c.covered
		}
		t.cells, t.column = t.cells+1, t.column+span
	}
	t.w.Cell(span, 1)
}

// startRow finds the definition of the row that starts at a paragraph, which holds at the row's end.
func (t *tables) startRow(index int) {
	t.row, t.cells, t.column = nil, 0, 0
	for rest := t.story.paragraphs[index:]; len(rest) > 0 && rest[0].depth > 0 && t.row == nil; rest = rest[1:] {
		t.row = rest[0].row
	}
	if t.row != nil {
		t.column = t.columnAt(t.row.left + minWidth)
		t.w.SkipCells(t.column)
	}
}
