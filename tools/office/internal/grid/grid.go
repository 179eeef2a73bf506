// Package grid turns the cells of a spreadsheet's sheet into a table. Files list merged ranges, links
// and comments after the cells, so the cells wait here, packed, until the sheet ends. Only cells that
// hold something take room.
package grid

import (
	"encoding/binary"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/office/internal/output"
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
	// pendingSize is what a cell counts more while the end of the sheet has yet to decide on it.
	pendingSize = 64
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

type note struct {
	place        head
	author, text string
	label        string
}

// Sheet gathers the cells of one sheet after another.
type Sheet struct {
	// From1904 is set when the workbook counts days from 1904.
	From1904 bool

	w         *output.Writer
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

	rows, columns axis
	colors
	results
	merges []Range
	links  map[head]string
	notes  []note
}

// New returns an empty sheet that writes to w.
func New(w *output.Writer) *Sheet { return &Sheet{w: w} }

// Err returns the limit that the sheet has passed, if any.
func (g *Sheet) Err() error { return g.err }

// Text adds a cell of text. runs is nil unless parts of it have colours of their own.
func (g *Sheet) Text(row, column int, text []byte, runs []Run, style *Style) {
	if len(text) == 0 {
		g.Blank(row, column, style)
	} else if !style.format.HidesText() || !g.w.OmitHidden(formatHides) {
		if cell := g.add(row, column, text, 0); style.suspect || runs != nil {
			g.inspect(cell, runs, style.format.TextInk(), style)
		}
	}
}

const formatHides = "cells that their number format hides"

// Number adds a number or a date, as its format shows it.
func (g *Sheet) Number(row, column int, value float64, style *Style) {
	var hidden bool
	g.scratch, hidden = style.format.Append(g.scratch[:0], value, g.From1904)
	if !hidden || !g.w.OmitHidden(formatHides) {
		if cell := g.add(row, column, g.scratch, isNumber); style.suspect {
			g.inspect(cell, nil, style.format.Ink(value), style)
		}
	}
}

// Decimal adds a number that the file spells out, and reports whether it is one.
func (g *Sheet) Decimal(row, column int, text []byte, style *Style) bool {
	if style.format == nil && canonical(text) {
		g.Digits(row, column, text, 0, style)
		return true
	}
	value, ok := ParseNumber(text)
	if ok && IsLongInteger(text, value) && !style.format.Hides(value) {
		g.Digits(row, column, text, value, style)
	} else if ok {
		g.Number(row, column, value, style)
	}
	return ok
}

// Digits adds a number or a date that is formatted already. Its value picks the format's colour.
func (g *Sheet) Digits(row, column int, text []byte, value float64, style *Style) {
	if cell := g.add(row, column, text, isNumber); style.suspect {
		g.inspect(cell, nil, style.format.Ink(value), style)
	}
}

// Repeat calls add, which adds so many bytes of text, for each cell of a range.
func (g *Sheet) Repeat(r Range, size int, add func(row, column int)) {
	if cells := (r.Bottom - r.Top + 1) * (r.Right - r.Left + 1); cells > MaxSheet/(headSize+size) {
		g.overflow(r.Bottom, r.Right)
	}
	for row := r.Top; row <= r.Bottom && g.err == nil; row++ {
		for column := r.Left; column <= r.Right && g.err == nil; column++ {
			add(row, column)
		}
	}
}

func (g *Sheet) overflow(row, column int) {
	if g.err == nil {
		g.err = sdk.LimitExceeded("cell %s passes a sheet's fixed limits of %d rows, %d columns, %d MiB a cell "+
			"and %d MiB in all; split the sheet", Address(row, column), MaxRows, MaxColumns, (MaxCell+1)>>20, MaxSheet>>20)
	}
}

// packed is a cell's head and text, which never move. It is nil for a cell that was not added.
type packed []byte

func (p packed) kept() bool { return p != nil && readHead(p)&dropped == 0 }

func (p packed) drop() {
	if p != nil {
		binary.LittleEndian.PutUint64(p, uint64(readHead(p)|dropped))
	}
}

func (g *Sheet) add(row, column int, text []byte, flags head) packed {
	size := headSize + len(text)
	if g.size += size; !inside(row, column) || len(text) > MaxCell || g.size > MaxSheet {
		g.overflow(row, column)
		return nil
	}
	if cap(g.open)-len(g.open) < size {
		g.full = append(g.full, g.open)
		g.open = make([]byte, 0, max(min(max(g.size, 2048), chunkSize), size))
	}
	place := at(row, column)
	g.open = append(binary.LittleEndian.AppendUint64(g.open, uint64(place|flags|head(len(text)))), text...)
	g.unsorted = g.unsorted || place < g.last
	g.last, g.width = place, max(g.width, column+1)
	return g.open[len(g.open)-size:]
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
