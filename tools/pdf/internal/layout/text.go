package layout

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text is a block's text, with marks in it for links, superscripts and footnotes. Glyphs never
// yield the characters that serve as marks.
type Text string

const (
	// raised and noteRef each start a stretch that lowered ends.
	raised  = '\x01'
	noteRef = '\x02'
	lowered = '\x03'
	// breakHyphen stands for a hyphen at a line's end, until Finish keeps or drops it.
	breakHyphen = '\x04'
	// noLink ends a link, and noLink+n starts one to the page's nth URL.
	noLink   = 0x100000
	maxLinks = 0xFFF0
	// linkByte is the first byte of each such mark, and of no other character in a Text.
	linkByte = 0xF4
)

// Span is a stretch of a Text.
type Span struct {
	Text string
	// Link is 0, or one more than an index of [Page.URLs].
	Link        int
	Superscript bool
	// Note is set when Text is the label of the footnote that this place refers to.
	Note bool
}

// IsPlain reports whether the text has no marks.
func (t Text) IsPlain() bool {
	for i := range len(t) {
		if c := t[i]; c <= breakHyphen || c == linkByte {
			return false
		}
	}
	return true
}

// Spans yields the text's stretches in order.
func (t Text) Spans() iter.Seq[Span] {
	return func(yield func(Span) bool) {
		var span Span
		start := 0
		for i := 0; i < len(t); i++ {
			if c := t[i]; c > lowered && c != linkByte {
				continue
			}
			if span.Text = string(t[start:i]); span.Text != "" && !yield(span) {
				return
			}
			mark, size := utf8.DecodeRuneInString(string(t[i:]))
			if mark >= noLink {
				span.Link = int(mark - noLink)
			} else {
				span.Superscript, span.Note = mark == raised, mark == noteRef
			}
			start = i + size
		}
		if span.Text = string(t[start:]); span.Text != "" {
			yield(span)
		}
	}
}

// String returns the text without its marks.
func (t Text) String() string {
	if t.IsPlain() {
		return string(t)
	}
	return strings.Map(func(r rune) rune {
		if isMark(r) {
			return -1
		}
		return r
	}, string(t))
}

func isMark(r rune) bool { return r <= breakHyphen || r >= noLink }

// first returns the first character, or 0.
func (t Text) first() rune {
	for _, r := range t {
		if !isMark(r) {
			return r
		}
	}
	return 0
}

// last returns the last character, or 0.
func (t Text) last() rune {
	r, _ := utf8.DecodeLastRuneInString(strings.TrimRightFunc(string(t), isMark))
	if r == utf8.RuneError {
		return 0
	}
	return r
}

// appendWrapped adds to text the line that it wraps onto.
func appendWrapped(text []byte, next Text) []byte {
	// A link that goes on is one link.
	end := len(text)
	if r, size := utf8.DecodeLastRune(text); r == noLink {
		end -= size
	}
	last, size := utf8.DecodeLastRune(text[:end])
	before, _ := utf8.DecodeLastRune(text[:end-size])
	first := next.first()
	lead, _ := utf8.DecodeRuneInString(string(next))
	if end < len(text) && lead > noLink && lead == openLink(text[:end]) {
		text, next = text[:end], next[utf8.RuneLen(lead):]
	}
	switch hyphen := last == '-' || last == '‐'; {
	case hyphen && unicode.IsLetter(before) && unicode.IsLetter(first) && !endsInAddress(text[:end]):
		text = append(append(text[:end-size], breakHyphen), text[end:]...)
	case (hyphen || last == '–' || last == '—' || last == '/') && before != ' ' && end > size:
	case (last == '.' || last == '_' || last == '=') && !unicode.IsUpper(first) && endsInAddress(text[:end]):
	case unspaced(last) && unspaced(first):
	default:
		text = append(text, ' ')
	}
	return append(text, next...)
}

// openLink returns the mark of the link that the text ends in.
func openLink(text []byte) rune {
	for i := len(text) - 4; i >= 0; i-- {
		if text[i] == linkByte {
			r, _ := utf8.DecodeRune(text[i:])
			return r
		}
	}
	return noLink
}

// endsInAddress reports whether the last word is the start of a web address.
func endsInAddress(text []byte) bool {
	for i := len(text) - 3; i >= 0 && i > len(text)-200 && text[i] != ' ' && text[i+1] != ' '; i-- {
		if word := string(text[i : i+3]); word == "://" || word == "www" {
			return true
		}
	}
	return false
}

// unspaced reports whether r belongs to a script that puts no spaces between words.
func unspaced(r rune) bool {
	return r >= 0x0E00 && (r <= 0x0EFF || r >= 0x2E80 && r <= 0x9FFF && (r < 0x3130 || r > 0x318F) ||
		r >= 0xF900 && r <= 0xFAFF || r >= 0xFF00 && r <= 0xFF9F || r >= 0x20000 && r <= 0x3FFFF)
}

func endsSentence(r rune) bool { return strings.ContainsRune(".!?:。！？：؟”\"", r) }

func isDigit(r rune) bool { return r >= '0' && r <= '9' }
