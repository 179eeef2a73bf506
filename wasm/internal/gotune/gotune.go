// Package gotune speeds up the modules that Go's compiler builds.
//
// Go must be able to leave any function, to switch stacks, and come back into its middle. So it
// compiles a function to numbered segments under one br_table, and a jump to a store of the
// segment's number and a branch back to that table. This package gives the function its own loops
// and branches back, and keeps a way in only after each call.
//
// It runs when a module is built, and nothing depends on it for safety: its output is rewritten and
// validated like any other module.
package gotune

import (
	"fmt"
	"slices"
	"strings"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// marker names the custom section of a module that has been tuned.
const marker = "cordon.tuned"

// What Go's compiler keeps where.
const (
	localPC  = 0
	localSP  = 1
	globalSP = 0
)

var (
	goSignature = bin.FuncType{Params: []bin.Type{bin.I32}, Results: []bin.Type{bin.I32}}
	goGlobals   = []bin.Type{bin.I32, bin.I64, bin.I64, bin.I64, bin.I64, bin.I64, bin.I64, bin.I32}
)

// Tune changes m in place, and reports whether it did. It leaves alone every function that is not
// laid out exactly as it expects.
func Tune(m *bin.Module) (bool, error) {
	if !builtByGo(m) {
		return false, nil
	}
	var instrs []bin.Instr
	for i := range m.Funcs {
		f := &m.Funcs[i]
		var err error
		if instrs, err = m.Instrs(instrs[:0], f); err != nil {
			return false, fmt.Errorf("in function %d, %w", len(m.Imports)+i, err)
		}
		if !m.Types[f.Type].Equal(goSignature) || len(f.Locals) == 0 || f.Locals[0] != bin.I32 {
			continue
		}
		code := instrs
		if g := parse(instrs); g != nil && g.findLoops() {
			code = g.emit(addLocal(f, bin.I32))
		}
		f.Code = bin.AppendCode(nil, simplify(code)...)
	}
	// wazero cannot read an empty section at the end of a module.
	m.Customs = append(m.Customs, bin.Custom{Name: marker, Content: []byte{1}})
	return true, nil
}

func builtByGo(m *bin.Module) bool {
	has := func(name, text string) bool {
		return slices.ContainsFunc(m.Customs, func(c bin.Custom) bool { return c.Name == name && strings.Contains(string(c.Content), text) })
	}
	return has("producers", "Go cmd/compile") && !has(marker, "") &&
		slices.EqualFunc(m.Globals, goGlobals, func(g bin.Global, t bin.Type) bool { return g.Type == t })
}

// addLocal adds a local to a function of Go's signature.
func addLocal(f *bin.Func, t bin.Type) uint32 {
	f.Locals = append(f.Locals, t)
	return uint32(len(f.Locals))
}

func get(local uint32) bin.Instr { return bin.With(bin.LocalGet, local) }

func set(local uint32) bin.Instr { return bin.With(bin.LocalSet, local) }

// begins reports whether code starts with the same instructions as pattern.
func begins(code []bin.Instr, pattern ...bin.Instr) bool {
	return len(code) >= len(pattern) && slices.EqualFunc(code[:len(pattern)], pattern, func(a, b bin.Instr) bool {
		return a.Op == b.Op && a.X == b.X && a.Y == b.Y && a.Value == b.Value
	})
}
