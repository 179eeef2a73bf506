package guard

import (
	"slices"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

const (
	// smallBulk is the longest copy or fill that counts as a few ordinary instructions.
	smallBulk = 1024
	// bulkChunk is how much of a longer one is done between two checks.
	bulkChunk = 64 << 10
	// bulkShift turns a number of bytes or entries into fuel.
	bulkShift = 6
)

// The parameters of memory.copy and memory.fill.
const (
	bulkTo = iota
	bulkFrom
	bulkSize
)

func get(local uint32) bin.Instr { return bin.With(bin.LocalGet, local) }
func set(local uint32) bin.Instr { return bin.With(bin.LocalSet, local) }

func (r *rewriter) addMemoryHelpers() {
	m := r.module
	if m.Memory == nil {
		return
	}
	bulk := bin.FuncType{Params: []bin.Type{bin.I32, bin.I32, bin.I32}}
	r.bulkType = m.TypeIndex(bulk.Params, nil)
	r.copy = m.AddFunc(Prefix+"memory.copy", bulk, nil, r.chunked(bin.MemoryCopy))
	r.fill = m.AddFunc(Prefix+"memory.fill", bulk, nil, r.chunked(bin.MemoryFill))
	r.grow = m.AddFunc(Prefix+"memory.grow", bin.FuncType{Params: []bin.Type{bin.I32}, Results: []bin.Type{bin.I32}}, nil, []bin.Instr{
		get(0), bin.Do(bin.MemoryGrow), bin.With(bin.LocalTee, 0), bin.Const(-1), bin.Do(bin.I32Eq),
		bin.Do(bin.If), bin.With(bin.Call, refusedIndex), bin.Do(bin.End), get(0),
	})
}

// chunked returns the body of a function that does what op does, a piece at a time.
func (r *rewriter) chunked(op bin.Op) []bin.Instr {
	step := func(local uint32, by bin.Op) []bin.Instr {
		return []bin.Instr{get(local), bin.Const(bulkChunk), bin.Do(by), bin.With(bin.LocalSet, local)}
	}
	// An operation that is out of bounds skips the loop, and so traps before it writes anything.
	skipIfOutside := func(address uint32) []bin.Instr {
		return []bin.Instr{
			get(address), bin.Do(bin.I64ExtendI32U), get(bulkSize), bin.Do(bin.I64ExtendI32U), bin.Do(bin.I64Add),
			bin.Do(bin.MemorySize), bin.Do(bin.I64ExtendI32U), {Op: bin.I64Const, Value: 16}, bin.Do(bin.I64Shl),
			bin.Do(bin.I64GtU), bin.With(bin.BrIf, 0),
		}
	}
	bounds := skipIfOutside(bulkTo)
	piece := slices.Concat([]bin.Instr{get(bulkTo), get(bulkFrom), bin.Const(bulkChunk), bin.Do(op)}, step(bulkTo, bin.I32Add))
	if op == bin.MemoryCopy {
		bounds = append(bounds, skipIfOutside(bulkFrom)...)
		// A copy to a higher address takes its pieces from the far end, in case the ranges overlap.
		piece = slices.Concat([]bin.Instr{
			get(bulkTo), get(bulkFrom), bin.Do(bin.I32GtU), bin.Do(bin.If),
			get(bulkTo), get(bulkSize), bin.Do(bin.I32Add), get(bulkFrom), get(bulkSize), bin.Do(bin.I32Add),
			bin.Const(bulkChunk), bin.Do(op), bin.Do(bin.Else),
		}, piece, step(bulkFrom, bin.I32Add), []bin.Instr{bin.Do(bin.End)})
	}
	return slices.Concat(
		[]bin.Instr{bin.Do(bin.Block)}, bounds,
		[]bin.Instr{bin.Do(bin.Loop), get(bulkSize), bin.Const(bulkChunk), bin.Do(bin.I32LeU), bin.With(bin.BrIf, 1)},
		step(bulkSize, bin.I32Sub), piece, r.check(bin.Const(bulkChunk>>bulkShift)),
		[]bin.Instr{bin.With(bin.Br, 0), bin.Do(bin.End), bin.Do(bin.End), get(bulkTo), get(bulkFrom), get(bulkSize), bin.Do(op)},
		r.check(costOf(bulkSize)...),
	)
}

// costOf computes the fuel for as many bytes or entries as a local says.
func costOf(local uint32) []bin.Instr {
	return []bin.Instr{get(local), bin.Const(bulkShift), bin.Do(bin.I32ShrU), bin.Const(1), bin.Do(bin.I32Add)}
}
