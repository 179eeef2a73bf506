package odf

import (
	"bytes"
	"cmp"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/paint"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// maxSpaces bounds the spaces that one element stands for.
const maxSpaces = 256

// paragraph is the open paragraph. Its block begins with its first visible content, so that one
// that is empty or hidden leaves no bullet behind.
type paragraph struct {
	role   role.Role
	marker string
	listed bool
	begun  bool
	// spaced is set where white space in the XML adds nothing.
	spaced bool
	// vanished is set once a field has hidden the paragraph.
	vanished bool
	ground   paint.Color
	// plain, when set, takes the text in place of the writer.
	plain *plainText
}

// plainText gathers text that is a value, such as a cell's or a title's.
type plainText struct {
	text []byte
	link string
	// runs holds the colours of a cell's text, from the first part that has its own.
	runs   []grid.Run
	inCell bool
}

// mark moves a run's colour to the cell's runs, since the whole sheet decides whether it shows.
func (t *plainText) mark(format *look.Layer) {
	ink := format.Ink
	if format.On&look.Outlined != 0 || format.Highlight.Paints() {
		ink = paint.Unknown
	}
	format.Ink, t.runs = paint.Inherit, append(t.runs, grid.Run{Start: len(t.text), Ink: ink})
}

// story writes the blocks of the body, a cell, a text box, a note, a header or a footer.
func (c *converter) story(s *xmlscan.Scanner) {
	outer := c.lists.open
	c.lists.open = list{}
	c.blocks(s)
	c.wrapper.Close()
	c.lists.open = outer
}

func (c *converter) blocks(s *xmlscan.Scanner) {
	for depth := s.Depth(); s.Child(depth); {
		c.block(s)
	}
}

func (c *converter) block(s *xmlscan.Scanner) {
	switch string(s.Name()) {
	case "p", "h":
		c.writeParagraph(s)
	case "list", "numbered-paragraph":
		c.list(s)
	case "table":
		c.writeTable(s)
	case "section":
		if string(s.Attr("display")) != "none" && string(s.Attr("is-hidden")) != "true" || !c.w.OmitHidden("hidden sections") {
			c.section(s)
		}
	case "table-of-content", "illustration-index", "table-index", "object-index", "user-index", "alphabetical-index", "bibliography",
		"index-body", "index-title", "region-left", "region-center", "region-right":
		c.section(s)
	case "tracked-changes": // It holds the deleted text, and the body reads as if all were accepted.
		for depth := s.Depth(); s.Descendant(depth); {
			if s.Is("deletion") {
				c.w.Omit("tracked deletions")
			}
		}
	case "forms":
		if depth := s.Depth(); s.Child(depth) && s.Child(depth+1) {
			c.w.Omit("form controls")
		}
	default:
		if isShape(s) && !c.inObject { // A chart's cells hold notes of their source as shapes.
			c.wrapper.Close()
			c.writeShape(s)
		}
	}
}

func (c *converter) section(s *xmlscan.Scanner) {
	outer := c.ground
	c.ground = c.styles.get(sectionStyle, s.Attr("style-name")).fill.color().Over(outer)
	c.blocks(s)
	c.ground = outer
}

// open returns what lies behind a paragraph of a style, and the look that its text starts from.
func (c *converter) open(st *style) (ground paint.Color, run look.Layer) {
	if ground, run = c.ground, c.letters; c.byLevel && c.lists.open.depth > 1 {
		run.Ink = paint.Unknown
	}
	// Only a text's paragraphs are sure to show their fills.
	if fill := st.fill.color(); c.format == "odt" {
		ground = fill.Over(ground)
	} else if fill.Paints() {
		ground = paint.Either(ground.Over(paint.Unknown), fill)
	}
	if c.inObject { // Its styles are not read.
		return paint.Unknown, look.Layer{Set: st.run.Set, On: st.run.On | look.Outlined}
	}
	return ground, st.run.Over(run)
}

func (c *converter) writeParagraph(s *xmlscan.Scanner) {
	st, p := c.styles.get(paragraphStyle, s.Attr("style-name")), &c.paragraph
	ground, run := c.open(st)
	*p = paragraph{role: st.role, spaced: true, ground: ground}
	if st.master != "" {
		c.useMaster(st.master)
	}
	inList := c.lists.open.depth > 0
	if st.run.On&look.Vanished == 0 {
		p.marker, p.listed = c.number(st)
	}
	if s.Is("h") {
		at := min(max(s.Int("outline-level", 1), 1), levels) - 1
		if p.role = role.Outline(min(at, 8)); !inList && string(s.Attr("is-list-header")) != "true" {
			p.marker, _ = c.lists.headings.next(c.styles.outline, at, s.Int("start-value", -1))
		}
	}
	if c.tables > 0 || c.aside && p.role.IsHeading() {
		p.role = role.Body
	}
	if c.inlines(s, run, ""); !p.begun {
		c.wrapper.Blank(p.role)
	}
	c.w.SetStyle(0)
	c.w.SetLink("")
	c.writeLater(s)
}

// writeLater writes the shapes that wait.
func (c *converter) writeLater(s *xmlscan.Scanner) {
	later := c.later
	c.later = nil
	for _, element := range later {
		c.wrapper.Close()
		c.lists.open.begun = false
		s.Replay(element, c.writeShape)
	}
}

func (c *converter) begin() {
	p := &c.paragraph
	if p.begun {
		return
	}
	p.begun = true
	switch open := &c.lists.open; {
	case p.listed && !p.role.IsHeading():
		c.wrapper.Close()
		c.w.ListItem(open.depth-1, p.marker)
		open.begun = true
	case open.begun && !p.role.IsHeading(): // A further paragraph of the item.
		c.w.LineBreak()
		c.w.LineBreak()
	default:
		if c.wrapper.Paragraph(p.role); p.marker != "" {
			c.w.Text(p.marker + " ")
		}
		open.begun = false
	}
}

// appendPlain adds the paragraphs within the open element to a value, a line for each.
func (c *converter) appendPlain(s *xmlscan.Scanner, into *plainText) {
	for depth := s.Depth(); s.Descendant(depth); {
		if s.Is("p") || s.Is("h") {
			c.appendLine(s, into)
		}
	}
}

func (c *converter) appendLine(s *xmlscan.Scanner, into *plainText) {
	outer := c.paragraph
	c.readLine(s, into)
	c.paragraph = outer
}

// readLine is appendLine where no paragraph is open.
func (c *converter) readLine(s *xmlscan.Scanner, into *plainText) {
	if len(into.text) > 0 {
		into.text = append(into.text, '\n')
	}
	c.paragraph = paragraph{spaced: true, begun: true, plain: into}
	st := c.styles.get(paragraphStyle, s.Attr("style-name"))
	run := st.run
	if !into.inCell {
		c.paragraph.ground, run = c.open(st)
	}
	c.inlines(s, run, "")
}

func (c *converter) inlines(s *xmlscan.Scanner, run look.Layer, link string) {
	for depth := s.Depth(); s.Depth() >= depth; {
		switch s.Next() {
		case xmlscan.EOF:
			return
		case xmlscan.Text:
			c.text(c.collapse(s.Text()), run, link)
		case xmlscan.Start:
			if c.inline(s, run, link); s.Depth() > depth {
				s.Skip()
			}
		}
	}
}

func (c *converter) inline(s *xmlscan.Scanner, run look.Layer, link string) {
	switch string(s.Name()) {
	case "span":
		c.inlines(s, c.styles.get(textStyle, s.Attr("style-name")).run.Over(run), link)
	case "a":
		if isShape(s) {
			c.anchor(s, run.On, link)
			return
		}
		if href := s.Attr("href"); len(href) > 0 && href[0] != '#' {
			link = string(href)
		}
		// A link has a colour of its own. Only in a text can a span within it change that.
		if run.Ink = paint.Unknown; c.format != "odt" {
			run.On |= look.Outlined
		}
		c.inlines(s, run, link)
	case "s":
		c.space(bytes.Repeat([]byte(" "), min(max(s.Int("c", 1), 1), maxSpaces)), run, link)
	case "tab":
		c.space([]byte("\t"), run, link)
	case "line-break":
		c.space([]byte("\n"), run, link)
	case "note", "annotation":
		c.refer(s, run.On)
	case "ruby-text":
		c.text([]byte("("), run, link)
		c.inlines(s, run, link)
		c.text([]byte(")"), run, link)
	case "hidden-text":
		text := s.Attr("string-value")
		if string(s.Attr("is-hidden")) == "true" {
			run.On |= look.Vanished
		}
		c.text(text, run, link)
	case "hidden-paragraph":
		c.paragraph.vanished = string(s.Attr("is-hidden")) == "true"
	case "script":
		c.w.Omit("macros")
	case "number", "event-listeners": // The first is a copy of the label that is worked out here.
	default:
		if isShape(s) {
			c.anchor(s, run.On, link)
		} else {
			c.inlines(s, run, link)
		}
	}
}

// collapse leaves one space for each run of white space in the XML.
func (c *converter) collapse(text []byte) []byte {
	c.scratch = append(c.scratch[:0], text...)
	out, n, spaced := c.scratch, 0, c.paragraph.spaced
	for _, b := range text {
		if b > ' ' || !spaced {
			out[n] = max(b, ' ')
			n++
		}
		spaced = b <= ' '
	}
	c.paragraph.spaced = spaced
	return out[:n]
}

func (c *converter) space(text []byte, format look.Layer, link string) {
	c.text(text, format, link)
	c.paragraph.spaced = false
}

func (c *converter) text(text []byte, format look.Layer, link string) {
	p := &c.paragraph
	if p.vanished {
		format.On |= look.Vanished
	}
	if p.plain != nil && p.plain.inCell && (format.Ink != paint.Inherit || format.Highlight.Paints() || p.plain.runs != nil) {
		p.plain.mark(&format)
	}
	reason := ""
	if format.Suspect() {
		reason = format.Concealment(text, p.ground, c.page)
	}
	if reason != "" || !p.begun {
		blank := len(bytes.TrimSpace(text)) == 0
		if blank && !p.begun && p.role != role.Code || !blank && reason != "" && c.w.OmitHidden(reason) {
			return
		}
		c.begin()
	}
	if text = format.On.Shown(text); p.plain != nil {
		p.plain.text, p.plain.link = append(p.plain.text, text...), cmp.Or(p.plain.link, link)
		return
	}
	c.w.SetStyle(doc.Style(format.On))
	c.w.SetLink(link)
	c.wrapper.Text(text)
}
