package wasmbin

import (
	"encoding/binary"
	"fmt"
)

// Instr is one instruction.
type Instr struct {
	Op Op
	// X and Y are the index operands in order. For a memory access they are the alignment and the offset.
	X, Y uint32
	// Value is an integer constant, or a block's type: [Void], a negative value type or a type index.
	Value int64
	// Raw is a floating-point or vector constant, or lane numbers.
	Raw []byte
	// Targets are the labels of br_table, the default last, or the clauses of try_table.
	Targets []Target
}

// Target is a label, with a catch clause's kind and tag where it is one.
type Target struct {
	Label, Tag uint32
	Catch      byte
}

// Void is the type of a block that takes and leaves nothing.
const Void = -0x40

// Do returns an instruction that has no operand, or a block of type [Void].
func Do(op Op) Instr {
	if op.Opens() {
		return Instr{Op: op, Value: Void}
	}
	return Instr{Op: op}
}

// With returns an instruction that has one index operand.
func With(op Op, index uint32) Instr { return Instr{Op: op, X: index} }

// Const returns i32.const.
func Const(value int32) Instr { return Instr{Op: I32Const, Value: int64(value)} }

// Instrs appends a function's instructions, the final end included, to into. It checks that blocks
// nest, and that every local, global, function, type, table and label exists. So what a rewriter
// adds to the module afterwards is out of the original code's reach.
func (m *Module) Instrs(into []Instr, f *Func) ([]Instr, error) {
	r := reader{data: f.Code}
	locals := len(m.Types[f.Type].Params) + len(f.Locals)
	for depth := 1; depth > 0 && r.err == nil; {
		into = append(into, Instr{})
		in := &into[len(into)-1]
		if m.decodeInstr(&r, in, locals, depth); in.Op.Opens() {
			depth++
		} else if in.Op == End {
			depth--
		}
	}
	if len(r.data) > 0 {
		r.fail("code follows the function's end")
	}
	return into, r.err
}

func (m *Module) decodeInstr(r *reader, in *Instr, locals, labels int) {
	in.Op = Op(r.byte())
	if in.Op == prefixMisc>>8 || in.Op == prefixVector>>8 {
		in.Op = in.Op<<8 | Op(r.index("instruction", 256))
	}
	switch in.Op.form() {
	case formPlain:
	case formBlock:
		in.Value = m.decodeBlockType(r)
	case formTry:
		in.Value = m.decodeBlockType(r)
		in.Targets = vector(r, "catch clauses", maxParams, func() Target {
			clause := Target{Catch: byte(r.index("kind of catch clause", 4))}
			if clause.Catch < 2 {
				clause.Tag = r.index("tag", len(m.Tags))
			}
			clause.Label = r.index("label", labels)
			return clause
		})
	case formLabel:
		in.X = r.index("label", labels)
	case formLabels:
		label := func() Target { return Target{Label: r.index("label", labels)} }
		in.Targets = vector(r, "branch targets", maxItems, label)
		in.Targets = append(in.Targets, label())
	case formFunc:
		in.X = r.index("function", int(m.NumFuncs()))
	case formIndirect:
		in.X, in.Y = r.index("type", len(m.Types)), r.index("table", len(m.Tables))
	case formLocal:
		in.X = r.index("local", locals)
	case formGlobal:
		in.X = r.index("global", len(m.Globals))
	case formIndex:
		in.X = r.u32()
	case formTwoIndices:
		in.X, in.Y = r.u32(), r.u32()
	case formMemory:
		r.index("memory", 1)
	case formTwoMemories:
		r.index("memory", 1)
		r.index("memory", 1)
	case formDataMemory:
		in.X = r.u32()
		r.index("memory", 1)
	case formAccess:
		in.X, in.Y = r.index("alignment", 5), r.u32()
	case formAccessLane:
		in.X, in.Y, in.Raw = r.index("alignment", 5), r.u32(), r.bytes(1)
	case formI32:
		in.Value = r.signed(32)
	case formI64:
		in.Value = r.signed(64)
	case formRaw:
		in.Raw = r.bytes(in.Op.rawSize())
	case formSelect:
		if r.u32() != 1 {
			r.fail("select has more or less than one type")
		}
		in.X = uint32(r.valueType())
	case formType:
		in.X = uint32(r.valueType())
	default:
		r.fail("%s", in.Op.whyUnknown())
	}
}

func (m *Module) decodeBlockType(r *reader) int64 {
	value := r.signed(33)
	if value >= int64(len(m.Types)) || value < Void {
		r.fail("type %d does not exist", value)
		return Void
	}
	if value < 0 && value != Void {
		short := reader{data: []byte{byte(value) & 0x7f}}
		if short.valueType(); short.err != nil {
			r.fail("%w", short.err)
		}
	}
	return value
}

// AppendCode appends the encoding of instructions to code.
func AppendCode(code []byte, instrs ...Instr) []byte {
	for i := range instrs {
		in := &instrs[i]
		if in.Op > 0xff {
			code = appendU32(append(code, byte(in.Op>>8)), uint32(in.Op&0xff))
		} else {
			code = append(code, byte(in.Op))
		}
		switch in.Op.form() {
		case formPlain:
		case formBlock, formI32, formI64:
			code = appendSigned(code, in.Value)
		case formTry:
			code = appendU32(appendSigned(code, in.Value), uint32(len(in.Targets)))
			for _, clause := range in.Targets {
				if code = append(code, clause.Catch); clause.Catch < 2 {
					code = appendU32(code, clause.Tag)
				}
				code = appendU32(code, clause.Label)
			}
		case formLabels:
			code = appendU32(code, uint32(len(in.Targets)-1))
			for _, target := range in.Targets {
				code = appendU32(code, target.Label)
			}
		case formLabel, formFunc, formLocal, formGlobal, formIndex, formMemory, formType:
			code = appendU32(code, in.X)
		case formIndirect, formTwoIndices, formTwoMemories, formDataMemory, formAccess, formAccessLane:
			code = append(appendU32(appendU32(code, in.X), in.Y), in.Raw...)
		case formRaw:
			code = append(code, in.Raw...)
		case formSelect:
			code = append(code, 1, byte(in.X))
		default:
			panic(fmt.Sprintf("wasmbin: no encoding for %#x", in.Op))
		}
	}
	return code
}

func appendU32(out []byte, value uint32) []byte { return binary.AppendUvarint(out, uint64(value)) }

func appendSigned(out []byte, value int64) []byte {
	for value < -0x40 || value >= 0x40 {
		out = append(out, byte(value)|0x80)
		value >>= 7
	}
	return append(out, byte(value)&0x7f)
}
