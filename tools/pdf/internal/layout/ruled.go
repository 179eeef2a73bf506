package layout

import (
	"slices"
	"unicode"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// area is a cell of a grid: one slot, or several with no wall between them.
type area struct {
	row, column, columns int
	pieces               []*piece
	// turned holds the pieces that run in another direction, as narrow headings do.
	turned []*piece
}

// ruledTable replaces the pieces within a grid by one piece for the table, if they make one. It also
// takes from others what lies in the table's cells.
func (e *Engine) ruledTable(g *grid, pieces []*piece, p *page.Page, direction page.Direction, others *frames) []*piece {
	box := g.box()
	if e.effort -= len(pieces); e.effort < 0 {
		return pieces
	}
	var inside, outside []*piece
	for _, text := range pieces {
		switch {
		case !box.Holds((text.X0+text.X1)/2, (text.Y0+text.Y1)/2):
			outside = append(outside, text)
		case !text.isText():
			return pieces // It is a frame around a table.
		default:
			inside = e.splitAtWalls(inside, text, g)
		}
	}
	if len(inside) < 3 {
		return pieces
	}
	g.inferWalls(inside)
	areas, owner := g.areas()
	columns := len(g.xs) - 1
	at := func(x, y float32) *area { return &areas[owner[slot(g.ys, y)*columns+slot(g.xs, x)]] }
	for _, text := range inside {
		a := at((text.X0+text.X1)/2, text.base-0.3*text.size)
		a.pieces = append(a.pieces, text)
	}
	areas, released := trimCaptions(areas, columns)
	if !e.isTable(areas) {
		return pieces
	}
	box.Y0, box.Y1 = g.ys[areas[0].row], g.ys[areas[len(areas)-1].row+1]
	for other := range page.Oblique {
		others[other] = slices.DeleteFunc(others[other], func(text *piece) bool {
			x, y := unturn((text.X0+text.X1)/2, (text.Y0+text.Y1)/2, other, p)
			if x, y = turn(x, y, direction, p); !box.Holds(x, y) || y == box.Y1 {
				return false
			}
			row, column := slot(g.ys, y), slot(g.xs, x)
			for i := len(areas) - 1; i >= 0 && e.effort > 0; i-- {
				e.effort--
				if a := &areas[i]; a.row <= row && a.column <= column && column < a.column+a.columns {
					a.turned = append(a.turned, text)
					return true
				}
			}
			return false
		})
	}
	var rows [][]Cell
	for from, to := 0, 0; from < len(areas); from = to {
		for to = from; to < len(areas) && areas[to].row == areas[from].row; {
			to++
		}
		rows = e.gridRows(rows, areas[from:to], columns, len(g.ys) <= 4)
	}
	table := e.tableBlock(rows, box, inside)
	return append(append(outside, released...), blockPiece(box, &table))
}

// splitAtWalls adds a piece, cut wherever a wall passes between two of its words.
func (e *Engine) splitAtWalls(pieces []*piece, p *piece, g *grid) []*piece {
	columns, from := len(g.xs)-1, p.from
	walls := g.wallLeft[slot(g.ys, p.base-0.3*p.size)*columns:]
	next := slot(g.xs, (e.chars[from].x0+e.chars[from].x1)/2) + 1
	for i := from + 1; i < p.to && next < columns && p.order != unordered; i++ {
		c := &e.chars[i]
		for ; next < columns && (c.x0+c.x1)/2 > g.xs[next]; next++ {
			// Text that only overflows its cell goes on with no more than a space.
			near := c.x0-g.xs[next] < 0.8*c.size && c.x0-g.xs[next] > -0.4*c.size && e.chars[i-1].x1 < g.xs[next]+0.3*c.size
			if walls[next] && i > from && (c.x0-e.chars[i-1].x1 > 0.4*c.size || near && (c.flags&newRun != 0 || c.flags&(spaced|drawnSpace) == spaced)) {
				pieces, from = append(pieces, e.newPiece(from, i)), i
			}
		}
	}
	if from > p.from {
		p = e.newPiece(from, p.to)
	}
	return append(pieces, p)
}

// inferWalls completes the walls of rows that have none drawn, yet keep their text in the columns.
func (g *grid) inferWalls(pieces []*piece) {
	columns := len(g.xs) - 1
	filled, crossed := make([]bool, len(g.wallLeft)), make([]bool, len(g.wallLeft))
	for _, p := range pieces {
		row := slot(g.ys, p.base-0.3*p.size) * columns
		first, last := slot(g.xs, p.X0+1), slot(g.xs, p.X1-1)
		filled[row+first] = true
		for column := first + 1; column <= last; column++ {
			crossed[row+column] = true
		}
	}
	for from, to := 0, 0; from < len(filled); from = to {
		count := 0
		for to = from; to == from || to%columns != 0 && !g.wallLeft[to]; to++ {
			if filled[to] && !crossed[to] {
				count++
			}
		}
		for i := from + 1; i < to && count > 1; i++ {
			g.wallLeft[i] = !crossed[i]
		}
	}
}

// areas returns the grid's cells in reading order, and for each slot the index of its cell.
func (g *grid) areas() ([]area, []int) {
	columns := len(g.xs) - 1
	var areas []area
	owner := make([]int, len(g.wallLeft))
	for from, to := 0, 0; from < len(owner); from = to {
		for to = from + 1; to%columns != 0 && !g.wallLeft[to]; {
			to++
		}
		a := area{row: from / columns, column: from % columns, columns: to - from}
		index := len(areas)
		if a.row > 0 && !slices.Contains(g.wallAbove[from:to], true) {
			if above := &areas[owner[from-columns]]; above.column == a.column && above.columns == a.columns {
				index = owner[from-columns]
			}
		}
		if index == len(areas) {
			areas = append(areas, a)
		}
		for i := from; i < to; i++ {
			owner[i] = index
		}
	}
	return areas, owner
}

// trimCaptions gives back the text of the first and last rows that are one cell across the table.
func trimCaptions(areas []area, columns int) (rest []area, released []*piece) {
	for len(areas) > 0 && areas[0].columns == columns {
		areas, released = areas[1:], append(released, areas[0].pieces...)
	}
	for n := len(areas); n > 0 && areas[n-1].columns == columns; n-- {
		areas, released = areas[:n-1], append(released, areas[n-1].pieces...)
	}
	return areas, released
}

// isTable tells a table from a chart, from a frame around a page's columns, and from a table whose
// rules mark only some of its columns.
func (e *Engine) isTable(areas []area) bool {
	const tallestProse = 30
	var pieces, crowded, rows, fullRows, inRow, mostLines int
	row := -1
	for i := range areas {
		a := &areas[i]
		if len(a.pieces) == 0 {
			continue
		}
		if a.row != row {
			row, rows, inRow = a.row, rows+1, 0
		}
		if inRow++; inRow == 2 {
			fullRows++
		}
		if pieces += len(a.pieces); len(a.pieces) == 1 {
			continue
		}
		sortDown(a.pieces)
		lines, long, split := e.lines(a.pieces), 0, 0
		for j := range lines {
			if cells := e.cells(&lines[j]); len(cells) > 1 {
				split += len(cells)
			} else if lines[j].pieces[0].long() {
				long++
			}
		}
		if long > tallestProse && !slices.ContainsFunc(areas, func(b area) bool {
			return b.row == a.row && len(b.pieces) > 2 && b.pieces[1].numeric
		}) {
			return false
		}
		if mostLines = max(mostLines, len(lines)); len(lines) > 2 && split > len(lines) {
			crowded += split
		}
	}
	return fullRows > 0 && 3*fullRows >= rows && (rows > 1 || mostLines > 2) && 2*crowded < pieces
}

// gridRows adds the rows of text in one row of a grid. Many tables rule off only groups of rows, and
// a sparse one rules off no more than its heading and its total.
func (e *Engine) gridRows(rows [][]Cell, areas []area, columns int, sparse bool) [][]Cell {
	starts := e.recordStarts(areas, sparse)
	for n := 0; n <= len(starts); n++ {
		var row []Cell
		column := 0
		for i := range areas {
			a := &areas[i]
			end := len(a.pieces)
			if n < len(starts) {
				for end = 0; end < len(a.pieces) && a.pieces[end].base < starts[n]; {
					end++
				}
			}
			text := e.cellText(a.pieces[:end])
			if turned := e.cellText(a.turned); turned != "" && text != "" {
				text += " " + turned
			} else {
				text += turned
			}
			a.pieces, a.turned = a.pieces[end:], nil
			for ; column < a.column; column++ {
				row = append(row, Cell{Columns: 1})
			}
			row, column = append(row, Cell{text, a.columns}), column+a.columns
		}
		for ; column < columns; column++ {
			row = append(row, Cell{Columns: 1})
		}
		rows = append(rows, row)
	}
	return rows
}

// recordStarts returns the heights at which a grid's row breaks into rows of its own.
func (e *Engine) recordStarts(areas []area, sparse bool) []float32 {
	type entry struct {
		*piece
		area int
	}
	var entries []entry
	filled := 0
	for i := range areas {
		for _, p := range areas[i].pieces {
			entries = append(entries, entry{p, i})
		}
		filled += min(len(areas[i].pieces), 1)
	}
	if len(entries) < filled+2 {
		return nil
	}
	if starts := e.stackedNumbers(areas); starts != nil {
		return starts
	}
	lead := entries[0].area
	if e.rightToLeft {
		lead = entries[len(entries)-1].area
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return compare(a.base, b.base) })
	var starts []float32
	lines, withNumbers, complete := 0, 0, 0
	for from, to := 0, 0; from < len(entries); from = to {
		first := entries[from]
		leads, numbers, several := false, false, false
		for to = from; to < len(entries) && entries[to].base-first.base < 0.4*first.size; to++ {
			next := entries[to]
			leads = leads || next.area == lead && (!sparse || numbers || !unicode.IsLower(e.chars[next.from].r) || next.words <= 1)
			numbers = numbers || next.area != lead && next.numeric && e.chars[next.from].r != '('
			several = several || next.area != first.area
		}
		if lines++; !leads || !several || !numbers && 3*(to-from) < 2*filled {
			continue
		}
		if numbers {
			withNumbers++
		}
		if to-from >= filled {
			complete++
		}
		starts = append(starts, first.base-0.4*first.size)
	}
	numeric := withNumbers >= 2 && 4*withNumbers >= 3*len(starts) && (len(starts) > 2 || complete == lines)
	regular := sparse && len(starts) >= 4 && 3*complete >= 2*lines
	if len(starts) < 2 || !numeric && !regular {
		return nil
	}
	return starts[1:]
}

// stackedNumbers returns where the lines after the first start, if at least two cells hold nothing
// but numbers on the same lines, and no cell has more lines.
func (e *Engine) stackedNumbers(areas []area) []float32 {
	var stack []*piece
	count, most := 0, 0
	for i := range areas {
		pieces := areas[i].pieces
		if most = max(most, len(pieces)); len(pieces) < 2 || slices.ContainsFunc(pieces, func(p *piece) bool {
			return !p.numeric || p.words > 1 || e.chars[p.from].r == '('
		}) {
			continue
		}
		if stack == nil {
			stack = pieces
		}
		if slices.EqualFunc(stack, pieces, func(a, b *piece) bool { return page.Abs(a.base-b.base) < 0.3*a.size }) {
			count++
		}
	}
	if count < 2 || most > len(stack) {
		return nil
	}
	var starts []float32
	for i, p := range stack[1:] {
		if p.base-stack[i].base > p.size/2 {
			starts = append(starts, p.base-0.4*p.size)
		}
	}
	return starts
}

// tableBlock makes a block of rows that all cover the same columns, less the empty rows and columns.
func (e *Engine) tableBlock(rows [][]Cell, box page.Box, pieces []*piece) Block {
	var used []bool
	rows = slices.DeleteFunc(rows, func(row []Cell) bool {
		column, empty := 0, true
		for _, cell := range row {
			for len(used) < column+cell.Columns {
				used = append(used, false)
			}
			if cell.Text != "" {
				used[column], empty = true, false
			}
			column += cell.Columns
		}
		return empty
	})
	for i, row := range rows {
		kept, column := row[:0], 0
		for _, cell := range row {
			covered := used[column : column+cell.Columns]
			column, cell.Columns = column+cell.Columns, 0
			for _, isUsed := range covered {
				if isUsed {
					cell.Columns++
				}
			}
			if cell.Columns > 0 {
				kept = append(kept, cell)
			}
		}
		if rows[i] = kept; e.rightToLeft {
			slices.Reverse(kept)
		}
	}
	return Block{Kind: Table, Rows: rows, box: box, style: commonStyle(pieces), lines: len(rows)}
}
