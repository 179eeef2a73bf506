package guard

import (
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/testenv"
	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// selectTypes returns the type that each select of the last function gets, or 0.
func selectTypes(t *testing.T, m *bin.Module) (types []bin.Type, err error) {
	f := &m.Funcs[len(m.Funcs)-1]
	code, err := m.Instrs(nil, f)
	if err != nil {
		t.Fatal(err)
	}
	err = m.TypeSelects(f, code)
	for _, in := range code {
		if in.Op == bin.Select || in.Op == bin.SelectTyped {
			types = append(types, bin.Type(in.X))
		}
	}
	return types, err
}

func TestASelectGetsTheTypeOfAnyOperation(t *testing.T) {
	for _, op := range operations(t) {
		m := &bin.Module{Names: map[uint32]string{}}
		value := append([]bin.Instr{get(0), get(1), get(2)}[:len(op.Params)], op.Instr)
		m.AddFunc("f", op.FuncType, nil, slices.Concat(value, value, []bin.Instr{bin.Const(1), bin.Do(bin.Select)}))
		want := op.Results[0]
		if want == bin.I32 || want == bin.I64 {
			want = 0
		}
		if types, err := selectTypes(t, m); err != nil || types[len(types)-1] != want {
			t.Errorf("after %#x: got %x, %v", op.Op, types, err)
		}
	}
}

func TestASelectGetsItsTypeAcrossBlocksAndCalls(t *testing.T) {
	for code, want := range map[string]bin.Type{
		"call $three": bin.F64,
		"global.get 0 global.get 0 i32.const 0 if (result i32) unreachable else i32.const 1 end":             bin.F32,
		"i64.const 0 block (param i64) (result f32 f32) drop global.get 0 global.get 0 br 0 end i32.const 0": bin.F32,
		"i32.const 0 call_indirect (result f64 f64 i32)":                                                     bin.F64,
		"global.get 0 unreachable i32.const 0":                                                               0,
	} {
		m, err := bin.Decode(testenv.Assemble(t, `(global f32 (f32.const 0)) (table 1 funcref) (func $three (result f64 f64 i32) unreachable) (func `+code+` select drop)`))
		if err != nil {
			t.Fatal(err)
		}
		if types, err := selectTypes(t, m); err != nil || !slices.Equal(types, []bin.Type{want}) {
			t.Errorf("%s: got %x, %v", code, types, err)
		}
	}
}

func TestAFunctionsStackHasALimit(t *testing.T) {
	binary := testenv.Assemble(t, "(func (result"+strings.Repeat(" i32", 1000)+") "+strings.Repeat("call 0 ", 1+bin.MaxOperands/1000)+" unreachable)")
	if _, _, err := rewritten(binary, Options{}); err == nil || !strings.Contains(err.Error(), "over 1048576 values") {
		t.Errorf("got %v", err)
	}
}
