// Package sight decides which of a page's text a reader sees, and whether the page is a scan.
//
// Geometry settles the plain cases. Text that only may be hidden is put to the test: the page is
// rendered with it and without it, and a glyph that changes no pixel does not show.
package sight

import (
	"slices"
	"unicode/utf8"

	"github.com/cordon/cordon/tools/internal/likeness"
	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// Reason says why text does not show.
type Reason uint8

// The reasons. The zero value is for text that shows.
const (
	Unpainted Reason = iota + 1
	Tiny
	OffPage
	// Blends is text in the colour of its background.
	Blends
	// Obscured is text that is covered, clipped, transparent, or in a layer that is switched off.
	Obscured
	reasons
)

// Renderer draws the page at hand.
type Renderer interface {
	// Render draws an area at scale pixels a point, without some runs, and reports success.
	Render(into *page.Bitmap, area page.Box, scale float32, without []int32) bool
}

// Verdict is what a [Judge] found on a page.
type Verdict struct {
	// Hidden counts, by reason, the stretches of text that do not show.
	Hidden [reasons]int
	// Scan is set when the page's content can be read only from a picture of it.
	Scan bool
	// Pictures counts the page's images, unless they are the page itself.
	Pictures int
}

// Judge examines the pages of one document.
type Judge struct {
	Renderer Renderer
	// KeepHidden leaves hidden text in the page.
	KeepHidden bool

	// overlays holds images that were found to let text show through, such as a watermark.
	overlays      map[page.Fill]bool
	with, without page.Bitmap
	runs          []finding
	glyphs        []Reason
}

// finding is what geometry says about a run.
type finding struct {
	reason Reason
	// suspect is set when only rendering can confirm the reason.
	suspect bool
	garbled bool
}

const (
	// smallest is the size, in points, of the smallest text that can be read.
	smallest = 2
	// scanShare is the part of a page that the images of a scan cover at least.
	scanShare = 0.5
)

// Examine takes out of the page the glyphs that do not show. Those whose fonts do not say what they
// mean become U+FFFD.
func (j *Judge) Examine(p *page.Page) Verdict {
	var v Verdict
	ground := groundOf(p)
	layer := hasTextLayer(p, ground)
	j.runs = append(j.runs[:0], make([]finding, len(p.Runs))...)
	for i := range p.Runs {
		j.runs[i] = j.examineRun(p, &p.Runs[i], ground, layer)
	}
	j.glyphs = append(j.glyphs[:0], make([]Reason, len(p.Glyphs))...)
	j.test(p, ground)
	j.findGarbled(p)

	var kept, shown, inBody, garbled int
	var previous Reason
	for i := range p.Glyphs {
		g := &p.Glyphs[i]
		f, reason := j.runs[g.Run], j.glyphs[i]
		if !f.suspect {
			reason = f.reason
		}
		if !(g.Box.X1 >= 0 && g.Box.X0 <= p.Width && g.Y >= 0 && g.Box.Y0 <= p.Height && g.Y-p.Runs[g.Run].Size/2 <= p.Height) && (g.Rune != ' ' || reason != 0) {
			reason = OffPage
		}
		if g.Rune != ' ' {
			if reason != 0 && reason != previous {
				v.Hidden[reason]++
			}
			switch previous = reason; {
			case reason != 0:
			case f.garbled:
				garbled++
			case g.Y > 0.12*p.Height && g.Y < 0.88*p.Height:
				shown, inBody = shown+1, inBody+1
			default:
				shown++
			}
		}
		if f.garbled && g.Rune != ' ' {
			g.Rune = utf8.RuneError
		}
		if reason == 0 || j.KeepHidden {
			if kept != i {
				p.Glyphs[kept] = *g
			}
			kept++
		}
	}
	p.Glyphs = p.Glyphs[:kept]

	const stamp, logo, outlines = 200, 0.01, 400
	share := ground.imageArea / (p.Width * p.Height)
	v.Scan = garbled > 2*shown && garbled > 20 ||
		shown == 0 && (share > logo || p.Curves > outlines) ||
		// Scanners and clerks stamp a line of text on a scan's edge.
		!layer && inBody == 0 && shown < stamp && share > 0.8
	if !v.Scan && !layer {
		v.Pictures = ground.pictures
	}
	return v
}

// hasTextLayer reports whether the page is a scan with the recognised text laid over or under it.
// On any other page, text that is not painted is hidden text.
func hasTextLayer(p *page.Page, ground *ground) bool {
	if ground.imageArea == 0 {
		return false
	}
	onImage := make([]bool, len(p.Runs))
	for i := range p.Runs {
		onImage[i] = ground.scanAt(&p.Runs[i])
	}
	layer, painted := 0, 0
	for i := range p.Glyphs {
		if run := p.Glyphs[i].Run; onImage[run] {
			layer++
		} else if !p.Runs[run].Unpainted {
			painted++
		}
	}
	return layer > 0 && (painted == 0 || layer > painted && ground.imageArea >= scanShare*p.Width*p.Height)
}

func (j *Judge) examineRun(p *page.Page, run *page.Run, ground *ground, layer bool) finding {
	switch {
	case layer && ground.scanAt(run):
		return finding{}
	case run.Unpainted:
		return finding{reason: Unpainted}
	case !(run.Size >= smallest):
		return finding{reason: Tiny}
	case run.Box.Intersect(p.Bounds()).Area() == 0:
		return finding{} // Its glyphs are off the page, or blank.
	case ground.blends(run):
		return finding{reason: Blends, suspect: true}
	case run.Doubtful || ground.covers(run, j.overlays):
		return finding{reason: Obscured, suspect: true}
	}
	return finding{}
}

// test renders the suspect runs, and sets the reason of each of their glyphs that makes no mark.
func (j *Judge) test(p *page.Page, ground *ground) {
	const finest, mostPixels = 1.5, 2 << 20
	var (
		suspects []int32
		area     page.Box
	)
	for i, f := range j.runs {
		if f.suspect {
			if suspects = append(suspects, int32(i)); len(suspects) == 1 {
				area = p.Runs[i].Box
			}
			area = area.Union(p.Runs[i].Box)
		}
	}
	if suspects == nil {
		return
	}
	area = page.Box{X0: area.X0 - 2, Y0: area.Y0 - 2, X1: area.X1 + 2, Y1: area.Y1 + 2}.Intersect(p.Bounds())
	scale := fit(area, finest, mostPixels)
	rendered := j.Renderer.Render(&j.with, area, scale, nil) && j.Renderer.Render(&j.without, area, scale, suspects)
	obscured := false
	for i := range p.Glyphs {
		g := &p.Glyphs[i]
		f := j.runs[g.Run]
		if !f.suspect {
			continue
		}
		run := &p.Runs[g.Run]
		switch {
		case f.reason == Obscured && run.Substituted && g.Rune > 0x24F:
			// The built-in fonts lack this glyph, so it would make no mark in any case.
		case g.Rune == ' ':
			if i > 0 {
				j.glyphs[i] = j.glyphs[i-1]
			}
		case !rendered || !j.marks(core(g, run), area, scale, f.reason):
			j.glyphs[i], obscured = f.reason, obscured || f.reason == Obscured
		}
	}
	j.spareStrays(p)
	if rendered && !obscured {
		if j.overlays == nil {
			j.overlays = map[page.Fill]bool{}
		}
		for _, image := range ground.covering {
			j.overlays[image] = true
		}
	}
}

// spareStrays keeps one or two unmarked glyphs amid a run that shows. They are thin or blank.
func (j *Judge) spareStrays(p *page.Page) {
	shows := func(i int, run int32) bool {
		return i >= 0 && i < len(p.Glyphs) && p.Glyphs[i].Run == run && j.glyphs[i] == 0
	}
	for from := 0; from < len(p.Glyphs); from++ {
		to, run := from, p.Glyphs[from].Run
		for to < len(p.Glyphs) && j.glyphs[to] != 0 && p.Glyphs[to].Run == run {
			to++
		}
		if to-from <= 2 && (shows(from-1, run) || shows(to, run)) {
			clear(j.glyphs[from:to])
		}
		from = max(from, to-1)
	}
}

// core returns the part of a glyph's box that the lines above and below do not reach.
func core(g *page.Glyph, run *page.Run) page.Box {
	box := g.Box
	if run.Direction == page.Right {
		box.Y0, box.Y1 = page.Max(box.Y0, g.Y-0.8*run.Size), page.Min(box.Y1, g.Y+0.2*run.Size)
	}
	return box
}

// marks reports whether the two renderings of an area differ within a box.
func (j *Judge) marks(box, area page.Box, scale float32, suspected Reason) bool {
	// Thin strokes render fainter than their colour, so only text already near its background is held to more.
	contrast := 12
	if suspected == Blends {
		contrast = likeness.Limit
	}
	if box = box.Intersect(area); !(box.X0 <= box.X1 && box.Y0 <= box.Y1) {
		return false
	}
	width := j.with.Width
	x0, x1 := int((box.X0-area.X0)*scale), min(int((box.X1-area.X0)*scale)+1, width)
	y0, y1 := int((box.Y0-area.Y0)*scale), min(int((box.Y1-area.Y0)*scale)+1, j.with.Height)
	for y := y0; y < y1 && x0 < x1; y++ {
		with, without := j.with.Pixels[y*width+x0:y*width+x1], j.without.Pixels[y*width+x0:y*width+x1]
		for x, level := range with {
			if change := int(level) - int(without[x]); change > contrast || change < -contrast {
				return true
			}
		}
	}
	return false
}

// findGarbled finds out whether the page's raw character codes happen to be text, as they often are.
func (j *Judge) findGarbled(p *page.Page) {
	if !slices.ContainsFunc(p.Runs, func(run page.Run) bool { return run.Unmapped }) {
		return
	}
	var all, plausible, letters, vowels int
	for i := range p.Glyphs {
		g := &p.Glyphs[i]
		if !p.Runs[g.Run].Unmapped || g.Rune == ' ' {
			continue
		}
		all++
		switch r := g.Rune | 0x20; {
		case r >= 'a' && r <= 'z':
			plausible, letters = plausible+1, letters+1
			if r == 'a' || r == 'e' || r == 'i' || r == 'o' || r == 'u' {
				vowels++
			}
		case g.Rune >= ',' && g.Rune <= ':':
			plausible++
		}
	}
	if 4*plausible >= 3*all && (letters < 20 || 4*vowels >= letters) {
		return
	}
	for i := range p.Runs {
		j.runs[i].garbled = p.Runs[i].Unmapped
	}
}
