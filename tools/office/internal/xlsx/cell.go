package xlsx

import (
	"bytes"
	"math"
	"strconv"

	"github.com/cordon/cordon/tools/internal/xmlscan"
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
	kind := byte(numeric)
	var format *numfmt.Format
	for i := range s.NumAttrs() {
		_, name, value := s.AttrAt(i)
		if len(name) != 1 || len(value) == 0 {
			continue
		}
		switch name[0] {
		case 'r':
			if r, c := parseAddress(value); r >= 0 && c >= 0 {
				row, column = r, c
			}
		case 's':
			if style := index(value); style < len(b.formats) {
				format = b.formats[style]
			}
		case 't':
			if kind = value[0]; len(value) > 1 {
				kind = literal
			}
		}
	}
	value, calculated, cached := b.value[:0], false, false
	for s.Child(4) {
		switch string(s.Name()) {
		case "v":
			value, cached = s.AppendText(value), true
			if kind == literal {
				value = unescape(value)
			}
		case "is":
			value, kind = appendString(value[:0], s), literal
		case "f":
			b.formula, calculated = s.AppendText(append(b.formula[:0], '=')), true
		}
	}
	b.value = value
	switch {
	case len(value) > 0:
		if calculated && b.stale && string(value) == "0" {
			b.stale = false
			b.pkg.Warn("some formulas show 0 but may never have been calculated; open and save the workbook in a spreadsheet program")
		}
		b.addValue(row, column, kind, value, format)
	case calculated && (kind != literal || !cached):
		b.pkg.Warn("some formulas have no saved result, and are shown as written; open and save the workbook in a spreadsheet program")
		b.grid.Digits(row, column, b.formula)
	}
	return row, column
}

func (b *workbook) addValue(row, column int, kind byte, value []byte, format *numfmt.Format) {
	switch kind {
	case numeric:
		if format == nil && canonical(value) {
			b.grid.Digits(row, column, value)
			return
		}
		if number, ok := parseNumber(value); ok {
			b.grid.Number(row, column, number, format)
			return
		}
	case shared:
		b.grid.Shared(row, column, &b.strings, index(value), format)
		return
	case boolean:
		if opc.True(value) {
			value = []byte("TRUE")
		} else {
			value = []byte("FALSE")
		}
	case isoDate:
		b.grid.Digits(row, column, numfmt.TidyISO(value))
		return
	}
	b.grid.Text(row, column, value, format)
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

// canonical reports whether a number is already written as the General format shows it. A long
// integer is, since the libraries that write one mean every digit.
func canonical(text []byte) bool {
	if text[0] == '-' {
		text = text[1:]
	}
	point := -1
	for i, c := range text {
		if c-'0' > 9 {
			if c != '.' || point >= 0 {
				return false
			}
			point = i
		}
	}
	if len(text) == 0 || text[0] == '0' && len(text) > 1 && point != 1 {
		return false
	}
	return point < 0 || point > 0 && len(text) <= 16 && text[len(text)-1] > '0'
}

// parseNumber is strconv.ParseFloat, with a short cut for what has an exact quotient.
func parseNumber(text []byte) (float64, bool) {
	digits, scale, plain := 0, 0, len(text) <= 15 && text[0]-'0' <= 9
	for i := 0; plain && i < len(text); i++ {
		if c := text[i]; c-'0' <= 9 {
			digits, scale = digits*10+int(c-'0'), scale*10
		} else {
			plain, scale = c == '.' && scale == 0, 1
		}
	}
	if plain {
		return float64(digits) / float64(max(scale, 1)), true
	}
	number, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64)
	return number, err == nil
}
