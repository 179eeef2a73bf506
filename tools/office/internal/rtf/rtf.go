// Package rtf converts Rich Text Format. A paragraph's properties and a row's cells may be defined
// after their text, so it reads the document into stories first, and then writes those.
package rtf

import (
	"bytes"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/output"
	"github.com/cordon/cordon/tools/office/internal/paint"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// MaxDepth bounds the nesting of groups.
const MaxDepth = 1000

func trimStart(data []byte) []byte { return bytes.TrimLeft(data, "\uFEFF \t\r\n") }

// Matches reports whether a file starts as RTF does. Word takes "{\rt" for enough.
func Matches(head []byte) bool { return bytes.HasPrefix(trimStart(head), []byte(`{\rt`)) }

// Convert writes a document, and returns its properties. HTML that Outlook has wrapped in RTF is
// handed on as HTML.
func Convert(w *output.Writer, data []byte) (properties map[string]string, err error) {
	r := &reader{
		lexer: lexer{src: trimStart(data), pos: 1}, w: w, story: new(story), encoding: charset.Windows1252,
		fonts: map[int]font{}, roles: map[int]role.Role{}, properties: map[string]string{},
	}
	r.rawUTF8 = charset.IsBeyondASCII(r.src)
	body := r.story
	body.text = make([]byte, 0, min(len(data), 16<<20))
	// Slices with pointers are slow to grow, so they start near the size that prose needs.
	body.runs, body.paragraphs = make([]run, 0, cap(body.text)/64), make([]paragraph, 0, cap(body.text)/256)
	r.group(format{skip: 1, font: -1})
	// A stray brace can end the document early, and programs that append write one after another.
	for last := bytes.LastIndex(r.src, []byte(`\par`)); r.err == nil && r.pos <= last; {
		r.group(format{skip: 1, font: -1})
	}
	switch {
	case r.err != nil:
		return nil, r.err
	case r.cutShort() && len(bytes.TrimSpace(body.text)) == 0:
		return nil, sdk.InvalidInput("the RTF ends before any text, so it is probably truncated; get a fresh copy of the file")
	case r.cutShort():
		w.Warn("the RTF ends before its last group is closed, so it may be truncated")
	}
	if r.wrapsHTML {
		w.Attach("body.html", append([]byte("\uFEFF"), body.text...))
		return r.properties, nil
	}
	out := writer{w: w, wrapper: role.Wrapper{W: w}, page: r.page(), counts: map[string]int{}}
	out.story(body, paint.Clear)
	w.EndBody()
	out.aside = true
	written := map[string]bool{"": true}
	for _, caption := range [...]string{"Header", "Footer"} {
		for _, m := range r.margins {
			text := strings.TrimSpace(string(m.story.text))
			if m.caption != caption || written[text] || !r.shows(m) && w.OmitHidden("headers and footers that no page shows") {
				continue
			}
			written[text] = true
			role.Caption(w, caption+":")
			w.BeginQuote()
			out.story(m.story, paint.Clear)
			w.EndQuote()
		}
	}
	out.writeNotes()
	return r.properties, nil
}

func (r *reader) page() look.Page {
	color := r.background.Over(paint.White)
	if !r.showsBackground {
		color = paint.Either(paint.White, color)
	}
	return look.Paper(color, func() bool { return r.backdrop })
}

// margin is a header or a footer.
type margin struct {
	caption string
	// pages is 'f' for the first page, 'l' for left pages, or anything else for all others.
	pages byte
	story *story
}

func (r *reader) shows(m margin) bool {
	return (m.pages != 'f' || r.titlePage) && (m.pages != 'l' || r.facingPages)
}
