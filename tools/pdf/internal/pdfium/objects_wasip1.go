package pdfium

import (
	"math"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// matrix is an affine map, in the order that PDF writes one.
type matrix struct{ a, b, c, d, e, f float32 }

func (m *matrix) apply(x, y float32) (float32, float32) {
	return m.a*x + m.c*y + m.e, m.b*x + m.d*y + m.f
}

// then returns the map that applies m, and then n.
func (m *matrix) then(n *matrix) matrix {
	return matrix{
		m.a*n.a + m.b*n.c, m.a*n.b + m.b*n.d, m.c*n.a + m.d*n.c, m.c*n.b + m.d*n.d,
		m.e*n.a + m.f*n.c + n.e, m.e*n.b + m.f*n.d + n.f,
	}
}

// box returns the bounds of a mapped rectangle, whose corners may come in either order.
func (m *matrix) box(r *page.Box) page.Box {
	x, y := m.apply((r.X0+r.X1)/2, (r.Y0+r.Y1)/2)
	w, h := (r.X1-r.X0)/2, (r.Y1-r.Y0)/2
	dx, dy := page.Abs(m.a*w)+page.Abs(m.c*h), page.Abs(m.b*w)+page.Abs(m.d*h)
	return page.Box{X0: x - dx, Y0: y - dy, X1: x + dx, Y1: y + dy}
}

// holder is the page or form that an object is drawn in.
type holder struct {
	toView matrix
	clip   page.Box
	// doubtful is set inside an optional layer, and translucent inside a form that is blended in.
	doubtful, translucent bool
}

// details is the layout of the scratch area while an object is read.
type details struct {
	bounds page.Box
	matrix matrix
	color  [4]uint32
	// extra holds a path's fill and stroke modes, an image's size, or the bits of a font size.
	extra [2]uint32
}

const atMatrix, atColor, atExtra = 16, 40, 56

func askFill(object uint32) {
	objectFill(object, scratch+atColor, scratch+atColor+4, scratch+atColor+8, scratch+atColor+12)
}

func askStroke(object uint32) {
	objectStroke(object, scratch+atColor, scratch+atColor+4, scratch+atColor+8, scratch+atColor+12)
}

func (o *details) rgb() page.Color { return page.Color(o.color[0]<<16 | o.color[1]<<8 | o.color[2]) }

// readObject recurses into forms, whose nesting PDFium bounds.
func (d *Document) readObject(object uint32, in *holder) {
	const text, path, image, shading, form = 1, 2, 3, 4, 5
	c := &d.current
	c.z++
	objectBounds(object, scratch, scratch+4, scratch+8, scratch+12)
	objectMatrix(object, scratch+atMatrix)
	var o details
	switch kind := objectType(object); kind {
	case text:
		d.readRun(object, in)
	case path:
		c.readPath(object, in)
	case image, shading:
		imageSize(object, scratch+atExtra, scratch+atExtra+4)
		fetch(&o)
		fill := page.Fill{Box: in.toView.box(&o.bounds).Intersect(c.clipOf(object, in)), Z: c.z, Kind: page.Gradient}
		if kind == image {
			fill.Kind, fill.Pixels = page.Image, float32(o.extra[0])*float32(o.extra[1])
		}
		if fill.Box.Area() > 0 {
			c.Fills = append(c.Fills, fill)
		}
	case form:
		askFill(object)
		fetch(&o)
		inner := holder{
			toView: o.matrix.then(&in.toView), clip: c.clipOf(object, in),
			doubtful:    in.doubtful || o.color[3] < faint || optional(object),
			translucent: in.translucent || o.color[3] < 255,
		}
		for i := range formObjectCount(object) {
			d.readObject(formObject(object, i), &inner)
		}
	}
}

// faint is the opacity, out of 255, under which text may not show.
const faint = 32

// optional reports whether the object is marked as optional content, which may be switched off.
func optional(object uint32) bool {
	for i := range markCount(object) {
		var name struct {
			length uint32
			text   [4]uint16
		}
		markName(markAt(object, i), scratch+4, 8, scratch)
		if fetch(&name); name.length == 6 && name.text[0] == 'O' && name.text[1] == 'C' {
			return true
		}
	}
	return false
}

// clipOf returns a box around the area where the object can show.
func (c *loaded) clipOf(object uint32, in *holder) page.Box {
	box, clip := in.clip, objectClip(object)
	for path := range clipPathCount(clip) {
		count := clipSegmentCount(clip, path)
		if count < 1 || count > 64 {
			continue
		}
		// Objects share their clip paths, so the first segment's address identifies one.
		first := clipSegment(clip, path, 0)
		bounds, known := c.clips[first]
		if !known {
			for i := range uint32(count) {
				segmentPoint(clipSegment(clip, path, int32(i)), scratch+8*i, scratch+8*i+4)
			}
			fetchSlice(scratch, points[:count])
			bounds = around(points[:count])
			c.clips[first] = bounds
		}
		box = box.Intersect(in.toView.box(&bounds))
	}
	return box
}

// textObject is what stands behind a run.
type textObject struct {
	handle uint32
	font   *font
}

func (d *Document) readRun(object uint32, in *holder) {
	const stroke, fillAndStroke, invisible, strokeAndClip, clipOnly = 1, 2, 3, 5, 7
	c := &d.current
	mode := textMode(object)
	if mode == stroke || mode == strokeAndClip {
		askStroke(object)
	} else {
		askFill(object)
	}
	textSize(object, scratch+atExtra)
	var o details
	fetch(&o)
	m, size := o.matrix.then(&in.toView), math.Float32frombits(o.extra[0])
	alongX, alongY := m.a*size, m.b*size
	along := float32(math.Sqrt(float64(alongX*alongX + alongY*alongY)))
	f := d.fontOf(textFont(object))
	run := page.Run{
		Box: in.toView.box(&o.bounds), Z: c.z, Color: o.rgb(), Direction: direction(alongX, alongY),
		Bold: f.bold || mode == fillAndStroke, Italic: f.italic, Mono: f.mono, Substituted: f.substituted,
		Unpainted: mode == invisible || o.color[3] == 0 && mode != fillAndStroke,
		Doubtful:  in.doubtful || o.color[3] < faint || mode == clipOnly || optional(object),
	}
	if along > 0 {
		// The height is measured square to the baseline, and text squeezed to a sliver counts as small.
		run.Size = page.Min(page.Abs(m.a*m.d-m.b*m.c)*size*size/along, 5*along)
	}
	if f.substituted && (o.bounds.Width() < 0.02 || o.bounds.Height() < 0.02) {
		// The built-in fonts lack these glyphs, as they do all of Chinese. PDFium skips text that has no
		// ink, so the object's bounds are worked out again as if it had an outline.
		setTextMode(object, stroke)
		setStrokeWidth(object, 0.1)
		transformObject(object, 1, 0, 0, 1, 0, 0)
		setTextMode(object, mode)
		run.Box = run.Box.Union(page.Box{X0: run.Box.X0, Y0: run.Box.Y0 - run.Size/2, X1: run.Box.X0 + run.Size/2, Y1: run.Box.Y1})
	}
	if shown := run.Box.Intersect(c.clipOf(object, in)); shown.Area() < run.Box.Area()/8 {
		run.Doubtful = true
	}
	c.Runs = append(c.Runs, run)
	c.texts = append(c.texts, textObject{object, f})
}

// direction allows for the few degrees by which a scan's text layer is askew.
func direction(x, y float32) page.Direction {
	const slack = 0.12
	switch {
	case page.Abs(y) <= slack*x:
		return page.Right
	case page.Abs(x) <= slack*y:
		return page.Down
	case page.Abs(y) <= -slack*x:
		return page.Left
	case page.Abs(x) <= -slack*y:
		return page.Up
	}
	return page.Oblique
}
