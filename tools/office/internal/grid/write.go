package grid

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// leadRows is how many rows are looked at to tell titles from the header.
const leadRows = 16

// lead describes one of the first rows that have something in them.
type lead struct {
	row, firstColumn, cells int
	numbers                 bool
}

// Write writes the sheet: any titles as paragraphs, the table, then the comments. It empties the sheet.
func (g *Sheet) Write() error {
	defer func() { g.content = content{} }()
	if g.err != nil {
		return g.err
	}
	g.settleResults()
	g.settleColors()
	g.rows.settle()
	g.columns.settle()
	if g.full = append(g.full, g.open); g.unsorted {
		g.sort()
	}
	ends, leads, kept := g.survey()
	kept.announce(g.w)
	header := g.headerRow(leads)
	// Empty columns at the sides go, and a run of them between others becomes one.
	positions, width := make([]int, g.width), 0
	for column, end := range ends {
		if end > header {
			if width > 0 && ends[column-1] <= header {
				width++
			}
			positions[column] = width
			width++
		}
	}
	g.labelNotes()
	g.writeCells(header, positions, width)
	for _, n := range g.notes {
		g.w.BeginFootnote(n.label)
		if g.w.Text(Address(n.place.row(), n.place.column())); n.author != "" && !strings.HasPrefix(n.text, n.author+":") {
			g.w.Text(", " + n.author)
		}
		g.w.Text(": " + n.text)
		g.w.EndFootnote()
	}
	return nil
}

// sort gives each cell a chunk of its own, in order.
func (g *Sheet) sort() {
	var cells [][]byte
	for _, chunk := range g.full {
		for len(chunk) > 0 {
			size := headSize + readHead(chunk).size()
			cells, chunk = append(cells, chunk[:size]), chunk[size:]
		}
	}
	slices.SortStableFunc(cells, func(a, b []byte) int { return cmp.Compare(readHead(a).place(), readHead(b).place()) })
	g.full = cells
}

// survey drops the cells that a reader would not see. It returns the row after each column's last cell.
func (g *Sheet) survey() (ends []int, leads []lead, kept folded) {
	slices.SortFunc(g.merges, func(a, b Range) int { return cmp.Compare(a.Top, b.Top) })
	merges, over := g.merges, make([]*Range, g.width)
	ends = make([]int, g.width)
	row, hiddenRow := -1, false
	var counted bitSet
	for _, chunk := range g.full {
		for len(chunk) > 0 {
			h, cell := readHead(chunk), chunk
			if chunk = chunk[headSize+h.size():]; h&dropped != 0 {
				continue
			}
			if h.row() != row {
				switch row, hiddenRow = h.row(), false; {
				case !g.rows.hidden.has(row):
				case g.rows.filtered.has(row):
					kept.filtered++
				case g.rows.collapsed.has(row):
					kept.rows++
				default:
					hiddenRow = g.w.OmitHidden("hidden rows")
				}
				for ; len(merges) > 0 && merges[0].Top <= row; merges = merges[1:] {
					for column := merges[0].Left; column <= min(merges[0].Right, g.width-1); column++ {
						over[column] = &merges[0]
					}
				}
			}
			column, drop := h.column(), hiddenRow
			if m := over[column]; !drop && m != nil && row <= m.Bottom && (row != m.Top || column != m.Left) {
				drop = g.w.OmitHidden("cells under a merged cell")
			}
			switch {
			case drop || !g.columns.hidden.has(column):
			case g.columns.conceals(column):
				if drop = counted.has(column) || g.w.OmitHidden("hidden columns"); drop {
					counted.fill(column, column)
				}
			case ends[column] == 0:
				kept.columns++
			}
			if drop {
				packed(cell).drop()
				continue
			}
			if ends[column] = row + 1; len(leads) <= leadRows {
				if len(leads) == 0 || leads[len(leads)-1].row != row {
					leads = append(leads, lead{row: row, firstColumn: column})
				}
				last := &leads[len(leads)-1]
				last.cells, last.numbers = last.cells+1, last.numbers || h&isNumber != 0
			}
		}
	}
	return ends, leads, kept
}

// headerRow returns the row at which the table starts. Short rows above it are titles and remarks.
func (g *Sheet) headerRow(leads []lead) int {
	widest := 0
	for _, l := range leads {
		widest = max(widest, l.cells)
	}
	h := slices.IndexFunc(leads, func(l lead) bool { return l.cells > 1 && 2*l.cells > widest })
	if h <= 0 {
		return 0
	}
	header := leads[h]
	apart := header.row > leads[h-1].row+1
	for i, l := range leads[:h] {
		spans := slices.ContainsFunc(g.merges, func(m Range) bool { return m.Top == l.row && m.Right > m.Left })
		title := l.cells == 1 && (apart || leads[i+1].row > l.row+1 ||
			l.firstColumn <= header.firstColumn && (spans || !header.numbers && !l.numbers))
		if !title && (!apart || header.numbers) {
			return l.row
		}
	}
	return header.row
}

func (g *Sheet) labelNotes() {
	g.notes = slices.DeleteFunc(g.notes, func(n note) bool {
		return (g.rows.conceals(n.place.row()) || g.columns.conceals(n.place.column())) && g.w.OmitHidden("comments on hidden cells")
	})
	slices.SortStableFunc(g.notes, func(a, b note) int { return cmp.Compare(a.place, b.place) })
	for i := range g.notes {
		g.noteCount++
		g.notes[i].label = "comment-" + strconv.Itoa(g.noteCount)
	}
}

func (g *Sheet) writeCells(header int, positions []int, width int) {
	w, notes := g.w, g.notes
	// cells[:filled] waits to be written, after the row's first `written` positions.
	cells, filled, written := make([][]byte, width), 0, 0
	flush := func() {
		if written == 0 {
			w.TextRow(cells[:filled])
		} else {
			for _, cell := range cells[written:filled] {
				w.TextCell(cell)
			}
		}
		written = filled
	}
	row := -1
	for _, chunk := range g.full {
		for len(chunk) > 0 {
			h := readHead(chunk)
			text := chunk[headSize : headSize+h.size()]
			if chunk = chunk[headSize+len(text):]; h&dropped != 0 {
				continue
			}
			if h.row() != row {
				switch {
				case h.row() < header:
					w.Paragraph()
				case row < header:
					w.BeginTable(width)
				default:
					flush()
				}
				row, filled, written = h.row(), 0, 0
			} else if row < header {
				w.Text("\t")
			}
			for len(notes) > 0 && notes[0].place < h.place() {
				notes = notes[1:]
			}
			link := ""
			if g.links != nil {
				link = g.links[h.place()]
			}
			if row >= header {
				position := positions[h.column()]
				for ; filled < position; filled++ {
					cells[filled] = nil
				}
				if position < written { // The file repeats a cell that is already out.
					continue
				}
				if link == "" && (len(notes) == 0 || notes[0].place != h.place()) {
					cells[position], filled = text, position+1
					continue
				}
				filled = position
				flush()
				w.Cell(1, 1)
				filled, written = position+1, position+1
			}
			w.SetLink(link)
			w.Bytes(text)
			for w.SetLink(""); len(notes) > 0 && notes[0].place == h.place(); notes = notes[1:] {
				w.FootnoteRef(notes[0].label)
			}
		}
	}
	if row >= header {
		flush()
		w.EndTable()
	}
}
