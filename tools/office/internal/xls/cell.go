package xls

import (
	"cmp"
	"math"

	"github.com/cordon/cordon/tools/office/internal/numfmt"
)

// cell is what every cell's record starts with.
type cell struct {
	row, column int
	format      *numfmt.Format
}

const cellSize = 6

func (b *workbook) format(style []byte) *numfmt.Format {
	if i := int(le.Uint16(style)); i < len(b.formats) {
		return b.formats[i]
	}
	return nil
}

// readCell adds the cell in the current record. It returns a formula's cell whose text is to follow.
func (b *workbook) readCell() (awaiting *cell) {
	if len(b.data) < cellSize+2 {
		b.w.Omit("damaged cells")
		return nil
	}
	c, value := cell{int(le.Uint16(b.data)), int(le.Uint16(b.data[2:])), b.format(b.data[4:])}, b.data[cellSize:]
	switch kind := b.kind; {
	case kind == recLabelSST && len(value) >= 4:
		b.grid.Shared(c.row, c.column, &b.strings, int(le.Uint32(value)), c.format)
	case kind == recRK || kind == recMulRk:
		for rest := b.data[4:]; len(rest) >= 6; rest = rest[6:] {
			b.grid.Number(c.row, c.column, packedNumber(le.Uint32(rest[2:])), b.format(rest))
			c.column++
		}
	case kind == recLabel || kind == recRString:
		b.data = value
		b.grid.Text(c.row, c.column, b.text(2), c.format)
	case kind == recBoolErr:
		b.addConstant(c, value[1] != 0, value[0])
	case len(value) < 8:
		b.w.Omit("damaged cells")
	case kind == recNumber || le.Uint16(value[6:]) != 0xFFFF:
		b.grid.Number(c.row, c.column, math.Float64frombits(le.Uint64(value)), c.format)
	// A formula's result that is no number has its type in the first byte.
	case value[0] == 0:
		return &cell{c.row, c.column, c.format}
	case value[0] == 1 || value[0] == 2:
		b.addConstant(c, value[0] == 2, value[2])
	}
	return nil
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
	b.grid.Text(c.row, c.column, []byte(text), c.format)
}
