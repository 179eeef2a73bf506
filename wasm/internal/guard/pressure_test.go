package guard

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

var rounds = flag.Int("rounds", 1, "how many crowded functions to try for each instruction")

// numbers are the types that arithmetic takes. Their loads and stores are in the same order.
var (
	numbers = []bin.Type{bin.I32, bin.I64, bin.F32, bin.F64, bin.V128}
	loads   = []bin.Op{bin.I32Load, bin.I64Load, bin.I32Load + 2, bin.I32Load + 3, bin.V128Load}
	stores  = []bin.Op{bin.I32Store, bin.I64Store, bin.I32Store + 2, bin.I32Store + 3, bin.V128Store}
)

// operation is an instruction that computes one number from others.
type operation struct {
	bin.Instr
	bin.FuncType
}

// operations finds every such instruction, and its type, by asking wazero's validator.
func operations(t testing.TB) (all []operation) {
	var operands [][]bin.Type
	for _, a := range numbers {
		operands = append(operands, []bin.Type{a}, []bin.Type{a, a}, []bin.Type{bin.V128, a})
	}
	operands = append(operands, []bin.Type{bin.V128, bin.V128, bin.V128})
	r := newRig(t, wazero.NewRuntimeConfigInterpreter())
	valid := func(signature bin.FuncType, body ...bin.Instr) bool {
		m := &bin.Module{Names: map[uint32]string{}}
		m.AddFunc("f", signature, nil, body)
		_, err := r.CompileModule(t.Context(), m.Encode())
		return err == nil
	}
	for _, span := range [][2]bin.Op{{bin.I32Eqz, 0xc4}, {0xfc00, 0xfc07}, {bin.I8x16Shuffle, 0xfd53}, {0xfd5e, 0xfdff}} {
		for op := span[0]; op <= span[1]; op++ {
			in := bin.Instr{Op: op, Raw: []byte{1}}
			if op == bin.I8x16Shuffle {
				in.Raw = []byte{3, 20, 9, 31, 0, 17, 6, 25, 12, 22, 1, 28, 15, 16, 7, 19}
			}
			result := slices.IndexFunc(numbers, func(result bin.Type) bool {
				return valid(bin.FuncType{Results: []bin.Type{result}}, bin.Do(bin.Unreachable), in)
			})
			if result < 0 {
				continue // The vector page has gaps.
			}
			results := numbers[result : result+1]
			params := slices.IndexFunc(operands, func(params []bin.Type) bool {
				return valid(bin.FuncType{Params: params, Results: results}, append([]bin.Instr{get(0), get(1), get(2)}[:len(params)], in)...)
			})
			if params < 0 {
				t.Fatalf("no operands fit %#x", op)
			}
			signature := bin.FuncType{Params: operands[params], Results: results}
			if all = append(all, operation{in, signature}); op > bin.I8x16Splat+5 && op <= bin.F64x2ReplaceLane {
				all = append(all, operation{bin.Instr{Op: op, Raw: []byte{0}}, signature}) // The first lane has code of its own.
			}
		}
	}
	for _, a := range numbers {
		signature := bin.FuncType{Params: []bin.Type{a, a, bin.I32}, Results: []bin.Type{a}}
		all = append(all, operation{bin.Do(bin.Select), signature}, operation{bin.With(bin.SelectTyped, uint32(a)), signature})
	}
	return all
}

// slot is how many bytes of memory each local of a crowded function has.
const slot = 16

// crowded returns a module whose function applies an operation again and again, while more values
// are alive than a processor has registers. It loads its locals from memory, and stores them back.
func crowded(random *rand.Rand, op operation) []byte {
	var locals []bin.Type
	add := func(kind bin.Type, count int) (indices []uint32) {
		for range count {
			indices, locals = append(indices, uint32(1+len(locals))), append(locals, kind)
		}
		return indices
	}
	pick := func(from []uint32) uint32 { return from[random.IntN(len(from))] }
	// No result is an operand, so no operand is a zero or a NaN.
	inputs := map[bin.Type][]uint32{}
	for _, kind := range op.Params {
		inputs[kind] = append(inputs[kind], add(kind, 4+random.IntN(24))...)
	}
	outputs := add(op.Results[0], 20+random.IntN(32))

	var work []bin.Instr
	rarity := 8 << random.IntN(6)
	for range 40 {
		var step []bin.Instr
		for _, kind := range op.Params {
			step = append(step, get(pick(inputs[kind])))
		}
		operand := step[random.IntN(len(step))].X
		step = append(step, op.Instr, bin.With(bin.LocalSet, pick(outputs)))
		switch random.IntN(rarity) {
		case 0:
			step = slices.Concat([]bin.Instr{get(0), bin.Const(1), bin.Do(bin.I32ShrU), bin.Do(bin.If)}, step, []bin.Instr{bin.Do(bin.End)})
		case 1:
			step = append(step, get(pick(inputs[locals[operand-1]])), bin.With(bin.LocalSet, operand))
		}
		work = append(work, step...)
	}

	// A call, like a loop, wants its values in certain registers, and the allocator evicts others for them.
	m := &bin.Module{Names: map[uint32]string{}, Memory: &bin.Limits{Min: 1}}
	for _, kind := range numbers {
		m.AddFunc("callee", bin.FuncType{Params: []bin.Type{kind}}, nil, nil)
	}
	var before, after []bin.Instr
	passed := 1.5*random.Float64() - 0.5
	for i, kind := range locals {
		local, row := uint32(1+i), slices.Index(numbers, kind)
		before = slices.Insert(before, 3*random.IntN(i+1), bin.Const(0), bin.Instr{Op: loads[row], Y: slot * local}, bin.With(bin.LocalSet, local))
		after = slices.Insert(after, 3*random.IntN(i+1), bin.Const(0), get(local), bin.Instr{Op: stores[row], Y: slot * local})
		if random.Float64() < passed {
			work = append(work, get(local), bin.With(bin.Call, uint32(row)))
		}
	}
	if random.IntN(2) == 0 {
		work = slices.Concat([]bin.Instr{
			bin.Do(bin.Block), bin.Do(bin.Loop), get(0), bin.Const(1), bin.Do(bin.I32Sub), bin.With(bin.LocalTee, 0), bin.Do(bin.I32Eqz), bin.With(bin.BrIf, 1),
		}, work, []bin.Instr{bin.With(bin.Br, 0), bin.Do(bin.End), bin.Do(bin.End)})
	}
	m.Exports = []bin.Export{{Name: "f", Index: m.AddFunc("f", bin.FuncType{Params: []bin.Type{bin.I32}}, locals, slices.Concat(before, work, after))}}
	m.Data = []bin.Data{{Offset: []bin.Instr{bin.Const(0)}, Bytes: harmless(random, op.Op, slot*(1+len(locals)))}}
	return m.Encode()
}

// harmless returns bytes that op takes without a trap, whatever type they are read as.
func harmless(random *rand.Rand, op bin.Op, size int) (data []byte) {
	varying := uint32(0x80ffffff)
	if op > bin.I32WrapI64 && op <= 0xb1 {
		varying = 0x00ffffff // A negative float has no unsigned integer.
	}
	for len(data) < size {
		word := 0x40000000 | random.Uint32()&varying
		if (op == bin.Select || op == bin.SelectTyped) && random.IntN(2) == 0 {
			word = 0
		}
		data = binary.LittleEndian.AppendUint32(data, word)
	}
	return data
}

// The interpreter has no registers, so it gives the right answers.
func TestEveryInstructionIsRightWhenRegistersRunOut(t *testing.T) {
	interpreter, compiler := newRig(t, wazero.NewRuntimeConfigInterpreter()), newRig(t, wazero.NewRuntimeConfigCompiler())
	compiler.ticksLeft = math.MaxInt
	run := func(instance api.Module, err error) []byte {
		if err == nil {
			_, err = instance.ExportedFunction("f").Call(t.Context(), 3)
		}
		if err != nil {
			t.Fatal(err)
		}
		defer instance.Close(t.Context())
		memory, _ := instance.Memory().Read(0, bin.PageSize)
		return slices.Clone(memory)
	}
	for _, op := range operations(t) {
		t.Run(fmt.Sprintf("%x", bin.AppendCode(nil, op.Instr)), func(t *testing.T) {
			tries, wrong := *rounds, 0
			if op.miscompiled() {
				tries = max(tries, 40)
			}
			for seed := range tries {
				module := crowded(rand.New(rand.NewPCG(uint64(seed), uint64(op.Op))), op)
				if !bytes.Equal(run(compiler.guarded(module, Options{})), run(interpreter.plain(module))) {
					wrong++
				}
			}
			if wrong > 0 {
				t.Errorf("%d of %d functions are wrong", wrong, tries)
			}
		})
	}
}
