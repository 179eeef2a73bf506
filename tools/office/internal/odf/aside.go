package odf

import (
	"strconv"
	"strings"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/paint"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// note is a footnote, an endnote or a comment.
type note struct {
	label   string
	element []byte
}

// refer writes a reference to the note that has just started, and keeps the note for the end.
func (c *converter) refer(s *xmlscan.Scanner, format look.Flag) {
	if (format&look.Vanished != 0 || c.paragraph.vanished) && c.w.OmitHidden("hidden runs") {
		return
	}
	prefix := ""
	if s.Is("annotation") {
		prefix = "comment-"
	} else if string(s.Attr("note-class")) == "endnote" {
		prefix = "endnote-"
	}
	c.noteCounts[prefix]++
	label := prefix + strconv.Itoa(c.noteCounts[prefix])
	if c.notes = append(c.notes, note{label, s.Capture()}); c.paragraph.plain == nil {
		c.begin()
		c.w.FootnoteRef(label)
	}
}

func (c *converter) writeNotes(s *xmlscan.Scanner) {
	// A note may refer to further ones. Each such level copies its content again.
	for range xmlscan.MaxReplays {
		notes := c.notes
		c.notes = nil
		for _, n := range notes {
			c.w.BeginFootnote(n.label)
			s.Replay(n.element, c.writeNote)
			c.w.EndFootnote()
		}
	}
	for range c.notes {
		c.w.Omit("notes within notes more than " + strconv.Itoa(xmlscan.MaxReplays) + " deep")
	}
	c.notes = nil
}

func (c *converter) writeNote(s *xmlscan.Scanner) {
	if s.Is("annotation") {
		author, text := c.readComment(s)
		c.w.Text(strings.TrimPrefix(author+": ", ": ") + text)
		return
	}
	for s.Child(1) {
		if s.Is("note-body") {
			c.story(s)
		}
	}
}

// readComment reads the annotation that has just started.
func (c *converter) readComment(s *xmlscan.Scanner) (author, text string) {
	var body plainText
	outer := c.setting
	c.setting = setting{ground: paint.Unknown} // Each program has its own colour for comments.
	for depth := s.Depth(); s.Descendant(depth); {
		if s.Is("creator") {
			author = string(s.AppendText(nil))
		} else if s.Is("p") {
			c.appendLine(s, &body)
		}
	}
	c.setting = outer
	return author, string(body.text)
}

// master is a master page: the margins of a text or a sheet, or the ground of a slide.
type master struct {
	name, layout, next string
	margins            []margin
	// boxes counts the shapes with text of their own.
	boxes int
	used  bool

	fill paint.Color
	// shapes holds those that show on its pages, and scene the same once they are drawn.
	shapes [][]byte
	scene  *paint.Scene
}

// margin is a header or a footer.
type margin struct {
	caption string
	element []byte
	text    string
	shown   bool
}

func (c *converter) readMasters(s *xmlscan.Scanner) {
	for depth := s.Depth(); s.Child(depth); {
		if !s.Is("master-page") {
			continue
		}
		m := master{name: string(s.Attr("name")), layout: string(s.Attr("page-layout-name")), next: string(s.Attr("next-style-name"))}
		m.fill = c.styles.get(pageStyle, s.Attr("style-name")).fill.color()
		for s.Child(depth + 1) {
			switch kind, _, _ := strings.Cut(string(s.Name()), "-"); {
			case kind == "header" || kind == "footer":
				next := margin{caption: strings.ToUpper(kind[:1]) + kind[1:], shown: string(s.Attr("display")) != "false"}
				next.element = s.Capture()
				next.text = textOf(s, next.element)
				m.margins = append(m.margins, next)
			case isShape(s) && (s.Attr("class") == nil || string(s.Attr("class")) == "footer"):
				element := s.Capture()
				if m.shapes = append(m.shapes, element); hasText(s, element) {
					m.boxes++
				}
			}
		}
		if c.masterByName[m.name] == nil {
			c.masters, c.masterByName[m.name] = append(c.masters, &m), &m
		}
	}
}

// useMaster notes that a page builds on a master page, and so on those that follow it.
func (c *converter) useMaster(name string) {
	for m := c.masterByName[name]; m != nil && !m.used; m = c.masterByName[m.next] {
		m.used = true
	}
}

func (c *converter) writeMargins(s *xmlscan.Scanner) {
	defer c.styles.useMargins()()
	if len(c.masters) > 0 {
		c.useMaster(c.masters[0].name)
	}
	written := map[string]bool{"": true}
	for _, caption := range [...]string{"Header", "Footer"} {
		for _, page := range c.masters {
			for _, m := range page.margins {
				if m.caption != caption || written[m.text] || (!m.shown || !page.used) && c.w.OmitHidden("headers and footers that no page shows") {
					continue
				}
				written[m.text] = true
				role.Caption(c.w, caption+":")
				c.w.BeginQuote()
				s.Replay(m.element, c.story)
				c.w.EndQuote()
			}
		}
	}
}
