package gotune

import (
	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// opposite returns the integer comparison that is true when op is false.
func opposite(op bin.Op) (bin.Op, bool) {
	// In both ranges: eq ne lt_s lt_u gt_s gt_u le_s le_u ge_s ge_u.
	opposites := [...]bin.Op{1, 0, 8, 9, 6, 7, 4, 5, 2, 3}
	for _, first := range []bin.Op{bin.I32Eq, bin.I64Eq} {
		if op >= first && int(op-first) < len(opposites) {
			return first + opposites[op-first], true
		}
	}
	return 0, false
}

// simplify folds short runs of instructions that wazero would compile one by one. Above all it
// brings comparisons next to their branches, where they take no register.
func simplify(code []bin.Instr) []bin.Instr {
	out := make([]bin.Instr, 0, len(code))
	for _, in := range code {
		out = fold(out, in)
	}
	return out
}

// fold appends in to code, or an equivalent of it and of what precedes it.
func fold(code []bin.Instr, in bin.Instr) []bin.Instr {
	if in.Op == bin.Nop {
		return code
	}
	if len(code) < 2 {
		return append(code, in)
	}
	last, rest := code[len(code)-1], code[:len(code)-1]
	before := rest[len(rest)-1]
	switch {
	case in.Op == bin.I32WrapI64 && last.Op == bin.I64ExtendI32U:
		return rest
	case in.Op == bin.I32WrapI64 && last.Op == bin.I64Const:
		return append(rest, bin.Const(int32(last.Value)))
	case in.Op == bin.I64Eqz && last.Op == bin.I64ExtendI32U:
		return fold(rest, bin.Do(bin.I32Eqz))
	case in.Op == bin.I32Eqz && last.Op == bin.I64Eqz:
		return append(rest, bin.Instr{Op: bin.I64Const}, bin.Do(bin.I64Ne))
	case in.Op == bin.I32Eqz && last.Op == bin.I32Eqz:
		return append(rest, bin.Const(0), bin.Do(bin.I32Ne))
	case in.Op == bin.I32Eqz:
		if op, ok := opposite(last.Op); ok {
			return append(rest, bin.Do(op))
		}
	case in.Op == bin.End && last.Op == bin.Br && last.X > 0 && before.Op == bin.If && before.Value == bin.Void:
		return append(rest[:len(rest)-1], bin.With(bin.BrIf, last.X-1))
	}
	return append(code, in)
}
