package doc

import (
	"bytes"
	"strings"
	"unsafe"
)

// Style is a set of text styles.
type Style uint8

// The styles. Markdown cannot mix all of them: Strike wins over Code, and both over Bold and Italic.
const (
	Bold Style = 1 << iota
	Italic
	Strike
	Code
	Superscript
	Subscript

	// verbatim marks a run that is Markdown already.
	verbatim Style = 1 << 7
)

// run is a stretch of the open block's text. It ends where the next starts.
type run struct {
	start int
	style Style
	link  string
}

func (w *Writer) runEnd(i int) int {
	if i+1 < len(w.runs) {
		return w.runs[i+1].start
	}
	return len(w.text)
}

// SetStyle styles the text that follows, in this block and later ones.
func (w *Writer) SetStyle(style Style) {
	if style&Strike != 0 {
		style &^= Code | Bold | Italic
	} else if style&Code != 0 {
		style &^= Bold | Italic
	}
	w.style = style &^ verbatim
}

// SetLink makes the text that follows a link, until SetLink(""). Links that run scripts or hold
// inline data stay plain text.
func (w *Writer) SetLink(url string) { w.link = w.destination(url) }

// Text adds text to the open block. A line end in it is a line break.
func (w *Writer) Text(text string) {
	w.Bytes(unsafe.Slice(unsafe.StringData(text), len(text))) // Bytes only reads.
}

// Bytes is Text for a slice, which must not split a character.
func (w *Writer) Bytes(text []byte) {
	if len(text) == 0 {
		return
	}
	style := w.style
	if w.heading > 0 {
		style &^= Bold
	}
	start := len(w.text)
	w.text = w.clean(w.text, text)
	w.extend(start, style)
}

// LineBreak ends a line within the open block.
func (w *Writer) LineBreak() {
	if len(w.text) > 0 {
		w.text, w.last = append(w.text, '\n'), '\n'
	}
}

// extend gives the text from start a style and the current link.
func (w *Writer) extend(start int, style Style) {
	n := len(w.runs)
	if start < len(w.text) && (n == 0 || w.runs[n-1].style != style || w.runs[n-1].link != w.link) {
		w.runs = append(w.runs, run{start, style, w.link})
	}
}

// Image adds a picture by its description. url may be empty. A picture with no description is
// left out, and counted in a warning.
func (w *Writer) Image(alt, url string) {
	if alt = w.oneLine(alt); alt == "" {
		w.Omit("pictures with no description")
		return
	}
	url = w.destination(url)
	start := len(w.text)
	e := escaper{all: true, inLink: true}
	w.text = e.escape(append(w.text, "!["...), []byte(alt))
	w.text = append(append(append(w.text, "]("...), url...), ')')
	w.extend(start, verbatim)
}

// Math adds a LaTeX formula within the line.
func (w *Writer) Math(tex string) { w.math("$", tex) }

// texSpacing keeps a formula from being HTML, a link or code where "$" means nothing. LaTeX ignores
// the added spaces.
var texSpacing = strings.NewReplacer(`\\`, `\\`, `\$`, `\$`, "$", `\$`, "< ", "< ", "<", "< ", "](", "] (", "`", "'")

func (w *Writer) math(fence, tex string) {
	if tex = w.oneLine(tex); tex != "" {
		start := len(w.text)
		w.text = append(w.text, fence+texSpacing.Replace(tex)+fence...)
		w.extend(start, verbatim)
	}
}

// FootnoteRef adds a reference to the note with this label. See [Writer.BeginFootnote].
func (w *Writer) FootnoteRef(label string) {
	start, link := len(w.text), w.link
	w.text, w.link = append(w.text, "[^"+footnoteLabel(label)+"]"...), ""
	w.extend(start, verbatim)
	w.link = link
}

func footnoteLabel(label string) string {
	if label == "" {
		return "note"
	}
	return strings.Map(func(r rune) rune {
		if r < 0x80 && alphanumeric(byte(r)) {
			return r
		}
		return '-'
	}, label)
}

// destination returns url as it stands between a link's parentheses, or "" for one that is not kept.
func (w *Writer) destination(url string) string {
	plain := true
	for i := 0; i < len(url); i++ {
		c := url[i]
		plain = plain && c > ' ' && c < 0x7f && !unsafeInURL[c] && c != '(' && c != ')' && c != ';'
	}
	if !plain {
		url = strings.NewReplacer("\t", "", "\n", "", "\r", "").Replace(url) // As browsers do.
		url = encodeURL(bytes.TrimSpace(w.clean(w.cleaned[:0], []byte(url))))
	}
	if url != "" && (url[0]|0x20 == 'j' || url[0]|0x20 == 'v' || url[0]|0x20 == 'd') {
		scheme, _, found := strings.Cut(url[:min(len(url), 11)], ":")
		if scheme = strings.ToLower(scheme); found && (scheme == "javascript" || scheme == "vbscript" || scheme == "data") {
			return ""
		}
	}
	return url
}

var unsafeInURL = [256]bool{'<': true, '>': true, '\\': true, '|': true, '`': true, '"': true}

func encodeURL(url []byte) string {
	depth, balanced := 0, true
	for _, c := range url {
		switch c {
		case '(':
			depth++
		case ')':
			depth--
		}
		balanced = balanced && depth >= 0 && depth <= 3
	}
	balanced = balanced && depth == 0
	encoded := make([]byte, 0, len(url)+8)
	for i, c := range url {
		switch {
		case c <= ' ' || unsafeInURL[c] || !balanced && (c == '(' || c == ')'):
			encoded = append(encoded, '%', "0123456789ABCDEF"[c>>4], "0123456789ABCDEF"[c&15])
		case c == '&' && entity(url[i+1:]):
			encoded = append(encoded, "&amp;"...)
		default:
			encoded = append(encoded, c)
		}
	}
	return string(encoded)
}
