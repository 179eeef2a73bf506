package odf

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/layout"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/paint"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// The families of style that bear on the text. Each has its own names.
const (
	paragraphStyle = iota
	textStyle
	tableStyle
	pageStyle
	cellStyle
	rowStyle
	sectionStyle
	graphicStyle
	presentationStyle
	families
)

var familyNames = map[string]int{
	"paragraph": paragraphStyle, "text": textStyle, "table": tableStyle, "drawing-page": pageStyle, "table-cell": cellStyle,
	"table-row": rowStyle, "section": sectionStyle, "graphic": graphicStyle, "presentation": presentationStyle,
}

type style struct {
	parent string
	run    look.Layer
	role   role.Role
	fill   fill
	// numbers names a cell's number format.
	numbers string
	// list names the list style that a paragraph brings, and master the master page that it starts.
	list, master string
	// hidden is set for a sheet or a slide that does not show.
	hidden bool
	// bare is set for a slide that shows only part of its master page.
	bare bool
	// wrap is how text flows around a shape.
	wrap string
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
	// paper holds the colour of each page layout.
	paper map[string]paint.Color
	// shapes is the fill of a shape whose style has none.
	shapes  fill
	numbers map[string]*numberStyle
	// fills holds white, and up to maxFills of the colours that slides and shapes are filled with.
	fills []paint.Color
}

const maxFills = 64

func newStyles() styles {
	t := styles{lists: map[string]*listStyle{}, pages: map[string]layout.Box{}, paper: map[string]paint.Color{}, numbers: map[string]*numberStyle{}}
	t.fills = []paint.Color{paint.White}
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

// useMargins looks names up as a master page does, until restore is called.
func (t *styles) useMargins() (restore func()) {
	body := t.named
	if t.margins != nil {
		t.named = *t.margins
	}
	return func() { t.named = body }
}

func (t *styles) read(s *xmlscan.Scanner) {
	// An automatic style is formatting applied by hand. In any other, a paragraph's bold is its look.
	byHand := s.Is("automatic-styles")
	for depth := s.Depth(); s.Child(depth); {
		switch name := string(s.Attr("name")); string(s.Name()) {
		case "style":
			if family, ok := familyNames[string(s.Attr("family"))]; ok {
				st := readStyle(s, name, family)
				if family == pageStyle || family == graphicStyle || family == presentationStyle {
					t.noteFill(st.fill.solid)
				}
				if t.named[family][name] = st; family == paragraphStyle && !byHand {
					st.run.On &^= look.Emphasis
				}
			}
		case "default-style":
			if string(s.Attr("family")) == "graphic" {
				t.shapes = readStyle(s, name, graphicStyle).fill
				t.noteFill(t.shapes.solid)
			}
		case "number-style", "percentage-style", "currency-style", "date-style", "time-style", "boolean-style", "text-style":
			t.numbers[name] = readNumberStyle(s)
		case "list-style":
			t.lists[name] = readListStyle(s)
		case "outline-style":
			t.outline = readListStyle(s)
		case "page-layout":
			t.readPageLayout(s, name)
		}
	}
}

func (t *styles) noteFill(color paint.Color) {
	if color.Paints() && len(t.fills) < maxFills && !slices.Contains(t.fills, color) {
		t.fills = append(t.fills, color)
	}
}

// readPageLayout takes the fill of a header or a footer for part of the page's.
func (t *styles) readPageLayout(s *xmlscan.Scanner, name string) {
	var paper paint.Color
	for depth := s.Depth(); s.Descendant(depth); {
		if s.Is("page-layout-properties") {
			t.pages[name] = layout.Box{Width: length(s.Attr("page-width")), Height: length(s.Attr("page-height"))}
			paper = paint.Either(paper, readFill(s).color().Over(paint.White))
		} else if s.Is("header-footer-properties") {
			paper = paint.Either(paper, readFill(s).color().Over(paint.Inherit))
		}
	}
	t.paper[name] = paper
}

func readStyle(s *xmlscan.Scanner, name string, family int) *style {
	st := &style{
		parent: string(s.Attr("parent-style-name")), role: role.Named(name),
		list: string(s.Attr("list-style-name")), master: string(s.Attr("master-page-name")), numbers: string(s.Attr("data-style-name")),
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
			if st.unlisted = string(s.Attr("enable-numbering")) == "false"; family == paragraphStyle {
				st.fill = readFill(s).over(st.fill)
			}
			continue
		case "table-properties":
			st.hidden = string(s.Attr("display")) == "false"
		case "drawing-page-properties":
			st.hidden = string(s.Attr("visibility")) == "hidden"
			st.bare = string(s.Attr("background-visible")) == "false" || string(s.Attr("background-objects-visible")) == "false"
		case "graphic-properties":
			st.wrap = string(s.Attr("wrap"))
		case "map": // Under some condition, another style applies.
			st.run.Put(look.Outlined, true)
		}
		if !s.Is("text-properties") {
			st.fill = readFill(s).over(st.fill)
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
			run.Ink = cmp.Or(run.Ink, paint.Word(value))
		case "use-window-font-color":
			if string(value) == "true" {
				run.Ink = paint.Clear
			}
		case "background-color":
			run.Highlight = readColor(value)
		case "text-outline", "text-shadow", "font-relief":
			run.Put(look.Outlined, string(value) != "false" && string(value) != "none" || run.On&look.Outlined != 0)
		case "font-name":
			run.PutFont(string(bytes.TrimRight(value, "13456789")))
		}
	}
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
		st.fill, st.numbers, st.wrap = st.fill.over(base.fill), cmp.Or(st.numbers, base.numbers), cmp.Or(st.wrap, base.wrap)
	}
	st.parent = ""
	return st
}

const perPoint = 100

var pointsIn = map[string]float64{"pt": 1, "px": 0.75, "pc": 12, "in": 72, "cm": 72 / 2.54, "mm": 72 / 25.4}

// length returns a length such as "2.5cm" in hundredths of a point, or 0.
func length(text []byte) int {
	unit := max(len(text)-2, 0)
	if unit == 0 {
		return 0
	}
	number, ok := grid.ParseNumber(text[:unit])
	if !ok || !(number > -1e6 && number < 1e6) {
		return 0
	}
	return int(number * pointsIn[string(text[unit:])] * perPoint)
}
