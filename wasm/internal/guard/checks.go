package guard

import (
	"slices"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// maxRun is the most instructions on any path between two checks. Checks at loop headers and function
// entries alone would let a deep recursion run its long tails unchecked, on the way back up.
const maxRun = 1024

// spend takes cost from the fuel, and leaves whether it has run out.
func (r *rewriter) spend(cost ...bin.Instr) []bin.Instr {
	code := slices.Concat([]bin.Instr{bin.With(bin.GlobalGet, r.fuel)}, cost,
		[]bin.Instr{bin.Do(bin.I32Sub), bin.With(bin.GlobalSet, r.fuel), bin.With(bin.GlobalGet, r.fuel)})
	if r.Profile {
		code = append(code, bin.With(bin.GlobalGet, r.sample), bin.Do(bin.I32Or))
	}
	return append(code, bin.Const(0), bin.Do(bin.I32LtS))
}

func (r *rewriter) refuel() []bin.Instr {
	return []bin.Instr{bin.With(bin.Call, tickIndex), bin.With(bin.GlobalSet, r.fuel)}
}

// check spends fuel, and calls the host when there is none left.
func (r *rewriter) check(cost ...bin.Instr) []bin.Instr {
	if r.Unchecked {
		return nil
	}
	return slices.Concat(r.spend(cost...), []bin.Instr{bin.Do(bin.If)}, r.refuel(), []bin.Instr{bin.Do(bin.End)})
}

// frame is an open block of the original code.
type frame struct {
	op bin.Op
	// level is how deep the block's label is in the new code.
	level uint32
	// wrapped marks a loop that has three more blocks around it.
	wrapped bool
	// entered is the run at the block's start, and arriving the longest that branches to its end.
	entered, arriving int
}

// funcRewriter writes one function's new code.
type funcRewriter struct {
	*rewriter
	f      *bin.Func
	code   []byte
	frames []frame
	// run is the longest way here from a check.
	run int
	// scratch holds the added locals of each type. None keeps a value from one original instruction to the next.
	scratch map[bin.Type][]uint32
}

func (r *rewriter) rewriteFunc(index int, instrs []bin.Instr) {
	f := &r.module.Funcs[index]
	w := funcRewriter{rewriter: r, f: f, code: make([]byte, 0, len(f.Code)*5/4), frames: []frame{{op: bin.Block}}, scratch: map[bin.Type][]uint32{}}
	// The callers of a leaf count its length as their own.
	if r.leaves[len(r.module.Imports)-addedImports+index] == 0 {
		w.checkHere()
	}
	previous := &bin.Instr{}
	for i := range instrs {
		in := &instrs[i]
		if w.run++; w.run > maxRun || r.Profile && w.leavesFunc(in) {
			w.checkHere()
		}
		w.rewrite(in, previous)
		previous = in
	}
	f.Code = w.code
}

func (w *funcRewriter) leavesFunc(in *bin.Instr) bool {
	return in.Op >= bin.Return && in.Op <= bin.ReturnCallIndirect || in.Op == bin.End && len(w.frames) == 1
}

func (w *funcRewriter) emit(instrs ...bin.Instr) { w.code = bin.AppendCode(w.code, instrs...) }

func (w *funcRewriter) checkHere() {
	w.emit(w.check(bin.Const(1))...)
	w.run = 0
}

func (w *funcRewriter) rewrite(in, previous *bin.Instr) {
	switch in.Op {
	case bin.Block, bin.If, bin.Loop, bin.TryTable:
		w.open(in)
		return
	case bin.End:
		w.close()
		return
	case bin.Else:
		top := &w.frames[len(w.frames)-1]
		top.arriving, w.run = max(top.arriving, w.run), top.entered
	case bin.Br, bin.BrIf:
		in.X = w.branch(in.X, w.run)
	case bin.BrTable:
		for i, target := range in.Targets {
			in.Targets[i].Label = w.branch(target.Label, w.run)
		}
	case bin.Call, bin.ReturnCall:
		w.run += w.leaves[in.X]
		in.X += addedImports
	case bin.CallIndirect:
		if w.run += maxLeaf; w.dispatch != 0 {
			*in = bin.With(bin.Call, w.dispatch)
		}
	case bin.RefFunc:
		*in = bin.With(bin.GlobalGet, w.reference(in.X+addedImports))
	case bin.MemoryGrow, bin.MemoryCopy, bin.MemoryFill:
		if w.module.Memory != nil {
			w.boundMemory(in, previous)
			return
		}
	case bin.MemoryInit, bin.TableInit, bin.TableCopy, bin.TableFill, bin.TableGrow:
		// The sizes of modules and tables keep one of these short. Their fuel keeps a series short.
		size := w.scratchLocal(bin.I32, 0)
		w.emit(bin.With(bin.LocalTee, size))
		w.emit(w.check(costOf(size)...)...)
	default:
		if code := w.replacement(in); code != nil {
			w.emit(code...)
			return
		}
	}
	w.emit(*in)
	switch in.Op {
	case bin.Br, bin.BrTable, bin.Return, bin.Unreachable:
		w.run = 0 // Only branches reach what follows.
	}
}

func (w *funcRewriter) open(in *bin.Instr) {
	opened := frame{op: in.Op, level: w.frames[len(w.frames)-1].level + 1, entered: w.run}
	for i, clause := range in.Targets {
		in.Targets[i].Label = w.branch(clause.Label, maxRun) // An exception can come from anywhere.
	}
	switch {
	case in.Op != bin.Loop || w.Unchecked:
		w.emit(*in)
	case in.Value >= 0:
		w.emit(*in)
		w.checkHere()
	default:
		// The call to the host stays outside the loop, where it costs the loop no registers:
		//	block $done; loop $again; block $empty; loop; br_if $empty; ...; end; br $done; end; refuel; br $again; end; end
		w.emit(bin.Instr{Op: bin.Block, Value: in.Value}, *in, bin.Do(bin.Block), *in)
		w.emit(append(w.spend(bin.Const(1)), bin.With(bin.BrIf, 1))...)
		opened.level, opened.wrapped, w.run = opened.level+3, true, 0
	}
	w.frames = append(w.frames, opened)
}

func (w *funcRewriter) close() {
	closed := w.frames[len(w.frames)-1]
	w.frames = w.frames[:len(w.frames)-1]
	w.emit(bin.Do(bin.End))
	if closed.wrapped {
		w.emit(bin.With(bin.Br, 2), bin.Do(bin.End))
		w.emit(append(w.refuel(), bin.With(bin.Br, 0), bin.Do(bin.End), bin.Do(bin.End))...)
	}
	if closed.op == bin.If {
		w.run = max(w.run, closed.entered)
	}
	if closed.op != bin.Loop {
		w.run = max(w.run, closed.arriving)
	}
}

// branch notes that a run reaches a label, and returns the label's number in the new code.
func (w *funcRewriter) branch(label uint32, run int) uint32 {
	target := &w.frames[len(w.frames)-1-int(label)]
	target.arriving = max(target.arriving, run)
	return w.frames[len(w.frames)-1].level - target.level
}

func (w *funcRewriter) boundMemory(in, previous *bin.Instr) {
	w.run += smallBulk / 16
	helper := w.copy
	if in.Op == bin.MemoryFill {
		helper = w.fill
	}
	switch {
	case in.Op == bin.MemoryGrow:
		w.emit(bin.With(bin.Call, w.grow))
	case w.Unchecked || previous.Op == bin.I32Const && uint32(previous.Value) <= smallBulk:
		w.emit(*in)
	default:
		size := w.scratchLocal(bin.I32, 0)
		w.emit(bin.With(bin.LocalTee, size), get(size), bin.Const(smallBulk), bin.Do(bin.I32LeU),
			bin.Instr{Op: bin.If, Value: int64(w.bulkType)}, *in, bin.Do(bin.Else), bin.With(bin.Call, helper), bin.Do(bin.End))
	}
}

// scratchLocal returns the nth added local of a type.
func (w *funcRewriter) scratchLocal(kind bin.Type, n int) uint32 {
	for len(w.scratch[kind]) <= n {
		w.scratch[kind] = append(w.scratch[kind], uint32(len(w.module.Types[w.f.Type].Params)+len(w.f.Locals)))
		w.f.Locals = append(slices.Clip(w.f.Locals), kind)
	}
	return w.scratch[kind][n]
}
