package pptx

import (
	"slices"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/drawingml"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// page is a slide, its notes, or a layout or master that slides build on.
type page struct {
	drawingml.Reader
	shapes []*drawingml.Shape
	hidden bool
	// titles and body hold a master's styles for its title and its content placeholders.
	titles, body drawingml.Levels

	background drawingml.Fill
	// colors is nil unless the page has a colour map of its own.
	colors drawingml.ColorMap
	theme  *drawingml.Theme
	// bare is set if the shapes of the page that it builds on do not show.
	bare bool
	// animated is set if shapes come and go, and restless if they also move or change colour.
	animated, restless bool
}

func (p *presentation) readPage(name string) *page {
	out := &page{Reader: drawingml.Reader{W: p.w, Package: p.pkg, Part: p.pkg.Part(name)}}
	out.theme = drawingml.NewTheme(p.pkg, out.Part)
	p.pkg.ReadOptional(name, func(s *xmlscan.Scanner) {
		out.hidden, out.bare = opc.False(s.Attr("show")), opc.False(s.Attr("showMasterSp"))
		for s.Descendant(1) {
			switch string(s.Name()) {
			case "spTree":
				out.shapes = out.ReadShapes(s)
			case "titleStyle":
				out.titles.Read(s)
			case "bodyStyle":
				out.body.Read(s)
			case "bg":
				for depth := s.Depth(); !out.background.IsSet() && s.Descendant(depth); {
					out.background.Read(s)
				}
			case "clrMap", "overrideClrMapping":
				out.colors = drawingml.ReadColorMap(s)
			case "spTgt":
				out.animated = true
			case "animClr", "animMotion", "animScale":
				out.restless = true
			}
		}
	})
	return out
}

// template returns a layout or a master.
func (p *presentation) template(name string) *page {
	if name == "" {
		part := new(opc.Part)
		return &page{Reader: drawingml.Reader{Part: part}, theme: drawingml.NewTheme(p.pkg, part)}
	}
	if p.templates[name] == nil {
		p.templates[name] = p.readPage(name)
		for _, shape := range p.templates[name].shapes {
			if shape.Role == "" && !shape.Text.Blank() {
				p.w.Omit("text boxes on slide masters and layouts")
			}
		}
	}
	return p.templates[name]
}

// draw marks the runs of a slide that have the colour of what lies behind them.
func (p *presentation) draw(slide, layout, master *page) {
	if slide.restless {
		return
	}
	canvas := drawingml.Canvas{Palette: drawingml.Palette{Theme: master.theme}, Defaults: &p.defaults, Animated: slide.animated}
	var background *drawingml.Fill
	for _, from := range [...]*page{master, layout, slide} {
		if from.colors != nil {
			canvas.Map = from.colors
		}
		if from.background.IsSet() {
			background = &from.background
		}
		if from.Part.Related("themeOverride") != "" {
			canvas.Theme = slide.theme // It has no part, so its colours are unknown.
		}
	}
	if canvas.Scene.Page = paint.White; background != nil {
		if color, opaque := canvas.Fill(background); opaque {
			canvas.Scene.Page = color.Over(paint.White)
		} else {
			canvas.Scene.Page = paint.Either(paint.White, color)
		}
	}
	if !slide.bare {
		if !layout.bare {
			canvas.DrawBehind(master.shapes)
		}
		canvas.DrawBehind(layout.shapes)
	}
	canvas.Draw(slide.shapes)
}

func isTitle(role string) bool { return role == "title" || role == "ctrTitle" }

// masterRole returns the role of the master's placeholder that one with this role builds on.
func masterRole(role string) string {
	switch role {
	case "title", "ctrTitle":
		return "title"
	case "dt", "ftr", "hdr", "sldNum":
		return role
	}
	return "body"
}

// inherit gives a placeholder the position and the look of its layout and its master.
func inherit(shape *drawingml.Shape, layout, master *page) {
	if shape.Role == "" {
		return
	}
	role := masterRole(shape.Role)
	from := func(t *page, matches func(*drawingml.Shape) bool) bool {
		i := slices.IndexFunc(t.shapes, func(s *drawingml.Shape) bool { return s.Role != "" && masterRole(s.Role) == role && matches(s) })
		if i >= 0 {
			shape.Inherit(t.shapes[i])
		}
		return i >= 0
	}
	if !from(layout, func(s *drawingml.Shape) bool { return s.Index == shape.Index }) {
		from(layout, func(s *drawingml.Shape) bool { return s.Role == shape.Role })
	}
	switch from(master, func(*drawingml.Shape) bool { return true }); {
	case role == "title":
		shape.Text.Levels.InheritLetters(&master.titles)
	case shape.Role == "subTitle":
		shape.Text.Levels.InheritLetters(&master.body)
	case role == "body":
		shape.Text.Levels.Inherit(&master.body)
	}
}
