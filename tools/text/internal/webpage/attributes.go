package webpage

import (
	"bytes"
	"html"
	"unicode/utf8"
)

// attributes reads the attributes of a start tag, in order.
type attributes struct {
	rest []byte
	// name and value are as written. The value is not nil.
	name, value []byte
}

func (p *Page) attributes(i int32) attributes {
	text := p.src[p.nodes[i].start:p.nodes[i].end]
	return attributes{rest: text[nameSize(text):]}
}

// name returns an element's name as written.
func (p *Page) name(i int32) []byte {
	text := p.src[p.nodes[i].start:p.nodes[i].end]
	return text[:nameSize(text)]
}

func nameSize(text []byte) int {
	n := 0
	for n < len(text) && text[n] > ' ' && text[n] != '/' {
		n++
	}
	return n
}

func (a *attributes) next() bool {
	text, i := a.rest, 0
	for i < len(text) && (text[i] <= ' ' || text[i] == '/') {
		i++
	}
	if i == len(text) {
		return false
	}
	start := i
	for i++; i < len(text) && text[i] > ' ' && text[i] != '=' && text[i] != '/'; {
		i++
	}
	a.name, a.value = text[start:i], text[i:i]
	for i < len(text) && text[i] <= ' ' {
		i++
	}
	if i < len(text) && text[i] == '=' {
		for i++; i < len(text) && text[i] <= ' '; {
			i++
		}
		if start = i; i < len(text) && (text[i] == '"' || text[i] == '\'') {
			n := bytes.IndexByte(text[i+1:], text[i])
			if n < 0 {
				n = len(text) - i - 1
			}
			a.value, i = text[i+1:i+1+n], min(i+n+2, len(text))
		} else {
			for i < len(text) && text[i] > ' ' {
				i++
			}
			a.value = text[start:i]
		}
	}
	a.rest = text[i:]
	return true
}

// attribute returns the value of an element's attribute, or nil.
func (p *Page) attribute(i int32, name string) []byte {
	for a := p.attributes(i); a.next(); {
		if equalFold(a.name, name) {
			return unescapeValue(a.value)
		}
	}
	return nil
}

// number returns an attribute's leading integer, or fallback.
func (p *Page) number(i int32, name string, fallback int) int {
	value, n, digits, sign := bytes.TrimSpace(p.attribute(i, name)), 0, 0, 1
	if len(value) > 0 && value[0] == '-' {
		value, sign = value[1:], -1
	}
	for ; digits < min(len(value), 9) && value[digits]-'0' < 10; digits++ {
		n = n*10 + int(value[digits]-'0')
	}
	if digits == 0 {
		return fallback
	}
	return sign * n
}

func unescapeValue(value []byte) []byte {
	if bytes.IndexByte(value, '&') < 0 {
		return value
	}
	return appendUnescaped(make([]byte, 0, len(value)), value, true)
}

// appendUnescaped appends text with its character references resolved.
func appendUnescaped(dst, text []byte, inValue bool) []byte {
	for {
		n := bytes.IndexByte(text, '&')
		if n < 0 {
			return append(dst, text...)
		}
		var size int
		dst, size = appendReference(append(dst, text[:n]...), text[n:], inValue)
		text = text[n+size:]
	}
}

// appendReference appends what the "&" that starts text stands for, and returns how much it read.
func appendReference(dst, text []byte, inValue bool) ([]byte, int) {
	end := 1
	for end < len(text) && end < 64 && (isLetter(text[end]) || text[end]-'0' < 10 || end == 1 && text[1] == '#') {
		end++
	}
	if end < len(text) && text[end] == ';' {
		end++
	} else if end == 1 || inValue && text[1] != '#' { // In an address, "&copy=1" is a parameter.
		return append(dst, text[:end]...), end
	}
	var r rune
	switch string(text[1:end]) {
	case "amp;":
		r = '&'
	case "lt;":
		r = '<'
	case "gt;":
		r = '>'
	case "quot;":
		r = '"'
	case "#39;":
		r = '\''
	case "nbsp;", "#160;":
		r = 0xA0
	default:
		return append(dst, html.UnescapeString(string(text[:end]))...), end
	}
	return utf8.AppendRune(dst, r), end
}

// equalFold compares with a name in lower-case ASCII.
func equalFold(text []byte, name string) bool {
	if len(text) != len(name) {
		return false
	}
	for i, c := range text {
		if c|0x20 != name[i] && c != name[i] {
			return false
		}
	}
	return true
}

// containsFold reports whether text has any of these lower-case words in it.
func containsFold(text []byte, words ...string) bool {
	for _, word := range words {
		for i := 0; i+len(word) <= len(text); i++ {
			if text[i]|0x20 == word[0] && equalFold(text[i:i+len(word)], word) {
				return true
			}
		}
	}
	return false
}

// cutWord returns the first word of a list such as a class attribute, and the rest.
func cutWord(text []byte) (word, rest []byte) {
	start := 0
	for start < len(text) && text[start] <= ' ' {
		start++
	}
	end := start
	for end < len(text) && text[end] > ' ' {
		end++
	}
	return text[start:end], text[end:]
}

func hasWord(text []byte, want string) bool {
	for word, rest := cutWord(text); len(word) > 0; word, rest = cutWord(rest) {
		if string(word) == want {
			return true
		}
	}
	return false
}
