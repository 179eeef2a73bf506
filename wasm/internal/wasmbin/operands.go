package wasmbin

import (
	"errors"
	"fmt"
	"slices"
)

// MaxOperands bounds the values that a function has on its stack at once.
const MaxOperands = 1 << 20

// TypeSelects turns each select of floats or vectors among a function's instructions into a
// [SelectTyped]. A plain select does not name its type, so this follows the operands through the code.
func (m *Module) TypeSelects(f *Func, instrs []Instr) error {
	signature := m.Types[f.Type]
	s := operands{module: m, params: signature.Params, locals: f.Locals, blocks: []block{{FuncType: FuncType{Results: signature.Results}}}}
	for i := range instrs {
		if err := s.step(&instrs[i]); err != nil {
			return err
		}
		if len(s.stack) > MaxOperands {
			return fmt.Errorf("it has over %d values on its stack", MaxOperands)
		}
	}
	return nil
}

// operands is a function's stack. It tells apart only floats and vectors, and any other value may pass for an I32.
type operands struct {
	module         *Module
	params, locals []Type
	stack          []Type
	blocks         []block
}

type block struct {
	FuncType
	// base is the height of the stack below the block's own values.
	base int
	// dead says that nothing reaches the code at hand, which may then take values that are not there.
	dead bool
}

func floatOrVector(t Type) bool { return t == F32 || t == F64 || t == V128 }

func (s *operands) top() *block { return &s.blocks[len(s.blocks)-1] }

func (s *operands) replace(taken int, left ...Type) {
	s.stack = append(s.stack[:max(s.top().base, len(s.stack)-taken)], left...)
}

func (s *operands) step(in *Instr) error {
	switch m := s.module; in.Op {
	case Block, Loop, If, TryTable:
		opened := block{FuncType: m.blockType(in.Value)}
		s.replace(int(effects[in.Op].taken) + len(opened.Params))
		opened.base = len(s.stack)
		s.blocks, s.stack = append(s.blocks, opened), append(s.stack, opened.Params...)
	case Else, End:
		top := s.top()
		same := func(a, b Type) bool { return a == b || !floatOrVector(a) && !floatOrVector(b) }
		if !top.dead && !slices.EqualFunc(s.stack[top.base:], top.Results, same) {
			return errors.New("a block leaves other values than its type says")
		}
		if in.Op == Else {
			s.stack, top.dead = append(s.stack[:top.base], top.Params...), false
		} else {
			s.stack, s.blocks = append(s.stack[:top.base], top.Results...), s.blocks[:len(s.blocks)-1]
		}
	case Unreachable, Throw, ThrowRef, Br, BrTable, Return, ReturnCall, ReturnCallIndirect:
		s.stack, s.top().dead = s.stack[:s.top().base], true
	case Call:
		s.replace(len(m.Signature(in.X).Params), m.Signature(in.X).Results...)
	case CallIndirect:
		s.replace(1+len(m.Types[in.X].Params), m.Types[in.X].Results...)
	case LocalGet:
		if int(in.X) < len(s.params) {
			s.replace(0, s.params[in.X])
		} else {
			s.replace(0, s.locals[int(in.X)-len(s.params)])
		}
	case GlobalGet:
		s.replace(0, m.Globals[in.X].Type)
	case Select:
		kind := I32
		if !s.top().dead && len(s.stack) >= 2 && floatOrVector(s.stack[len(s.stack)-2]) {
			kind = s.stack[len(s.stack)-2]
			*in = With(SelectTyped, uint32(kind))
		}
		s.replace(3, kind)
	case SelectTyped:
		s.replace(3, Type(in.X))
	default:
		if e := effects[in.Op.slot()]; e.left == 0 {
			s.replace(int(e.taken))
		} else {
			s.replace(int(e.taken), e.left)
		}
	}
	return nil
}

func (m *Module) blockType(value int64) FuncType {
	switch {
	case value == Void:
		return FuncType{}
	case value < 0:
		return FuncType{Results: []Type{Type(value & 0x7f)}}
	}
	return m.Types[value]
}

// effect is how many values an instruction takes, and the type of the one that it leaves, or 0.
type effect struct {
	taken byte
	left  Type
}

// effects has the pages of forms. Each row has pairs of a first and a last opcode, and later rows override earlier ones.
var effects = func() (table [len(forms)]effect) {
	for _, row := range []struct {
		prefix Op
		effect
		spans []Op
	}{
		{0, effect{1, 0}, []Op{If, If, BrIf, BrIf, Drop, Drop, LocalSet, LocalSet, GlobalSet, GlobalSet}},
		{0, effect{2, 0}, []Op{TableSet, TableSet, I32Store, I64Store32}},
		{0, effect{0, I32}, []Op{MemorySize, MemorySize, I32Const, I64Const, RefNull, RefNull, RefFunc, RefFunc}},
		{0, effect{2, I32}, []Op{I32Eq, 0x8a}},
		{0, effect{1, I32}, []Op{
			TableGet, TableGet, I32Load, 0x35, MemoryGrow, MemoryGrow, I32Eqz, I32Eqz, I64Eqz, I64Eqz,
			0x67, 0x69, 0x79, 0x7b, I32WrapI64, 0xc4, RefIsNull, RefIsNull, // Counting bits, and conversions.
		}},
		{0, effect{0, F32}, []Op{F32Const, F32Const}},
		{0, effect{1, F32}, []Op{0x2a, 0x2a, 0x8b, 0x91, 0xb2, 0xb6, F32ReinterpretI32, F32ReinterpretI32}},
		{0, effect{2, F32}, []Op{0x92, F32Copysign}},
		{0, effect{0, F64}, []Op{F64Const, F64Const}},
		{0, effect{1, F64}, []Op{0x2b, 0x2b, 0x99, 0x9f, 0xb7, 0xbb, F64ReinterpretI64, F64ReinterpretI64}},
		{0, effect{2, F64}, []Op{0xa0, F64Copysign}},

		{prefixMisc, effect{1, I32}, []Op{0, 7}}, // Saturating conversions.
		{prefixMisc, effect{3, 0}, []Op{MemoryInit, MemoryInit, MemoryCopy, TableInit, TableCopy, TableCopy, TableFill, TableFill}},
		{prefixMisc, effect{2, I32}, []Op{TableGrow, TableGrow}},
		{prefixMisc, effect{0, I32}, []Op{TableSize, TableSize}},

		{prefixVector, effect{2, V128}, []Op{0, 0xff}},
		{prefixVector, effect{0, V128}, []Op{V128Const, V128Const}},
		{prefixVector, effect{1, V128}, []Op{ // Loads, splats, conversions and arithmetic on one vector.
			V128Load, 0x0a, I8x16Splat, 0x14, V128Not, V128Not, 0x5c, 0x62, 0x67, 0x6a, 0x74, 0x75, 0x7a, 0x7a, 0x7c, 0x81, 0x87, 0x8a,
			0x94, 0x94, 0xa0, 0xa1, 0xa7, 0xaa, 0xc0, 0xc1, 0xc7, 0xca, 0xe0, 0xe3, 0xec, 0xef, 0xf8, 0xff,
		}},
		{prefixVector, effect{3, V128}, []Op{V128Bitselect, V128Bitselect}},
		{prefixVector, effect{2, 0}, []Op{V128Store, V128Store, 0x58, 0x5b}}, // Stores.
		{prefixVector, effect{1, I32}, []Op{ // Extracting a lane, and testing all lanes.
			0x15, 0x16, 0x18, 0x19, 0x1b, 0x1b, 0x1d, 0x1d, 0x53, 0x53, 0x63, 0x64, 0x83, 0x84, 0xa3, 0xa4, 0xc3, 0xc4,
		}},
		{prefixVector, effect{1, F32}, []Op{0x1f, 0x1f}},
		{prefixVector, effect{1, F64}, []Op{0x21, 0x21}},
	} {
		for span := range slices.Chunk(row.spans, 2) {
			for op := row.prefix | span[0]; op <= row.prefix|span[1]; op++ {
				table[op.slot()] = row.effect
			}
		}
	}
	return table
}()
