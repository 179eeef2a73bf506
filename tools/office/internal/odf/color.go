package odf

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/layout"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// fill is what a style paints behind text. Its parts inherit one by one.
type fill struct {
	// kind is Black for a solid fill, Clear for none, and Unknown for any other.
	kind, solid paint.Color
	// sheer is set if what lies under it shows through, shadowed if the shape casts a shadow, and banded if
	// its outline is wide enough to carry text.
	sheer, shadowed, banded bool
}

func (f fill) over(base fill) fill {
	return fill{cmp.Or(f.kind, base.kind), cmp.Or(f.solid, base.solid), f.sheer || base.sheer, f.shadowed || base.shadowed, f.banded || base.banded}
}

func (f fill) color() paint.Color {
	switch {
	case f.kind != paint.Black:
		return f.kind
	case f.sheer:
		return paint.Unknown
	}
	return f.solid.Over(paint.Unknown)
}

func readColor(value []byte) paint.Color {
	if string(value) == "transparent" {
		return paint.Clear
	}
	return paint.Word(value)
}

// readFill reads a properties element. A drawing's fill comes before the older background colour.
func readFill(s *xmlscan.Scanner) (f fill) {
	var background paint.Color
	for i := range s.NumAttrs() {
		switch _, name, value := s.AttrAt(i); string(name) {
		case "background-color":
			background = readColor(value)
		case "fill":
			if f.kind = paint.Unknown; string(value) == "none" {
				f.kind = paint.Clear
			} else if string(value) == "solid" {
				f.kind = paint.Black
			}
		case "fill-color":
			f.solid = paint.Word(value)
		case "opacity":
			f.sheer = f.sheer || string(value) != "100%"
		case "background-transparency":
			f.sheer = f.sheer || string(value) != "0%"
		case "shadow":
			f.shadowed = string(value) == "visible"
		case "stroke-width":
			f.banded = length(value) >= 6*perPoint
		case "opacity-name":
			f.sheer = f.sheer || len(value) > 0
		}
	}
	switch {
	case f.kind == paint.Clear && background.Paints():
		f.kind = paint.Unknown
	case f.kind == paint.Inherit && background.Paints():
		f.kind, f.solid = paint.Black, background
	case f.kind == paint.Inherit:
		f.kind = background
	}
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("background-image") && (len(s.Attr("href")) > 0 || s.Child(depth+1)) {
			f.kind = paint.Unknown
		}
	}
	return f
}

// setting is what the open sections, cells and shapes do to the colours of their text.
type setting struct {
	// ground is their fill. The page shows if it does not paint.
	ground paint.Color
	// box is that of the open shape on a slide.
	box layout.Box
	// letters is the colour of text that has no other, and whether it is outlined.
	letters look.Layer
	// byLevel is set in a slide's outline, where each level of a list has a style of its own.
	byLevel bool
}

// colorsOf returns what a style says of the colour of its text.
func colorsOf(st *style) look.Layer {
	return look.Layer{On: st.run.On & look.Outlined, Ink: st.run.Ink, Highlight: st.run.Highlight}
}

// paperColor returns the colour that all of a text's pages have.
func (c *converter) paperColor() (color paint.Color) {
	for _, m := range c.masters {
		color = paint.Either(color, m.fill.Over(c.styles.paper[m.layout].Over(paint.White)))
	}
	return color.Over(paint.White)
}

// hasBackdrop reports whether a shape may lie behind a text's words. Pages are not laid out, so any may be over it.
func (c *converter) hasBackdrop() (found bool) {
	search := func(s *xmlscan.Scanner, margin bool) {
		for depth := s.Depth(); !found && s.Descendant(depth); {
			if !isShape(s) || s.Is("a") {
				continue
			}
			wrap := c.shapeStyle(s).wrap
			found = string(s.Attr("anchor-type")) != "as-char" && (margin || wrap == "" || wrap == "run-through")
			s.Skip()
		}
	}
	_ = c.reread(func(s *xmlscan.Scanner) { // The pass that writes the text meets any error too.
		for _, page := range c.masters {
			found = found || page.shapes != nil
			for _, m := range page.margins {
				s.Replay(m.element, func(s *xmlscan.Scanner) { search(s, true) })
			}
		}
		search(s, false)
	})
	return found
}

// shapeStyle returns the style of the shape that has just started.
func (c *converter) shapeStyle(s *xmlscan.Scanner) *style {
	for i := range s.NumAttrs() {
		switch prefix, name, value := s.AttrAt(i); {
		case string(name) != "style-name":
		case string(prefix) == "presentation" || bytes.HasSuffix(s.Resolve(prefix), []byte(":presentation:1.0")):
			return c.styles.get(presentationStyle, value)
		default:
			return c.styles.get(graphicStyle, value)
		}
	}
	return &unstyled
}

// enterShape sets the colours of the text of the shape that has just started.
func (c *converter) enterShape(s *xmlscan.Scanner) {
	if s.Is("g") || s.Is("a") {
		return
	}
	st := c.shapeStyle(s)
	c.setting = setting{ground: paint.Unknown, letters: colorsOf(st), byLevel: string(s.Attr("class")) == "outline"}
	if c.onSlide {
		c.ground, c.box = paint.Clear, frameOf(s)
	} else if s.Is("frame") || s.Is("rect") { // With no fill, it may lie over anything.
		c.ground = st.fill.color().Over(paint.Unknown)
	}
	// Programs differ on whether this style counts.
	if ink := c.styles.get(paragraphStyle, s.Attr("text-style-name")).run.Ink; ink != paint.Inherit {
		c.letters.Ink = paint.Either(cmp.Or(c.letters.Ink, paint.Unknown), ink)
	}
}

// frameOf returns the box of a shape that is no group. It is zero for one that is turned or skewed.
func frameOf(s *xmlscan.Scanner) layout.Box {
	if s.Attr("transform") != nil {
		return layout.Box{}
	}
	return position(s)
}

// slidePage returns the page of a slide with shapes. It draws them only for text in a colour that something is filled with.
func (c *converter) slidePage(s *xmlscan.Scanner, page *style, m *master, shapes [][]byte) look.Page {
	var grounds map[layout.Box]paint.Color
	return func(ink paint.Color) bool {
		fills := c.styles.fills
		if len(fills) < maxFills && !slices.ContainsFunc(fills, func(fill paint.Color) bool { return paint.Alike(ink, fill) }) {
			return false
		}
		if grounds == nil {
			grounds = c.slideGrounds(s, page, m, shapes)
		}
		return paint.Alike(ink, grounds[c.box])
	}
}

// slideGrounds returns what lies behind the text in each box of a slide. Shapes that share a box share the entry.
func (c *converter) slideGrounds(s *xmlscan.Scanner, page *style, m *master, shapes [][]byte) map[layout.Box]paint.Color {
	grounds := map[layout.Box]paint.Color{}
	var scene paint.Scene
	if m != nil {
		scene = c.masterScene(s, m).Copy()
		scene.Page = m.fill
	}
	if scene.Page = page.fill.color().Over(scene.Page.Over(paint.White)); page.bare {
		scene.Add(paint.Layer{Fill: paint.Unknown})
	}
	for _, element := range shapes {
		s.Replay(element, func(s *xmlscan.Scanner) { c.draw(s, &scene, grounds) })
	}
	return grounds
}

// masterScene draws a master page's shapes once, with the styles of the part that they are in.
func (c *converter) masterScene(s *xmlscan.Scanner, m *master) *paint.Scene {
	if m.scene == nil {
		m.scene = new(paint.Scene)
		defer c.styles.useMargins()()
		for _, element := range m.shapes {
			s.Replay(element, func(s *xmlscan.Scanner) { c.draw(s, m.scene, nil) })
		}
	}
	return m.scene
}

// draw adds the shape that has just started to a scene, and what lies behind its text to grounds, unless that is nil.
func (c *converter) draw(s *xmlscan.Scanner, scene *paint.Scene, grounds map[layout.Box]paint.Color) {
	// Text may run this far out of its shape.
	const overflow = 18 * perPoint
	depth := s.Depth()
	if s.Is("g") || s.Is("a") {
		for s.Child(depth) {
			if isShape(s) {
				c.draw(s, scene, grounds)
			}
		}
		return
	}
	st, box, framed := c.shapeStyle(s), frameOf(s), s.Is("frame")
	f, whole := st.fill.over(c.styles.shapes), framed || s.Is("rect")
	color, holds := f.color(), whole || s.Is("ellipse")
	if s.Is("line") || s.Is("connector") {
		if !f.banded {
			return
		}
		color = paint.Unknown
	} else if color == paint.Inherit && !framed || f.banded {
		color = paint.Unknown
	}
	for s.Child(depth) {
		switch string(s.Name()) {
		case "image", "object", "object-ole", "plugin", "table":
			color = paint.Unknown
		case "enhanced-geometry":
			kind := string(s.Attr("type"))
			whole = kind == "rectangle" || kind == "ooxml-rect"
			holds = whole || kind == "round-rectangle" || kind == "ooxml-roundRect" || strings.HasSuffix(kind, "ellipse")
		}
	}
	if ground := color; grounds != nil {
		if !color.Paints() && f.shadowed {
			ground = paint.Unknown
		} else if !color.Paints() || !holds {
			ground = paint.Either(color.Over(paint.Inherit), scene.Behind(box.Grown(0, overflow)))
		}
		grounds[box] = paint.Either(grounds[box], ground)
	}
	scene.Add(paint.Layer{Box: box, Fill: color, Whole: whole})
}
