package wasmbin

import "fmt"

// Op is an opcode. One that has a prefix keeps it in the high byte.
type Op uint16

const (
	prefixMisc   Op = 0xfc00
	prefixVector Op = 0xfd00
)

// The opcodes that the rewriters look for or write.
const (
	Unreachable        Op = 0x00
	Nop                Op = 0x01
	Block              Op = 0x02
	Loop               Op = 0x03
	If                 Op = 0x04
	Else               Op = 0x05
	Throw              Op = 0x08
	ThrowRef           Op = 0x0a
	End                Op = 0x0b
	Br                 Op = 0x0c
	BrIf               Op = 0x0d
	BrTable            Op = 0x0e
	Return             Op = 0x0f
	Call               Op = 0x10
	CallIndirect       Op = 0x11
	ReturnCall         Op = 0x12
	ReturnCallIndirect Op = 0x13
	Drop               Op = 0x1a
	Select             Op = 0x1b
	SelectTyped        Op = 0x1c
	TryTable           Op = 0x1f
	LocalGet           Op = 0x20
	LocalSet           Op = 0x21
	LocalTee           Op = 0x22
	GlobalGet          Op = 0x23
	GlobalSet          Op = 0x24
	TableGet           Op = 0x25
	TableSet           Op = 0x26
	I32Load            Op = 0x28
	I64Load            Op = 0x29
	I32Store           Op = 0x36
	I64Store           Op = 0x37
	I64Store32         Op = 0x3e
	MemorySize         Op = 0x3f
	MemoryGrow         Op = 0x40
	I32Const           Op = 0x41
	I64Const           Op = 0x42
	F32Const           Op = 0x43
	F64Const           Op = 0x44
	I32Eqz             Op = 0x45
	I32Eq              Op = 0x46
	I32Ne              Op = 0x47
	I32LtS             Op = 0x48
	I32GtU             Op = 0x4b
	I32LeU             Op = 0x4d
	I64Eqz             Op = 0x50
	I64Eq              Op = 0x51
	I64Ne              Op = 0x52
	I64GtU             Op = 0x56
	I32Add             Op = 0x6a
	I32Sub             Op = 0x6b
	I32Mul             Op = 0x6c
	I32DivS            Op = 0x6d
	I32DivU            Op = 0x6e
	I32RemS            Op = 0x6f
	I32RemU            Op = 0x70
	I32Or              Op = 0x72
	I32ShrU            Op = 0x76
	I64Add             Op = 0x7c
	I64Sub             Op = 0x7d
	I64Mul             Op = 0x7e
	I64DivS            Op = 0x7f
	I64DivU            Op = 0x80
	I64RemS            Op = 0x81
	I64RemU            Op = 0x82
	I64Shl             Op = 0x86
	F32Copysign        Op = 0x98
	F64Copysign        Op = 0xa6
	I32WrapI64         Op = 0xa7
	I64ExtendI32U      Op = 0xad
	I32ReinterpretF32  Op = 0xbc
	I64ReinterpretF64  Op = 0xbd
	F32ReinterpretI32  Op = 0xbe
	F64ReinterpretI64  Op = 0xbf
	RefNull            Op = 0xd0
	RefIsNull          Op = 0xd1
	RefFunc            Op = 0xd2
	MemoryInit            = prefixMisc | 8
	DataDrop              = prefixMisc | 9
	MemoryCopy            = prefixMisc | 10
	MemoryFill            = prefixMisc | 11
	TableInit             = prefixMisc | 12
	ElemDrop              = prefixMisc | 13
	TableCopy             = prefixMisc | 14
	TableGrow             = prefixMisc | 15
	TableSize             = prefixMisc | 16
	TableFill             = prefixMisc | 17
	V128Load              = prefixVector
	V128Store             = prefixVector | 0x0b
	V128Const             = prefixVector | 0x0c
	I8x16Shuffle          = prefixVector | 0x0d
	I8x16Swizzle          = prefixVector | 0x0e
	I8x16Splat            = prefixVector | 0x0f
	I32x4ReplaceLane      = prefixVector | 0x1c
	I64x2ReplaceLane      = prefixVector | 0x1e
	F32x4ReplaceLane      = prefixVector | 0x20
	F64x2ReplaceLane      = prefixVector | 0x22
	V128Not               = prefixVector | 0x4d
	V128Bitselect         = prefixVector | 0x52
	I8x16Popcnt           = prefixVector | 0x62
	I8x16NarrowS          = prefixVector | 0x65
	I8x16NarrowU          = prefixVector | 0x66
	I16x8NarrowS          = prefixVector | 0x85
	I16x8NarrowU          = prefixVector | 0x86
	I32x4Bitmask          = prefixVector | 0xa4
	I32x4Dot              = prefixVector | 0xba
	I64x2Bitmask          = prefixVector | 0xc4
	I64x2Mul              = prefixVector | 0xd5
	F32x4Min              = prefixVector | 0xe8
	F32x4Max              = prefixVector | 0xe9
	F64x2Min              = prefixVector | 0xf4
	F64x2Max              = prefixVector | 0xf5
)

// Opens reports whether the instruction begins a block, which an end closes.
func (op Op) Opens() bool { return op == Block || op == Loop || op == If || op == TryTable }

// Known reports whether op is an instruction that this package reads.
func (op Op) Known() bool { return op.form() != formUnknown }

// form is the shape of an instruction's operands.
type form byte

const (
	formUnknown form = iota
	formPlain
	formBlock
	formTry
	formLabel
	formLabels
	formFunc
	formIndirect
	formLocal
	formGlobal
	formIndex
	formTwoIndices
	formMemory
	formTwoMemories
	formDataMemory
	formAccess
	formAccessLane
	formI32
	formI64
	formRaw
	formSelect
	formType
)

// forms has a page for plain opcodes and one for each prefix. Later rows override earlier ones.
var forms = func() (table [3 << 8]form) {
	for _, row := range []struct {
		first, last Op
		form        form
	}{
		{Unreachable, Nop, formPlain}, {Block, If, formBlock}, {Else, Else, formPlain},
		{Throw, Throw, formIndex}, {ThrowRef, End, formPlain}, {Br, BrIf, formLabel},
		{BrTable, BrTable, formLabels}, {Return, Return, formPlain},
		{Call, Call, formFunc}, {CallIndirect, CallIndirect, formIndirect},
		{ReturnCall, ReturnCall, formFunc}, {ReturnCallIndirect, ReturnCallIndirect, formIndirect},
		{Drop, Select, formPlain}, {SelectTyped, SelectTyped, formSelect}, {TryTable, TryTable, formTry},
		{LocalGet, LocalTee, formLocal}, {GlobalGet, GlobalSet, formGlobal}, {TableGet, TableSet, formIndex},
		{I32Load, I64Store32, formAccess}, {MemorySize, MemoryGrow, formMemory},
		{I32Const, I32Const, formI32}, {I64Const, I64Const, formI64}, {F32Const, F64Const, formRaw},
		{I32Eqz, 0xc4, formPlain}, // Arithmetic, comparisons and conversions.
		{RefNull, RefNull, formType}, {RefIsNull, RefIsNull, formPlain}, {RefFunc, RefFunc, formFunc},

		{prefixMisc, prefixMisc | 7, formPlain}, // Saturating conversions.
		{MemoryInit, MemoryInit, formDataMemory}, {DataDrop, TableFill, formIndex},
		{MemoryCopy, MemoryCopy, formTwoMemories}, {MemoryFill, MemoryFill, formMemory},
		{TableInit, TableInit, formTwoIndices}, {TableCopy, TableCopy, formTwoIndices},

		{prefixVector, prefixVector | 0xff, formPlain}, // wazero refuses the gaps in this range.
		{V128Load, V128Store, formAccess}, {V128Const, I8x16Shuffle, formRaw},
		{prefixVector | 0x15, prefixVector | 0x22, formRaw},        // Extracting and replacing a lane.
		{prefixVector | 0x54, prefixVector | 0x5b, formAccessLane}, // Loading and storing a lane.
		{prefixVector | 0x5c, prefixVector | 0x5d, formAccess},     // Loading with zeros.
	} {
		for op := row.first; op <= row.last; op++ {
			table[op.slot()] = row.form
		}
	}
	return table
}()

func (op Op) slot() Op {
	if op >= prefixMisc {
		return op - prefixMisc + 1<<8
	}
	return op
}

func (op Op) form() form { return forms[op.slot()] }

func (op Op) rawSize() uint32 {
	switch op {
	case F32Const:
		return 4
	case F64Const:
		return 8
	case V128Const, I8x16Shuffle:
		return 16
	}
	return 1
}

func (op Op) whyUnknown() string {
	switch op {
	case 0x06, 0x07, 0x09, 0x18, 0x19:
		return "it uses the legacy exception instructions: build without exceptions"
	case 0x14, 0x15, 0xd3, 0xd4, 0xd5, 0xd6, 0xfb:
		return "it uses typed references or garbage collection, which are off"
	case 0xfe:
		return "it uses atomic instructions: build without threads"
	}
	return fmt.Sprintf("the instruction %#x is unknown", uint16(op))
}
