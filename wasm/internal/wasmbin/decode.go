package wasmbin

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// Bounds on a module's parts. They keep decoding, compiling and instantiating in proportion to
// what compilers really produce.
const (
	maxItems     = 1_000_000
	maxGlobals   = 100_000
	maxTables    = 100
	maxParams    = 1000
	maxLocals    = 50_000
	maxAllLocals = 20_000_000
	maxCodeSize  = 8 << 20
	maxExprSize  = 1000
)

const header = "\x00asm\x01\x00\x00\x00"

// The ids of sections.
const (
	sectionCustom byte = iota
	sectionType
	sectionImport
	sectionFunction
	sectionTable
	sectionMemory
	sectionGlobal
	sectionExport
	sectionStart
	sectionElement
	sectionCode
	sectionData
	sectionDataCount
	sectionTag
)

var sectionOrder = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionTag, sectionGlobal,
	sectionExport, sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData,
}

// ErrComponent reports a binary of the component model.
var ErrComponent = errors.New("it is a WebAssembly component, not a core module: build for WASI preview 1 (wasm32-wasip1)")

// eachSection calls visit with every section's id and content, and its bytes in the binary.
func eachSection(binary []byte, visit func(id byte, content *reader, whole []byte)) error {
	switch {
	case len(binary) < len(header) || string(binary[:4]) != header[:4]:
		return errors.New("it does not start like a WebAssembly binary")
	case binary[6] == 1:
		return ErrComponent
	case string(binary[:len(header)]) != header:
		return fmt.Errorf("it has the unknown binary version %x", binary[4:8])
	}
	for r := (reader{data: binary[len(header):]}); len(r.data) > 0; {
		from := r.data
		id := r.byte()
		content := reader{data: r.bytes(r.u32())}
		if content.err = r.err; r.err == nil {
			visit(id, &content, from[:len(from)-len(r.data)])
		}
		if content.err != nil {
			return fmt.Errorf("in section %d, %w", id, content.err)
		}
	}
	return nil
}

// Decode reads a module, and checks every index outside the functions' code. [Module.Instrs] reads the code.
func Decode(binary []byte) (*Module, error) {
	m := &Module{Names: map[uint32]string{}}
	remaining := sectionOrder
	err := eachSection(binary, func(id byte, r *reader, _ []byte) {
		if id != sectionCustom {
			place := bytes.IndexByte(remaining, id)
			if place < 0 {
				r.fail("the section is unknown or out of order")
				return
			}
			remaining = remaining[place+1:]
		}
		if m.decodeSection(id, r); len(r.data) > 0 {
			r.fail("bytes are left over")
		}
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(m.Funcs, func(f Func) bool { return f.Code == nil }) {
		return nil, errors.New("its functions have no code")
	}
	return m, nil
}

func (m *Module) decodeSection(id byte, r *reader) {
	switch id {
	case sectionCustom:
		custom := Custom{r.name(), r.bytes(uint32(len(r.data)))}
		if custom.Name == "name" {
			m.decodeNames(&reader{data: custom.Content})
		} else if m.Customs = append(m.Customs, custom); len(m.Customs) > maxItems {
			r.fail("it has more than %d custom sections", maxItems)
		}
	case sectionType:
		m.Types = vector(r, "types", maxItems, func() FuncType {
			if r.byte() != 0x60 {
				r.fail("only function types are supported (garbage collection is off)")
			}
			return FuncType{vector(r, "parameters", maxParams, r.valueType), vector(r, "results", maxParams, r.valueType)}
		})
	case sectionImport:
		m.Imports = vector(r, "imports", maxGlobals, func() Import {
			module, name := r.name(), r.name()
			if r.byte() != KindFunc {
				r.fail("the import %q of %q is not a function: a module defines its own memory, tables and globals", name, module)
			}
			return Import{module, name, r.index("type", len(m.Types))}
		})
	case sectionFunction:
		m.Funcs = vector(r, "functions", maxItems, func() Func { return Func{Type: r.index("type", len(m.Types))} })
	case sectionTable:
		m.Tables = vector(r, "tables", maxTables, func() Table { return Table{r.valueType(), r.limits()} })
	case sectionMemory:
		if memories := vector(r, "memories", 1, r.limits); len(memories) == 1 {
			m.Memory = &memories[0]
		}
	case sectionTag:
		m.Tags = vector(r, "tags", maxGlobals, func() uint32 {
			r.index("tag attribute", 1)
			return r.index("type", len(m.Types))
		})
	case sectionGlobal:
		vector(r, "globals", maxGlobals, func() (_ struct{}) {
			global := Global{r.valueType(), r.index("mutability", 2) == 1, m.decodeExpr(r)}
			m.Globals = append(m.Globals, global)
			return
		})
	case sectionExport:
		m.Exports = vector(r, "exports", maxGlobals, func() Export { return m.decodeExport(r) })
	case sectionStart:
		m.Start = new(r.index("function", int(m.NumFuncs())))
	case sectionElement:
		m.Elements = vector(r, "element segments", maxGlobals, func() Element { return m.decodeElement(r) })
	case sectionDataCount:
		r.u32()
	case sectionCode:
		m.decodeCode(r)
	case sectionData:
		m.Data = vector(r, "data segments", maxItems, func() (data Data) {
			flags := r.index("kind of data segment", 3)
			if flags == 2 {
				r.index("memory", 1)
			}
			if flags != 1 {
				data.Offset = m.decodeExpr(r)
			}
			data.Bytes = r.bytes(r.u32())
			return data
		})
	}
}

func (m *Module) decodeExport(r *reader) Export {
	counts := [...]int{KindFunc: int(m.NumFuncs()), KindTable: len(m.Tables), KindGlobal: len(m.Globals), KindTag: len(m.Tags)}
	if m.Memory != nil {
		counts[KindMemory] = 1
	}
	name, kind := r.name(), r.index("kind of export", len(counts))
	return Export{name, byte(kind), r.index("exported item", counts[kind])}
}

func (m *Module) decodeElement(r *reader) Element {
	const inactive, explicit, expressions = 1, 2, 4
	flags := r.index("kind of element segment", 8)
	element := Element{Type: FuncRef, Declarative: flags&3 == inactive|explicit}
	if flags&inactive == 0 {
		if flags&explicit != 0 {
			element.Table = r.u32()
		}
		if int64(element.Table) >= int64(len(m.Tables)) {
			r.fail("table %d does not exist", element.Table)
		}
		element.Offset = m.decodeExpr(r)
	}
	if flags&3 != 0 && flags&expressions != 0 {
		element.Type = r.valueType()
	} else if flags&3 != 0 {
		r.index("kind of element", 1)
	}
	element.Items = vector(r, "elements", maxItems, func() uint32 {
		if flags&expressions == 0 {
			return r.index("function", int(m.NumFuncs()))
		}
		expr := m.decodeExpr(r)
		if len(expr) == 1 && expr[0].Op == RefFunc {
			return expr[0].X
		}
		if len(expr) != 1 || expr[0].Op != RefNull {
			r.fail("an element is neither a function nor null")
		}
		return Null
	})
	return element
}

func (m *Module) decodeExpr(r *reader) []Instr {
	var expr []Instr
	for r.err == nil {
		var in Instr
		if m.decodeInstr(r, &in, 0, 0); in.Op == End {
			break
		}
		if expr = append(expr, in); len(expr) > maxExprSize {
			r.fail("a constant has more than %d instructions", maxExprSize)
		}
	}
	if len(expr) == 0 {
		r.fail("a constant is empty")
	}
	return expr
}

func (m *Module) decodeCode(r *reader) {
	if int64(r.u32()) != int64(len(m.Funcs)) {
		r.fail("the numbers of functions and bodies differ")
	}
	allLocals := 0
	for i := 0; i < len(m.Funcs) && r.err == nil; i++ {
		f, body := &m.Funcs[i], reader{data: r.bytes(r.u32())}
		if len(body.data) > maxCodeSize {
			body.fail("it has %d bytes, and the limit is %d", len(body.data), maxCodeSize)
		}
		for groups := body.u32(); groups > 0 && body.err == nil; groups-- {
			count, valueType := int64(body.u32()), body.valueType()
			if count+int64(len(f.Locals)) > maxLocals {
				body.fail("it has more than %d locals", maxLocals)
				break
			}
			f.Locals = append(f.Locals, bytes.Repeat([]byte{valueType}, int(count))...)
		}
		if f.Code = body.data; body.err != nil {
			r.fail("function %d: %w", len(m.Imports)+i, body.err)
		}
		if allLocals += len(f.Locals); allLocals > maxAllLocals {
			r.fail("the functions have more than %d locals in all", maxAllLocals)
		}
	}
}

// decodeNames keeps what it can read, since a damaged custom section does not spoil a module.
func (m *Module) decodeNames(r *reader) {
	for len(r.data) > 0 {
		id := r.byte()
		names := reader{data: r.bytes(r.u32())}
		if id != 1 {
			continue
		}
		for count := names.u32(); count > 0 && names.err == nil; count-- {
			if index, name := names.index("function", int(m.NumFuncs())), names.name(); names.err == nil {
				m.Names[index] = name
			}
		}
	}
}
