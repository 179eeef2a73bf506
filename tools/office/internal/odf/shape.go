package odf

import (
	"bytes"
	"cmp"
	"path"
	"strings"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/equation"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/role"
)

func isShape(s *xmlscan.Scanner) bool {
	switch string(s.Name()) {
	case "frame", "custom-shape", "g", "rect", "ellipse", "circle", "line", "polyline", "polygon", "regular-polygon", "path",
		"connector", "caption", "measure":
		return true
	case "a":
		return bytes.HasSuffix(s.Space(), []byte(":drawing:1.0"))
	}
	return false
}

// figure is what a shape shows that fits within a line.
type figure struct {
	description, formula, link string
	picture                    bool
	// blocks is set if it has text, a table or an object that is no formula.
	blocks bool
}

// anchor takes a shape within a paragraph. A picture or a formula goes in the line, and anything
// larger after the paragraph.
func (c *converter) anchor(s *xmlscan.Scanner, format look.Flag, link string) {
	if (format&look.Vanished != 0 || c.paragraph.vanished) && c.w.OmitHidden("hidden shapes") {
		return
	}
	element, f := s.Capture(), figure{link: link}
	if s.Replay(element, func(s *xmlscan.Scanner) { c.survey(s, &f) }); f.blocks || c.paragraph.plain != nil {
		c.later = append(c.later, element)
		return
	}
	if f.description+f.formula != "" {
		c.begin()
	}
	c.writeFigure(&f)
	c.paragraph.spaced = false
}

// survey reads the shape that has just started for what fits within a line.
func (c *converter) survey(s *xmlscan.Scanner, f *figure) {
	if s.Is("a") {
		f.link = string(s.Attr("href"))
	}
	f.blocks = f.blocks || s.Is("g")
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "title":
			f.description = cmp.Or(f.description, string(s.AppendText(nil)))
		case "desc":
			f.description = cmp.Or(string(s.AppendText(nil)), f.description)
		case "image":
			f.picture = true
			f.blocks = f.blocks || isLinked(s)
			for s.Child(depth + 1) {
				f.blocks = f.blocks || s.Is("p") && len(s.AppendText(nil)) > 0
			}
		case "object":
			c.enterObject(s, func(s *xmlscan.Scanner) {
				if s.Is("math") {
					f.formula = equation.FromMathML(s)
				}
			})
			f.blocks = f.blocks || f.formula == ""
		case "text-box", "table", "p", "h", "list", "object-ole", "plugin", "applet", "floating-frame":
			f.blocks = true
		default:
			if isShape(s) {
				c.survey(s, f)
			}
		}
	}
}

// isLinked reports whether the element that has just started refers to a file outside the document.
func isLinked(s *xmlscan.Scanner) bool {
	href := s.Attr("href")
	return bytes.IndexByte(href, ':') >= 0 || bytes.HasPrefix(href, []byte("../")) || bytes.HasPrefix(href, []byte("/"))
}

func (c *converter) writeFigure(f *figure) {
	if f.formula != "" {
		c.w.Math(f.formula)
	} else if f.picture || f.description != "" {
		c.w.SetLink(f.link)
		c.w.Image(f.description, "")
		c.w.SetLink("")
	}
}

// writeShape writes the shape that has just started as blocks.
func (c *converter) writeShape(s *xmlscan.Scanner) { c.writeLinkedShape(s, "") }

func (c *converter) writeLinkedShape(s *xmlscan.Scanner, link string) {
	if string(s.Attr("display")) == "none" && c.w.OmitHidden("hidden shapes") {
		return
	}
	if s.Is("a") {
		link = string(s.Attr("href"))
	}
	outer, around := c.lists.open, c.setting
	c.lists.open = list{}
	c.enterShape(s)
	// A frame's picture only stands in for the table or the object before it.
	f, replaced := figure{link: link}, false
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "title":
			f.description = cmp.Or(f.description, string(s.AppendText(nil)))
		case "desc":
			f.description = cmp.Or(string(s.AppendText(nil)), f.description)
		case "image":
			if f.picture = !replaced; isLinked(s) {
				c.w.Omit("linked files")
			}
			c.story(s)
		case "text-box":
			c.story(s)
		case "object":
			replaced = true
			if !c.enterObject(s, c.writeObject) {
				c.w.Omit("embedded objects")
			}
		case "object-ole", "plugin", "applet", "floating-frame":
			replaced = true
			c.w.Omit("embedded objects")
		case "table":
			replaced = true
			c.writeTable(s)
		default:
			if isShape(s) {
				c.writeLinkedShape(s, link)
			} else {
				c.block(s)
			}
		}
	}
	c.wrapper.Close()
	c.w.Paragraph()
	c.writeFigure(&f)
	c.lists.open, c.setting = outer, around
}

// enterObject calls read at the root of the object that has just started, which is inline or a part
// of the package. It reports whether there is one. An object's own objects are not entered.
func (c *converter) enterObject(s *xmlscan.Scanner, read func(*xmlscan.Scanner)) bool {
	if c.inObject {
		return false
	}
	c.inObject = true
	defer func() { c.inObject = false }()
	if folder := string(s.Attr("href")); folder != "" {
		part := path.Join(strings.TrimPrefix(folder, "#"), contentPart)
		if c.pkg == nil || part == contentPart || !c.pkg.Has(part) {
			return false
		}
		c.pkg.ReadOptional(part, read)
		return true
	}
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("math") || s.Is("document") {
			read(s)
			return true
		}
	}
	return false
}

func (c *converter) formula(s *xmlscan.Scanner) {
	c.w.Paragraph()
	c.w.DisplayMath(equation.FromMathML(s))
}

// writeObject writes a formula, or a chart as its title and its data.
func (c *converter) writeObject(s *xmlscan.Scanner) {
	if s.Is("math") {
		c.formula(s)
		return
	}
	for depth := s.Depth(); s.Descendant(depth); {
		if s.Is("body") && s.Child(s.Depth()) && s.Is("chart") && s.Child(s.Depth()) {
			c.writeChart(s)
			return
		}
	}
	c.w.Omit("embedded objects")
}

func (c *converter) writeChart(s *xmlscan.Scanner) {
	var title plainText
	var data []byte
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("title") || s.Is("subtitle") {
			c.appendPlain(s, &title)
		} else if s.Is("table") && c.format != "ods" { // In a spreadsheet it repeats the cells.
			data = s.Capture()
		}
	}
	if role.Caption(c.w, strings.TrimSuffix("Chart: "+string(title.text), ": ")); data == nil {
		c.w.Omit("charts, apart from their titles")
		return
	}
	s.Replay(data, c.writeTable)
}
