package guard

import (
	"fmt"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// maxLeaf is the length of the longest function that needs no check of its own.
const maxLeaf = 128

// survey is what a first pass over all the code finds.
type survey struct {
	// leaves holds the length of each short function that neither loops nor calls, and 0 for the others.
	leaves []int
	// indirectTypes holds the types that call_indirect names.
	indirectTypes map[uint32]bool

	usesTables, usesData, changesState, exceptions bool
}

func (s *survey) take(m *bin.Module) error {
	s.leaves, s.indirectTypes = make([]int, m.NumFuncs()), map[uint32]bool{}
	var instrs []bin.Instr
	for i := range m.Funcs {
		index := len(m.Imports) + i
		var err error
		if instrs, err = m.Instrs(instrs[:0], &m.Funcs[i]); err != nil {
			return fmt.Errorf("in function %d, %w", index, err)
		}
		leaf := len(instrs) <= maxLeaf
		for j := range instrs {
			leaf = s.note(&instrs[j]) && leaf
		}
		if leaf {
			s.leaves[index] = len(instrs)
		}
	}
	return nil
}

// note records an instruction, and reports whether it always takes a short time.
func (s *survey) note(in *bin.Instr) bool {
	switch in.Op {
	case bin.Loop, bin.Call, bin.ReturnCall, bin.MemoryCopy, bin.MemoryFill, bin.MemoryGrow:
	case bin.CallIndirect:
		s.indirectTypes[in.X] = true
	case bin.ReturnCallIndirect, bin.TableGet, bin.TableSize:
		s.usesTables = true
	case bin.TableSet, bin.TableGrow, bin.TableFill, bin.TableCopy, bin.TableInit, bin.ElemDrop:
		s.usesTables, s.changesState = true, true
	case bin.MemoryInit:
		s.usesData = true
	case bin.DataDrop:
		s.usesData, s.changesState = true, true
	case bin.TryTable, bin.Throw, bin.ThrowRef:
		s.exceptions = true
	default:
		return true
	}
	return false
}
