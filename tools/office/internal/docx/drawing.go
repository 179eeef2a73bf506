package docx

import (
	"bytes"
	"cmp"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/drawingml"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// picture is what a drawing says of its pictures.
type picture struct {
	description, link string
	present           bool
	// fill is that of the latest shape, if it is known to lie behind all of its text.
	fill paint.Color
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
	*p = picture{fill: p.fill}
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
			p.fill = vmlFill(s)
			c.describe(p, string(s.Attr("alt")))
		case "fill": // A gradient, a picture or an opacity.
			p.fill = paint.Unknown
		case "spPr":
			c.readSurface(s, p)
			continue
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
			element, fill := s.Capture(), p.fill
			c.later = append(c.later, func() { s.Replay(element, func(s *xmlscan.Scanner) { c.textBox(s, fill) }) })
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

// readSurface reads a shape's properties, whose fill may be a picture.
func (c *converter) readSurface(s *xmlscan.Scanner, p *picture) {
	boxy := false
	p.fill = paint.Unknown
	for depth := s.Depth(); s.Child(depth); {
		switch {
		case s.Is("prstGeom"):
			boxy = drawingml.HoldsText(s)
		case s.Is("solidFill") && boxy:
			p.fill = c.styles.fill(s)
		default:
			c.shapes(s, p)
		}
	}
}

// textBox writes a text box. One with no fill may lie over anything.
func (c *converter) textBox(s *xmlscan.Scanner, fill paint.Color) {
	fields, outer := c.fields, c.setting
	c.fields, c.setting = nil, setting{ground: fill.Over(paint.Unknown), inked: true}
	c.story(s)
	c.fields, c.setting = fields, outer
}
