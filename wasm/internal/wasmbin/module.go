// Package wasmbin reads and writes the WebAssembly binary format.
//
// It knows WebAssembly 2.0, with tail calls, extended constants and exception handling. It checks
// structure and sizes, and leaves type checking to wazero. What it writes is canonical, so wazero
// cannot read an instruction where this package saw an operand.
package wasmbin

import "slices"

// PageSize is the unit of linear memory.
const PageSize = 64 << 10

// Type is a value type.
type Type = byte

// The value types.
const (
	I32       Type = 0x7f
	I64       Type = 0x7e
	F32       Type = 0x7d
	F64       Type = 0x7c
	V128      Type = 0x7b
	FuncRef   Type = 0x70
	ExternRef Type = 0x6f
	ExnRef    Type = 0x69
)

// The kinds of an import or export.
const (
	KindFunc byte = iota
	KindTable
	KindMemory
	KindGlobal
	KindTag
)

// Module is a decoded module. Its byte slices alias the binary that it came from.
type Module struct {
	Types []FuncType
	// Imports are all functions, and come before Funcs in the space of function indices.
	Imports  []Import
	Funcs    []Func
	Tables   []Table
	Memory   *Limits
	Tags     []uint32
	Globals  []Global
	Exports  []Export
	Start    *uint32
	Elements []Element
	Data     []Data
	// Names maps function indices to the names in the name section.
	Names map[uint32]string
	// Customs holds the other custom sections.
	Customs []Custom
}

// FuncType is a signature.
type FuncType struct{ Params, Results []Type }

// Equal reports whether two signatures are the same.
func (t FuncType) Equal(other FuncType) bool {
	return slices.Equal(t.Params, other.Params) && slices.Equal(t.Results, other.Results)
}

// Import is an imported function.
type Import struct {
	Module, Name string
	Type         uint32
}

// Func is a function that the module defines.
type Func struct {
	Type uint32
	// Locals does not include the parameters.
	Locals []Type
	// Code is the encoded instructions, with the final end.
	Code []byte
}

// Limits is the size of a memory or table.
type Limits struct {
	Min, Max uint32
	HasMax   bool
}

// Table is a table of references.
type Table struct {
	Type Type
	Limits
}

// Global is a global variable. Init has no final end.
type Global struct {
	Type    Type
	Mutable bool
	Init    []Instr
}

// Export names something of the module's.
type Export struct {
	Name  string
	Kind  byte
	Index uint32
}

// Element is a segment of references. It is active when it has an Offset.
type Element struct {
	Table       uint32
	Offset      []Instr
	Declarative bool
	Type        Type
	// Items holds function indices, and [Null].
	Items []uint32
}

// Null is the null reference among [Element.Items].
const Null = ^uint32(0)

// Data is a segment of bytes. It is active when it has an Offset.
type Data struct {
	Offset []Instr
	Bytes  []byte
}

// Custom is a custom section.
type Custom struct {
	Name    string
	Content []byte
}

// NumFuncs counts the imported and defined functions.
func (m *Module) NumFuncs() uint32 { return uint32(len(m.Imports) + len(m.Funcs)) }

// Signature returns the type of a function, whose index must be in range.
func (m *Module) Signature(index uint32) FuncType {
	if int(index) < len(m.Imports) {
		return m.Types[m.Imports[index].Type]
	}
	return m.Types[m.Funcs[int(index)-len(m.Imports)].Type]
}

// TypeIndex returns the index of a signature, which it adds if need be.
func (m *Module) TypeIndex(params, results []Type) uint32 {
	wanted := FuncType{params, results}
	if index := slices.IndexFunc(m.Types, wanted.Equal); index >= 0 {
		return uint32(index)
	}
	m.Types = append(m.Types, wanted)
	return uint32(len(m.Types) - 1)
}

// AddFunc appends a function and returns its index. The body has no final end.
func (m *Module) AddFunc(name string, signature FuncType, locals []Type, body []Instr) uint32 {
	index := m.NumFuncs()
	code := AppendCode(AppendCode(nil, body...), Instr{Op: End})
	m.Funcs = append(m.Funcs, Func{m.TypeIndex(signature.Params, signature.Results), locals, code})
	m.Names[index] = name
	return index
}

// AddGlobal appends a global and returns its index.
func (m *Module) AddGlobal(valueType Type, mutable bool, init Instr) uint32 {
	m.Globals = append(m.Globals, Global{valueType, mutable, []Instr{init}})
	return uint32(len(m.Globals) - 1)
}

// Evaluate computes a segment's offset.
func (m *Module) Evaluate(expr []Instr) (uint32, bool) {
	var stack []uint32
	for _, in := range expr {
		top := len(stack) - 1
		switch {
		case in.Op == I32Const:
			stack = append(stack, uint32(in.Value))
		case in.Op == GlobalGet && !m.Globals[in.X].Mutable && len(m.Globals[in.X].Init) == 1 && m.Globals[in.X].Init[0].Op == I32Const:
			stack = append(stack, uint32(m.Globals[in.X].Init[0].Value))
		case in.Op == I32Add && top > 0:
			stack = append(stack[:top-1], stack[top-1]+stack[top])
		case in.Op == I32Sub && top > 0:
			stack = append(stack[:top-1], stack[top-1]-stack[top])
		case in.Op == I32Mul && top > 0:
			stack = append(stack[:top-1], stack[top-1]*stack[top])
		default:
			return 0, false
		}
	}
	if len(stack) != 1 {
		return 0, false
	}
	return stack[0], true
}
