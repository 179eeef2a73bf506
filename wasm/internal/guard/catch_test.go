package guard

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/cordon/cordon/tools"
	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// wazero 1.12 catches an exception by going back to a copy of the stack that it made at the try_table.
// So a handler sees the locals as they were then. Some ways out of a try_table also leave the wrong
// handlers in force. Only a library may use exceptions, and these tests show that PDFium meets neither fault.

// flow is a function's instructions, with the ways between them.
type flow struct {
	code []bin.Instr
	// end has the end of each block, by its start. The function's own block starts at -1.
	end map[int]int
	// next has what can follow each instruction, and handlers where each try_table catches.
	next, handlers map[int][]int
	faults         []string
}

func newFlow(code []bin.Instr) *flow {
	f := &flow{code: code, end: map[int]int{}, next: map[int][]int{}, handlers: map[int][]int{}}
	around := make([][]int, len(code))
	open := []int{-1}
	for at, in := range code {
		if around[at] = open; in.Op.Opens() {
			open = append(slices.Clip(open), at)
		} else if in.Op == bin.End {
			f.end[open[len(open)-1]], open = at, open[:len(open)-1]
		}
	}
	for at := range len(code) - 1 {
		f.link(at, around[at])
	}
	return f
}

// link notes where an instruction leads, given the starts of the blocks around it.
func (f *flow) link(at int, around []int) {
	is := func(start int, op bin.Op) bool { return start >= 0 && f.code[start].Op == op }
	in, inTry := f.code[at], slices.ContainsFunc(around, func(start int) bool { return is(start, bin.TryTable) })
	if in.Op == bin.Br || in.Op == bin.BrIf {
		in.Targets = []bin.Target{{Label: in.X}}
	}
	var targets []int
	for _, target := range in.Targets {
		start := around[len(around)-1-int(target.Label)]
		if is(start, bin.TryTable) {
			f.faults = append(f.faults, "a branch to the end of a try_table")
		}
		if !is(start, bin.Loop) {
			start = f.end[start]
		}
		targets = append(targets, start)
	}
	switch in.Op {
	case bin.TryTable:
		if f.handlers[at], targets = targets, []int{at + 1}; inTry || len(in.Targets) == 0 {
			f.faults = append(f.faults, "a try_table that is nested or catches nothing")
		}
	case bin.BrTable:
		if inTry && len(targets) == 1 {
			f.faults = append(f.faults, "a br_table with one label in a try_table")
		}
	case bin.If:
		targets = []int{at + 1, f.end[at]}
	case bin.Else:
		start := around[len(around)-1]
		f.next[start][1], targets = at+1, []int{f.end[start]}
	case bin.Br, bin.Return, bin.ReturnCall, bin.ReturnCallIndirect, bin.Unreachable, bin.Throw, bin.ThrowRef:
	default:
		targets = append(targets, at+1)
	}
	f.next[at] = targets
}

// reaches reports whether a way leads from some instructions to a goal, without passing a barrier.
func (f *flow) reaches(from []int, goal, barrier func(at int) bool) bool {
	seen := map[int]bool{}
	for from = slices.Clone(from); len(from) > 0; from = from[1:] {
		if at := from[0]; !seen[at] && !barrier(at) {
			if goal(at) {
				return true
			}
			seen[at], from = true, slices.Concat(from, f.next[at], f.handlers[at])
		}
	}
	return false
}

// findStaleLocals looks for a local that a try_table can write before a throw, and its handler then read.
func (f *flow) findStaleLocals(try int) {
	outside := func(at int) bool { return at <= try || at >= f.end[try] }
	throws := func(at int) bool {
		in := f.code[at]
		return in.Op == bin.Call && in.X >= addedImports || in.Op == bin.CallIndirect || in.Op == bin.Throw || in.Op == bin.ThrowRef
	}
	sets := func(at int) bool { return f.code[at].Op == bin.LocalSet || f.code[at].Op == bin.LocalTee }
	writes := map[uint32][]int{}
	for at := try + 1; !outside(at); at++ {
		if sets(at) {
			writes[f.code[at].X] = append(writes[f.code[at].X], at)
		}
	}
	for local, from := range writes {
		reads := func(at int) bool { return f.code[at].Op == bin.LocalGet && f.code[at].X == local }
		replaces := func(at int) bool { return sets(at) && f.code[at].X == local }
		if f.reaches(from, throws, outside) && f.reaches(f.handlers[try], reads, replaces) {
			f.faults = append(f.faults, fmt.Sprintf("a handler that reads the stale local %d", local))
		}
	}
}

// catchFaults counts the try_tables of a rewritten module, and lists what wazero could get wrong in them.
func catchFaults(t *testing.T, binary []byte) (tries int, faults []string) {
	m, err := bin.Decode(binary)
	if err == nil {
		_, err = Rewrite(m, Options{everyProcessor: true})
	}
	if err != nil {
		t.Fatal(err)
	}
	var code []bin.Instr
	for i := range m.Funcs {
		if code, err = m.Instrs(code[:0], &m.Funcs[i]); err != nil {
			t.Fatal(err)
		}
		if !slices.ContainsFunc(code, func(in bin.Instr) bool { return in.Op == bin.TryTable }) {
			continue
		}
		f := newFlow(code)
		for try := range f.handlers {
			f.findStaleLocals(try)
			tries++
		}
		for _, fault := range f.faults {
			faults = append(faults, fmt.Sprintf("function %d has %s", len(m.Imports)-addedImports+i, fault))
		}
	}
	return tries, faults
}

func TestPDFiumCatchesOnlyAsWazeroCan(t *testing.T) {
	binary, err := tools.PDF().Libraries[0].Load()
	if err != nil {
		t.Fatal(err)
	}
	tries, faults := catchFaults(t, binary)
	t.Logf("PDFium has %d try_tables", tries)
	if tries == 0 || len(faults) > 0 {
		t.Errorf("the faults are %q", faults)
	}
}

func TestWhatWazeroCannotCatchIsFound(t *testing.T) {
	const catchAll = 2
	try, end := bin.Instr{Op: bin.TryTable, Value: bin.Void, Targets: []bin.Target{{Catch: catchAll}}}, bin.Do(bin.End)
	one, write, throw := bin.Const(1), set(0), bin.With(bin.Call, 0)
	for name, c := range map[string]struct {
		body, handler []bin.Instr
		fault         string
	}{
		"a write before the throw":          {body: []bin.Instr{one, write, throw}, fault: "stale local 0"},
		"a write in a loop's earlier turn":  {body: []bin.Instr{bin.Do(bin.Loop), get(0), bin.Do(bin.If), throw, bin.Do(bin.Else), one, write, end, bin.With(bin.Br, 0), end}, fault: "stale local 0"},
		"a handler that may write it again": {body: []bin.Instr{one, write, throw}, handler: []bin.Instr{bin.Const(0), bin.Do(bin.If), one, write, end}, fault: "stale local 0"},
		"a handler that writes it again":    {body: []bin.Instr{one, write, throw}, handler: []bin.Instr{one, write}},
		"a write after the throw":           {body: []bin.Instr{throw, one, write}},
		"a branch to its own end":           {body: []bin.Instr{bin.With(bin.Br, 0)}, fault: "end of a try_table"},
		"a table of one label":              {body: []bin.Instr{one, {Op: bin.BrTable, Targets: []bin.Target{{Label: 1}}}}, fault: "one label"},
		"one within another":                {body: []bin.Instr{bin.Do(bin.Block), try, end, end}, fault: "nested"},
	} {
		m := &bin.Module{Names: map[uint32]string{}}
		m.Tags = []uint32{m.TypeIndex(nil, nil)}
		m.AddFunc("throw", bin.FuncType{}, nil, []bin.Instr{bin.With(bin.Throw, 0)})
		m.Exports = []bin.Export{{Name: "f", Index: m.AddFunc("f", bin.FuncType{Results: []bin.Type{bin.I32}}, []bin.Type{bin.I32},
			slices.Concat([]bin.Instr{bin.Do(bin.Block), try}, c.body, []bin.Instr{end, end}, c.handler, []bin.Instr{get(0)}))}}
		if _, faults := catchFaults(t, m.Encode()); len(faults) != min(len(c.fault), 1) || !strings.Contains(fmt.Sprint(faults), c.fault) {
			t.Errorf("%s: got %q, want %q", name, faults, c.fault)
		}
		var results []string
		for _, config := range []wazero.RuntimeConfig{wazero.NewRuntimeConfigInterpreter(), wazero.NewRuntimeConfigCompiler()} {
			instance, err := newRig(t, config).plain(m.Encode())
			if err != nil {
				t.Fatal(err)
			}
			values, err := instance.ExportedFunction("f").Call(t.Context())
			results = append(results, fmt.Sprint(values, err))
		}
		if stale := strings.Contains(c.fault, "stale"); (results[0] != results[1]) != stale {
			t.Errorf("%s: the interpreter and the compiler give %q", name, results)
		}
	}
}
