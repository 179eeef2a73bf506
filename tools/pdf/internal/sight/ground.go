package sight

import (
	"math"

	"github.com/cordon/cordon/tools/internal/likeness"
	"github.com/cordon/cordon/tools/pdf/internal/page"
)

const (
	// The fills of a page are indexed in tiles, and a search looks at no more than depth of them.
	tiles = 12
	depth = 400
	// Text this near to the colour under it is put to the test. The margin is for what rendering does to a colour.
	suspectWithin = likeness.Limit + 8
)

// ground is what a page paints besides text.
type ground struct {
	page *page.Page
	// tiles lists, for each tile, the fills that reach into it, in painting order.
	tiles     [][]int32
	imageArea float32
	pictures  int
	// covering gathers the images that covers found over text.
	covering []page.Fill
}

func groundOf(p *page.Page) *ground {
	const icon = 24 // Smaller images are ornaments, in points.
	g := &ground{page: p}
	if len(p.Fills) == 0 {
		return g
	}
	g.tiles = make([][]int32, tiles*tiles)
	for i := range p.Fills {
		f := &p.Fills[i]
		if f.Kind == page.Image {
			if g.imageArea += f.Box.Area(); f.Box.Width() > icon && f.Box.Height() > icon {
				g.pictures++
			}
		}
		for y, lastY := tile(f.Box.Y0, p.Height), tile(f.Box.Y1, p.Height); y <= lastY; y++ {
			for x, lastX := tile(f.Box.X0, p.Width), tile(f.Box.X1, p.Width); x <= lastX; x++ {
				g.tiles[y*tiles+x] = append(g.tiles[y*tiles+x], int32(i))
			}
		}
	}
	return g
}

func tile(at, of float32) int { return int(page.Min(page.Max(at/of*tiles, 0), tiles-1)) }

// near returns the topmost fills that may lie at a point.
func (g *ground) near(x, y float32) []int32 {
	if g.tiles == nil {
		return nil
	}
	all := g.tiles[tile(y, g.page.Height)*tiles+tile(x, g.page.Width)]
	return all[max(len(all)-depth, 0):]
}

func centre(b page.Box) (float32, float32) { return (b.X0 + b.X1) / 2, (b.Y0 + b.Y1) / 2 }

// scanAt reports whether a run is placed as a scan's text is: unpainted on an image, or under one
// that is as large as a scan.
func (g *ground) scanAt(run *page.Run) bool {
	x, y := centre(run.Box)
	for _, i := range g.near(x, y) {
		f := &g.page.Fills[i]
		if f.Kind == page.Image && f.Box.Holds(x, y) && (run.Unpainted || f.Z > run.Z && f.Box.Area() > 0.85*g.page.Width*g.page.Height) {
			return true
		}
	}
	return false
}

// blends reports whether a run may have the colour of what lies under it.
func (g *ground) blends(run *page.Run) bool {
	// Decoding a photograph costs more than all the rest of a page, and light text on one is common.
	const cheapImage, smallPrint = 300_000, 7
	x, y := centre(run.Box)
	near := g.near(x, y)
	for n := len(near) - 1; n >= 0; n-- {
		f := &g.page.Fills[near[n]]
		if f.Z > run.Z || !f.Box.Holds(x, y) {
			continue
		}
		switch f.Kind {
		case page.Solid:
			return alike(f.Color, run.Color)
		case page.Shape:
			if alike(f.Color, run.Color) {
				return true
			}
		case page.Image:
			return alike(page.White, run.Color) && (f.Pixels < cheapImage || run.Size < smallPrint)
		}
	}
	return alike(page.White, run.Color)
}

func alike(a, b page.Color) bool { return likeness.Within(a, b, suspectWithin) }

// covers reports whether something opaque may be painted over part of a run.
func (g *ground) covers(run *page.Run, overlays map[page.Fill]bool) bool {
	if g.tiles == nil {
		return false
	}
	p, box := g.page, run.Box
	row := tile((box.Y0+box.Y1)/2, p.Height) * tiles
	for x, last := tile(box.X0, p.Width), tile(box.X1, p.Width); x <= last; x++ {
		near := g.tiles[row+x]
		for n := len(near) - 1; n >= 0 && n >= len(near)-depth && p.Fills[near[n]].Z > run.Z; n-- {
			f := p.Fills[near[n]]
			common := f.Box.Intersect(box)
			if f.Kind == page.Gradient || common.Height() < 0.8*page.Min(box.Height(), run.Size) || common.Width() < 0.8*page.Min(box.Width(), 1.5*run.Size) {
				continue
			}
			if f.Kind == page.Image {
				if f.Z = 0; overlays[f] {
					continue
				}
				if len(g.covering) < depth {
					g.covering = append(g.covering, f)
				}
			}
			return true
		}
	}
	return false
}

// fit returns the largest scale, up to finest, at which an area takes no more than about the given
// number of pixels, and no side more than OCR programs accept.
func fit(area page.Box, finest, pixels float32) float32 {
	const longestSide = 16000
	scale := page.Min(finest, float32(math.Sqrt(float64(pixels/page.Max(area.Area(), 1)))))
	return page.Min(scale, longestSide/page.Max(page.Max(area.Width(), area.Height()), 1))
}

// ScanScale returns the pixels a point at which to render a page for OCR. It follows the resolution
// of the page's largest image, since more pixels than the scanner made add nothing.
func ScanScale(p *page.Page) float32 {
	const coarsest, finest, mostPixels = 200.0 / 72, 300.0 / 72, 12 << 20
	var largest page.Fill
	for _, f := range p.Fills {
		if f.Kind == page.Image && f.Box.Area() > largest.Box.Area() {
			largest = f
		}
	}
	scale := float32(finest)
	if largest.Pixels > 0 {
		scale = page.Min(page.Max(float32(math.Sqrt(float64(largest.Pixels/largest.Box.Area()))), coarsest), finest)
	}
	return fit(p.Bounds(), scale, mostPixels)
}
