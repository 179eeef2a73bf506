package xls

import (
	"cmp"
	"math"

	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// cell is what every cell's record starts with.
type cell struct {
	row, column int
	style       *grid.Style
}

const cellSize = 6

func (b *workbook) style(index []byte) *grid.Style {
	if i := int(le.Uint16(index)); i < len(b.styles) {
		return b.styles[i]
	}
	return grid.Plain
}

// readCell adds the cell in the current record. It returns a formula's cell whose text is to follow.
func (b *workbook) readCell() (awaiting *cell) {
	if len(b.data) < cellSize+2 {
		b.w.Omit("damaged cells")
		return nil
	}
	c, value := cell{int(le.Uint16(b.data)), int(le.Uint16(b.data[2:])), b.style(b.data[4:])}, b.data[cellSize:]
	switch kind := b.kind; {
	case kind == recLabelSST && len(value) >= 4:
		b.grid.Shared(c.row, c.column, &b.strings, int(le.Uint32(value)), c.style)
	case kind == recRK || kind == recMulRk:
		for rest := b.data[4:]; len(rest) >= 6; rest = rest[6:] {
			b.grid.Number(c.row, c.column, packedNumber(le.Uint32(rest[2:])), b.style(rest))
			c.column++
		}
	case kind == recRString: // Its runs, which are not read, may have any colour.
		b.data = value
		b.grid.Text(c.row, c.column, b.text(2), []grid.Run{{Ink: paint.Unknown}}, c.style)
	case kind == recLabel:
		b.data = value
		b.grid.Text(c.row, c.column, b.text(2), nil, c.style)
	case kind == recBoolErr:
		b.addConstant(c, value[1] != 0, value[0])
	case len(value) < 8:
		b.w.Omit("damaged cells")
	case kind == recFormula && b.doubt(c, value):
	case kind == recNumber || le.Uint16(value[6:]) != 0xFFFF:
		b.grid.Number(c.row, c.column, math.Float64frombits(le.Uint64(value)), c.style)
	// A formula's result that is no number has its type in the first byte.
	case value[0] == 0:
		return &cell{c.row, c.column, c.style}
	case value[0] == 1 || value[0] == 2:
		b.addConstant(c, value[0] == 2, value[2])
	}
	return nil
}

// doubt adds a formula whose result may be a library's stand-in, and reports whether it did. Apache POI and
// WriteExcel save 0 and ask for a calculation; xlwt saves an empty string. Excel fills a field that they leave 0.
func (b *workbook) doubt(c cell, formula []byte) bool {
	const zero, emptyString, recalculate = 0, 0xFFFF000000000003, 3
	if b.byCalc || len(formula) < 14 || le.Uint32(formula[10:]) != 0 {
		return false
	}
	switch result := le.Uint64(formula); {
	case b.grid.Calculated:
	case result == zero && formula[8]&recalculate != 0:
		b.grid.Stale = true
		b.grid.Zero(c.row, c.column, nil, c.style)
		return true
	case result == emptyString:
		b.grid.Stale = true
		b.grid.Empty(c.row, c.column, c.style)
		return true
	case result != zero:
		b.grid.Calculated = true
	}
	return false
}

// packedNumber decodes an RkNumber: 30 bits of an integer or a float, which may count hundredths.
func packedNumber(rk uint32) float64 {
	value := math.Float64frombits(uint64(rk&^3) << 32)
	if rk&2 != 0 {
		value = float64(int32(rk) >> 2)
	}
	if rk&1 != 0 {
		value /= 100
	}
	return value
}

var errorNames = map[byte]string{
	0x00: "#NULL!", 0x07: "#DIV/0!", 0x0F: "#VALUE!", 0x17: "#REF!", 0x1D: "#NAME?", 0x24: "#NUM!", 0x2A: "#N/A", 0x2B: "#GETTING_DATA",
}

// addConstant adds a Boolean or an error.
func (b *workbook) addConstant(c cell, isError bool, code byte) {
	text := "FALSE"
	if isError {
		text = cmp.Or(errorNames[code], "#ERROR")
	} else if code != 0 {
		text = "TRUE"
	}
	b.grid.Text(c.row, c.column, []byte(text), nil, c.style)
}
