package grid

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/office/internal/output"
)

// maxLevel is how deep groups of rows or columns nest. Deeper ones count as that deep.
const maxLevel = 8

// Lines describes a run of rows or of columns, from First to Last.
type Lines struct {
	First, Last int
	// Level counts the groups around them.
	Level  int
	Hidden bool
}

// axis holds the rows, or the columns, that do not show or are in a group.
type axis struct {
	lines []Lines
	// filters holds what a filter may have hidden.
	filters []Lines
	// After settle, each line that does not show is in one of these. Those that a filter or a collapsed
	// group hides are data, since totals count them and a click shows them.
	hidden, filtered, collapsed bitSet
}

// Rows describes some rows. They come in order, and plain ones need not come at all.
func (g *Sheet) Rows(l Lines) { g.rows.describe(l, MaxRows) }

// Columns is Rows for columns.
func (g *Sheet) Columns(l Lines) { g.columns.describe(l, MaxColumns) }

// Filter says that a filter is at work on the rows from first to last.
func (g *Sheet) Filter(first, last int) {
	g.rows.filters = append(g.rows.filters, Lines{First: max(first, 0), Last: min(last, MaxRows-1)})
}

// FilterBelow is Filter for a range whose first row has the filter's buttons. Libraries often name that
// row alone, and Excel then takes all below.
func (g *Sheet) FilterBelow(r Range) {
	if r.Bottom <= r.Top {
		r.Bottom = MaxRows
	}
	g.Filter(r.Top+1, r.Bottom)
}

func (a *axis) describe(l Lines, limit int) {
	l.First, l.Last, l.Level = max(l.First, 0), min(l.Last, limit-1), min(l.Level, maxLevel)
	if l.First > l.Last || !l.Hidden && l.Level <= 0 {
		return
	}
	if n := len(a.lines); n > 0 {
		if last := &a.lines[n-1]; last.Last+1 == l.First && last.Level == l.Level && last.Hidden == l.Hidden {
			last.Last = l.Last
			return
		}
	}
	a.lines = append(a.lines, l)
}

// settle tells why each line is hidden. A group is collapsed if none of it shows: files do not all
// set the flag that says so.
func (a *axis) settle() {
	if len(a.lines) == 0 {
		return
	}
	byFirst := func(a, b Lines) int { return cmp.Compare(a.First, b.First) }
	slices.SortFunc(a.lines, byFirst)
	slices.SortFunc(a.filters, byFirst)
	for level := 1; level <= maxLevel; level++ {
		next := 0
		for i := 0; i < len(a.lines); i++ {
			if a.lines[i].Level < level {
				continue
			}
			group := a.lines[i]
			for ; i+1 < len(a.lines) && a.lines[i+1].Level >= level && a.lines[i+1].First == group.Last+1; i++ {
				group.Last, group.Hidden = a.lines[i+1].Last, group.Hidden && a.lines[i+1].Hidden
			}
			if group.Hidden {
				next = a.collapsed.fill(max(group.First, next), group.Last)
			}
		}
	}
	next := 0
	for _, l := range a.lines {
		if l.Hidden {
			next = a.hidden.fill(max(l.First, next), l.Last)
		}
	}
	end := next
	next = 0
	for _, l := range a.filters {
		next = a.filtered.fill(max(l.First, next), min(l.Last, end))
	}
}

// conceals reports whether a line was hidden by hand.
func (a *axis) conceals(i int) bool {
	return a.hidden.has(i) && !a.filtered.has(i) && !a.collapsed.has(i)
}

// folded counts the lines with something in them that are kept though they do not show.
type folded struct{ filtered, rows, columns int }

// announce says so above the table, since a reader of the sheet sees fewer rows, and SUBTOTAL counts fewer.
func (f folded) announce(w *output.Writer) {
	say := func(count int, format, unit string) {
		if count == 0 {
			return
		} else if count > 1 {
			unit += "s"
		}
		w.Paragraph()
		w.SetStyle(doc.Italic)
		w.Text(fmt.Sprintf(format, count, unit))
		w.SetStyle(0)
		w.Warn("a sheet is filtered or has collapsed groups; the rows and columns that they hide are kept")
	}
	say(f.filtered, "This sheet is filtered. The table includes %d %s that the filter hides.", "row")
	say(f.rows, "The table includes %d %s that a collapsed group hides.", "row")
	say(f.columns, "The table includes %d %s that a collapsed group hides.", "column")
}

type bitSet []uint64

// fill adds the numbers from first to last, and returns the first number after them and first.
func (b *bitSet) fill(first, last int) (next int) {
	if missing := last>>6 + 1 - len(*b); missing > 0 {
		*b = append(*b, make([]uint64, missing)...)
	}
	for next = first; next <= last; next++ {
		if (*b)[next>>6] |= 1 << (next & 63); next%64 == 0 && next+63 <= last {
			(*b)[next>>6] = ^uint64(0)
			next += 63
		}
	}
	return next
}

func (b bitSet) has(i int) bool { return i>>6 < len(b) && b[i>>6]>>(i&63)&1 != 0 }
