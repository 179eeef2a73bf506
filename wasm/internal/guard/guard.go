// Package guard rewrites a module so that the host can stop it, bound it and copy it.
//
// The rewritten module calls the host at short intervals whatever it does, cannot make the host
// allocate without bound, and neither runs code nor writes memory when it is instantiated. It
// also does without the instructions that wazero miscompiles for this processor.
package guard

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// Prefix begins the name of everything that Rewrite adds. A module's own imports and exports may not use it.
const Prefix = "cordon:"

// The imports that Rewrite adds.
const (
	// Module is the name of the host module that has them.
	Module = Prefix + "guard"
	// Tick, of type () -> i32, is called when the fuel runs out. It returns the next allowance of checks.
	Tick = "tick"
	// Refused, of type () -> (), is called when memory.grow fails.
	Refused = "refused"
)

const (
	tickIndex = iota
	refusedIndex
	addedImports
)

// The exports that Rewrite adds.
const (
	// Start is the module's start function, where it has one.
	Start = Prefix + "start"
	// Sample is a global of a module rewritten for profiling. While it is -1, every check calls Tick.
	Sample = Prefix + "sample"
	// Dispatch names, in stack traces, the function that stands in for call_indirect.
	Dispatch = Prefix + "call_indirect"
)

// Fuel is an allowance that lasts a fraction of a millisecond in ordinary code.
const Fuel = 20_000

// MaxTableSize bounds the initial entries of a module's tables together, and so their growth.
const MaxTableSize = 1 << 20

// Options selects a variant of the rewrite.
type Options struct {
	// Profile checks wherever control leaves a function, so that a sample names the right one.
	Profile bool
	// Unchecked leaves out the interrupt checks, to measure what they cost. Nothing can stop such a module.
	Unchecked bool
	// everyProcessor lets a test run the replacements that other processors get.
	everyProcessor bool
}

// Info is what the host must know about a rewritten module.
type Info struct {
	// Data is what the host now writes into memory.
	Data Data
	// Globals are the export names of the mutable globals.
	Globals []string
	// HiddenState says that the module can change something besides its memory and Globals: a
	// table, a segment, or a global that is not a number. No snapshot captures it.
	HiddenState bool
	// Exceptions says that the module uses exception handling.
	Exceptions bool
}

// Data holds a module's active data segments, each as its offset, its size and its bytes. Go's modules
// have tens of thousands, and in this form they go through the cache as they are.
type Data []byte

// CopyTo writes the segments into the module's memory.
func (d Data) CopyTo(memory []byte) {
	for len(d) > 0 {
		offset, size := le.Uint32(d), le.Uint32(d[4:])
		d = d[8+copy(memory[offset:], d[8:][:size]):]
	}
}

var le = binary.LittleEndian

// rewriter holds what the rewriting of each function needs to know about the module.
type rewriter struct {
	Options
	module *bin.Module
	survey

	fuel, sample     uint32 // Globals.
	copy, fill, grow uint32 // Functions.
	bulkType         uint32
	dispatch         uint32            // The function that replaces call_indirect, or 0.
	references       map[uint32]uint32 // For a function, the global that holds its reference.
}

// Rewrite changes m in place. The result still has to pass wazero's validation.
func Rewrite(m *bin.Module, options Options) (*Info, error) {
	if err := checkNames(m); err != nil {
		return nil, err
	}
	r := &rewriter{Options: options, module: m, references: map[uint32]uint32{}}
	if err := r.take(m); err != nil {
		return nil, err
	}
	info := &Info{HiddenState: r.changesState, Exceptions: r.exceptions || len(m.Tags) > 0}
	if err := errors.Join(r.liftData(info), boundTables(m)); err != nil {
		return nil, err
	}
	original := *m
	original.Funcs = slices.Clone(m.Funcs)

	addImports(m)
	exportGlobals(m, info)
	r.fuel = m.AddGlobal(bin.I32, true, bin.Const(Fuel))
	if r.Profile {
		r.sample = m.AddGlobal(bin.I32, true, bin.Const(0))
		m.Exports = append(m.Exports, bin.Export{Name: Sample, Kind: bin.KindGlobal, Index: r.sample})
	}
	r.addMemoryHelpers()
	r.replaceTable()

	var instrs []bin.Instr
	for i := range original.Funcs {
		var err error
		if instrs, err = original.Instrs(instrs[:0], &original.Funcs[i]); err != nil {
			return nil, err
		}
		if err := original.TypeSelects(&original.Funcs[i], instrs); err != nil {
			return nil, fmt.Errorf("in function %d, %w", len(original.Imports)+i, err)
		}
		r.rewriteFunc(i, instrs)
	}
	m.Customs = nil // Debug sections point into code that has moved.
	return info, nil
}

func checkNames(m *bin.Module) error {
	for _, imported := range m.Imports {
		if strings.HasPrefix(imported.Module, Prefix) {
			return fmt.Errorf("it imports from %q, a name that the host keeps for itself", imported.Module)
		}
	}
	for _, export := range m.Exports {
		if strings.HasPrefix(export.Name, Prefix) {
			return fmt.Errorf("it exports %q, a name that the host keeps for itself", export.Name)
		}
	}
	return nil
}

// liftData takes the active data segments out, so that instantiation does not write over a snapshot.
func (r *rewriter) liftData(info *Info) error {
	m := r.module
	for i, data := range m.Data {
		if data.Offset == nil {
			continue
		}
		offset, ok := m.Evaluate(data.Offset)
		if !ok || m.Memory == nil || uint64(offset)+uint64(len(data.Bytes)) > uint64(m.Memory.Min)*bin.PageSize {
			return fmt.Errorf("data segment %d does not fit the memory", i)
		}
		info.Data = append(le.AppendUint32(le.AppendUint32(info.Data, offset), uint32(len(data.Bytes))), data.Bytes...)
		m.Data[i] = bin.Data{} // An active segment counts as dropped once it is applied.
	}
	if !r.usesData {
		m.Data = nil
	}
	return nil
}

// addImports puts the guard's functions first, and moves every function index outside the code.
func addImports(m *bin.Module) {
	m.Imports = append([]bin.Import{
		tickIndex:    {Module: Module, Name: Tick, Type: m.TypeIndex(nil, []bin.Type{bin.I32})},
		refusedIndex: {Module: Module, Name: Refused, Type: m.TypeIndex(nil, nil)},
	}, m.Imports...)
	if m.Start != nil {
		m.Exports, m.Start = append(m.Exports, bin.Export{Name: Start, Index: *m.Start}), nil
	}
	for i, export := range m.Exports {
		if export.Kind == bin.KindFunc {
			m.Exports[i].Index += addedImports
		}
	}
	for _, element := range m.Elements {
		for i, item := range element.Items {
			if item != bin.Null {
				element.Items[i] += addedImports
			}
		}
	}
	for _, global := range m.Globals {
		for i, in := range global.Init {
			if in.Op == bin.RefFunc {
				global.Init[i].X += addedImports
			}
		}
	}
	names := make(map[uint32]string, len(m.Names))
	for index, name := range m.Names {
		names[index+addedImports] = name
	}
	m.Names = names
}

func exportGlobals(m *bin.Module, info *Info) {
	for i, global := range m.Globals {
		switch {
		case !global.Mutable:
		case global.Type < bin.F64:
			info.HiddenState = true
		default:
			name := Prefix + "global" + strconv.Itoa(i)
			info.Globals = append(info.Globals, name)
			m.Exports = append(m.Exports, bin.Export{Name: name, Kind: bin.KindGlobal, Index: uint32(i)})
		}
	}
}
