// Package doc is the document model of Cordon's parsers, and its Markdown writer.
//
// A parser describes a document as a stream of calls on a [Writer]: blocks, the text within them,
// and tables row by row. No tree is built. The parser passes text as the document has it; the Writer
// escapes what would change the structure, drops invisible characters and marks the outline. Calls
// in an order that makes no sense, as damaged files cause, still give well-formed Markdown.
//
// The output is GitHub Flavored Markdown, with footnotes and $-delimited LaTeX.
package doc

import (
	"strconv"
	"strings"
	"unsafe"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/wire"
)

// flushSize is how much Markdown gathers before it goes to the host.
const flushSize = 32 << 10

// Writer turns a document into Markdown. It keeps no slice that it is given.
type Writer struct {
	call          *sdk.Call
	includeHidden bool

	out []byte
	// gap is set when a blank line is due before the next block, and inItem when the latest block
	// was in a list item.
	gap, inItem bool
	// midLine is set while text passed to Markdown lacks its last line end.
	midLine bool

	containers []container
	// overflow counts the open containers beyond maxNesting.
	overflow int

	// The open block: its text, the runs of that text, and its level if it is a heading.
	text    []byte
	runs    []run
	heading int
	style   Style
	link    string
	// labelEnd is the length of the text while it ends in a list item's label.
	labelEnd int
	// last is the latest character that cleaning kept.
	last rune

	table    table
	deferred []part

	hidden, omitted []tally
	invisible       int
	// unread counts the marks of what was not read, and unreadPages those that stand for pages.
	unread, unreadPages int

	// rendered and cleaned are scratch space.
	rendered, cleaned []byte
}

// part is an attachment or a scan that waits for the end of a table.
type part struct {
	scan bool
	name string
	data []byte
}

// NewWriter returns a Writer for the result of call. document supplies the options, and may be nil.
func NewWriter(call *sdk.Call, document *sdk.Document) *Writer {
	return &Writer{call: call, includeHidden: document != nil && document.IncludeHidden}
}

// Close ends whatever is open, and warns of all that was left out.
func (w *Writer) Close() {
	w.endAll()
	w.flush()
	w.warn()
	if w.unreadPages > 0 {
		w.call.SetProperty(wire.PropertyUnreadPages, strconv.Itoa(w.unreadPages))
	}
}

// SetProperty is [sdk.Call.SetProperty] for a value from the document, which it cleans as text.
func (w *Writer) SetProperty(name, value string) { w.call.SetProperty(name, w.oneLine(value)) }

// Warn is [sdk.Call.Warn] for a message that quotes the document, which it cleans as text.
func (w *Writer) Warn(message string) { w.call.Warn(w.oneLine(message)) }

// Page starts a page. Pages count from 1.
func (w *Writer) Page(number int) {
	w.section(wire.SectionPage, number, "")
	w.comment("page", number)
}

// Sheet starts a sheet, under a heading with its name.
func (w *Writer) Sheet(number int, name string) {
	name = w.oneLine(name)
	w.section(wire.SectionSheet, number, name)
	w.sectionHeading(name)
}

// Slide starts a slide, under a heading with its title if it has one.
func (w *Writer) Slide(number int, title string) {
	title = w.oneLine(title)
	w.section(wire.SectionSlide, number, title)
	w.comment("slide", number)
	w.sectionHeading(title)
}

// Chapter starts a chapter. The title goes to the outline alone, as chapters bring their own headings.
func (w *Writer) Chapter(number int, title string) {
	w.section(wire.SectionChapter, number, w.oneLine(title))
}

func (w *Writer) section(kind string, number int, title string) {
	w.endAll()
	w.style, w.link = 0, ""
	w.separate()
	w.flush()
	w.call.MarkSection(kind, number, title)
}

func (w *Writer) comment(kind string, number int) {
	w.writeBlock([]byte("<!-- " + kind + " " + strconv.Itoa(number) + " -->"))
}

// sectionHeading writes a heading that the outline already has as a section.
func (w *Writer) sectionHeading(title string) {
	if title != "" {
		w.Text(title)
		w.writeBlock(w.render(append(w.rendered[:0], "## "...), inHeading))
		w.resetBlock()
	}
}

// Attach has the host convert an embedded document and place it here, or after the open table.
func (w *Writer) Attach(name string, data []byte) { w.place(part{false, w.oneLine(name), data}) }

// Scan has the host read a picture with OCR and place its text here, or after the open table.
func (w *Writer) Scan(label string, picture []byte) { w.place(part{true, label, picture}) }

func (w *Writer) place(p part) {
	if w.table.depth > 0 {
		p.data = append([]byte(nil), p.data...)
		w.deferred = append(w.deferred, p)
		return
	}
	w.endText()
	w.separate()
	w.flush()
	if p.scan {
		w.call.Scan(p.name, p.data)
	} else {
		w.call.Attach(p.name, p.data)
	}
	w.gap, w.inItem = true, false
}

// Markdown writes text that is Markdown already, less its invisible characters. Consecutive calls
// continue one another, until Paragraph, and must not split a character or a CRLF.
func (w *Writer) Markdown(text []byte) {
	if w.table.depth > 0 {
		w.Bytes(text)
		return
	}
	if len(text) == 0 {
		return
	}
	if len(w.text) > 0 || len(w.containers) > 0 {
		w.endAll()
	}
	if !w.midLine {
		w.separate()
	}
	if w.out = w.clean(w.out, text); len(w.out) > 0 {
		w.midLine, w.gap, w.inItem = true, true, false
	}
	if n := len(w.out); n >= flushSize {
		// The last byte stays, to tell whether the line has ended.
		_, _ = w.call.Write(w.out[:n-1])
		w.out = append(w.out[:0], w.out[n-1])
	}
}

// Bookmark adds a heading to the outline at this place, and writes no text. It ends the open block.
func (w *Writer) Bookmark(level int, title string) {
	if !w.midLine {
		w.endAll()
		w.separate()
	}
	w.flush()
	w.gap = false
	w.call.MarkSection(wire.SectionHeading, level, w.oneLine(title))
}

// endLine ends the text that Markdown wrote.
func (w *Writer) endLine() {
	if w.midLine && w.out[len(w.out)-1] != '\n' {
		w.out = append(w.out, '\n')
	}
	w.midLine = false
}

// separate writes the blank line that is due, outside any container.
func (w *Writer) separate() {
	w.endLine()
	if w.gap {
		w.out = append(w.out, '\n')
		w.gap = false
	}
}

func (w *Writer) endAll() {
	for w.table.depth > 0 {
		w.EndTable()
	}
	w.endText()
	w.containers, w.overflow = w.containers[:0], 0
}

func (w *Writer) flush() {
	w.endLine()
	_, _ = w.call.Write(w.out) // Write never fails.
	w.out = w.out[:0]
}

// oneLine cleans a name or a title, and collapses its white space.
func (w *Writer) oneLine(text string) string {
	if text == "" {
		return ""
	}
	plain := true
	for i := 0; i < len(text) && plain; i++ {
		if plain = text[i]-'!' <= '~'-'!' || text[i] == ' ' && i > 0 && i+1 < len(text) && text[i+1] != ' '; !plain {
			size := ordinary(unsafe.Slice(unsafe.StringData(text), len(text)), i)
			plain, i = size > 0, i+size-1
		}
	}
	if plain {
		return strings.Clone(text)
	}
	return strings.Join(strings.Fields(string(w.cleanCopy([]byte(text)))), " ")
}
