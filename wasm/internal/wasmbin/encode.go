package wasmbin

import (
	"maps"
	"slices"
)

// Encode returns the module's binary. The same module always gives the same bytes.
func (m *Module) Encode() []byte {
	out := []byte(header)
	out = appendSection(out, sectionType, m.Types, func(b []byte, t FuncType) []byte {
		return appendBytes(appendBytes(append(b, 0x60), t.Params), t.Results)
	})
	out = appendSection(out, sectionImport, m.Imports, func(b []byte, i Import) []byte {
		return appendU32(append(appendBytes(appendBytes(b, i.Module), i.Name), KindFunc), i.Type)
	})
	out = appendSection(out, sectionFunction, m.Funcs, func(b []byte, f Func) []byte { return appendU32(b, f.Type) })
	out = appendSection(out, sectionTable, m.Tables, func(b []byte, t Table) []byte { return appendLimits(append(b, t.Type), t.Limits) })
	if m.Memory != nil {
		out = appendSection(out, sectionMemory, []Limits{*m.Memory}, appendLimits)
	}
	out = appendSection(out, sectionTag, m.Tags, func(b []byte, t uint32) []byte { return appendU32(append(b, 0), t) })
	out = appendSection(out, sectionGlobal, m.Globals, func(b []byte, g Global) []byte {
		return appendExpr(append(b, g.Type, flag(g.Mutable)), g.Init...)
	})
	out = appendSection(out, sectionExport, m.Exports, func(b []byte, e Export) []byte {
		return appendU32(append(appendBytes(b, e.Name), e.Kind), e.Index)
	})
	if m.Start != nil {
		out = appendBytes(append(out, sectionStart), appendU32(nil, *m.Start))
	}
	out = appendSection(out, sectionElement, m.Elements, appendElement)
	if len(m.Data) > 0 {
		out = appendBytes(append(out, sectionDataCount), appendU32(nil, uint32(len(m.Data))))
	}
	out = appendSection(out, sectionCode, m.Funcs, appendFunc)
	out = appendSection(out, sectionData, m.Data, func(b []byte, d Data) []byte {
		if d.Offset == nil {
			return appendBytes(append(b, 1), d.Bytes)
		}
		return appendBytes(appendExpr(append(b, 0), d.Offset...), d.Bytes)
	})
	if len(m.Names) > 0 {
		names := appendSection(nil, 1, slices.Sorted(maps.Keys(m.Names)), func(b []byte, index uint32) []byte {
			return appendBytes(appendU32(b, index), m.Names[index])
		})
		out = appendCustom(out, Custom{"name", names})
	}
	for _, custom := range m.Customs {
		out = appendCustom(out, custom)
	}
	return out
}

// Section returns the content of a binary's first custom section of that name.
func Section(binary []byte, name string) (content []byte, found bool) {
	err := eachSection(binary, func(id byte, r *reader, _ []byte) {
		if id == sectionCustom && !found && r.name() == name {
			content, found = r.data, true
		}
	})
	return content, found && err == nil
}

// WithSection returns a copy of a binary in which custom is the only section of its name.
func WithSection(binary []byte, custom Custom) ([]byte, error) {
	out := append(make([]byte, 0, len(binary)+len(custom.Content)), header...)
	err := eachSection(binary, func(id byte, r *reader, whole []byte) {
		if id != sectionCustom || r.name() != custom.Name {
			out = append(out, whole...)
		}
	})
	if err != nil {
		return nil, err
	}
	return appendCustom(out, custom), nil
}

func appendCustom(out []byte, custom Custom) []byte {
	return appendBytes(append(out, sectionCustom), append(appendBytes(nil, custom.Name), custom.Content...))
}

func appendSection[T any](out []byte, id byte, items []T, appendItem func([]byte, T) []byte) []byte {
	if len(items) == 0 {
		return out
	}
	content := appendU32(nil, uint32(len(items)))
	for _, item := range items {
		content = appendItem(content, item)
	}
	return appendBytes(append(out, id), content)
}

func appendBytes[T string | []byte](out []byte, data T) []byte {
	return append(appendU32(out, uint32(len(data))), data...)
}

func appendLimits(out []byte, limits Limits) []byte {
	out = appendU32(append(out, flag(limits.HasMax)), limits.Min)
	if limits.HasMax {
		out = appendU32(out, limits.Max)
	}
	return out
}

func appendExpr(out []byte, expr ...Instr) []byte { return append(AppendCode(out, expr...), byte(End)) }

func appendElement(out []byte, e Element) []byte {
	expressions := e.Type != FuncRef || slices.Contains(e.Items, Null)
	flags := 4 * flag(expressions)
	switch {
	case e.Offset != nil:
		out = appendExpr(appendU32(append(out, flags|2), e.Table), e.Offset...)
	case e.Declarative:
		out = append(out, flags|3)
	default:
		out = append(out, flags|1)
	}
	out = appendU32(append(out, e.Type*flag(expressions)), uint32(len(e.Items)))
	for _, item := range e.Items {
		switch {
		case !expressions:
			out = appendU32(out, item)
		case item == Null:
			out = appendExpr(out, With(RefNull, uint32(e.Type)))
		default:
			out = appendExpr(out, With(RefFunc, item))
		}
	}
	return out
}

func appendFunc(out []byte, f Func) []byte {
	var groups []byte
	count := uint32(0)
	for rest := f.Locals; len(rest) > 0; count++ {
		run := 1
		for run < len(rest) && rest[run] == rest[0] {
			run++
		}
		groups, rest = append(appendU32(groups, uint32(run)), rest[0]), rest[run:]
	}
	locals := append(appendU32(nil, count), groups...)
	return append(append(appendU32(out, uint32(len(locals)+len(f.Code))), locals...), f.Code...)
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}
