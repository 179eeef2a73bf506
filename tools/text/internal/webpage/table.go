package webpage

// bigCell is the number of nodes from which a cell is a region of the page rather than a value.
const bigCell = 120

func (r *renderer) table(i int32) {
	outer := r.grid
	r.grid = r.holdsData(i)
	r.paragraph()
	r.tableParts(i, func(t tag) bool { return t == captionTag })
	if r.grid {
		r.w.BeginTable(0)
	}
	// A browser shows the head first and the foot last, wherever they stand.
	r.tableParts(i, func(t tag) bool { return t == theadTag })
	r.tableParts(i, func(t tag) bool { return t != captionTag && t != theadTag && t != tfootTag })
	r.tableParts(i, func(t tag) bool { return t == tfootTag })
	if r.grid {
		r.w.EndTable()
	}
	r.grid = outer
	r.paragraph()
}

func (r *renderer) tableParts(table int32, wanted func(tag) bool) {
	for i := table + 1; i < r.nodes[table].after; i = r.nodes[i].after {
		if wanted(r.nodes[i].tag) {
			r.node(i)
		}
	}
}

// holdsData tells a table of data from one that only lays out a page or a mail.
func (r *renderer) holdsData(index int32) bool {
	if role := r.attribute(index, "role"); equalFold(role, "presentation") || equalFold(role, "none") {
		return false
	}
	rows, cells, widest, narrowest := 0, 0, 0, 1<<30
	regions, nested := false, false
	for i, end := index+1, r.nodes[index].after; i < end; i++ {
		n := &r.nodes[i]
		switch role := kinds[n.tag].role; {
		case n.tag == thTag || n.tag == theadTag || n.tag == captionTag:
			return true
		case role == row:
			if rows++; rows > 1 {
				narrowest = min(narrowest, cells)
			}
			cells = 0
		case role == cell:
			cells++
			widest, regions = max(widest, cells), regions || n.after-i > bigCell
		case role == table:
			nested, i = true, n.after-1
		case role == heading || role == preformatted:
			regions = true
		}
	}
	regular := rows > 1 && min(narrowest, cells) == widest
	return widest > 1 && (!regions && !nested || regular && (!regions || rows > 2))
}

func (r *renderer) row(i int32) {
	if r.grid {
		r.w.Row()
		r.spaced = true
		r.children(i)
	} else {
		r.block(i)
	}
}

func (r *renderer) cell(i int32) {
	if !r.grid || r.inCode || r.inLine {
		if !r.spaced && !r.inCode {
			r.lineBreak()
		}
		r.children(i)
		return
	}
	columns, rows := 1, 1
	if n := &r.nodes[i]; n.end-n.start > int32(len("td colspan")) {
		columns, rows = min(r.number(i, "colspan", 1), 1000), r.number(i, "rowspan", 1)
		if rows == 0 || rows > 1 {
			rows = r.rowsSpanned(rows)
		}
	}
	r.w.Cell(columns, rows)
	r.spaced = true
	r.children(i)
	r.spaced = true
}

// rowsSpanned stops the open cell's span at the end of its section. 0 asks for all of that.
func (r *renderer) rowsSpanned(asked int) int {
	if len(r.path) < 3 {
		return asked
	}
	rows, end := 0, r.nodes[r.path[len(r.path)-3].index].after
	for i := r.path[len(r.path)-2].index; i < end && (asked == 0 || rows < asked) && rows < 65534; i = r.nodes[i].after {
		if r.nodes[i].tag == trTag {
			rows++
		}
	}
	return rows
}
