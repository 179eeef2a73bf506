package docx

import (
	"bytes"
	"cmp"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/role"
	"github.com/cordon/cordon/tools/office/internal/symbol"
)

// flag is a property of a run. The low bits are doc's styles.
type flag uint16

const (
	vanished flag = 1 << (8 + iota)
	tiny
	white
	shaded
	highlighted
	symbolFont
	wingdingsFont
	// removed marks a paragraph's end as a tracked deletion.
	removed
)

// runFormat is one layer of formatting: the flags in set have the values in on.
type runFormat struct{ set, on flag }

func (f *runFormat) put(which flag, on bool) {
	if f.set, f.on = f.set|which, f.on&^which; on {
		f.on |= which
	}
}

func (f runFormat) over(base runFormat) runFormat {
	return runFormat{f.set | base.set, f.on | base.on&^f.set}
}

// blockFormat is one layer of a paragraph's formatting. Zero inherits, so numbers are stored plus one.
type blockFormat struct {
	list, level     int
	indent          int
	role            role.Role
	shaded, dropCap bool
}

func (f blockFormat) over(base blockFormat) blockFormat {
	return blockFormat{
		cmp.Or(f.list, base.list), cmp.Or(f.level, base.level),
		cmp.Or(f.indent, base.indent), cmp.Or(f.role, base.role), f.shaded || base.shaded, f.dropCap,
	}
}

type style struct {
	id, basedOn string
	run         runFormat
	block       blockFormat
}

type styles struct {
	byID map[string]*style
	// normal is the style of a paragraph that names none.
	normal   *style
	defaults runFormat
}

// maxInheritance bounds a chain of styles, which may be a cycle.
const maxInheritance = 32

func (t *styles) read(s *xmlscan.Scanner) {
	for s.Child(1) {
		if s.Is("style") {
			t.readStyle(s)
		} else if s.Is("docDefaults") {
			for s.Descendant(2) {
				if s.Is("rPr") {
					t.defaults = t.readRun(s)
				}
			}
		}
	}
}

func (t *styles) readStyle(s *xmlscan.Scanner) {
	kind := string(s.Attr("type"))
	if kind == "table" {
		return
	}
	out, name := &style{id: string(s.Attr("styleId"))}, ""
	if t.byID[out.id] = out; kind == "paragraph" && opc.True(s.Attr("default")) {
		t.normal = out
	}
	for s.Child(2) {
		switch string(s.Name()) {
		case "name":
			name = string(s.Attr("val"))
		case "basedOn":
			out.basedOn = string(s.Attr("val"))
		case "rPr":
			out.run = t.readRun(s)
		case "pPr":
			out.block = t.readBlock(s).own
		}
	}
	out.applyName(cmp.Or(name, out.id), kind == "character")
}

// applyName gives a style the meaning of its name.
func (st *style) applyName(name string, inline bool) {
	named := role.Named(name)
	if st.block.role = cmp.Or(named, st.block.role); inline && named == role.Code {
		st.run.put(flag(doc.Code), true)
	}
}

// get returns a style with all that it inherits. An id that is not defined means what it says.
func (t *styles) get(id []byte) *style {
	st := t.byID[string(id)]
	if st == nil {
		st = &style{id: string(id)}
		st.applyName(st.id, false)
		t.byID[st.id] = st
	}
	for i := 0; st.basedOn != "" && i < maxInheritance; i++ {
		base := t.byID[st.basedOn]
		if base == nil {
			break
		}
		st.run, st.block, st.basedOn = st.run.over(base.run), st.block.over(base.block), base.basedOn
	}
	st.basedOn = ""
	return st
}

// readRun reads an rPr element, over the character style that it names.
func (t *styles) readRun(s *xmlscan.Scanner) runFormat {
	var f, named runFormat
	for depth := s.Depth(); s.Child(depth); {
		switch value := s.Attr("val"); string(s.Name()) {
		case "rStyle":
			named = t.get(value).run
		case "b":
			f.put(flag(doc.Bold), !opc.False(value))
		case "i":
			f.put(flag(doc.Italic), !opc.False(value))
		case "strike", "dstrike":
			f.put(flag(doc.Strike), !opc.False(value) || f.on&flag(doc.Strike) != 0)
		case "vertAlign":
			f.put(flag(doc.Superscript), string(value) == "superscript")
			f.put(flag(doc.Subscript), string(value) == "subscript")
		case "vanish":
			f.put(vanished, !opc.False(value))
		case "sz":
			size := s.Int("val", 0)
			f.put(tiny, size > 0 && size <= 2)
		case "color":
			f.put(white, isWhite(value))
		case "shd":
			f.put(shaded, isShaded(s))
		case "highlight":
			f.put(highlighted, string(value) != "none" && string(value) != "white")
		case "rFonts":
			if name := s.Attr("ascii"); name != nil {
				font := symbol.Named(string(name))
				f.put(symbolFont, font == symbol.Symbol)
				f.put(wingdingsFont, font == symbol.Wingdings)
			}
		case "del", "moveFrom":
			f.put(removed, true)
		}
	}
	return f.over(named)
}

func isWhite(color []byte) bool { return len(color) == 6 && bytes.EqualFold(color, []byte("FFFFFF")) }

func isShaded(s *xmlscan.Scanner) bool {
	fill, pattern := s.Attr("fill"), s.Attr("val")
	return len(fill) > 0 && string(fill) != "auto" && !isWhite(fill) ||
		len(pattern) > 0 && string(pattern) != "clear" && string(pattern) != "nil"
}

// properties is a pPr element.
type properties struct {
	own blockFormat
	// style may be nil.
	style *style
	// mark is the format of the paragraph's end.
	mark runFormat
	// section is the sectPr element of a paragraph that ends a section.
	section []byte
}

func (t *styles) readBlock(s *xmlscan.Scanner) (p properties) {
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "pStyle":
			p.style = t.get(s.Attr("val"))
		case "outlineLvl":
			p.own.role = role.Outline(s.Int("val", -1))
		case "numPr":
			for s.Child(depth + 1) {
				if s.Is("numId") {
					p.own.list = s.Int("val", 0) + 1
				} else if s.Is("ilvl") {
					p.own.level = min(max(s.Int("val", 0), 0), levels-1) + 1
				}
			}
		case "ind":
			p.own.indent = s.Int("left", s.Int("start", 0))
		case "shd":
			p.own.shaded = isShaded(s)
		case "framePr":
			kind := s.Attr("dropCap")
			p.own.dropCap = kind != nil && string(kind) != "none"
		case "rPr":
			p.mark = t.readRun(s)
		case "sectPr":
			p.section = s.Capture()
		}
	}
	return p
}
