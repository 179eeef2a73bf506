package xlsx

import (
	"math"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/numfmt"
	"github.com/cordon/cordon/tools/office/internal/opc"
)

// The types of a cell: the first letter of its t attribute, except that "str" is literal.
const (
	numeric = 'n'
	shared  = 's'
	boolean = 'b'
	isoDate = 'd'
	literal = 'i'
)

// readCell returns the cell's position.
func (b *workbook) readCell(s *xmlscan.Scanner, row, column int) (int, int) {
	kind, styled := byte(numeric), 0
	for i := range s.NumAttrs() {
		_, name, value := s.AttrAt(i)
		if len(name) != 1 || len(value) == 0 {
			continue
		}
		switch name[0] {
		case 'r':
			if r, c := grid.ParseAddress(value); r >= 0 && c >= 0 {
				row, column = r, c
			}
		case 's':
			styled = index(value)
		case 't':
			if kind = value[0]; len(value) > 1 {
				kind = literal
			}
		}
	}
	style := grid.Plain
	if styled < len(b.styles) {
		style = b.styles[styled]
	}
	value, calculated, cached := b.value[:0], false, false
	var runs []grid.Run
	for s.Child(4) {
		switch string(s.Name()) {
		case "v":
			value, cached = s.AppendText(value), true
			if kind == literal {
				value = unescape(value)
			}
		case "is":
			value, runs = b.appendString(value[:0], s)
			kind, cached = literal, true
		case "f":
			if s.NumAttrs() > 0 && string(s.Attr("t")) == "array" {
				b.array = grid.ParseRange(s.Attr("ref"))
			}
			b.formula, calculated = s.AppendText(append(b.formula[:0], '=')), true
		}
	}
	b.value = value
	// The other cells of an array formula hold its results as if they were constants.
	if !calculated && row <= b.array.Bottom && kind == numeric && b.array.Holds(row, column) {
		b.formula, calculated = b.formula[:0], true
	}
	switch zero := calculated && kind == numeric && isZero(value); {
	case calculated && len(value) == 0 && (kind != literal || !cached), zero && b.byHand:
		b.grid.Uncalculated(row, column, b.formula, style)
	case zero && !b.grid.Calculated:
		// Apache POI's streaming writer leaves no other sign than Java's way of writing 0.
		b.grid.Stale = b.grid.Stale || !b.stated && string(value) == "0.0"
		b.grid.Zero(row, column, b.formula, style)
	case len(value) == 0:
		b.grid.Blank(row, column, style)
	default:
		b.grid.Calculated = b.grid.Calculated || calculated
		b.addValue(row, column, kind, value, runs, style)
	}
	return row, column
}

func isZero(text []byte) bool { return string(text) == "0" || string(text) == "0.0" }

func (b *workbook) addValue(row, column int, kind byte, value []byte, runs []grid.Run, style *grid.Style) {
	switch kind {
	case numeric:
		if b.grid.Decimal(row, column, value, style) {
			return
		}
	case shared:
		b.grid.Shared(row, column, &b.strings, index(value), style)
		return
	case boolean:
		if opc.True(value) {
			value = []byte("TRUE")
		} else {
			value = []byte("FALSE")
		}
	case isoDate:
		b.grid.Digits(row, column, numfmt.TidyISO(value), 1, style)
		return
	}
	b.grid.Text(row, column, value, runs, style)
}

// index reads a position in a list. Anything else lies beyond every list.
func index(digits []byte) (n int) {
	for _, c := range digits {
		if c-'0' <= 9 && n < 1e9 {
			n = n*10 + int(c-'0')
		} else if c > ' ' {
			return math.MaxInt
		}
	}
	return n
}
