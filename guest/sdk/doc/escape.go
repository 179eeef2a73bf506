package doc

import (
	"bytes"
	"unicode"
	"unicode/utf8"
)

// escaper knows which characters of one block could act as Markdown. A delimiter with no partner in
// the block is text as it stands, so "2*3", "snake_case", "a < b" and "[1]" gain no backslash.
type escaper struct {
	// all is set when the writer's own markup is in the block, and could be any delimiter's partner.
	all bool
	// inLink is set within a link's brackets.
	inLink bool
	// The others are set when the block's own text has a pair.
	star, underscore, tilde, backtick, bracket, angle bool
}

// nextMarkup returns the index of the first markup byte from i on, or the text's length.
func nextMarkup(text []byte, i int) int {
	for ; i+8 <= len(text); i += 8 {
		b := (*[8]byte)(text[i:])
		if (class[b[0]]|class[b[1]]|class[b[2]]|class[b[3]]|class[b[4]]|class[b[5]]|class[b[6]]|class[b[7]])&markup != 0 {
			break
		}
	}
	for i < len(text) && class[text[i]]&markup == 0 {
		i++
	}
	return i
}

// survey looks for pairs in a block's text.
func (e *escaper) survey(text []byte) {
	var star, underscore, tilde, backtick bool // An opener has been seen.
	for i := nextMarkup(text, 0); i < len(text); i = nextMarkup(text, i+1) {
		switch c := text[i]; c {
		case ']':
			e.bracket = e.bracket || i+1 < len(text) && text[i+1] == '('
		case '<':
			e.angle = true
		case '*', '_', '~', '`':
			start := i
			for i+1 < len(text) && text[i+1] == c {
				i++
			}
			opens, closes := flanks(text, start, i+1)
			switch c {
			case '*':
				e.star, star = e.star || star && closes, star || opens
			case '_':
				e.underscore, underscore = e.underscore || underscore && closes, underscore || opens
			case '~':
				e.tilde, tilde = e.tilde || tilde && closes, tilde || opens
			default:
				e.backtick, backtick = backtick, true
			}
		}
	}
	// A line break in a cell brings a ">" of its own.
	e.angle = e.angle && (bytes.IndexByte(text, '>') >= 0 || bytes.IndexByte(text, '\n') >= 0)
}

// flanks reports whether the run of delimiters text[start:end] might open or close emphasis.
func flanks(text []byte, start, end int) (opens, closes bool) {
	opens = end < len(text) && text[end] != ' '
	closes = start > 0 && text[start-1] != ' '
	if text[start] == '_' && opens && closes {
		before, _ := utf8.DecodeLastRune(text[:start])
		after, _ := utf8.DecodeRune(text[end:])
		return !wordy(before), !wordy(after)
	}
	return opens, closes
}

// escape appends part of a line. Pipes are left to the table.
func (e *escaper) escape(dst, text []byte) []byte {
	kept := 0
	for i := nextMarkup(text, 0); i < len(text); i = nextMarkup(text, i+1) {
		c := text[i]
		end, needed := i+1, false
		switch c {
		case '\\':
			needed = end == len(text) || asciiPunctuation(text[end])
		case '*', '_', '~':
			for end < len(text) && text[end] == c {
				end++
			}
			if e.all || c == '*' && e.star || c == '_' && e.underscore || c == '~' && e.tilde {
				opens, closes := flanks(text, i, end)
				needed = opens || closes || i == 0 || end == len(text)
			}
		case '`':
			needed = e.all || e.backtick
		case '[':
			needed = e.inLink || e.bracket || end < len(text) && text[end] == '^'
		case ']':
			needed = e.inLink
		case '<':
			needed = (e.all || e.angle) && (end == len(text) && e.all || tagStart(text[end:]))
		case '&':
			needed = entity(text[end:])
		}
		if needed {
			dst = append(dst, text[kept:i]...)
			for range end - i {
				dst = append(dst, '\\', c)
			}
			kept = end
		}
		i = end - 1
	}
	return append(dst, text[kept:]...)
}

// tagStart reports whether "<" and rest could be HTML or an autolink.
func tagStart(rest []byte) bool {
	if len(rest) > 0 && (rest[0]|0x20-'a' < 26 || rest[0] == '/' || rest[0] == '!' || rest[0] == '?') {
		return true
	}
	for _, c := range rest {
		if c == '@' || c == ' ' || c == '<' || c == '>' {
			return c == '@'
		}
	}
	return false
}

// entity reports whether "&" and rest could be a character reference.
func entity(rest []byte) bool {
	for i, c := range rest[:min(len(rest), 33)] {
		if !alphanumeric(c) && (i > 0 || c != '#') {
			return c == ';' && i > 1
		}
	}
	return false
}

// blockStart returns where a backslash keeps a paragraph's line from starting a block, or -1.
// The line has been through escape. continued is set unless it is the paragraph's first.
func blockStart(line []byte, continued bool) int {
	c := line[0]
	n := 1
	for n < len(line) && line[n] == c {
		n++
	}
	spaced := n == len(line) || line[n] == ' ' || line[n] == '\t'
	starts := false
	switch c {
	case '#':
		starts = n <= 6 && spaced
	case '>':
		starts = true
	case '+':
		starts = n == 1 && spaced
	case '*', '_':
		starts = c == '*' && n == 1 && spaced || only(line, string(c)+" \t") && bytes.Count(line, line[:1]) >= 3
	case '-': // After a bullet, two dashes make a rule.
		starts = n == 1 && spaced || only(line, "- \t") || continued && only(line, "|-: \t")
	case '|', ':':
		starts = continued && only(line, "|-: \t") && bytes.IndexByte(line, '-') >= 0
	case '=':
		starts = continued && n == len(line)
	case '~':
		starts = n >= 3
	case '`':
		starts = n >= 3 && bytes.IndexByte(line[n:], '`') < 0
	case '<', '[':
	default:
		if end := listNumber(line); end > 0 && (end == len(line) || line[end] == ' ' || line[end] == '\t') {
			if !continued || string(bytes.TrimLeft(line[:end-1], "0")) == "1" {
				return end - 1
			}
		}
	}
	if starts {
		return 0
	}
	return -1
}

// listNumber returns the length of the ordered list's marker that starts text, or 0.
func listNumber(text []byte) int {
	n := 0
	for n < len(text) && text[n]-'0' < 10 {
		n++
	}
	if n == 0 || n > 9 || n == len(text) || text[n] != '.' && text[n] != ')' {
		return 0
	}
	return n + 1
}

func only(text []byte, allowed string) bool { return len(bytes.TrimLeft(text, allowed)) == 0 }

func longestRun(text []byte, c byte) int {
	longest := 0
	for {
		start := bytes.IndexByte(text, c)
		if start < 0 {
			return longest
		}
		end := start
		for end < len(text) && text[end] == c {
			end++
		}
		longest, text = max(longest, end-start), text[end:]
	}
}

func alphanumeric(c byte) bool { return c|0x20-'a' < 26 || c-'0' < 10 }

func asciiPunctuation(c byte) bool { return c > ' ' && c < 0x7f && !alphanumeric(c) }

// wordy reports whether r is neither space nor punctuation in any version of CommonMark.
func wordy(r rune) bool {
	if r < utf8.RuneSelf {
		return alphanumeric(byte(r))
	}
	return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)
}

// boundary reports whether r is space or punctuation in every version of CommonMark.
func boundary(r rune) bool {
	if r < utf8.RuneSelf {
		return !alphanumeric(byte(r))
	}
	return unicode.IsPunct(r) || unicode.Is(unicode.Zs, r)
}
