package docx

import (
	"cmp"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/drawingml"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/paint"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// blockFormat is one layer of a paragraph's formatting. Zero inherits, so numbers are stored plus one.
type blockFormat struct {
	list, level int
	indent      int
	role        role.Role
	shade       paint.Color
	// framed is set for a paragraph that may lie anywhere on the page.
	framed, dropCap bool
}

func (f blockFormat) over(base blockFormat) blockFormat {
	return blockFormat{
		cmp.Or(f.list, base.list), cmp.Or(f.level, base.level),
		cmp.Or(f.indent, base.indent), cmp.Or(f.role, base.role), cmp.Or(f.shade, base.shade), f.framed || base.framed, f.dropCap,
	}
}

type style struct {
	id, basedOn string
	run         look.Layer
	block       blockFormat
	// shades and inks are set for a table's style that colours some of its cells or their text.
	shades, inks bool
}

type styles struct {
	byID map[string]*style
	// normal is the style of a paragraph that names none.
	normal   *style
	defaults look.Layer
	// shade is that of a paragraph whose style has none.
	shade paint.Color
	theme *drawingml.Theme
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
				} else if s.Is("pPr") {
					t.shade = t.readBlock(s).own.shade
				}
			}
		}
	}
}

func (t *styles) readStyle(s *xmlscan.Scanner) {
	kind := string(s.Attr("type"))
	if kind == "table" {
		t.readTableStyle(s)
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
		st.run.Put(look.Flag(doc.Code), true)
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
		st.run, st.block, st.basedOn = st.run.Over(base.run), st.block.over(base.block), base.basedOn
		st.shades, st.inks = st.shades || base.shades, st.inks || base.inks
	}
	st.basedOn = ""
	return st
}

// readRun reads an rPr element, over the character style that it names.
func (t *styles) readRun(s *xmlscan.Scanner) look.Layer {
	var f, named look.Layer
	for depth := s.Depth(); s.Child(depth); {
		switch value := s.Attr("val"); string(s.Name()) {
		case "rStyle":
			named = t.get(value).run
		case "b":
			f.Put(look.Flag(doc.Bold), !opc.False(value))
		case "i":
			f.Put(look.Flag(doc.Italic), !opc.False(value))
		case "strike", "dstrike":
			f.Put(look.Flag(doc.Strike), !opc.False(value) || f.On&look.Flag(doc.Strike) != 0)
		case "vertAlign":
			f.Put(look.Flag(doc.Superscript), string(value) == "superscript")
			f.Put(look.Flag(doc.Subscript), string(value) == "subscript")
		case "vanish":
			f.Put(look.Vanished, !opc.False(value))
		case "sz":
			size := s.Int("val", 0)
			f.Put(look.Tiny, size > 0 && size <= 2)
		case "color":
			f.Ink = t.color(s, value, "themeColor", "themeTint", "themeShade")
		case "textFill":
			f.Ink = paint.Either(f.Ink, t.readFill(s))
		case "shd":
			f.Shade = t.readShade(s)
		case "highlight":
			f.Highlight = highlights[string(value)].Over(paint.Clear)
		case "outline", "shadow", "emboss", "imprint", "glow":
			f.Put(look.Outlined, !opc.False(value) || f.On&look.Outlined != 0)
		case "textOutline":
			f.Put(look.Outlined, s.Child(depth+1) && !s.Is("noFill") || f.On&look.Outlined != 0)
		case "rFonts":
			if name := s.Attr("ascii"); name != nil {
				f.PutFont(string(name))
			}
		case "del", "moveFrom":
			f.Put(look.Removed, true)
		}
	}
	return f.Over(named)
}

// properties is a pPr element.
type properties struct {
	own blockFormat
	// style may be nil.
	style *style
	// mark is the format of the paragraph's end.
	mark look.Layer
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
			p.own.shade = t.readShade(s)
		case "framePr":
			kind := s.Attr("dropCap")
			p.own.dropCap = kind != nil && string(kind) != "none"
			p.own.framed = !p.own.dropCap
		case "rPr":
			p.mark = t.readRun(s)
		case "sectPr":
			p.section = s.Capture()
		}
	}
	return p
}
