// Package grid turns the cells of a spreadsheet's sheet into a table. Files list merged ranges, links
// and comments after the cells, so the cells wait here, packed, until the sheet ends. Only cells that
// hold something take room.
package grid

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/office/internal/numfmt"
)

const (
	// MaxRows and MaxColumns are 16 and 4 times Excel's.
	MaxRows    = 1 << 24
	MaxColumns = 1 << 16
	// MaxCell bounds the text of a cell, and MaxSheet that of a sheet, counting 8 more bytes a cell.
	MaxCell  = 1<<22 - 1
	MaxSheet = 512 << 20

	// MaxMerged bounds the columns that a sheet's merged ranges span, summed over the ranges.
	MaxMerged = 1 << 26

	headSize  = 8
	chunkSize = 1 << 20
)

// head precedes a cell's text: from the top, 24 bits of row, 16 of column, two flags and 22 of size.
type head uint64

const (
	isNumber head = 1 << 22
	dropped  head = 1 << 23
)

func (h head) row() int           { return int(h >> 40) }
func (h head) column() int        { return int(h >> 24 & (MaxColumns - 1)) }
func (h head) size() int          { return int(h & MaxCell) }
func (h head) place() head        { return h &^ (1<<24 - 1) }
func at(row, column int) head     { return head(row)<<40 | head(column)<<24 }
func readHead(cells []byte) head  { return head(binary.LittleEndian.Uint64(cells)) }
func inside(row, column int) bool { return uint(row) < MaxRows && uint(column) < MaxColumns }

// Range is a block of cells. Rows and columns count from 0, and both ends are included.
type Range struct{ Top, Left, Bottom, Right int }

type note struct {
	place        head
	author, text string
	label        string
}

// Sheet gathers the cells of one sheet after another.
type Sheet struct {
	// From1904 is set when the workbook counts days from 1904.
	From1904 bool

	w         *doc.Writer
	noteCount int
	scratch   []byte
	content
}

// content is what Write takes away.
type content struct {
	err error
	// The cells are in full and then in open.
	full                [][]byte
	open                []byte
	size, width, merged int
	last                head
	unsorted            bool

	hiddenRows, hiddenColumns bitSet
	merges                    []Range
	links                     map[head]string
	notes                     []note
}

// New returns an empty sheet that writes to w.
func New(w *doc.Writer) *Sheet { return &Sheet{w: w} }

// Err returns the limit that the sheet has passed, if any.
func (g *Sheet) Err() error { return g.err }

// Text adds a cell of text. The format may be nil.
func (g *Sheet) Text(row, column int, text []byte, format *numfmt.Format) {
	if len(text) > 0 && (!format.HidesText() || !g.w.OmitHidden("cells that their number format hides")) {
		g.add(row, column, text, 0)
	}
}

// Number adds a number or a date, as its format shows it.
func (g *Sheet) Number(row, column int, value float64, format *numfmt.Format) {
	var hidden bool
	g.scratch, hidden = format.Append(g.scratch[:0], value, g.From1904)
	if !hidden || !g.w.OmitHidden("cells that their number format hides") {
		g.add(row, column, g.scratch, isNumber)
	}
}

// Digits adds a number or a date that is formatted already.
func (g *Sheet) Digits(row, column int, text []byte) { g.add(row, column, text, isNumber) }

// Fill gives each cell of a range the same text, which may be a formatted number.
func (g *Sheet) Fill(r Range, text []byte, digits bool) {
	var flags head
	if digits {
		flags = isNumber
	}
	// The last cell goes first when the range cannot fit, so that it is refused at once.
	if cells := (r.Bottom - r.Top + 1) * (r.Right - r.Left + 1); cells > MaxSheet/(headSize+len(text)) {
		g.size = MaxSheet
		g.add(r.Bottom, r.Right, text, flags)
	}
	for row := r.Top; row <= r.Bottom && g.err == nil; row++ {
		for column := r.Left; column <= r.Right && g.err == nil; column++ {
			g.add(row, column, text, flags)
		}
	}
}

func (g *Sheet) add(row, column int, text []byte, flags head) {
	size := headSize + len(text)
	if g.size += size; !inside(row, column) || len(text) > MaxCell || g.size > MaxSheet {
		if g.err == nil {
			g.err = sdk.LimitExceeded("cell %s passes a sheet's fixed limits of %d rows, %d columns, %d MiB a cell "+
				"and %d MiB in all; split the sheet", Address(row, column), MaxRows, MaxColumns, (MaxCell+1)>>20, MaxSheet>>20)
		}
		return
	}
	if cap(g.open)-len(g.open) < size {
		g.full = append(g.full, g.open)
		g.open = make([]byte, 0, max(min(max(g.size, 2048), chunkSize), size))
	}
	place := at(row, column)
	g.open = append(binary.LittleEndian.AppendUint64(g.open, uint64(place|flags|head(len(text)))), text...)
	g.unsorted = g.unsorted || place < g.last
	g.last, g.width = place, max(g.width, column+1)
}

// HideRow marks a row as hidden.
func (g *Sheet) HideRow(row int) {
	if inside(row, 0) {
		g.hiddenRows.add(row)
	}
}

// HideColumns marks the columns from first to last as hidden.
func (g *Sheet) HideColumns(first, last int) {
	for column, end := max(first, 0), min(last+1, MaxColumns); column < end; column++ {
		if g.hiddenColumns.add(column); column%64 == 0 && column+64 <= end {
			g.hiddenColumns[column>>6] = ^uint64(0)
			column += 63
		}
	}
}

// Merge marks a range as one cell, which shows the value at its top left.
func (g *Sheet) Merge(r Range) {
	if inside(r.Top, r.Left) && r.Bottom >= r.Top && r.Right >= r.Left {
		g.merges, g.merged = append(g.merges, r), g.merged+min(r.Right-r.Left+1, MaxColumns)
	}
	if g.merged > MaxMerged && g.err == nil {
		g.err = sdk.LimitExceeded("a sheet's merged ranges span more than %d columns in all, the fixed limit; unmerge some", MaxMerged)
	}
}

// Link makes a cell's text a link.
func (g *Sheet) Link(row, column int, url string) {
	if g.links == nil {
		g.links = map[head]string{}
	}
	if url != "" && inside(row, column) {
		g.links[at(row, column)] = url
	}
}

// Note adds a comment on a cell. The author may be empty.
func (g *Sheet) Note(row, column int, author, text string) {
	if text != "" && inside(row, column) {
		g.notes = append(g.notes, note{place: at(row, column), author: strings.TrimSpace(author), text: text})
	}
}

// Address returns a cell's name, such as "B7".
func Address(row, column int) string {
	name := strconv.Itoa(row + 1)
	for column++; column > 0; column = (column - 1) / 26 {
		name = string(rune('A'+(column-1)%26)) + name
	}
	return name
}

type bitSet []uint64

func (b *bitSet) add(i int) {
	if missing := i>>6 + 1 - len(*b); missing > 0 {
		*b = append(*b, make([]uint64, missing)...)
	}
	(*b)[i>>6] |= 1 << (i & 63)
}

func (b bitSet) has(i int) bool { return i>>6 < len(b) && b[i>>6]>>(i&63)&1 != 0 }
