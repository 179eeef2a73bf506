// Package role tells what a word processor's paragraph style means, and gathers runs of paragraphs
// into quotes and code blocks.
package role

import (
	"strings"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/office/internal/output"
)

// Role is a heading's level from 1 to 9, one of the constants, or 0 when a style does not say.
type Role int

// The roles that are not headings.
const (
	Body Role = 10 + iota
	Quote
	Code
)

// Outline returns the role of an outline level that counts from 0.
func Outline(level int) Role {
	if level < 0 || level >= 9 {
		return Body
	}
	return Role(level + 1)
}

// IsHeading reports whether r is a heading's level.
func (r Role) IsHeading() bool { return r > 0 && r < Body }

// Named returns the role of a style. Files give built-in styles their English names in any language.
func Named(style string) Role {
	switch style = strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(style, "_20_", ""), " ", "")); style {
	case "title":
		return 1
	case "subtitle", "tocheading":
		return Body
	case "quote", "intensequote", "blocktext", "quotations":
		return Quote
	case "sourcecode", "htmlpreformatted", "preformattedtext", "code", "codeblock", "verbatimchar", "htmlcode", "sourcetext":
		return Code
	}
	if level, ok := strings.CutPrefix(style, "heading"); ok && len(level) == 1 && level[0]-'1' < 9 {
		return Role(level[0] - '0')
	}
	return 0
}

// Wrapper holds the quote or the code block that the latest paragraphs are in.
type Wrapper struct {
	W    *output.Writer
	open Role
	code []byte
}

// Paragraph starts a paragraph, a heading, or the next line of a code block.
func (b *Wrapper) Paragraph(r Role) {
	if r != b.open {
		if b.Close(); r == Quote {
			b.W.BeginQuote()
		}
	}
	switch {
	case r == Code:
		b.open, b.code = r, append(b.code, '\n')
	case r == Quote:
		b.open = r
		b.W.Paragraph()
	case r.IsHeading():
		b.W.Heading(int(r))
	default:
		b.W.Paragraph()
	}
}

// Blank notes an empty paragraph, which only a code block keeps.
func (b *Wrapper) Blank(r Role) {
	if r == Code && b.open == Code {
		b.code = append(b.code, '\n')
	}
}

// Text adds text to the paragraph.
func (b *Wrapper) Text(text []byte) {
	if b.open == Code {
		b.code = append(b.code, text...)
	} else {
		b.W.Bytes(text)
	}
}

// Close ends the quote or the code block. It comes before a list item, a table, or the end of a story.
func (b *Wrapper) Close() {
	switch b.open {
	case Quote:
		b.W.EndQuote()
	case Code:
		b.W.CodeBlock("", b.code)
	}
	b.open, b.code = 0, b.code[:0]
}

// Caption writes a bold line that names what follows, such as a header or a slide's notes.
func Caption(w *output.Writer, text string) {
	w.Paragraph()
	w.SetLink("")
	w.SetStyle(doc.Bold)
	w.Text(text)
	w.SetStyle(0)
}

// Comment is a remark on a slide. The author may be empty.
type Comment struct{ Author, Text string }

// Comments writes a slide's comments, if it has any, as a list under a caption.
func Comments(w *output.Writer, all []Comment) {
	if len(all) > 0 {
		Caption(w, "Comments:")
	}
	for _, c := range all {
		if w.ListItem(0, ""); c.Author != "" {
			w.Text(c.Author + ": ")
		}
		w.Text(c.Text)
	}
}
