package pptx

import (
	"cmp"
	"slices"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/drawingml"
	"github.com/cordon/cordon/tools/office/internal/opc"
)

// page is a slide, its notes, or a layout or master that slides build on.
type page struct {
	drawingml.Reader
	shapes []*drawingml.Shape
	hidden bool
	// body holds a master's bullets for its content placeholders.
	body drawingml.Bullets
}

func (p *presentation) readPage(name string) *page {
	out := &page{Reader: drawingml.Reader{W: p.w, Package: p.pkg, Part: p.pkg.Part(name)}}
	p.pkg.ReadOptional(name, func(s *xmlscan.Scanner) {
		out.hidden = opc.False(s.Attr("show"))
		for s.Descendant(1) {
			if s.Is("spTree") {
				out.shapes = out.ReadShapes(s)
			} else if s.Is("bodyStyle") {
				out.body.Read(s)
			}
		}
	})
	return out
}

// template returns a layout or a master, with only its placeholders.
func (p *presentation) template(name string) *page {
	if name == "" {
		return &page{Reader: drawingml.Reader{Part: new(opc.Part)}}
	}
	if p.templates[name] == nil {
		t := p.readPage(name)
		t.shapes = slices.DeleteFunc(t.shapes, func(shape *drawingml.Shape) bool {
			if shape.Role == "" && !shape.Text.Blank() {
				p.w.Omit("text boxes on slide masters and layouts")
			}
			return shape.Role == ""
		})
		p.templates[name] = t
	}
	return p.templates[name]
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

// inherit gives a placeholder the position and the bullets of its layout and its master.
func (p *presentation) inherit(shape *drawingml.Shape, layout *page) {
	if shape.Role == "" {
		return
	}
	role := masterRole(shape.Role)
	from := func(t *page, matches func(*drawingml.Shape) bool) bool {
		i := slices.IndexFunc(t.shapes, func(s *drawingml.Shape) bool { return masterRole(s.Role) == role && matches(s) })
		if i >= 0 {
			shape.Box = cmp.Or(shape.Box, t.shapes[i].Box)
			shape.Text.Bullets.Inherit(&t.shapes[i].Text.Bullets)
		}
		return i >= 0
	}
	if !from(layout, func(s *drawingml.Shape) bool { return s.Index == shape.Index }) {
		from(layout, func(s *drawingml.Shape) bool { return s.Role == shape.Role })
	}
	master := p.template(layout.Part.Related("slideMaster"))
	if from(master, func(*drawingml.Shape) bool { return true }); role == "body" && shape.Role != "subTitle" {
		shape.Text.Bullets.Inherit(&master.body)
	}
}
