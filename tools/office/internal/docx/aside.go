package docx

import (
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/paint"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// The kinds of note, in the order in which they are written: a footnote may have a comment.
const (
	footnote = iota
	endnote
	comment
)

var noteKinds = [...]struct{ relationship, prefix string }{
	footnote: {"footnotes", ""}, endnote: {"endnotes", "endnote-"}, comment: {"comments", "comment-"},
}

// notes holds the labels of one kind's notes by id. They are numbered as the text refers to them.
type notes map[int]string

func (c *converter) label(kind, id int) string {
	if c.notes[kind] == nil {
		c.notes[kind] = notes{}
	}
	if c.notes[kind][id] == "" {
		c.notes[kind][id] = noteKinds[kind].prefix + strconv.Itoa(len(c.notes[kind])+1)
	}
	return c.notes[kind][id]
}

func (c *converter) refer(kind int, s *xmlscan.Scanner, format look.Flag) {
	if format&look.Vanished != 0 && c.w.OmitHidden("hidden runs") {
		return
	}
	c.begin()
	c.w.FootnoteRef(c.label(kind, s.Int("id", 0)))
}

func (c *converter) writeNotes() {
	for kind := range noteKinds {
		name := c.main.Related(noteKinds[kind].relationship)
		c.pkg.ReadOptional(name, func(s *xmlscan.Scanner) {
			if c.part = c.pkg.Part(name); kind == comment { // Each program has its own colour for them.
				c.ground = paint.Unknown
			}
			write := func(s *xmlscan.Scanner) { c.writeNote(kind, s) }
			for s.Child(1) {
				if use := s.Attr("type"); use != nil && string(use) != "normal" {
					continue // A separator line.
				}
				if c.notes[kind][s.Int("id", 0)] != "" {
					write(s)
				} else {
					c.unlessHidden(s, "notes that no visible text refers to", write)
				}
			}
		})
	}
}

func (c *converter) writeNote(kind int, s *xmlscan.Scanner) {
	c.w.BeginFootnote(c.label(kind, s.Int("id", 0)))
	c.fields = nil
	if author := s.Attr("author"); len(author) > 0 {
		c.w.Text(string(author) + ": ")
		c.joined = true
	}
	c.story(s)
	c.w.EndFootnote()
}

// margin is a header or a footer.
type margin struct {
	part, caption string
	// pages is "first" or "even" for one that shows only under a setting.
	pages string
	shown bool
}

func (c *converter) readSection(s *xmlscan.Scanner) {
	titlePage := false
	for depth := s.Depth(); s.Child(depth); {
		caption := "Header"
		switch string(s.Name()) {
		case "titlePg":
			titlePage = !opc.False(s.Attr("val"))
		case "footerReference":
			caption = "Footer"
			fallthrough
		case "headerReference":
			pages := string(s.Attr("type"))
			c.margins = append(c.margins, margin{c.main.Link(s, "id").Part, caption, pages, pages != "first" && pages != "even"})
		}
	}
	// A section inherits the first-page header and footer of those before it.
	for ; titlePage && c.titled < len(c.margins); c.titled++ {
		m := &c.margins[c.titled]
		m.shown = m.shown || m.pages == "first"
	}
}

func (c *converter) writeMargins() {
	evenPages := false
	if slices.ContainsFunc(c.margins, func(m margin) bool { return m.pages == "even" }) {
		c.pkg.ReadOptional(c.main.Related("settings"), func(s *xmlscan.Scanner) {
			for s.Child(1) {
				evenPages = evenPages || s.Is("evenAndOddHeaders") && !opc.False(s.Attr("val"))
			}
		})
	}
	written := map[string]bool{}
	for _, caption := range [...]string{"Header", "Footer"} {
		for _, m := range c.margins {
			if m.caption != caption {
				continue
			}
			text := c.marginText(m.part)
			if text == "" || written[text] ||
				!m.shown && (m.pages != "even" || !evenPages) && c.w.OmitHidden("headers and footers that no page shows") {
				continue
			}
			written[text] = true
			role.Caption(c.w, caption+":")
			c.w.BeginQuote()
			c.part, c.fields = c.pkg.Part(m.part), nil
			c.pkg.ReadOptional(m.part, c.story)
			c.w.EndQuote()
		}
	}
}

// marginText returns the words of a header or a footer, to tell which are blank or repeat another.
func (c *converter) marginText(part string) string {
	var text []byte
	c.pkg.ReadOptional(part, func(s *xmlscan.Scanner) {
		for s.Descendant(1) {
			switch string(s.Name()) {
			case "t":
				text = s.AppendText(text)
			case "textpath":
				text = append(text, s.Attr("string")...)
			case "docPr":
				text = append(text, s.Attr("descr")...)
			}
		}
	})
	return strings.TrimSpace(string(text))
}
