package guard

import (
	"runtime"
	"slices"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// wazero 1.12 builds some results in steps that write the same value, but its register allocator
// saves a value after only one of the writes. If it takes the register away between the steps, the
// next works on garbage. It does so when the registers run out, or when it reloads an operand that
// a later call or branch wants in that register.
//
// wazero neither folds nor combines arithmetic, so a replacement stays as it is written.

// replacement returns code that does what an instruction does, if wazero can miscompile the
// instruction for this processor. Otherwise it returns nil.
func (w *funcRewriter) replacement(in *bin.Instr) (code []bin.Instr) {
	if w.runsOn("amd64") {
		code = w.forAmd64(in)
	}
	if code == nil && w.runsOn("arm64") {
		code = w.forArm64(in)
	}
	return code
}

func (r *rewriter) runsOn(processor string) bool {
	return runtime.GOARCH == processor || r.everyProcessor
}

// forAmd64 needs each select of floats or vectors to name its type.
func (w *funcRewriter) forAmd64(in *bin.Instr) []bin.Instr {
	switch in.Op {
	case bin.SelectTyped:
		if kind := bin.Type(in.X); copying[kind] != nil {
			return w.onCopies(in, kind, kind, bin.I32)
		}
	case bin.F32Copysign:
		return w.onCopies(in, bin.F32, bin.F32)
	case bin.F64Copysign:
		return w.onCopies(in, bin.F64, bin.F64)
	case bin.I8x16Popcnt:
		return w.onCopies(in, bin.V128)
	case bin.I64x2Mul, bin.F32x4Min, bin.F32x4Max, bin.F64x2Min, bin.F64x2Max:
		return w.onCopies(in, bin.V128, bin.V128)
	case bin.V128Bitselect:
		return w.onCopies(in, bin.V128, bin.V128, bin.V128)
	case bin.F64x2ReplaceLane:
		return replaceLane(in, bin.I64ReinterpretF64, bin.I64x2ReplaceLane)
	}
	return nil
}

func (w *funcRewriter) forArm64(in *bin.Instr) []bin.Instr {
	switch in.Op {
	case bin.I32RemS:
		return w.remainder(int32Ops, bin.I32DivS)
	case bin.I32RemU:
		return w.remainder(int32Ops, bin.I32DivU)
	case bin.I64RemS:
		return w.remainder(int64Ops, bin.I64DivS)
	case bin.I64RemU:
		return w.remainder(int64Ops, bin.I64DivU)
	case bin.F32x4ReplaceLane:
		return replaceLane(in, bin.I32ReinterpretF32, bin.I32x4ReplaceLane)
	case bin.F64x2ReplaceLane:
		return replaceLane(in, bin.I64ReinterpretF64, bin.I64x2ReplaceLane)
	case bin.I8x16NarrowS, bin.I8x16NarrowU, bin.I16x8NarrowS, bin.I16x8NarrowU:
		return w.onCopies(in, bin.V128)
	case bin.I32x4Dot:
		return w.onCopies(in, bin.V128, bin.V128)

	// The two bytes with the signs move to the top of the first two 32-bit lanes. An index of 16 gives zero.
	case bin.I64x2Bitmask:
		signs := []byte{16, 16, 16, 7, 16, 16, 16, 15, 16, 16, 16, 16, 16, 16, 16, 16}
		return []bin.Instr{{Op: bin.V128Const, Raw: signs}, bin.Do(bin.I8x16Swizzle), bin.Do(bin.I32x4Bitmask)}
	}
	return nil
}

// copying has, for a type, code that gives the same bits as a new value. Nothing later wants that in any register.
var copying = map[bin.Type][]bin.Instr{
	bin.F32:  {bin.Do(bin.I32ReinterpretF32), bin.Do(bin.F32ReinterpretI32)},
	bin.F64:  {bin.Do(bin.I64ReinterpretF64), bin.Do(bin.F64ReinterpretI64)},
	bin.V128: {bin.Do(bin.V128Not), bin.Do(bin.V128Not)},
}

// onCopies applies an instruction to copies of its last operands, which have the types given.
func (w *funcRewriter) onCopies(in *bin.Instr, operands ...bin.Type) []bin.Instr {
	code := slices.Clone(copying[operands[0]])
	for i, kind := range operands[1:] {
		local := w.scratchLocal(kind, i)
		code = slices.Concat([]bin.Instr{set(local)}, code, []bin.Instr{get(local)}, copying[kind])
	}
	return append(code, *in)
}

// replaceLane puts in a float as an integer, which does not compete for the vector's register.
func replaceLane(in *bin.Instr, toBits, replace bin.Op) []bin.Instr {
	return []bin.Instr{bin.Do(toBits), {Op: replace, Raw: in.Raw}}
}

// integerOps are the instructions of one integer type.
type integerOps struct {
	kind                         bin.Type
	constant, eq, sub, mul, divS bin.Op
}

var (
	int32Ops = integerOps{bin.I32, bin.I32Const, bin.I32Eq, bin.I32Sub, bin.I32Mul, bin.I32DivS}
	int64Ops = integerOps{bin.I64, bin.I64Const, bin.I64Eq, bin.I64Sub, bin.I64Mul, bin.I64DivS}
)

// remainder computes a - a/b*b. The division traps on zero, as the remainder does.
func (w *funcRewriter) remainder(ops integerOps, div bin.Op) []bin.Instr {
	a, b := w.scratchLocal(ops.kind, 0), w.scratchLocal(ops.kind, 1)
	code := []bin.Instr{set(b), bin.With(bin.LocalTee, a)}
	if div == ops.divS {
		// Dividing the least integer by -1 traps, and its remainder must not. Dividing by 1 leaves the same.
		code = append(code, bin.Instr{Op: ops.constant, Value: 1}, get(b),
			get(b), bin.Instr{Op: ops.constant, Value: -1}, bin.Do(ops.eq), bin.Do(bin.Select), set(b))
	}
	return append(code, get(a), get(b), bin.Do(div), get(b), bin.Do(ops.mul), bin.Do(ops.sub))
}
