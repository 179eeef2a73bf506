package jsondoc

import (
	"bytes"
	"iter"
	"unicode/utf8"
)

// Value is the text of one JSON value that has passed [Check]. Its methods find nothing in a value
// of another kind.
type Value []byte

// Elements yields the elements of an array.
func (v Value) Elements() iter.Seq[Value] { return v.items('[') }

// Members yields the keys, as written, and the values of an object.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		var key Value
		for item := range v.items('{') {
			if key == nil {
				key = item
			} else if yield(string(bytes.Trim(key, `"`)), item) {
				key = nil
			} else {
				return
			}
		}
	}
}

// Get returns the value at a path of keys, or nil.
func (v Value) Get(path ...string) Value {
	if len(path) == 0 {
		return v
	}
	for key, value := range v.Members() {
		if key == path[0] {
			return value.Get(path[1:]...)
		}
	}
	return nil
}

// Text returns the characters of a string, or of all the strings in an array.
func (v Value) Text() []byte {
	var text []byte
	if len(v) > 0 && v[0] == '"' {
		return v.appendText(text)
	}
	for element := range v.Elements() {
		text = element.appendText(text)
	}
	return text
}

func (v Value) appendText(text []byte) []byte {
	if len(v) < 2 || v[0] != '"' {
		return text
	}
	for rest := v[1 : len(v)-1]; ; {
		n := bytes.IndexByte(rest, '\\')
		if n < 0 {
			return append(text, rest...)
		}
		r, size := unescape(rest[n:])
		if size == 0 {
			r, size = '\\', 1
		}
		text, rest = utf8.AppendRune(append(text, rest[:n]...), r), rest[n+size:]
	}
}

// items yields each key and value directly within a container.
func (v Value) items(opener byte) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if len(v) == 0 || v[0] != opener {
			return
		}
		for i, start, depth := 1, 0, 0; i < len(v) && depth >= 0; {
			c := v[i]
			if c <= ' ' || c == ',' || c == ':' {
				i++
				continue
			}
			if depth == 0 {
				start = i
			}
			switch i++; c {
			case '"':
				i = stringEnd(v, i)
			case '{', '[':
				depth++
			case '}', ']':
				depth--
			case '/':
				i = max(commentEnd(v, i-1), i)
				continue
			default:
				for i < len(v) && inWord[v[i]] {
					i++
				}
			}
			if depth == 0 && !yield(v[start:i]) {
				return
			}
		}
	}
}

// stringEnd returns the index after the quote that closes the string open at i.
func stringEnd(text []byte, i int) int {
	for {
		n := bytes.IndexByte(text[i:], '"')
		if n < 0 {
			return len(text)
		}
		i += n + 1
		escapes := 0
		for text[i-2-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}
