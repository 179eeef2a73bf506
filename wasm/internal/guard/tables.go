package guard

import (
	"fmt"
	"maps"
	"slices"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// boundTables gives every table a maximum, and checks that the active segments fit.
func boundTables(m *bin.Module) error {
	var entries, items uint64
	for i := range m.Tables {
		table := &m.Tables[i]
		if entries += uint64(table.Min); entries > MaxTableSize {
			return fmt.Errorf("its tables have more than %d entries", MaxTableSize)
		}
		if most := table.Min + MaxTableSize/uint32(len(m.Tables)); !table.HasMax || table.Max > most {
			table.Max, table.HasMax = most, true
		}
	}
	for i, element := range m.Elements {
		if items += uint64(len(element.Items)); items > MaxTableSize {
			return fmt.Errorf("its element segments have more than %d entries", MaxTableSize)
		}
		if element.Offset == nil {
			continue
		}
		offset, ok := m.Evaluate(element.Offset)
		if !ok || uint64(offset)+uint64(len(element.Items)) > uint64(m.Tables[element.Table].Min) {
			return fmt.Errorf("element segment %d does not fit its table", i)
		}
	}
	return nil
}

// replaceTable turns a constant table that is called at one type into a function that branches to
// its entries. Go puts every function in such a table, and wazero fills a table entry by entry at
// each instantiation, which takes longer than the whole of a small call.
func (r *rewriter) replaceTable() {
	m := r.module
	if r.usesTables || len(m.Tables) != 1 || m.Tables[0].Type != bin.FuncRef || len(r.indirectTypes) != 1 {
		return
	}
	signature := m.Types[slices.Collect(maps.Keys(r.indirectTypes))[0]]
	entries := slices.Repeat([]uint32{bin.Null}, int(m.Tables[0].Min))
	for _, element := range m.Elements {
		if offset, active := m.Evaluate(element.Offset); active {
			copy(entries[offset:], element.Items)
		}
	}
	first := max(slices.IndexFunc(entries, func(entry uint32) bool { return entry != bin.Null }), 0)
	entries = entries[first:]
	if len(entries)*(len(signature.Params)+1) > MaxTableSize {
		return
	}

	// The innermost block ends at a trap, and each one around it at a call.
	var calls []bin.Instr
	targets, blocks := make([]bin.Target, len(entries)+1), uint32(1)
	for i, entry := range entries {
		if entry == bin.Null || !m.Signature(entry).Equal(signature) {
			continue
		}
		targets[i].Label = blocks
		blocks++
		calls = append(calls, bin.Do(bin.End))
		for param := range signature.Params {
			calls = append(calls, get(uint32(param)))
		}
		calls = append(calls, bin.With(bin.Call, entry), bin.Do(bin.Return))
	}
	body := slices.Concat(slices.Repeat([]bin.Instr{bin.Do(bin.Block)}, int(blocks)), []bin.Instr{
		get(uint32(len(signature.Params))), bin.Const(int32(first)), bin.Do(bin.I32Sub),
		{Op: bin.BrTable, Targets: targets}, bin.Do(bin.End), bin.Do(bin.Unreachable),
	}, calls)
	signature.Params = append(slices.Clone(signature.Params), bin.I32)
	r.dispatch = m.AddFunc(Dispatch, signature, nil, body)
	m.Tables, m.Elements = nil, nil
	m.Exports = slices.DeleteFunc(m.Exports, func(export bin.Export) bool { return export.Kind == bin.KindTable })
}

// reference returns a global that holds a reference to a function. It stands in for ref.func, for
// which wazero allocates, and keeps, a new object every time.
func (r *rewriter) reference(function uint32) uint32 {
	global, ok := r.references[function]
	if !ok {
		global = r.module.AddGlobal(bin.FuncRef, false, bin.With(bin.RefFunc, function))
		r.references[function] = global
	}
	return global
}
