// Package jsondoc converts JSON and JSON Lines to a code block in one layout, however the file was
// spaced. Keys keep their order, and numbers their digits.
package jsondoc

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/text/internal/source"
)

const (
	// MaxDepth bounds the nesting of arrays and objects.
	MaxDepth = 1000
	// maxIndent bounds how much larger than the file its layout can be.
	maxIndent = 40
	chunkSize = 32 << 10
	// slack is the room that a token may take without asking: an indentation, and some punctuation.
	slack = 2*maxIndent + 32
)

// Check returns what is wrong with text as JSON or JSON Lines, if anything.
func Check(text []byte) error { return (&printer{text: text, compact: true}).values() }

// Convert writes the file as a code block.
func Convert(f *source.File) error {
	p := printer{text: f.Text(), w: f.Out}
	// In JSON Lines the first line is a whole value, and more follow.
	first, rest, _ := bytes.Cut(bytes.TrimSpace(p.text), []byte("\n"))
	p.compact = f.Extension == ".jsonl" || f.Extension == ".ndjson" || len(rest) > 0 && len(first) > 0 && first[0] != '/' && Check(first) == nil
	if f.Format = "json"; p.compact {
		f.Format = "jsonl"
	}
	// No line can close the fence: each starts with a JSON token, and strings hold no line end.
	p.out = []byte("```json\n")
	if err := p.values(); err != nil {
		return err
	}
	f.Out.Markdown(append(p.out, "```\n"...))
	return nil
}

// printer checks JSON and lays it out in one pass.
type printer struct {
	text []byte
	// w is nil when the text is only checked.
	w   *doc.Writer
	out []byte
	// compact puts each top-level value on one line.
	compact bool
}

// state is what may come next.
type state uint8

const (
	wantValue state = iota
	wantKey
	wantColon
	wantComma
)

// values reads every top-level value. It allows the comments and trailing commas of configuration files.
func (p *printer) values() error {
	// The layout so far is out[:n].
	text, out, n := p.text, p.out[:cap(p.out)], len(p.out)
	// closers holds the bracket that each open container waits for.
	var closers [MaxDepth + 1]byte
	depth := 0
	// empty is set until the innermost container has an element, and inline while it is an array of
	// numbers and words, which stays on a line.
	empty, inline := false, false
	want := wantValue
	for i := 0; i < len(text); {
		c := text[i]
		if c <= ' ' {
			if i++; i+8 >= len(text) {
				continue
			}
			if i += first(load(text, i) ^ ones*' '); text[i] <= ' ' {
				continue
			}
			c = text[i]
		}
		if len(out)-n < slack {
			out, n = p.flush(out, n), 0
		}
		switch {
		case c == ':' && want == wantColon:
			out[n], out[n+1], want = ':', ' ', wantValue
			i, n = i+1, n+2
			continue
		case c == ',' && want == wantComma:
			if want = wantValue; closers[depth] == '}' {
				want = wantKey
			}
			i++
			continue
		case c == '/':
			end := commentEnd(text, i)
			if end < 0 {
				return p.unexpected(i, want)
			}
			if i = end; p.w != nil {
				p.w.Omit("comments")
			}
			continue
		case c == closers[depth] && (want == wantComma || want == wantKey || want == wantValue && c == ']'):
			if depth--; !empty && !inline && !p.compact {
				n = breakLine(out, n, depth)
			}
			out[n], empty, inline = c, false, false
			i, n = i+1, n+1
		case want == wantColon || want == wantComma || want == wantKey && c != '"':
			return p.unexpected(i, want)
		default:
			if want == wantKey || closers[depth] == ']' {
				inline = (inline || empty) && c != '"' && c != '{' && c != '['
				if !empty {
					out[n], n = ',', n+1
				}
				if !inline && !p.compact {
					n = breakLine(out, n, depth)
				} else if !empty {
					out[n], n = ' ', n+1
				}
				empty = false
			}
			start := i
			switch out[n] = c; c {
			case '{', '[':
				if depth++; depth > MaxDepth {
					return sdk.LimitExceeded("the JSON has more than %d levels of nesting, the fixed limit; flatten it", MaxDepth)
				}
				closers[depth], empty, inline = c+2, true, false
				if want = wantValue; c == '{' {
					want = wantKey
				}
				i, n = i+1, n+1
				continue
			case '"':
				if p.w == nil {
					i = skipString(text, i+1)
				} else if size := 1 + copyPlain(out[:len(out)-8], n+1, text, i+1); i+size < len(text) && text[i+size] == '"' {
					out[n+size], i, n = '"', i+size+1, n+size+1
				} else {
					out, n, i = finishString(out[:n+size], text, i+size)
				}
				if i < 0 {
					return p.invalid(start, "a string is not closed on its line")
				}
			default:
				size := wordSize(text[i:])
				if i += size; size == 0 {
					return p.unexpected(start, want)
				} else if size <= 8 && start+8 <= len(text) {
					store(out, n, load(text, start))
				} else {
					out = slices.Grow(append(out[:n], text[start:i]...), 8)
					out = out[:cap(out)]
				}
				n += size
			}
			if want == wantKey {
				// Each turn of the loop is dear, so the usual colon and comma go with what they follow.
				if want = wantColon; i < len(text) && text[i] == ':' {
					out[n], out[n+1], want = ':', ' ', wantValue
					i, n = i+1, n+2
				}
				continue
			}
		}
		if want = wantComma; depth == 0 {
			out[n], n, want = '\n', n+1, wantValue
		} else if i < len(text) && text[i] == ',' {
			if i, want = i+1, wantValue; closers[depth] == '}' {
				want = wantKey
			}
		}
	}
	if p.out = out[:n]; depth > 0 {
		return p.invalid(len(text), "it ends before its last "+strconv.Quote(string(closers[depth]))+", so it is probably truncated")
	}
	return nil
}

// flush hands on out[:n], and returns the buffer to go on with.
func (p *printer) flush(out []byte, n int) []byte {
	if p.w != nil {
		p.w.Markdown(out[:n])
	}
	if size := min(2*len(p.text)+2*slack, chunkSize); len(out) < size {
		return make([]byte, size)
	}
	return out
}

// finishString is appendString for the layout so far. It returns a buffer with room to spare, and
// the layout's length.
func finishString(out, text []byte, i int) (buffer []byte, n, end int) {
	out, end = appendString(out, text, i)
	buffer = slices.Grow(out, 8)
	return buffer[:cap(buffer)], len(out), end
}

var endsPlainString, inWord = func() (ends, word [256]bool) {
	for c := range 256 {
		ends[c] = c < ' ' || c == '"' || c == '\\' || c == 0xC2 || c == 0xE2
		word[c] = c|0x20 >= 'a' && c|0x20 <= 'z' || c >= '0' && c <= '9' || c == '-' || c == '+' || c == '.'
	}
	return ends, word
}()

// wordSize returns the length of the number or the keyword that starts text, or 0.
func wordSize(text []byte) (size int) {
	lettered := false
	for ; size < len(text) && inWord[text[size]]; size++ {
		lettered = lettered || text[size] > '9' && text[size]|0x20 != 'e'
	}
	word := text[:size]
	if size > 1 && word[0] == '-' {
		word = word[1:]
	}
	if size > 0 && word[0]-'0' < 10 && !lettered {
		return size
	}
	switch string(word) {
	case "true", "false", "null", "NaN", "Infinity":
		return size
	}
	return 0
}

// appendString appends the rest of a string from text[i], with readable characters in place of their
// escapes. It returns the index after the string, or -1.
func appendString(out, text []byte, i int) ([]byte, int) {
	for {
		size := copyPlain(out[:cap(out)], len(out), text, i)
		for out, i = out[:len(out)+size], i+size; i < len(text) && !endsPlainString[text[i]]; i++ {
			out = append(out, text[i])
		}
		if i == len(text) || text[i] == '\n' || text[i] == '\r' {
			return out, -1
		}
		r, size := rune(text[i]), 1
		switch {
		case r == '"':
			return append(out, '"'), i + 1
		case r == '\\':
			if r, size = unescape(text[i:]); size == 0 {
				r, size = '\\', 1
			}
		case r >= utf8.RuneSelf:
			r, size = utf8.DecodeRune(text[i:])
		}
		i += size
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\b' || r == '\t' || r == '\n' || r == '\f' || r == '\r':
			out = append(out, '\\', "btn fr"[r-'\b'])
		case r < ' ' || r >= 0x7F && r < 0xA0 || r == 0x2028 || r == 0x2029:
			const hex = "0123456789abcdef"
			out = append(out, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
		default:
			out = utf8.AppendRune(out, r)
		}
	}
}

// unescape reads the escape that starts text. Its size is 0 if there is none.
func unescape(text []byte) (r rune, size int) {
	if len(text) < 2 {
		return 0, 0
	}
	switch c := text[1]; c {
	case '"', '\\', '/':
		return rune(c), 2
	case 'b', 't', 'n', 'f', 'r':
		return '\b' + rune(bytes.IndexByte([]byte("btn fr"), c)), 2
	}
	if r = codeUnit(text); r < 0 {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	if r = utf16.DecodeRune(r, codeUnit(text[6:])); r == utf8.RuneError {
		return r, 6
	}
	return r, 12
}

// codeUnit reads \uXXXX, or returns -1.
func codeUnit(text []byte) (r rune) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	for _, c := range text[2:6] {
		switch {
		case c-'0' < 10:
			r = r<<4 | rune(c-'0')
		case c|0x20-'a' < 6:
			r = r<<4 | rune(c|0x20-'a'+10)
		default:
			return -1
		}
	}
	return r
}

// commentEnd returns the index after the comment at text[i], or -1.
func commentEnd(text []byte, i int) int {
	if bytes.HasPrefix(text[i:], []byte("//")) {
		if n := bytes.IndexAny(text[i:], "\r\n"); n >= 0 {
			return i + n
		}
		return len(text)
	}
	if bytes.HasPrefix(text[i:], []byte("/*")) {
		if n := bytes.Index(text[i+2:], []byte("*/")); n >= 0 {
			return i + n + 4
		}
	}
	return -1
}

func (p *printer) unexpected(i int, want state) error {
	wanted := [...]string{"a value", "a key in double quotes", "a colon", "a comma or a closing bracket"}[want]
	found, _, _ := bytes.Cut(p.text[i:min(i+16, len(p.text))], []byte("\n"))
	return p.invalid(i, "expected "+wanted+" and found "+strconv.QuoteToASCII(string(found)))
}

func (p *printer) invalid(i int, what string) error {
	return sdk.InvalidInput("the JSON is not valid at line %d: %s; repair it, or name the file .txt to read it as text",
		1+bytes.Count(p.text[:i], []byte("\n")), what)
}
