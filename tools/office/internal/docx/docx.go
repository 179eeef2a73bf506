// Package docx converts WordprocessingML documents.
package docx

import (
	"bytes"
	"path"
	"strconv"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/label"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/drawingml"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/output"
	"github.com/cordon/cordon/tools/office/internal/paint"
	"github.com/cordon/cordon/tools/office/internal/role"
)

type converter struct {
	w   *output.Writer
	pkg *opc.Package
	// main is the document's part, and part the one being read.
	main, part *opc.Part

	styles    styles
	numbering *numbering
	nesting   label.Nesting
	fields    []openField
	notes     [3]notes
	margins   []margin
	// titled counts the margins before the end of the latest section with a title page.
	titled int

	// aside is set outside the body, where headings are not part of the outline.
	aside  bool
	tables int
	// paper is the page's colour.
	paper paint.Color
	page  look.Page
	setting

	paragraph paragraph
	// joined is set when the latest paragraph runs on into the next.
	joined  bool
	wrapper role.Wrapper
	// link is the target of the enclosing hyperlink element.
	link string
	// later writes the text boxes, charts and diagrams that wait for the paragraph's end.
	later   []func()
	scratch []byte
}

// Convert writes the document in part, at whose root element s stands. Errors go to s and pkg.
func Convert(w *output.Writer, pkg *opc.Package, part *opc.Part, s *xmlscan.Scanner) {
	c := &converter{w: w, pkg: pkg, main: part, part: part, wrapper: role.Wrapper{W: w}}
	c.styles.byID, c.styles.normal, c.styles.theme = map[string]*style{}, new(style), drawingml.NewTheme(pkg, part)
	pkg.ReadOptional(part.Related("styles"), c.styles.read)
	c.styles.normal = c.styles.get([]byte(c.styles.normal.id))
	c.paper = paint.White
	for s.Child(1) {
		if s.Is("background") {
			c.paper = c.readBackground(s)
		} else if s.Is("body") {
			c.page = look.Paper(c.paper, c.hasBackdrop)
			c.story(s)
		}
	}
	w.EndBody()
	c.aside = true
	c.writeMargins()
	c.writeNotes()
}

// CountPages sets the number of pages from the extended properties, where Word saves it.
func CountPages(w *output.Writer, pkg *opc.Package, part string) {
	pkg.ReadOptional(part, func(s *xmlscan.Scanner) {
		var pages, words int
		for s.Child(1) {
			if s.Is("Pages") {
				pages, _ = strconv.Atoi(string(s.AppendText(nil)))
			} else if s.Is("Words") {
				words, _ = strconv.Atoi(string(s.AppendText(nil)))
			}
		}
		if pages > 0 && words > 0 { // Libraries leave the counts of their empty template.
			w.SetProperty(wire.PropertyPages, strconv.Itoa(pages))
		}
	})
}

// story writes the blocks of the body, a cell, a text box, a note, a header or a footer.
func (c *converter) story(s *xmlscan.Scanner) {
	c.blocks(s)
	c.endParagraphs()
}

func (c *converter) endParagraphs() {
	c.wrapper.Close()
	c.joined = false
	c.nesting.Reset()
}

func (c *converter) blocks(s *xmlscan.Scanner) {
	for depth := s.Depth(); s.Child(depth); {
		c.block(s)
	}
}

func (c *converter) block(s *xmlscan.Scanner) {
	switch string(s.Name()) {
	case "p":
		c.writeParagraph(s)
	case "tbl":
		c.endParagraphs()
		c.w.BeginTable(0)
		outer := c.setting
		c.tables++
		c.rows(s)
		c.tables--
		c.setting = outer
		c.w.EndTable()
	case "sectPr":
		c.readSection(s)
	case "altChunk":
		c.endParagraphs()
		name := c.part.Link(s, "id").Part
		if data := c.pkg.Bytes(name); len(data) > 0 {
			c.w.Attach(path.Base(name), data)
		}
	case "oMath", "oMathPara":
		c.w.Paragraph()
		c.paragraph = paragraph{begun: true}
		c.math(s)
	default:
		if c.enter(s) {
			c.blocks(s)
		}
	}
}

// enter reports whether an element only wraps content, which counts as its parent's.
func (c *converter) enter(s *xmlscan.Scanner) bool {
	switch string(s.Name()) {
	case "sdt", "sdtContent", "customXml", "smartTag", "ins", "moveTo", "dir", "bdo":
		return true
	case "del", "moveFrom":
		c.w.Omit("tracked deletions")
	case "subDoc":
		c.w.Omit("linked files")
	case "AlternateContent":
		return opc.Choose(s)
	}
	return false
}

func (c *converter) rows(s *xmlscan.Scanner) {
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("tr") {
			table := c.setting
			c.w.Row()
			c.cells(s)
			c.setting = table
		} else if s.Is("tblPr") {
			c.readTableColors(s)
		} else if c.enter(s) {
			c.rows(s)
		}
	}
}

func (c *converter) cells(s *xmlscan.Scanner) {
	for depth := s.Depth(); s.Child(depth); {
		switch {
		case s.Is("tc"):
			row := c.setting
			c.cell(s)
			c.setting = row
		case s.Is("tblPrEx"):
			c.readTableColors(s)
		case s.Is("trPr"):
			for s.Child(depth + 1) {
				if s.Is("gridBefore") {
					c.w.SkipCells(min(s.Int("val", 0), maxSpan))
				} else if s.Is("del") {
					c.w.Omit("tracked deletions")
					return
				}
			}
		case c.enter(s):
			c.cells(s)
		}
	}
}

// maxSpan is well beyond the 63 columns that Word allows a table.
const maxSpan = 1024

func (c *converter) cell(s *xmlscan.Scanner) {
	depth, span := s.Depth(), 1
	var covered, deleted bool
	more := s.Child(depth)
	if more && s.Is("tcPr") {
		for s.Child(depth + 1) {
			switch string(s.Name()) {
			case "gridSpan":
				span = min(s.Int("val", 1), maxSpan)
			case "vMerge":
				covered = string(s.Attr("val")) != "restart"
			case "shd":
				c.ground = c.styles.readShade(s).Over(c.ground)
			case "cellDel":
				deleted = true
			}
		}
		more = s.Child(depth)
	}
	if c.w.Cell(span, 1); deleted {
		c.w.Omit("tracked deletions")
		return
	}
	for ; more; more = s.Child(depth) {
		if covered {
			c.unlessHidden(s, "cells under a merged cell", c.block)
		} else {
			c.block(s)
		}
	}
	c.endParagraphs()
}

// unlessHidden passes an element that Word does not show to write, if it has text and the caller
// asked for hidden text.
func (c *converter) unlessHidden(s *xmlscan.Scanner, what string, write func(*xmlscan.Scanner)) {
	element, wanted := s.Capture(), false
	s.Replay(element, func(s *xmlscan.Scanner) {
		wanted = len(bytes.TrimSpace(s.AppendText(nil))) > 0 && !c.w.OmitHidden(what)
	})
	if wanted {
		s.Replay(element, write)
	}
}
