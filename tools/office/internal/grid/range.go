package grid

import (
	"bytes"
	"strconv"
)

// Range is a block of cells. Rows and columns count from 0, and both ends are included.
type Range struct{ Top, Left, Bottom, Right int }

// Everywhere is the whole sheet.
var Everywhere = Range{0, 0, MaxRows, MaxColumns}

// Holds reports whether a cell is in the range.
func (r Range) Holds(row, column int) bool {
	return row >= r.Top && row <= r.Bottom && column >= r.Left && column <= r.Right
}

// ParseAddress reads a cell's name, such as "B7". What it lacks is -1.
func ParseAddress(name []byte) (row, column int) {
	for _, c := range name {
		if c-'0' <= 9 {
			row = min(row*10+int(c-'0'), 1e9)
		} else if letter := (c | 0x20) - 'a'; letter < 26 {
			column = min(column*26+int(letter)+1, 1e9)
		}
	}
	return row - 1, column - 1
}

// ParseRange reads a range such as "B7:C9", "B7", "B:C" or "7:9".
func ParseRange(name []byte) (r Range) {
	first, last, found := bytes.Cut(name, []byte(":"))
	if r.Top, r.Left = ParseAddress(first); !found {
		last = first
	}
	if r.Bottom, r.Right = ParseAddress(last); found && r.Bottom < 0 {
		r.Bottom = MaxRows
	} else if found && r.Right < 0 {
		r.Right = MaxColumns
	}
	return r
}

// Address returns a cell's name, such as "B7".
func Address(row, column int) string {
	name := strconv.Itoa(row + 1)
	for column++; column > 0; column = (column - 1) / 26 {
		name = string(rune('A'+(column-1)%26)) + name
	}
	return name
}
