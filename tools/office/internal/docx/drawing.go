package docx

import (
	"bytes"
	"cmp"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/drawingml"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/opc"
)

// picture is what a drawing says of its pictures.
type picture struct {
	description, link string
	present           bool
}

// drawing reads a DrawingML or VML drawing. Its description goes in the line, and its text after
// the paragraph.
func (c *converter) drawing(s *xmlscan.Scanner, format look.Flag) {
	if c.inInstruction() || format&look.Vanished != 0 && c.w.OmitHidden("hidden shapes") {
		return
	}
	var p picture
	c.shapes(s, &p)
	c.writePicture(&p)
}

func (c *converter) writePicture(p *picture) {
	if p.description != "" {
		c.begin()
	}
	if p.present || p.description != "" {
		c.w.SetLink(cmp.Or(p.link, c.target()))
		c.w.Image(p.description, "")
	}
	*p = picture{}
}

func (c *converter) shapes(s *xmlscan.Scanner, p *picture) {
	reader := drawingml.Reader{W: c.w, Package: c.pkg, Part: c.part}
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "docPr", "cNvPr":
			if opc.True(s.Attr("hidden")) && c.w.OmitHidden("hidden shapes") {
				return
			}
			c.describe(p, drawingml.Description(s))
		case "shape", "rect", "roundrect", "oval", "group":
			style := s.Attr("style")
			if bytes.Contains(style, []byte("visibility:hidden")) && c.w.OmitHidden("hidden shapes") {
				continue
			}
			c.backdrop = c.backdrop || bytes.Contains(style, []byte("absolute"))
			c.describe(p, string(s.Attr("alt")))
		case "anchor":
			c.backdrop = true
		case "hlinkClick":
			p.link = c.part.Link(s, "id").URL
		case "blip", "imagedata":
			if p.present = true; c.part.Link(s, "link").URL+c.part.Link(s, "id").URL != "" {
				c.w.Omit("linked files")
			}
		case "OLEObject", "objectEmbed", "objectLink", "control":
			p.present = false // The picture only stands for the object.
			c.w.Omit("embedded objects")
		case "txbxContent":
			element := s.Capture()
			c.later = append(c.later, func() { s.Replay(element, c.textBox) })
			continue
		case "txBody":
			text := reader.ReadText(s)
			c.later = append(c.later, func() { reader.WriteText(&text) })
			continue
		case "textpath":
			if text := string(s.Attr("string")); text != "" {
				c.later = append(c.later, func() { c.w.Paragraph(); c.w.Text(text) })
			}
		case "chart":
			part := c.part.Link(s, "id").Part
			c.later = append(c.later, func() { reader.WriteChart(part) })
		case "relIds":
			part := c.part.Link(s, "dm").Part
			c.later = append(c.later, func() { reader.WriteDiagram(part) })
		case "AlternateContent":
			if !opc.Choose(s) {
				continue
			}
		}
		c.shapes(s, p)
	}
}

// describe takes the description of a drawing, or of the next picture in a group.
func (c *converter) describe(p *picture, description string) {
	if p.present {
		c.writePicture(p)
	}
	p.description = cmp.Or(p.description, description)
}

func (c *converter) textBox(s *xmlscan.Scanner) {
	fields := c.fields
	c.fields = nil
	c.boxes++
	c.story(s)
	c.boxes--
	c.fields = fields
}
