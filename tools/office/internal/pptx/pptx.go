// Package pptx converts PresentationML presentations.
package pptx

import (
	"slices"
	"strconv"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/drawingml"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/output"
	"github.com/cordon/cordon/tools/office/internal/role"
)

type presentation struct {
	w             *output.Writer
	pkg           *opc.Package
	part          *opc.Part
	width, height int
	templates     map[string]*page
	defaults      drawingml.Levels
	authors       map[string]string
}

// Convert writes the selected slides of the presentation in part, at whose root element s stands.
// Errors go to s and pkg.
func Convert(w *output.Writer, pkg *opc.Package, part *opc.Part, s *xmlscan.Scanner, selection string) {
	p := &presentation{w: w, pkg: pkg, part: part, templates: map[string]*page{}}
	var slides []string
	for s.Child(1) {
		if s.Is("sldSz") {
			p.width, p.height = s.Int("cx", 0), s.Int("cy", 0)
		} else if s.Is("defaultTextStyle") {
			p.defaults.Read(s)
		} else if s.Is("sldIdLst") {
			for s.Child(2) {
				slides = append(slides, part.Link(s, "id").Part)
			}
		}
	}
	pkg.Fail(s.Err())
	w.SetProperty(wire.PropertySlides, strconv.Itoa(len(slides)))
	selected, err := doc.Select(selection, "slide", len(slides), nil)
	pkg.Fail(err)
	for i, name := range slides {
		if name == "" {
			w.Omit("slides with no content in the file")
		} else if selected.Has(i+1) && pkg.Err() == nil {
			p.writeSlide(i+1, p.readPage(name))
		}
	}
}

func (p *presentation) writeSlide(number int, slide *page) {
	if slide.hidden && p.w.OmitHidden("hidden slides") {
		return
	}
	layout := p.template(slide.Part.Related("slideLayout"))
	master := p.template(layout.Part.Related("slideMaster"))
	for _, shape := range slide.shapes {
		inherit(shape, layout, master)
	}
	p.draw(slide, layout, master)
	title := ""
	slide.shapes = slices.DeleteFunc(slide.shapes, func(shape *drawingml.Shape) bool {
		switch {
		case shape.Role == "sldNum":
			return true
		case !shape.Rotated && shape.Box.Outside(p.width, p.height) && !shape.Blank() && p.w.OmitHidden("shapes off the slide"):
			return true
		case isTitle(shape.Role) && title == "" && !shape.Hidden:
			title = slide.Plain(&shape.Text)
			return true
		}
		return false
	})
	p.w.Slide(number, title)
	slide.WriteShapes(slide.shapes)
	p.w.EndBody()
	p.writeNotes(slide.Part.Related("notesSlide"))
	for _, link := range slide.Part.Links {
		if link.Kind == "comments" {
			p.pkg.ReadOptional(link.Part, func(s *xmlscan.Scanner) { p.writeComments(s, slide) })
		}
	}
}

func (p *presentation) writeNotes(name string) {
	if name == "" {
		return
	}
	notes := p.readPage(name)
	// The other placeholders are the slide's picture and the printed page's margins.
	shapes := slices.DeleteFunc(notes.shapes, func(shape *drawingml.Shape) bool {
		return shape.Role != "body" && shape.Role != "" || shape.Blank()
	})
	if len(shapes) > 0 {
		role.Caption(p.w, "Notes:")
		p.w.BeginQuote()
		notes.WriteShapes(shapes)
		p.w.EndQuote()
	}
}

// writeComments reads both the older comments, which are plain text, and the newer, which have replies.
func (p *presentation) writeComments(s *xmlscan.Scanner, slide *page) {
	if p.authors == nil {
		p.authors = map[string]string{}
		for _, kind := range [...]string{"commentAuthors", "authors"} {
			p.pkg.ReadOptional(p.part.Related(kind), func(s *xmlscan.Scanner) {
				for s.Child(1) {
					p.authors[string(s.Attr("id"))] = string(s.Attr("name"))
				}
			})
		}
	}
	var all []role.Comment
	// A comment's replies come before its own text, so the open one is kept by depth.
	open := map[int]int{}
	for s.Descendant(1) {
		switch i, within := open[s.Depth()-1]; {
		case s.Is("cm") || s.Is("reply"):
			open[s.Depth()], all = len(all), append(all, role.Comment{Author: p.authors[string(s.Attr("authorId"))]})
		case within && s.Is("text"):
			all[i].Text = string(s.AppendText(nil))
		case within && s.Is("txBody"):
			text := slide.ReadText(s)
			all[i].Text = slide.Plain(&text)
		}
	}
	role.Comments(p.w, all)
}
