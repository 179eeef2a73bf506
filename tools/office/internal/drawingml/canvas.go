package drawingml

import (
	"cmp"
	"strings"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/layout"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// Sizes of letters are in hundredths of a point, and places in units of which a point has 12,700.
const usualSize, unitsPerSize = 1800, 127

// surface is what a shape paints.
type surface struct {
	// fill is the shape's own, and styleFill and styleInk are from its style.
	fill, styleFill Fill
	styleInk        color
	// inner is a group's box in the coordinates of its shapes.
	inner layout.Box
	// stroke is the width of its outline.
	stroke int
	// shaped is set if it is no rectangle, hollow if its fill may not lie behind its text, and shadowed if it
	// has an effect, which unfilled text takes.
	shaped, hollow, flipped, shadowed bool
	// ofPage is set if it shows the page's background, framed for a table, a chart or an object, and
	// styled for a table with a style or a fill.
	ofPage, framed, styled bool
}

// read reads a child of a shape's properties or style.
func (f *surface) read(s *xmlscan.Scanner) {
	switch depth := s.Depth(); string(s.Name()) {
	case "prstGeom", "custGeom":
		f.shaped, f.hollow = string(s.Attr("prst")) != "rect", !HoldsText(s)
	case "ln":
		if f.stroke = s.Int("w", 0); s.Child(depth) && s.Is("noFill") {
			f.stroke = 0
		}
	case "effectLst", "effectDag":
		f.shadowed = s.Child(depth)
	case "fillRef":
		f.styleFill.Read(s)
	case "fontRef":
		f.styleInk = readColor(s)
	default:
		f.fill.Read(s)
	}
}

// HoldsText reports whether the geometry that has just started is known to fill the place of its text.
func HoldsText(s *xmlscan.Scanner) bool {
	name := string(s.Attr("prst"))
	return name == "ellipse" || name == "rect" || strings.HasSuffix(name, "Rect")
}

// Inherit gives a placeholder what it leaves open from the one that it builds on.
func (shape *Shape) Inherit(from *Shape) {
	if shape.Box == (layout.Box{}) {
		shape.Box, shape.Rotated = from.Box, from.Rotated
	}
	if !shape.fill.IsSet() && !shape.styleFill.IsSet() {
		shape.fill, shape.styleFill = from.fill, from.styleFill
	}
	shape.shaped, shape.hollow, shape.shadowed = shape.shaped || from.shaped, shape.hollow || from.hollow, shape.shadowed || from.shadowed
	shape.Text.Levels.Inherit(&from.Text.Levels)
}

// applyStyle gives the text its style's colour, which comes before any that it inherits.
func (shape *Shape) applyStyle() {
	for i := range shape.Text.Levels {
		l := &shape.Text.Levels[i]
		l.ink = cmp.Or(l.ink, shape.styleInk)
	}
}

// Canvas draws shapes from the back to the front, to find the text that has the colour of what lies behind it.
type Canvas struct {
	Palette
	Scene paint.Scene
	// Defaults is for text that inherits nothing else. It may be nil.
	Defaults *Levels
	// Animated is set if shapes may come and go, so that none surely covers another.
	Animated bool
}

// place takes a group's coordinates to the page's.
type place struct {
	scaleX, scaleY, x, y float64
	// within, unless it is nil, is all that is known of where the shapes lie.
	within *layout.Box
	fill   *Fill
}

func (p *place) box(shape *Shape) layout.Box {
	b := shape.Box
	if p.within != nil {
		return *p.within
	} else if b == (layout.Box{}) {
		return b
	}
	bounded := func(value float64) int { return int(min(max(value, -1e12), 1e12)) }
	b = layout.Box{
		X: bounded(float64(b.X)*p.scaleX + p.x), Y: bounded(float64(b.Y)*p.scaleY + p.y),
		Width: bounded(float64(b.Width) * p.scaleX), Height: bounded(float64(b.Height) * p.scaleY),
	}
	if shape.Rotated {
		return b.Turned()
	}
	return b
}

// inside returns the place of the shapes of a group that has a box on the page.
func (p place) inside(group *Shape, box layout.Box, fill *Fill) place {
	switch inner := group.inner; {
	case group.Rotated || group.flipped || p.within != nil:
		p.within = &box
	case inner.Width > 0 && inner.Height > 0:
		p.scaleX, p.scaleY = float64(box.Width)/float64(inner.Width), float64(box.Height)/float64(inner.Height)
		p.x, p.y = float64(box.X)-float64(inner.X)*p.scaleX, float64(box.Y)-float64(inner.Y)*p.scaleY
	}
	p.fill = fill
	return p
}

// Draw draws shapes, and marks their runs that do not show.
func (c *Canvas) Draw(shapes []*Shape) {
	c.draw(shapes, place{scaleX: 1, scaleY: 1, fill: new(Fill)}, true)
}

// DrawBehind draws the shapes of a layout or a master. Their placeholders do not show.
func (c *Canvas) DrawBehind(shapes []*Shape) {
	c.draw(shapes, place{scaleX: 1, scaleY: 1, fill: new(Fill)}, false)
}

func (c *Canvas) draw(shapes []*Shape, at place, own bool) {
	// A line this wide can carry text.
	const band = 6 * 100 * unitsPerSize
	for _, shape := range shapes {
		if shape.Hidden || !own && shape.Role != "" {
			continue
		}
		box, fill := at.box(shape), &shape.fill
		if fill.ofGroup {
			fill = at.fill
		} else if !fill.IsSet() {
			fill = &shape.styleFill
		}
		if shape.children != nil && !shape.framed {
			c.draw(shape.children, at.inside(shape, box, fill), own)
			continue
		}
		color, opaque := c.Fill(fill)
		if shape.ofPage {
			color, opaque = c.Scene.Page, true
		}
		if own && shape.rows != nil {
			c.judgeTable(shape, box)
		} else if own {
			c.judgeShape(shape, box, color, opaque)
		}
		if shape.rows != nil { // Its rows grow with their text.
			box.Height *= 2
		}
		if shape.framed || shape.picture || shape.stroke >= band {
			box, color = box.Grown(shape.stroke/2, shape.stroke/2), paint.Unknown
		}
		whole := opaque && !shape.shaped && !shape.Rotated && at.within == nil && !c.Animated && shape.Role == ""
		c.Scene.Add(paint.Layer{Box: box, Fill: color, Whole: whole})
	}
}

func (c *Canvas) judgeShape(shape *Shape, box layout.Box, fill paint.Color, opaque bool) {
	if shape.Text.Blank() || shape.shadowed && !fill.Paints() {
		return
	}
	if c.Defaults != nil {
		shape.Text.Levels.InheritLetters(c.Defaults)
	}
	ground := fill
	if reach := shape.Text.reach(box); !fill.Paints() {
		ground = c.Scene.Behind(reach)
	} else if !opaque || shape.hollow || reach != box {
		ground = paint.Either(fill, c.Scene.Behind(reach))
	}
	c.judge(&shape.Text, ground, color{rgb: paint.Unknown, slot: textSlot + 1})
}

// judgeTable leaves a table's style unread, so the colours that it may give are unknown.
func (c *Canvas) judgeTable(shape *Shape, box layout.Box) {
	behind := paint.Unknown
	if box.Height *= 2; !shape.styled {
		behind = c.Scene.Behind(box)
	}
	for _, row := range shape.rows {
		for i := range row {
			ground, opaque := c.Fill(&row[i].fill)
			if !ground.Paints() {
				ground = behind
			} else if !opaque {
				ground = paint.Either(ground, behind)
			}
			c.judge(&row[i].text, ground, color{rgb: paint.Unknown})
		}
	}
}

func (c *Canvas) judge(t *Text, ground paint.Color, usual color) {
	for i := range t.paragraphs {
		p := &t.paragraphs[i]
		base := p.own.over(t.Levels[p.level].pen).over(pen{ink: usual})
		for j := range p.runs {
			r := &p.runs[j]
			under, letters := c.color(r.highlight, paint.Unknown).Over(ground), r.over(base)
			if under != paint.Unknown && !letters.marked && !r.linked && !r.math && paint.Alike(c.color(letters.ink, paint.Unknown), under) && paint.Inked([]byte(r.text)) {
				r.hidden = cmp.Or(r.hidden, paint.Blended)
			}
		}
	}
}

// reach returns a box that holds the text of a shape, which may overflow it. Letters are taken to be wide.
func (t *Text) reach(box layout.Box) layout.Box {
	var width, height int
	for i := range t.paragraphs {
		p := &t.paragraphs[i]
		length, tallest, lines := 0, 0, 1
		for j := range p.runs {
			r := &p.runs[j]
			size := min(int(cmp.Or(r.size, p.own.size, t.Levels[p.level].size, usualSize)), 400_000) * unitsPerSize
			if length, tallest = length+len(r.text)*size/2, max(tallest, size); r.text == "\n" {
				lines++
			}
		}
		if t.unwrapped {
			width = max(width, length)
		} else {
			lines += length / max(box.Width, tallest, 1)
		}
		height += lines * tallest * 6 / 5
	}
	if box = box.Grown(max(width-box.Width, 0), max(height-box.Height, 0)); t.turned {
		return box.Turned()
	}
	return box
}
