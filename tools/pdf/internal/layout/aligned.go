package layout

import (
	"slices"
	"strings"
	"unicode"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// entry is the pieces of a line that would share a cell.
type entry struct {
	page.Box
	pieces []*piece
	// first and last are the columns that it covers.
	first, last int
}

// row is a line that may belong to a table.
type row struct {
	*line
	entries []entry
}

// cells cuts a line at its wide gaps. A list's marker stays with its text, and a currency sign with
// its amount.
func (e *Engine) cells(l *line) []entry {
	pieces := l.pieces
	if len(pieces) == 1 || e.justified(l) || l.face&mono != 0 && e.body.face&mono == 0 {
		return []entry{{Box: l.Box, pieces: pieces}}
	}
	entries := make([]entry, 0, len(pieces))
	from, box := 0, pieces[0].Box
	for i := 1; i <= len(pieces); i++ {
		if i < len(pieces) && e.sticks(pieces[i-1], pieces[i], pieces[i].X0-box.X1, l.size) {
			box = box.Union(pieces[i].Box)
			continue
		}
		entries = append(entries, entry{Box: box, pieces: pieces[from:i]})
		if from = i; i < len(pieces) {
			box = pieces[i].Box
		}
	}
	if len(entries) == 2 {
		marker, text := entries[0], entries[1]
		if e.rightToLeft {
			marker, text = text, marker
		}
		if len(marker.pieces) == 1 && entries[1].X0-entries[0].X1 < 4*l.size && !text.pieces[0].numeric && e.isMarker(marker.pieces[0]) ||
			e.isEquationNumber(entries[1].pieces[0]) && !e.rightToLeft {
			return []entry{{Box: l.Box, pieces: pieces}}
		}
	}
	return entries
}

// sticks reports whether two neighbouring pieces belong to one cell.
func (e *Engine) sticks(left, right *piece, gap, size float32) bool {
	if gap < 0.45*size {
		return true
	}
	if left.to-left.from != 1 {
		return false
	}
	r := e.chars[left.from].r
	return strings.ContainsRune("$€£¥", r) && right.numeric || (isBullet(r) || isTickBox(r)) && gap < 2.5*size && right.to-right.from > 1 && !right.numeric
}

func (e *Engine) isEquationNumber(p *piece) bool {
	return p.numeric && p.to-p.from <= 6 && e.chars[p.from].r == '(' && e.chars[p.to-1].r == ')' && !strings.Contains(e.plain(p), ",") &&
		p.from > 0 && slices.ContainsFunc(e.chars[max(p.from-80, 0):p.from], func(c char) bool { return c.r == '=' })
}

// justified reports whether a line's pieces are single words that were spread evenly.
func (e *Engine) justified(l *line) bool {
	if len(l.pieces) < 3 {
		return false
	}
	gap := l.pieces[1].X0 - l.pieces[0].X1
	lower := 0
	for i, p := range l.pieces {
		if p.words > 1 || i > 0 && page.Abs(p.X0-l.pieces[i-1].X1-gap) > 0.2*l.size {
			return false
		}
		if unicode.IsLower(e.chars[p.from].r) {
			lower++
		}
	}
	return gap < 3*l.size && lower > 0
}

// tablesAndParagraphs lays out the lines of a column, whose text is as wide as measure.
func (e *Engine) tablesAndParagraphs(lines []line, measure *page.Box) {
	rows := make([]row, len(lines))
	for i := range lines {
		rows[i].line = &lines[i]
		if len(lines[i].pieces) > 1 {
			rows[i].entries = e.cells(&lines[i])
		}
	}
	done := 0
	for from := 0; from < len(rows) && e.effort > 0; from++ {
		if len(rows[from].entries) < 2 || isCaption(e.cellText(rows[from].pieces[:1])) && len(rows[from].entries) == 2 && !rows[from].pieces[len(rows[from].pieces)-1].numeric {
			continue
		}
		to := e.tableEnd(rows, from)
		e.effort -= 8 * (to - from)
		if table, ok := e.alignedTable(rows[from:to]); ok {
			e.paragraphs(lines[done:from], measure)
			e.out.Blocks = append(e.out.Blocks, table)
			done, from = to, to-1
		}
	}
	e.paragraphs(lines[done:], measure)
}

// tableEnd returns the end of the rows that keep to the gaps of rows[from].
func (e *Engine) tableEnd(rows []row, from int) int {
	end, widest, latest := from+1, &rows[from], &rows[from]
	longest := float32(0)
	for i := from + 1; i < len(rows); i++ {
		r, above := &rows[i], &rows[i-1]
		pitch := (r.base - above.base) / page.Max(r.size, above.size)
		if pitch > page.Max(3.3, 1.1*longest) || r.size > 1.3*widest.size && r.size > 1.3*above.size {
			break
		}
		if len(r.entries) > 1 {
			shared := sharedGaps(r.entries, widest.entries)
			fewer := min(len(r.entries), len(widest.entries)) - 1
			// After extra space, only the very same columns go on.
			strict := i-from > 1 && pitch > 1.5*longest && pitch > 2
			if strict && (shared < fewer || len(r.entries) > len(widest.entries)) || 2*shared < fewer && 2*sharedGaps(r.entries, latest.entries) < len(r.entries) || shared == 0 {
				break
			}
			if latest = r; len(r.entries) >= len(widest.entries) {
				widest = r
			}
			end, longest = i+1, page.Max(longest, pitch)
			continue
		}
		// A line of one cell is a wrapped cell, a row with the others blank, or a subheading.
		covered := 0
		for _, cell := range widest.entries {
			if cell.X0 < r.X1 && cell.X1 > r.X0 {
				covered++
			}
		}
		if covered > 1 && (covered == len(widest.entries) || r.Width() > 0.6*widest.Width() || pitch > 2) ||
			r.size > 1.1*widest.size || i-end >= 12 || pitch > 2.2 && pitch > 1.3*longest && i-from > 1 {
			break
		}
		if end == i && covered <= 1 && pitch < 1.45 && page.Abs(r.size-above.size) < 0.15*r.size &&
			(r.X0 > widest.entries[0].X1 || unicode.IsLower(e.chars[r.pieces[0].from].r)) {
			end++
		}
	}
	return end
}

// sharedGaps counts the gaps of one row that overlap a gap of another.
func sharedGaps(a, b []entry) int {
	count := 0
	for i, j := 1, 1; i < len(a) && j < len(b); {
		if page.Min(a[i].X0, b[j].X0) > page.Max(a[i-1].X1, b[j-1].X1) {
			count, i, j = count+1, i+1, j+1
		} else if a[i].X0 < b[j].X0 {
			i++
		} else {
			j++
		}
	}
	return count
}

// span is a column's extent.
type span struct{ x0, x1 float32 }

// overlapped returns the range of the sorted columns that a box overlaps. It is empty for none.
func overlapped(columns []span, box page.Box) (from, to int) {
	from, _ = slices.BinarySearchFunc(columns, box.X0, func(s span, x float32) int { return compare(s.x1, x) })
	for to = from; to < len(columns) && columns[to].x0 <= box.X1; {
		to++
	}
	return from, to
}

// findColumns takes the columns from the fullest rows first, so that an entry of a later row that
// overlaps several is known to span them. It sets every entry's columns.
func findColumns(rows []row) []span {
	fullest := slices.Clone(rows)
	slices.SortStableFunc(fullest, func(a, b row) int { return len(b.entries) - len(a.entries) })
	var columns []span
	for _, r := range fullest {
		for _, cell := range r.entries {
			switch from, to := overlapped(columns, cell.Box); to - from {
			case 0:
				columns = slices.Insert(columns, from, span{cell.X0, cell.X1})
			case 1:
				columns[from] = span{page.Min(columns[from].x0, cell.X0), page.Max(columns[from].x1, cell.X1)}
			}
		}
	}
	// A heading that is aligned otherwise than its values makes a column of its own, at first.
	for {
		counts, together := make([]int, len(columns)), make([]bool, len(columns))
		for _, r := range rows {
			for i := range r.entries {
				cell := &r.entries[i]
				from, to := overlapped(columns, cell.Box)
				cell.first, cell.last = from, to-1
				counts[from]++
				together[from] = together[from] || i > 0 && r.entries[i-1].last == from-1
			}
		}
		best, nearest := 0, float32(far)
		for i := 1; i < len(columns); i++ {
			if gap := columns[i].x0 - columns[i-1].x1; !together[i] && gap < nearest && min(counts[i-1], counts[i]) <= 1+len(rows)/12 {
				best, nearest = i, gap
			}
		}
		if best == 0 || len(columns) > 100 {
			return columns
		}
		columns[best-1].x1 = columns[best].x1
		columns = slices.Delete(columns, best, best+1)
	}
}

func (e *Engine) alignedTable(rows []row) (Block, bool) {
	// A typewriter draws its rules with dashes.
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return !slices.ContainsFunc(r.pieces, func(p *piece) bool {
			return p.to-p.from < 3 || slices.ContainsFunc(e.chars[p.from:p.to], func(c char) bool { return c.r != '-' && c.r != '=' })
		})
	})
	full := 0
	for i := range rows {
		if r := &rows[i]; len(r.entries) > 1 {
			full++
		} else if r.entries == nil {
			r.entries = e.cells(r.line)
		}
	}
	if full < 2 {
		return Block{}, false
	}
	columns := findColumns(rows)
	if len(columns)*len(rows) > maxCells || !e.isAligned(rows, columns, full) {
		return Block{}, false
	}
	box := rows[0].Box
	var all []*piece
	for _, r := range rows {
		box, all = box.Union(r.Box), append(all, r.pieces...)
	}
	starts := e.rowStarts(rows, columns, box)
	var table [][]Cell
	for from, to := 0, 0; from < len(rows); from = to {
		for to = from + 1; to < len(rows) && !starts[to]; {
			to++
		}
		table = append(table, e.record(rows[from:to], len(columns)))
	}
	return e.tableBlock(table, box, all), len(table) > 1
}

// isAligned reports whether the rows keep to the columns as a table's do, and not by chance.
func (e *Engine) isAligned(rows []row, columns []span, full int) bool {
	if len(columns) < 2 {
		return false
	}
	latest := make([][2]page.Box, len(columns))
	seen := make([]int, len(columns))
	var compared, aligned, alignedLater, spanning, entries, labels, numbers int
	for _, r := range rows {
		if len(r.entries) < 2 {
			continue
		}
		for i, cell := range r.entries {
			entries++
			if cell.last > cell.first || i > 0 && r.entries[i-1].last == cell.first {
				spanning++
				continue
			}
			last := cell.pieces[len(cell.pieces)-1]
			if i == 0 && e.chars[last.to-1].r == ':' {
				labels++
			}
			if last.numeric {
				numbers++
			}
			above := &latest[cell.first]
			if seen[cell.first]++; seen[cell.first] > 1 {
				compared++
				if linesUp(cell.Box, above[0], r.size) || seen[cell.first] > 2 && linesUp(cell.Box, above[1], r.size) {
					aligned, alignedLater = aligned+1, alignedLater+min(i, 1)
				}
			}
			above[0], above[1] = cell.Box, above[0]
		}
	}
	if len(columns) == 2 {
		wide := columns[1].x0-columns[0].x1 > 1.5*rows[0].size
		if 2*labels > full || full == 2 && (!wide || numbers == 0 && rows[0].face&bold == 0) {
			return false
		}
	}
	if full == 2 && compared == len(columns) && compared > 2 && spanning == 0 && (numbers > 0 || rows[0].face&bold != 0) {
		return true // A heading over one row of values, which it need not line up with.
	}
	return 4*spanning <= entries && alignedLater > 0 && 2*aligned >= compared && 2*compared >= len(columns)
}

// rowStarts tells which lines start a row of the table, and which go on with wrapped cells.
func (e *Engine) rowStarts(rows []row, columns []span, box page.Box) []bool {
	starts, ruled := make([]bool, len(rows)), make([]bool, len(rows))
	pitches := make([]float32, len(rows))
	rules, leading := 0, 0
	for i := 1; i < len(rows); i++ {
		pitches[i] = (rows[i].base - rows[i-1].base) / rows[i].size
		if ruled[i] = e.ruleBetween(rows[i-1].base, rows[i].base, box, 0.7); ruled[i] {
			rules++
		}
		if e.leads(&rows[i], len(columns)) && len(rows[i].entries) > 1 {
			leading++
		}
	}
	// usual is the pitch of the lines that surely start rows.
	var sure []float32
	for i := 1; i < len(rows); i++ {
		if e.leads(&rows[i], len(columns)) && len(rows[i].entries) > 1 {
			sure = append(sure, pitches[i])
		}
	}
	usual := float32(0)
	if slices.Sort(sure); len(sure) > 0 {
		usual = sure[len(sure)*2/3]
	}
	numeric := make([]bool, len(columns))
	for i := range rows {
		r := &rows[i]
		clash := slices.ContainsFunc(r.entries, func(c entry) bool { return c.pieces[0].numeric && numeric[c.first] })
		switch {
		case i == 0 || ruled[i] || pitches[i] > 1.75:
			starts[i] = true
		case pitches[i] < 0.8:
		case clash && len(r.entries) > 1, e.leads(r, len(columns)) && len(r.entries) >= len(rows[i-1].entries) && r.values() > 1:
			starts[i] = true
		case rules >= 3 && 4*rules >= 3*leading, pitches[i] < 0.86*usual:
		default:
			starts[i] = clash || !e.wraps(&rows[i-1], r, columns)
		}
		if starts[i] {
			clear(numeric)
		}
		for _, c := range r.entries {
			numeric[c.first] = numeric[c.first] || c.pieces[0].numeric
		}
	}
	return starts
}

// values counts the row's entries that are one number, which no wrapped cell goes on with.
func (r *row) values() (count int) {
	for _, cell := range r.entries {
		if len(cell.pieces) == 1 && cell.pieces[0].numeric && cell.pieces[0].words == 1 {
			count++
		}
	}
	return count
}

// leads reports whether a row has an entry in the table's first column.
func (e *Engine) leads(r *row, columns int) bool {
	if e.rightToLeft {
		return r.entries[len(r.entries)-1].last == columns-1
	}
	return r.entries[0].first == 0
}

// wraps reports whether every entry of a row reads as the rest of the entry above it.
func (e *Engine) wraps(above, r *row, columns []span) bool {
	if e.leads(r, len(columns)) && len(r.entries) >= len(above.entries) && len(r.entries) > 1 {
		return false
	}
	for _, cell := range r.entries {
		i := slices.IndexFunc(above.entries, func(c entry) bool { return c.first == cell.first })
		if i < 0 || cell.pieces[0].numeric && cell.pieces[0].words == 1 {
			return false
		}
		start, width := above.entries[i], columns[cell.first].x1-columns[cell.first].x0
		if !unicode.IsLower(e.chars[cell.pieces[0].from].r) &&
			(e.leads(r, len(columns)) || start.pieces[0].words < 3 || start.Width() < 0.7*width) {
			return false
		}
	}
	return true
}

// record gathers the lines of one row into its cells.
func (e *Engine) record(rows []row, columns int) []Cell {
	pieces, last := make([][]*piece, columns), make([]int, columns)
	for _, r := range rows {
		for _, cell := range r.entries {
			pieces[cell.first], last[cell.first] = append(pieces[cell.first], cell.pieces...), max(last[cell.first], cell.last)
		}
	}
	var cells []Cell
	for column := 0; column < columns; {
		width := 1
		for column+width <= last[column] && pieces[column+width] == nil {
			width++
		}
		cells = append(cells, Cell{e.cellText(pieces[column]), width})
		column += width
	}
	return cells
}
