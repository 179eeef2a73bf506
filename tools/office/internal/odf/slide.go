package odf

import (
	"strconv"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/layout"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// placed is a shape on a slide.
type placed struct {
	box     layout.Box
	element []byte
}

func (c *converter) writeSlides(s *xmlscan.Scanner) {
	selected, err := c.selectParts("page", "slide")
	s.Fail(err)
	count := 0
	c.aside = true
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("footer-decl") || s.Is("header-decl") {
			c.w.Omit("headers and footers of slides")
		}
		if !s.Is("page") {
			continue
		}
		count++
		if selected.Has(count) && (!c.styles.get(pageStyle, s.Attr("style-name")).hidden || !c.w.OmitHidden("hidden slides")) {
			c.writeSlide(s, count)
		}
	}
	c.w.SetProperty(wire.PropertySlides, strconv.Itoa(count))
}

func (c *converter) writeSlide(s *xmlscan.Scanner, number int) {
	var page layout.Box
	st, m := c.styles.get(pageStyle, s.Attr("style-name")), c.masterByName[string(s.Attr("master-page-name"))]
	if m != nil {
		for page = c.styles.pages[m.layout]; m.boxes > 0; m.boxes-- {
			c.w.Omit("text boxes on slide masters and layouts")
		}
	}
	var title plainText
	var shapes []placed
	var heading []byte
	var notes, drawn [][]byte
	animated := false
	var comments []role.Comment
	for depth := s.Depth(); s.Child(depth); {
		switch class := string(s.Attr("class")); {
		case s.Is("notes"):
			// Its other placeholders are the slide's picture and the printed page's margins.
			for s.Child(depth + 1) {
				if class := s.Attr("class"); isShape(s) && (class == nil || string(class) == "notes") {
					if element := s.Capture(); hasText(s, element) {
						notes = append(notes, element)
					}
				}
			}
		case s.Is("annotation"):
			author, text := c.readComment(s)
			comments = append(comments, role.Comment{Author: author, Text: text})
		case s.Is("par") || s.Is("seq") || s.Is("animations"):
			for !animated && s.Descendant(depth+1) {
				animated = s.Attr("targetElement") != nil || s.Attr("shape-id") != nil
			}
		case !isShape(s) || class == "page-number" || string(s.Attr("placeholder")) == "true":
		default:
			element, box := capturePlaced(s)
			switch drawn = append(drawn, element); {
			case box.Outside(page.Width, page.Height) && hasText(s, element) && c.w.OmitHidden("shapes off the slide"):
			case class == "title" && heading == nil:
				heading = element
			default:
				shapes = append(shapes, placed{box, element})
			}
		}
	}
	// Shapes that come, go and move leave every ground unknown.
	if c.onSlide = !animated; c.onSlide {
		c.page = c.slidePage(s, st, m, drawn)
	}
	if heading != nil {
		s.Replay(heading, func(s *xmlscan.Scanner) {
			c.enterShape(s)
			c.appendPlain(s, &title)
			c.setting = setting{}
		})
	}
	c.w.Slide(number, string(title.text))
	layout.Sort(shapes, func(shape placed) layout.Box { return shape.box })
	for _, shape := range shapes {
		c.later = append(c.later, shape.element)
	}
	c.writeLater(s)
	c.w.EndBody()
	if c.onSlide, c.page = false, nil; notes != nil {
		role.Caption(c.w, "Notes:")
		c.w.BeginQuote()
		c.later = notes
		c.writeLater(s)
		c.w.EndQuote()
	}
	role.Comments(c.w, comments)
	c.writeNotes(s)
}

// capturePlaced captures the shape that has just started, and returns its box too.
func capturePlaced(s *xmlscan.Scanner) (element []byte, box layout.Box) {
	if !s.Is("g") && !s.Is("a") {
		box = position(s)
		return s.Capture(), box
	}
	element = s.Capture()
	s.Replay(element, func(s *xmlscan.Scanner) { box = position(s) })
	return element, box
}

// position returns the box of the shape that has just started. A group's is that around its shapes.
func position(s *xmlscan.Scanner) (box layout.Box) {
	if !s.Is("g") && !s.Is("a") {
		return layout.Box{X: length(s.Attr("x")), Y: length(s.Attr("y")), Width: length(s.Attr("width")), Height: length(s.Attr("height"))}
	}
	for depth := s.Depth(); s.Child(depth); {
		if inner := position(s); box == (layout.Box{}) {
			box = inner
		} else if inner != (layout.Box{}) {
			x, y := min(box.X, inner.X), min(box.Y, inner.Y)
			box = layout.Box{X: x, Y: y, Width: max(box.X+box.Width, inner.X+inner.Width) - x, Height: max(box.Y+box.Height, inner.Y+inner.Height) - y}
		}
	}
	return box
}
