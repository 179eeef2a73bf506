package jsondoc

import (
	"iter"
	"slices"
	"unicode/utf8"
)

// node is the place of a key or a value in the text. A container's descendants follow it, up to after.
type node struct{ start, end, after int32 }

// tree holds a text's nodes in order.
type tree struct {
	text  []byte
	nodes []node
}

// Value is a JSON value. Its methods find nothing in a value of another kind, or in the zero Value.
type Value struct {
	tree  *tree
	index int32
}

// Parse returns the value that a text is, or the zero Value if its brackets and strings are not
// those of one value. It checks no more than that, which makes it much faster than [Check].
func Parse(text []byte) Value {
	nodes := make([]node, 0, len(text)/16)
	// Until a container closes, its after holds the index of the one around it.
	innermost := int32(-1)
	for i := 0; i < len(text); {
		c, start := text[i], i
		switch i++; {
		case c <= ' ' || c == ',' || c == ':':
			if i+8 <= len(text) {
				i += first(load(text, i) ^ ones*' ')
			}
			continue
		case c == '"':
			if i = skipString(text, i); i < 0 {
				return Value{}
			}
		case c == '{' || c == '[':
			nodes, innermost = append(nodes, node{int32(start), 0, innermost}), int32(len(nodes))
			continue
		case inWord[c]:
			for i < len(text) && inWord[text[i]] {
				i++
			}
		case innermost >= 0 && c == text[nodes[innermost].start]+2:
			n := &nodes[innermost]
			innermost, n.end, n.after = n.after, int32(i), int32(len(nodes))
			continue
		default:
			return Value{}
		}
		nodes = append(nodes, node{int32(start), int32(i), int32(len(nodes) + 1)})
	}
	if len(nodes) == 0 || innermost >= 0 || int(nodes[0].after) < len(nodes) {
		return Value{}
	}
	return Value{&tree{text, nodes}, 0}
}

// Exists reports whether v is not the zero Value.
func (v Value) Exists() bool { return v.tree != nil }

// Raw returns the value as it is written.
func (v Value) Raw() []byte {
	if v.tree == nil {
		return nil
	}
	return v.tree.text[v.tree.nodes[v.index].start:v.tree.nodes[v.index].end]
}

// within returns the range of the nodes within a container that starts with opener.
func (v Value) within(opener byte) (from, to int32) {
	if v.tree == nil || v.tree.text[v.tree.nodes[v.index].start] != opener {
		return 0, 0
	}
	return v.index + 1, v.tree.nodes[v.index].after
}

// Elements yields the elements of an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for i, end := v.within('['); i < end && yield(Value{v.tree, i}); {
			i = v.tree.nodes[i].after
		}
	}
}

// Len returns the number of an object's members.
func (v Value) Len() (count int) {
	for i, end := v.within('{'); i+1 < end; i = v.tree.nodes[i+1].after {
		count++
	}
	return count
}

// Get returns the member of an object with the first of these keys that it has.
func (v Value) Get(keys ...string) Value {
	from, to := v.within('{')
	for _, key := range keys {
		for i := from; i+1 < to; i = v.tree.nodes[i+1].after {
			if n := &v.tree.nodes[i]; int(n.end-n.start) == len(key)+2 && string(v.tree.text[n.start+1:n.end-1]) == key {
				return Value{v.tree, i + 1}
			}
		}
	}
	return Value{}
}

// String returns what AppendText appends.
func (v Value) String() string { return string(v.AppendText(nil)) }

// AppendText appends the characters of a string, or of all the strings in an array.
func (v Value) AppendText(out []byte) []byte {
	from, to := v.within('[')
	if v.tree == nil {
		return out
	} else if to == 0 {
		from, to = v.index, v.index+1
	}
	text, nodes := v.tree.text, v.tree.nodes
	for ; from < to; from = nodes[from].after {
		i, end := int(nodes[from].start)+1, int(nodes[from].end)-1
		if text[i-1] != '"' {
			continue
		}
		for out = slices.Grow(out, end-i+8); i < end; {
			size := copyPlain(out[:cap(out)], len(out), text, i)
			if out, i = out[:len(out)+size], i+size; i == end {
				break
			}
			r, size := rune(0), 0
			if text[i] == '\\' {
				r, size = unescape(text[i:end])
			}
			if size > 0 {
				out, i = utf8.AppendRune(out, r), i+size
			} else {
				out, i = append(out, text[i]), i+1
			}
		}
	}
	return out
}
