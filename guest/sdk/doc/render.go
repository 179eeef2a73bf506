package doc

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"
)

// context is where inline text stands.
type context uint8

const (
	inParagraph context = iota
	inHeading
	inCell
)

// renderer turns the open block's runs into Markdown, a line at a time.
type renderer struct {
	escaper
	w   *Writer
	dst []byte
	// next is the first run that may reach into the line.
	next int
	// The length of dst after the latest emphasis, code span and verbatim run.
	afterEmphasis, afterCode, afterVerbatim int
}

// render appends the open block. It appends nothing for a blank one.
func (w *Writer) render(dst []byte, where context) []byte {
	text, base := w.text, len(dst)
	hasMarkup := nextMarkup(text, 0) < len(text)
	r := renderer{w: w, dst: dst, afterEmphasis: -1, afterCode: -1, afterVerbatim: -1}
	for i := range w.runs {
		r.all = r.all || w.runs[i].style != 0 || w.runs[i].link != ""
	}
	plain := !hasMarkup && !r.all
	if hasMarkup {
		r.survey(text)
	}
	blank := 0
	for start := 0; start < len(text); {
		end := len(text)
		if !plain {
			if n := bytes.IndexByte(text[start:], '\n'); n >= 0 {
				end = start + n
			}
		}
		from, to := trim(text, start, end)
		if start = end + 1; from == to {
			blank++
			continue
		}
		continued := len(r.dst) > base
		if continued {
			r.lineBreak(where, blank)
			continued = blank == 0
		}
		line := len(r.dst)
		if blank = 0; plain {
			r.dst = append(r.dst, text[from:to]...)
		} else {
			r.line(from, to)
		}
		if where == inParagraph && class[r.dst[line]]&opener != 0 {
			r.guardLine(line, from, continued)
		}
	}
	switch {
	case where == inCell && !plain:
		return escapePipes(r.dst, base)
	case where == inHeading:
		return guardHeadingEnd(r.dst, base)
	}
	return r.dst
}

func (r *renderer) lineBreak(where context, blank int) {
	switch {
	case where == inHeading:
		r.dst = append(r.dst, ' ')
	case where == inCell && blank > 0:
		r.dst = append(r.dst, "<br><br>"...)
	case where == inCell:
		r.dst = append(r.dst, "<br>"...)
	case blank > 0:
		r.dst = append(r.dst, "\n\n"...)
	default:
		r.dst = append(r.dst, "  \n"...)
	}
}

// guardLine keeps the line at dst[line:], made from the text at from, from starting a block.
func (r *renderer) guardLine(line, from int, continued bool) {
	text := r.w.text
	i, _ := slices.BinarySearchFunc(r.w.runs, from+1, func(r run, offset int) int { return r.start - offset })
	first := r.w.runs[i-1]
	// Where the line starts with the writer's own "<" or "[", it is meant.
	own := first.link != "" || first.style&^(Bold|Italic) != 0 || r.dst[line] != text[from]
	at := blockStart(r.dst[line:], continued)
	if !own && rawBlockStart(text[from:], continued) {
		at = 0
	}
	if at >= 0 {
		r.dst = escapeRun(r.dst, line+at)
	}
}

// escapeRun escapes dst[at]. It takes a run of delimiters whole, as the rest would be a new run that
// might find a partner.
func escapeRun(dst []byte, at int) []byte {
	c, n := dst[at], 1
	for class[c]&markup != 0 && at+n < len(dst) && dst[at+n] == c {
		n++
	}
	return slices.Replace(dst, at, at+n, bytes.Repeat([]byte{'\\', c}, n)...)
}

// rawBlockStart reports whether unescaped text could start an HTML block or define a link.
func rawBlockStart(text []byte, continued bool) bool {
	if text[0] != '[' || continued {
		return text[0] == '<' && tagStart(text[1:])
	}
	return bytes.Contains(text[:min(len(text), 1002)], []byte("]:"))
}

// guardHeadingEnd keeps a heading's last "#" from being taken for its closing marks.
func guardHeadingEnd(dst []byte, base int) []byte {
	i := len(dst)
	for i > base && dst[i-1] == '#' {
		i--
	}
	if i < len(dst) && (i == base || dst[i-1] == ' ' || dst[i-1] == '\t') {
		return slices.Insert(dst, i, '\\')
	}
	return dst
}

// escapePipes escapes each pipe from base on. A table takes the backslash away before all else, so
// this is right within code and links too.
func escapePipes(dst []byte, base int) []byte {
	n := bytes.Count(dst[base:], []byte("|"))
	from := len(dst) - 1
	dst = slices.Grow(dst, n)[:len(dst)+n]
	for ; n > 0; from-- {
		if dst[from+n] = dst[from]; dst[from] == '|' {
			n--
			dst[from+n] = '\\'
		}
	}
	return dst
}

// line appends text[from:to], which is trimmed and has no line end.
func (r *renderer) line(from, to int) {
	w := r.w
	for w.runEnd(r.next) <= from {
		r.next++
	}
	for i := r.next; from < to; {
		link, last := w.runs[i].link, i
		for last+1 < len(w.runs) && w.runs[last+1].link == link && w.runs[last+1].start < to {
			last++
		}
		end := min(w.runEnd(last), to)
		if start, stop := trim(w.text, from, end); link == "" || start == stop {
			r.styled(i, from, end)
		} else {
			r.dst = append(r.dst, w.text[from:start]...)
			r.link(link, i, start, stop)
			r.dst = append(r.dst, w.text[stop:end]...)
		}
		i, from = last+1, end
	}
}

func (r *renderer) link(url string, i, from, to int) {
	if text := r.w.text[from:to]; autolink(url, text) {
		r.dst = append(append(append(r.dst, '<'), text...), '>')
		return
	}
	r.guardBang()
	r.dst, r.inLink = append(r.dst, '['), true
	r.styled(i, from, to)
	r.dst, r.inLink = append(append(append(r.dst, "]("...), url...), ')'), false
}

// guardBang keeps a "!" in the text from making a picture of the link that follows.
func (r *renderer) guardBang() {
	if n := len(r.dst); n > 0 && r.dst[n-1] == '!' {
		r.dst = append(r.dst[:n-1], '\\', '!')
	}
}

// autolink reports whether a link shows its own address, which then need not be written twice.
func autolink(url string, text []byte) bool {
	if address, ok := strings.CutPrefix(url, "mailto:"); ok && address == string(text) {
		local, domain, _ := strings.Cut(address, "@")
		for label := range strings.SplitSeq(domain, ".") {
			if !consists(label, "-") || len(label) > 63 || label[0] == '-' || label[len(label)-1] == '-' {
				return false
			}
		}
		return consists(local, "._+-")
	}
	return url == string(text) && (strings.HasPrefix(url, "https://") || strings.HasPrefix(url, "http://"))
}

// consists reports whether text is not empty, and has only ASCII letters, digits and others.
func consists(text, others string) bool {
	for i := range len(text) {
		if !alphanumeric(text[i]) && strings.IndexByte(others, text[i]) < 0 {
			return false
		}
	}
	return text != ""
}

// styled appends text[from:to], whose runs start at or after run i.
func (r *renderer) styled(i, from, to int) {
	w := r.w
	for ; from < to; i++ {
		end, style := min(w.runEnd(i), to), w.runs[i].style
		if end <= from {
			continue
		}
		start, stop := trim(w.text, from, end)
		switch {
		case style == verbatim:
			if w.text[from] == '[' {
				r.guardBang()
			}
			r.dst = append(r.dst, w.text[from:end]...)
			r.afterVerbatim = len(r.dst)
		case style == 0 || start == stop:
			r.text(w.text[from:end])
		default:
			r.dst = append(r.dst, w.text[from:start]...)
			r.span(style, start, stop, to)
			r.dst = append(r.dst, w.text[stop:end]...)
		}
		from = end
	}
}

func (r *renderer) text(text []byte) {
	if len(text) == 0 {
		return
	}
	n := len(r.dst)
	if n == r.afterVerbatim && r.dst[n-1] == ']' && (text[0] == '(' || text[0] == ':') {
		r.dst = append(r.dst, '\\') // Else the footnote's reference is a link or a definition.
	}
	r.dst = r.escape(r.dst, text)
	// Where a style could not be written, two runs meet and may spell what neither does alone.
	for i := n - 1; r.all && i >= max(n-33, 0); i-- {
		c := r.dst[i]
		if c == '&' && entity(r.dst[i+1:]) || c == '[' && i == n-1 && text[0] == '^' && !r.inLink && !r.bracket {
			r.dst = slices.Insert(r.dst, i, '\\')
		}
		if !alphanumeric(c) && c != '#' {
			break
		}
	}
}

// span appends text[start:stop] in a style. The line or the link's text goes on to limit.
func (r *renderer) span(style Style, start, stop, limit int) {
	tag := ""
	if style&Superscript != 0 {
		tag = "sup>"
	} else if style&Subscript != 0 {
		tag = "sub>"
	}
	if tag != "" {
		r.dst, limit = append(append(r.dst, '<'), tag...), stop
	}
	switch {
	case style&Strike != 0:
		r.emphasis("~~", start, stop, limit)
	case style&Code != 0 && (!r.inLink || !bytes.Contains(r.w.text[start:stop], []byte("]"))): // A bracket could end a definition's label.
		r.code(r.w.text[start:stop])
	case style&(Bold|Italic) != 0:
		r.emphasis([]string{Bold: "**", Italic: "*", Bold | Italic: "***"}[style&(Bold|Italic)], start, stop, limit)
	default:
		r.text(r.w.text[start:stop])
	}
	if tag != "" {
		r.dst = append(append(r.dst, "</"...), tag...)
	}
}

func (r *renderer) code(text []byte) {
	if len(r.dst) == r.afterCode {
		r.dst = append(r.dst, "<!---->"...) // Two fences in a row would be one.
	}
	fence, pad := "`", ""
	if n := longestRun(text, '`'); n > 0 {
		fence, pad = strings.Repeat("`", n+1), " "
	}
	r.dst = append(append(r.dst, fence...), pad...)
	r.dst = append(append(append(r.dst, text...), pad...), fence...)
	r.afterCode = len(r.dst)
}

// emphasis appends text[start:stop] between marks. Marks count only where they hug a word or stand
// at a word's edge, so punctuation moves outside them where it must.
func (r *renderer) emphasis(mark string, start, stop, limit int) {
	text := r.w.text
	from, to := start, stop
	before, _ := utf8.DecodeLastRune(r.dst)
	if len(r.dst) > 0 && !boundary(before) {
		for from < to {
			c, size := utf8.DecodeRune(text[from:to])
			if wordy(c) {
				break
			}
			from += size
		}
	}
	if after, _ := utf8.DecodeRune(text[stop:limit]); stop < limit && !boundary(after) {
		for from < to {
			c, size := utf8.DecodeLastRune(text[from:to])
			if wordy(c) {
				break
			}
			to -= size
		}
	}
	touches := len(r.dst) == r.afterEmphasis || before == rune(mark[0]) || mark == "~~" && text[stop-1] == '~'
	switch {
	case from < to && !touches && (from == start || text[from-1] != mark[0]):
		r.text(text[start:from])
		r.dst = append(r.escape(append(r.dst, mark...), text[from:to]), mark...)
		r.afterEmphasis = len(r.dst)
		r.text(text[to:stop])
	case mark == "~~": // Struck text says the opposite of plain text, so it is never left unmarked.
		r.dst = append(r.escape(append(r.dst, "<del>"...), text[start:stop]), "</del>"...)
	default:
		r.text(text[start:stop])
	}
}

// trim narrows text[from:to] to leave out the white space at its ends.
func trim(text []byte, from, to int) (int, int) {
	for from < to {
		c, size := rune(text[from]), 1
		if c > ' ' && c < 0xC2 {
			break
		}
		if c >= utf8.RuneSelf {
			c, size = utf8.DecodeRune(text[from:to])
		}
		if !space(c) {
			break
		}
		from += size
	}
	for from < to {
		c, size := rune(text[to-1]), 1
		if c >= utf8.RuneSelf {
			c, size = utf8.DecodeLastRune(text[from:to])
		}
		if !space(c) {
			break
		}
		to -= size
	}
	return from, to
}

func space(c rune) bool {
	return c <= ' ' || c >= 0xA0 && (c == 0xA0 || c == 0x1680 || c >= 0x2000 && c <= 0x200A || c == 0x202F || c == 0x205F || c == 0x3000)
}
