package guard

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// miscompiled reports whether wazero gets an operation wrong on some processor.
func (op operation) miscompiled() bool {
	if op.Op == bin.Select || op.Op == bin.SelectTyped {
		return op.Results[0] != bin.I32 && op.Results[0] != bin.I64
	}
	return slices.Contains([]bin.Op{
		bin.I32RemS, bin.I32RemU, bin.I64RemS, bin.I64RemU, bin.F32x4ReplaceLane, bin.F64x2ReplaceLane,
		bin.I8x16NarrowS, bin.I8x16NarrowU, bin.I16x8NarrowS, bin.I16x8NarrowU, bin.I32x4Dot, bin.I64x2Bitmask,
		bin.F32Copysign, bin.F64Copysign, bin.I8x16Popcnt, bin.V128Bitselect, bin.I64x2Mul, bin.F32x4Min, bin.F32x4Max, bin.F64x2Min, bin.F64x2Max,
	}, op.Op)
}

// edges are where integers change their sign or their width, and signalling NaNs of both widths.
var edges = []int64{
	0, 1, -1, 2, -2, 7, -7, math.MinInt32, math.MinInt32 + 1, math.MaxInt32, math.MaxUint32, 1 << 32,
	math.MinInt64, math.MinInt64 + 1, math.MaxInt64, 0x7f800001, 0x7ff0000000000001,
}

// outcome returns a call's results, or its trap without the stack.
func outcome(t *testing.T, instance api.Module, op operation, args []uint64) string {
	results, err := instance.ExportedFunction("f").Call(t.Context(), slices.Clone(args)...)
	if err != nil {
		trap, _, _ := strings.Cut(err.Error(), "\n")
		return trap
	}
	if op.Results[0] == bin.I32 || op.Results[0] == bin.F32 {
		results[0] = uint64(uint32(results[0]))
	}
	return fmt.Sprintf("%x", results)
}

// arguments returns values for an operation's operands, starting with the given words.
func arguments(random *rand.Rand, op operation, first ...int64) (args []uint64) {
	for _, kind := range op.Params {
		for range map[bin.Type]int{bin.V128: 1}[kind] + 1 {
			word := int64(random.Uint64()) >> random.IntN(64)
			if len(args) < len(first) {
				word = first[len(args)]
			}
			if kind == bin.I32 || kind == bin.F32 {
				word &= math.MaxUint32
			}
			args = append(args, uint64(word))
		}
	}
	return args
}

// One instruction alone leaves registers to spare, so wazero compiles the original rightly.
func TestReplacementsKeepResultsAndTraps(t *testing.T) {
	compiler := newRig(t, wazero.NewRuntimeConfigCompiler())
	random := rand.New(rand.NewPCG(1, 2))
	compare := func(op operation, body []bin.Instr, calls [][]uint64) {
		m := &bin.Module{Names: map[uint32]string{}}
		m.Exports = []bin.Export{{Name: "f", Index: m.AddFunc("f", op.FuncType, nil, body)}}
		if binary, _, _ := rewritten(m.Encode(), Options{everyProcessor: true}); bytes.Contains(binary, m.Funcs[0].Code) {
			t.Fatalf("%#x is not replaced", op.Op)
		}
		original, err := compiler.plain(m.Encode())
		if err != nil {
			t.Fatal(err)
		}
		replaced, err := compiler.guarded(m.Encode(), Options{everyProcessor: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, args := range calls {
			if got, want := outcome(t, replaced, op, args), outcome(t, original, op, args); got != want {
				t.Fatalf("%x of %x gives %s, want %s", body, args, got, want)
			}
		}
	}
	for _, op := range operations(t) {
		if !op.miscompiled() {
			continue
		}
		var calls [][]uint64
		for _, a := range edges {
			for _, b := range edges {
				calls = append(calls, arguments(random, op, a, b, b), arguments(random, op, a), arguments(random, op))
			}
		}
		compare(op, append([]bin.Instr{get(0), get(1), get(2)}[:len(op.Params)], op.Instr), calls)
		if op.Params[0] != bin.I32 && op.Params[0] != bin.I64 {
			continue
		}
		// A compiler treats a constant divisor differently, and could drop a result that nothing uses.
		for _, b := range edges {
			divisor := bin.Instr{Op: bin.I64Const, Value: b}
			if op.Params[1] == bin.I32 {
				divisor = bin.Const(int32(b))
			}
			compare(op, []bin.Instr{get(0), divisor, op.Instr}, calls)
		}
		compare(op, []bin.Instr{get(0), get(1), op.Instr, bin.Do(bin.Drop), get(0)}, calls)
	}
}
