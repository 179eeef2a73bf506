package convert

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// markdown keeps OCR's lines as plain text: it escapes what would open a block or inline markup.
// List markers stay, since a scanned list is a list.
func markdown(recognized []byte) []byte {
	var out []byte
	for line := range bytes.Lines(bytes.TrimSpace(bytes.ReplaceAll(recognized, []byte("\f"), []byte("\n")))) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && (bytes.ContainsAny(line[:1], "#>|~=") || len(bytes.Trim(line, "-_* :|")) == 0) {
			out, line = append(out, '\\', line[0]), line[1:]
		}
		out = append(appendInline(out, line), '\n')
	}
	return out
}

// markLine escapes one line of plain text in square brackets. With every bracket within them
// escaped, those two can make neither a link nor a link's definition, and so stay bare.
func markLine(mark string) []byte {
	inner := appendInline(nil, []byte(mark[1:len(mark)-1]))
	return slices.Concat([]byte("["), bytes.ReplaceAll(inner, []byte("]"), []byte(`\]`)), []byte("]\n"))
}

func appendInline(out, line []byte) []byte {
	for i, c := range line {
		if opensInline(line, i) {
			out = append(out, '\\')
		}
		out = append(out, c)
	}
	return out
}

var entity = regexp.MustCompile(`^&#?\w{1,32};`)

// opensInline spares a mark between spaces, and an underscore within a word, which mean nothing.
func opensInline(line []byte, i int) bool {
	before, after := byte(' '), byte(' ')
	if i > 0 {
		before = line[i-1]
	}
	if i+1 < len(line) {
		after = line[i+1]
	}
	inWord := func(c byte) bool { return c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))) }
	switch c := line[i]; c {
	case '*', '_', '~':
		return (before != ' ' || after != ' ') && (c != '_' || !inWord(before) || !inWord(after))
	case '&':
		return entity.Match(line[i:])
	default:
		return strings.IndexByte("\\<[`", c) >= 0
	}
}
