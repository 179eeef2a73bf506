package guard

import (
	"runtime"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// forArm64 returns code that does what an instruction does, if wazero 1.12 can miscompile the
// instruction for this processor. Otherwise it returns nil.
//
// On arm64, wazero builds some results in two steps that write the same value, but its register
// allocator saves a value only after the last write. If it takes the register away between the
// steps, the second works on garbage. It does so when the registers run out, or when it reloads an
// operand that a later call or branch wants in that register. wazero neither folds nor combines
// arithmetic, so a replacement stays as it is written.
func (w *funcRewriter) forArm64(in *bin.Instr) []bin.Instr {
	if runtime.GOARCH != "arm64" && !w.asOnArm64 {
		return nil
	}
	not := bin.Do(bin.V128Not)
	switch in.Op {
	case bin.I32RemS:
		return w.remainder(int32Ops, bin.I32DivS)
	case bin.I32RemU:
		return w.remainder(int32Ops, bin.I32DivU)
	case bin.I64RemS:
		return w.remainder(int64Ops, bin.I64DivS)
	case bin.I64RemU:
		return w.remainder(int64Ops, bin.I64DivU)

	// An integer does not compete for the vector's register.
	case bin.F32x4ReplaceLane:
		return []bin.Instr{bin.Do(bin.I32ReinterpretF32), {Op: bin.I32x4ReplaceLane, Raw: in.Raw}}
	case bin.F64x2ReplaceLane:
		return []bin.Instr{bin.Do(bin.I64ReinterpretF64), {Op: bin.I64x2ReplaceLane, Raw: in.Raw}}

	// Inverting an operand twice gives a copy that nothing later wants in any register.
	case bin.I8x16NarrowS, bin.I8x16NarrowU, bin.I16x8NarrowS, bin.I16x8NarrowU:
		return []bin.Instr{not, not, *in}
	case bin.I32x4Dot:
		second := w.scratchLocal(bin.V128, 0)
		return []bin.Instr{bin.With(bin.LocalSet, second), not, not, get(second), not, not, *in}

	// The two bytes with the signs move to the top of the first two 32-bit lanes. An index of 16 gives zero.
	case bin.I64x2Bitmask:
		signs := []byte{16, 16, 16, 7, 16, 16, 16, 15, 16, 16, 16, 16, 16, 16, 16, 16}
		return []bin.Instr{{Op: bin.V128Const, Raw: signs}, bin.Do(bin.I8x16Swizzle), bin.Do(bin.I32x4Bitmask)}
	}
	return nil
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
	code := []bin.Instr{bin.With(bin.LocalSet, b), bin.With(bin.LocalTee, a)}
	if div == ops.divS {
		// Dividing the least integer by -1 traps, and its remainder must not. Dividing by 1 leaves the same.
		code = append(code, bin.Instr{Op: ops.constant, Value: 1}, get(b),
			get(b), bin.Instr{Op: ops.constant, Value: -1}, bin.Do(ops.eq), bin.Do(bin.Select), bin.With(bin.LocalSet, b))
	}
	return append(code, get(a), get(b), bin.Do(div), get(b), bin.Do(ops.mul), bin.Do(ops.sub))
}
