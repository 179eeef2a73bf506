package pdfium

import "github.com/cordon/cordon/tools/pdf/internal/page"

const (
	// maxSegments bounds a path that is searched for rules. A longer one is a drawing.
	maxSegments = scratchSize / 8
	// maxThickness is the widest filled rectangle that counts as a line.
	maxThickness = 3.2
)

type point struct{ x, y float32 }

// Buffers for the path at hand.
var (
	points [maxSegments]point
	steps  [maxSegments]int32
)

const lineTo, curveTo, moveTo = 0, 1, 2

func around(points []point) page.Box {
	box := page.Box{X0: points[0].x, Y0: points[0].y, X1: points[0].x, Y1: points[0].y}
	for _, p := range points[1:] {
		box = box.Union(page.Box{X0: p.x, Y0: p.y, X1: p.x, Y1: p.y})
	}
	return box
}

// readPath finds the rules, bullets and painted areas in a path.
func (c *loaded) readPath(object uint32, in *holder) {
	pathMode(object, scratch+atExtra, scratch+atExtra+4)
	askFill(object)
	var o details
	fetch(&o)
	filled, stroked := o.extra[0] != 0 && o.color[3] > 0, o.extra[1] != 0
	bounds, count := in.toView.box(&o.bounds), pathSegmentCount(object)
	if !filled && !stroked || count < 2 {
		return
	}
	if filled && count > 8 {
		c.Curves += int(count)
	}
	w, h := bounds.Width(), bounds.Height()
	if n := len(c.Ticks); n > 0 && count != 5 && bounds.Intersect(c.Ticks[n-1].Box).Area() > page.Max(bounds.Area()/2, 8) {
		c.Ticks[n-1].Marked = true
		return
	}
	if w < 7 && h < 7 {
		if w > 1.8 && page.Abs(w-h) < 0.2*w && count > 3 && (stroked || o.rgb() != page.White) {
			c.Dots = append(c.Dots, bounds)
		}
		if page.Min(w, h) > maxThickness || page.Max(w, h) < 2 || count > 5 {
			return
		}
	}
	fill := page.Fill{Box: bounds, Z: c.z, Color: o.rgb(), Kind: page.Shape}
	if count > maxSegments {
		if filled {
			c.Fills = append(c.Fills, fill)
		}
		return
	}
	for i := range uint32(count) {
		segment := pathSegment(object, int32(i))
		segmentPoint(segment, scratch+8*i, scratch+8*i+4)
		steps[i] = segmentType(segment)
	}
	fetchSlice(scratch, points[:count])
	m := o.matrix.then(&in.toView)
	for i := range points[:count] {
		points[i].x, points[i].y = m.apply(points[i].x, points[i].y)
	}
	clip := c.clipOf(object, in)
	for start, end := int32(0), int32(1); start < count; start, end = end, end+1 {
		for end < count && steps[end] != moveTo {
			end++
		}
		part := points[start:end]
		if stroked && w >= 7 && w < 18 && page.Abs(w-h) < 1 && count == 5 && upright(part) && (!filled || fill.Color == page.White) {
			c.Ticks = append(c.Ticks, page.Tick{Box: around(part)})
		}
		if stroked {
			c.addEdges(part, steps[start:end], clip)
		}
		if !filled || len(part) < 3 {
			continue
		}
		box := around(part)
		if page.Min(box.Width(), box.Height()) <= maxThickness {
			if !stroked && len(part) <= 8 {
				c.addRule(box, clip)
			}
			continue
		}
		fill.Box, fill.Kind = box.Intersect(clip), page.Shape
		// A rectangle beside others in one path may be a hole.
		if int32(len(part)) == count && upright(part) && !in.translucent && objectTransparent(object) == 0 {
			fill.Kind = page.Solid
		}
		if fill.Box.Area() > 0 {
			c.Fills = append(c.Fills, fill)
		}
	}
}

// upright reports whether the points are the corners of an upright rectangle.
func upright(part []point) bool {
	for i := 1; i < len(part); i++ {
		if page.Abs(part[i].x-part[i-1].x) > 0.1 && page.Abs(part[i].y-part[i-1].y) > 0.1 {
			return false
		}
	}
	return len(part) == 4 || len(part) == 5
}

func (c *loaded) addEdges(part []point, steps []int32, clip page.Box) {
	for i := 1; i < len(part); i++ {
		if steps[i] == lineTo && (page.Abs(part[i].x-part[i-1].x) < 1 || page.Abs(part[i].y-part[i-1].y) < 1) {
			c.addRule(around(part[i-1:i+1]), clip)
		}
	}
}

func (c *loaded) addRule(box, clip page.Box) {
	// A border often lies just outside the area that clips it.
	box = box.Intersect(page.Box{X0: clip.X0 - 1, Y0: clip.Y0 - 1, X1: clip.X1 + 1, Y1: clip.Y1 + 1})
	if w, h := box.Width(), box.Height(); w >= 0 && h >= 0 && page.Max(w, h) >= 2 {
		c.Rules = append(c.Rules, box)
	}
}
