package doc

import "slices"

const (
	// MaxColumns is the widest table. Cells beyond it are left out, and a mark follows the table.
	MaxColumns = 1 << 16
	// tableWindow is how much of a table waits to learn its width. Markdown drops cells beyond the
	// header's, so a wider row that comes later starts a new table under the same header.
	tableWindow = 1 << 20
	// maxPadding is the most blank cells that a short row gains. Markdown implies the rest.
	maxPadding = 32
)

// table is the state of the outermost open table.
type table struct {
	// depth counts the open tables. Inner ones are text within a cell.
	depth int
	// rows holds the Markdown of the rows that wait, each as "| a | b " with no closing pipe.
	rows []byte
	ends []rowEnd
	// header is the first row, once it is written.
	header      []byte
	headerCells int
	// width is that of the widest row, and written that of the header as last written.
	width, written int

	// row counts the rows. column is the open row's next position, and cells how many it has written.
	row, column, cells int
	// open is set while the open block is a cell's content, which belongs at openColumn.
	open       bool
	openColumn int
	// covered holds, by column, the first row that no cell from above spans.
	covered []int
	// innerCells is set once an inner table's row has a cell.
	innerCells bool
	// cut is set once a cell has been left out for MaxColumns.
	cut bool
}

type rowEnd struct{ offset, cells int }

// BeginTable starts a table with at least so many columns; 0 will do. Its first row is the header.
// Rows may differ in length, and blank ones are left out. A table within a cell becomes lines of
// that cell, with pipes between its own cells.
func (w *Writer) BeginTable(columns int) {
	w.endText()
	t := &w.table
	if t.depth == 0 {
		*t = table{rows: t.rows[:0], ends: t.ends[:0], covered: t.covered[:0], width: min(columns, MaxColumns)}
	}
	t.depth++
	t.innerCells = false
}

// EndTable ends what BeginTable started.
func (w *Writer) EndTable() {
	t := &w.table
	if t.depth != 1 {
		w.endText()
		t.depth, t.innerCells = max(t.depth-1, 0), true
		return
	}
	w.Row()
	w.writeRows()
	t.depth, w.inItem = 0, w.inItem && t.written == 0
	if t.cut {
		w.Unread("the table's right end", "it lies beyond column 65536, the fixed limit")
	}
	for _, p := range w.deferred {
		w.place(p)
	}
	w.deferred = nil
}

// Row starts a row.
func (w *Writer) Row() {
	t := &w.table
	if t.depth != 1 {
		w.endText()
		t.innerCells = false
		return
	}
	if t.open || len(w.text) > 0 {
		w.endCell()
	}
	if t.cells > 0 {
		t.ends = append(t.ends, rowEnd{len(t.rows), t.cells})
		t.width = max(t.width, t.cells)
		if len(t.rows) >= tableWindow || t.written > 0 && t.width == t.written && len(t.rows) >= flushSize {
			w.writeRows()
		}
	}
	t.row, t.column, t.cells = t.row+1, 0, 0
}

// Cell starts a cell, which takes the text and blocks that follow. A merged cell has its text in its
// first position and blanks in the others, which later cells skip, as in HTML.
func (w *Writer) Cell(columnSpan, rowSpan int) {
	t := &w.table
	if t.depth != 1 {
		if t.innerCells && len(w.text) > 0 {
			for len(w.text) > w.runs[len(w.runs)-1].start+1 && w.text[len(w.text)-1] == '\n' {
				w.text = w.text[:len(w.text)-1]
			}
			style, link := w.style, w.link
			w.style, w.link = 0, ""
			w.Text(" | ")
			w.style, w.link, w.labelEnd = style, link, len(w.text)
		}
		t.innerCells = true
		return
	}
	if t.open || len(w.text) > 0 {
		w.endCell()
	}
	t.skipCovered()
	t.open, t.openColumn = true, t.column
	t.column = min(t.column+min(max(columnSpan, 1), MaxColumns), MaxColumns+1)
	if rowSpan > 1 {
		t.covered = append(t.covered, make([]int, max(t.column-len(t.covered), 0))...)
		for i := t.openColumn; i < t.column; i++ {
			t.covered[i] = t.row + min(rowSpan, 1<<30)
		}
	}
}

// SkipCells adds n blank cells.
func (w *Writer) SkipCells(n int) {
	if n > 0 {
		w.Cell(n, 1)
	}
}

// TextCell adds a cell of plain text. It is faster than Cell and Bytes.
func (w *Writer) TextCell(text []byte) { w.textCells([][]byte{text}) }

// TextRow starts a row and adds cells of plain text. It is the fastest way to write a table.
func (w *Writer) TextRow(cells [][]byte) {
	w.Row()
	w.textCells(cells)
}

func (w *Writer) textCells(cells [][]byte) {
	t := &w.table
	direct := t.depth == 1 && len(t.covered) == 0
	if direct && (t.open || len(w.text) > 0) {
		w.endCell()
	}
	for _, cell := range cells {
		n := len(cell)
		if direct && n == 0 {
			t.column++
			continue
		}
		// Most cells need no cleaning, trimming or escape, and are copied as they are checked.
		if direct && t.column < MaxColumns && cell[0] > ' ' && cell[n-1] > ' ' {
			if t.cells < t.column {
				t.pad(t.column)
			}
			start := len(t.rows)
			if cap(t.rows)-start < n+3 {
				t.rows = slices.Grow(t.rows, max(n+3, start, 512))
			}
			into := t.rows[start+2 : start+2+n]
			var classes uint8
			for i, c := range cell {
				into[i] = c
				classes |= class[c]
			}
			if classes&(suspect|markup) == 0 || classes&markup == 0 && visible(cell) {
				t.rows = t.rows[:start+n+3]
				t.rows[start], t.rows[start+1], t.rows[start+n+2] = '|', ' ', ' '
				t.column++
				t.cells++
				continue
			}
			t.unpad()
		}
		w.Cell(1, 1)
		start := len(w.text)
		w.text = w.clean(w.text, cell)
		w.extend(start, 0)
		if t.depth == 1 {
			w.endCell()
		}
	}
}

// visible reports whether text has only characters that cleaning and trimming surely keep.
func visible(text []byte) bool {
	for i := 0; i < len(text); {
		if class[text[i]]&suspect == 0 {
			i++
		} else if size := ordinary(text, i); size > 0 {
			i += size
		} else {
			return false
		}
	}
	return true
}

func (t *table) skipCovered() {
	for t.column < len(t.covered) && t.covered[t.column] > t.row {
		t.column++
	}
}

// pad writes the blank cells before a column.
func (t *table) pad(column int) {
	for ; t.cells < column; t.cells++ {
		t.rows = append(t.rows, '|', ' ')
	}
}

// unpad takes back the blank cells at the end of the open row.
func (t *table) unpad() {
	// A pipe in a cell's text follows a backslash, and one between cells never does.
	for n := len(t.rows); t.cells > 0 && t.rows[n-2] == '|' && (n == 2 || t.rows[n-3] != '\\'); n -= 2 {
		t.rows = t.rows[:n-2]
		t.cells--
	}
}

func (w *Writer) endCell() {
	t := &w.table
	if !t.open { // Text that came outside any cell gets one.
		t.skipCovered()
		t.openColumn = t.column
		t.column++
	}
	if t.open = false; len(w.text) == 0 {
		return
	}
	if t.openColumn >= MaxColumns {
		t.cut = true
	} else if w.rendered = w.render(w.rendered[:0], inCell); len(w.rendered) > 0 {
		t.pad(t.openColumn)
		t.rows = append(append(append(t.rows, '|', ' '), w.rendered...), ' ')
		t.cells++
	}
	w.resetBlock()
}

// writeRows writes the rows that wait.
func (w *Writer) writeRows() {
	t := &w.table
	ends, start := t.ends, 0
	if len(ends) == 0 {
		return
	}
	if t.written == 0 {
		t.header, t.headerCells = slices.Clone(t.rows[:ends[0].offset]), ends[0].cells
		ends, start = ends[1:], ends[0].offset
	}
	if t.written < t.width {
		t.written = t.width
		w.beginBlock()
		w.writeRow(t.header, t.width-t.headerCells)
		w.prefix(len(w.containers))
		for range t.width {
			w.out = append(w.out, "| --- "...)
		}
		w.out = append(w.out, '|', '\n')
	}
	for _, end := range ends {
		missing := t.width - end.cells
		if missing > maxPadding {
			missing = 0
		}
		w.writeRow(t.rows[start:end.offset], missing)
		start = end.offset
	}
	t.rows, t.ends = t.rows[:0], t.ends[:0]
}

func (w *Writer) writeRow(row []byte, missing int) {
	if len(w.out) >= flushSize {
		w.flush()
	}
	if len(w.containers) > 0 {
		w.prefix(len(w.containers))
	}
	w.out = append(w.out, row...)
	for range missing {
		w.out = append(w.out, '|', ' ')
	}
	w.out = append(w.out, '|', '\n')
}
