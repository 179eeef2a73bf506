package odf

import (
	"bytes"
	"cmp"
	"maps"
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/layout"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// The families of style that bear on the text. Each has its own names.
const (
	paragraphStyle = iota
	textStyle
	tableStyle
	pageStyle
	families
)

var familyNames = map[string]int{"paragraph": paragraphStyle, "text": textStyle, "table": tableStyle, "drawing-page": pageStyle}

type style struct {
	parent string
	run    look.Layer
	role   role.Role
	// list names the list style that a paragraph brings, and master the master page that it starts.
	list, master string
	// hidden is set for a sheet or a slide that does not show.
	hidden bool
	// unlisted is set for a paragraph that shows no label, though it is in a list.
	unlisted bool
}

type styles struct {
	named [families]map[string]*style
	// margins holds the styles of the headers and footers, if those are not the body's.
	margins *[families]map[string]*style
	lists   map[string]*listStyle
	outline *listStyle
	// pages holds the size of each page layout.
	pages map[string]layout.Box
	// backdrop is set once white text may have a colour or a picture behind it.
	backdrop bool
}

func newStyles() styles {
	t := styles{lists: map[string]*listStyle{}, pages: map[string]layout.Box{}}
	for i := range t.named {
		t.named[i] = map[string]*style{}
	}
	return t
}

// fork keeps the styles so far for the margins, whatever the body defines.
func (t *styles) fork() {
	margins := t.named
	for i := range t.named {
		t.named[i] = maps.Clone(margins[i])
	}
	t.margins = &margins
}

func (t *styles) read(s *xmlscan.Scanner) {
	// An automatic style is formatting applied by hand. In any other, a paragraph's bold is its look.
	byHand := s.Is("automatic-styles")
	for depth := s.Depth(); s.Child(depth); {
		switch name := string(s.Attr("name")); string(s.Name()) {
		case "style":
			if family, ok := familyNames[string(s.Attr("family"))]; ok {
				st := readStyle(s, name, family)
				if t.named[family][name] = st; family == paragraphStyle && !byHand {
					st.run.On &^= look.Emphasis
				}
			}
		case "list-style":
			t.lists[name] = readListStyle(s)
		case "outline-style":
			t.outline = readListStyle(s)
		case "page-layout":
			if s.Child(depth + 1) {
				t.pages[name] = layout.Box{Width: length(s.Attr("page-width")), Height: length(s.Attr("page-height"))}
				t.backdrop = t.backdrop || isFilled(s)
			}
		}
	}
}

func readStyle(s *xmlscan.Scanner, name string, family int) *style {
	st := &style{
		parent: string(s.Attr("parent-style-name")), role: role.Named(name),
		list: string(s.Attr("list-style-name")), master: string(s.Attr("master-page-name")),
	}
	if level := s.Int("default-outline-level", 0); level > 0 && st.role == 0 {
		st.role = role.Outline(level - 1)
	}
	if family == textStyle && st.role == role.Code {
		st.run.Put(look.Flag(doc.Code), true)
	}
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "text-properties":
			readLook(s, &st.run)
		case "paragraph-properties":
			if st.unlisted = string(s.Attr("enable-numbering")) == "false"; isFilled(s) {
				st.run.Put(look.Shaded, true)
			}
		case "table-properties":
			st.hidden = string(s.Attr("display")) == "false"
		case "drawing-page-properties":
			st.hidden = string(s.Attr("visibility")) == "hidden"
		}
	}
	return st
}

func readLook(s *xmlscan.Scanner, run *look.Layer) {
	for i := range s.NumAttrs() {
		switch _, name, value := s.AttrAt(i); string(name) {
		case "font-weight":
			run.Put(look.Flag(doc.Bold), string(value) == "bold" || len(value) == 3 && value[0] >= '6')
		case "font-style":
			run.Put(look.Flag(doc.Italic), string(value) != "normal")
		case "text-line-through-style":
			run.Put(look.Flag(doc.Strike), string(value) != "none")
		case "text-position":
			rise, _, _ := strings.Cut(string(value), " ")
			lowered := rise == "sub" || strings.HasPrefix(rise, "-")
			run.Put(look.Flag(doc.Subscript), lowered)
			run.Put(look.Flag(doc.Superscript), !lowered && strings.Trim(rise, "0.%") != "")
		case "display":
			run.Put(look.Vanished, string(value) == "none")
		case "font-size":
			size := length(value)
			run.Put(look.Tiny, size > 0 && size <= perPoint)
		case "color":
			run.Put(look.White, look.IsWhite(value))
		case "background-color":
			run.Put(look.Highlighted, isFilled(s))
		case "font-name":
			run.PutFont(string(bytes.TrimRight(value, "13456789")))
		}
	}
}

// isFilled reports whether a properties element puts a colour or a picture behind the text.
func isFilled(s *xmlscan.Scanner) bool {
	color, fill := s.Attr("background-color"), string(s.Attr("fill"))
	return len(color) > 0 && string(color) != "transparent" && !look.IsWhite(color) ||
		fill != "" && fill != "none" && (fill != "solid" || !look.IsWhite(s.Attr("fill-color")))
}

// maxInheritance bounds a chain of styles, which may be a cycle.
const maxInheritance = 32

var unstyled style

// get returns a style with all that it inherits. A name that is not defined means what it says.
func (t *styles) get(family int, name []byte) *style {
	if len(name) == 0 {
		return &unstyled
	}
	all := t.named[family]
	st := all[string(name)]
	if st == nil {
		st = &style{role: role.Named(string(name))}
		all[string(name)] = st
	}
	for i := 0; st.parent != "" && i < maxInheritance; i++ {
		base := all[st.parent]
		if base == nil {
			base = &style{role: role.Named(st.parent)}
		}
		st.run, st.role, st.list, st.parent = st.run.Over(base.run), cmp.Or(st.role, base.role), cmp.Or(st.list, base.list), base.parent
	}
	st.parent = ""
	return st
}

const perPoint = 100

var pointsIn = map[string]float64{"pt": 1, "px": 0.75, "pc": 12, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4}

// length returns a length such as "2.5cm" in hundredths of a point, or 0.
func length(text []byte) int {
	unit := max(len(text)-2, 0)
	number, err := strconv.ParseFloat(string(text[:unit]), 64)
	if err != nil || !(number > -1e6 && number < 1e6) {
		return 0
	}
	return int(number * pointsIn[string(text[unit:])] * perPoint)
}
