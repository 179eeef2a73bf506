package webpage

import (
	"bytes"

	"github.com/cordon/cordon/guest/sdk"
)

const (
	// MaxDepth bounds the nesting of elements.
	MaxDepth = 1000
	// crowdedDepth is where formatting tags that were never closed stop counting.
	crowdedDepth = 256
	// maxReopened bounds the formatting elements that go on after a block.
	maxReopened = 4
)

// node is an element or a text. Nodes lie in document order, so an element's descendants follow it.
// They hold no pointers, which spares the collector.
type node struct {
	tag tag
	// literal marks a text whose ampersands are not references.
	literal bool
	// The source from start to end is the text, or the start tag from its name on.
	start, end int32
	// after is the index past the last descendant.
	after int32
}

type openElement struct {
	index int32
	tag   tag
	// ended marks a formatting element whose end tag came while a block within it was open.
	ended bool
	key   uint64
}

// builder makes a tree of any bytes, as a browser would for all but the oddest misnesting.
type builder struct {
	src []byte
	// xml honours "/>" and CDATA everywhere, not only in SVG and MathML.
	xml   bool
	nodes []node
	open  []openElement
	count [256]int32
	// reopen holds the formatting elements that a block ended before their end tag came.
	reopen []node
}

func parse(src []byte, xml bool) ([]node, error) {
	b := &builder{src: src, xml: xml, nodes: make([]node, 1, len(src)/32+8), open: make([]openElement, 1, 32)}
	b.nodes[0].tag, b.open[0].tag = unknownTag, unknownTag
	for i, from := 0, 0; from < len(src); {
		for i < len(src) && src[i] != '<' {
			i++
		}
		if i+1 >= len(src) {
			b.text(from, len(src), false)
			break
		}
		c := src[i+1]
		if !isLetter(c) && c != '/' && c != '!' && c != '?' {
			i++
			continue
		}
		if from < i {
			b.text(from, i, false)
		}
		switch {
		case isLetter(c):
			i = b.startTag(i + 1)
		case c == '/' && i+2 < len(src) && isLetter(src[i+2]):
			key, nameEnd, end := scanTag(src, i+2)
			b.endTag(tagOfKey(key, nameEnd-i-2), key)
			i = min(end+1, len(src))
		default:
			i = b.special(i)
		}
		if from = i; len(b.open) > MaxDepth {
			return nil, sdk.LimitExceeded("the HTML has more than %d levels of nesting, the fixed limit; flatten it", MaxDepth)
		}
	}
	b.popTo(0)
	return b.nodes, nil
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// scanTag reads a tag from its name. end is the index of its ">", or the source's length.
func scanTag(src []byte, i int) (key uint64, nameEnd, end int) {
	for key = 1; i < len(src) && src[i] > ' ' && src[i] != '>' && src[i] != '/'; i++ {
		key = key*257 + uint64(src[i]|0x20)
	}
	for nameEnd = i; i < len(src) && src[i] != '>'; i++ {
		if src[i] != '=' {
			continue
		}
		for i++; i < len(src) && src[i] <= ' '; {
			i++
		}
		if i < len(src) && (src[i] == '"' || src[i] == '\'') {
			n := bytes.IndexByte(src[i+1:], src[i])
			if n < 0 {
				return key, nameEnd, len(src)
			}
			i += n + 1
			continue
		}
		for i < len(src) && src[i] > ' ' && src[i] != '>' {
			i++
		}
		i--
	}
	return key, nameEnd, i
}

// special passes a comment, a doctype or CDATA, and returns the index after it.
func (b *builder) special(i int) int {
	rest, closer := b.src[i:], ">"
	switch {
	case bytes.HasPrefix(rest, []byte("<!--")):
		closer = "-->"
	case bytes.HasPrefix(rest, []byte("<![CDATA[")) && b.foreign():
		text, _, _ := bytes.Cut(rest[9:], []byte("]]>"))
		b.text(i+9, i+9+len(text), true)
		closer = "]]>"
	case b.xml && bytes.HasPrefix(rest, []byte("<!DOCTYPE")) && rest[max(bytes.IndexAny(rest, "[>"), 0)] == '[':
		closer = "]>"
	}
	n := bytes.Index(rest[2:], []byte(closer))
	if n < 0 {
		return len(b.src)
	}
	return i + 2 + n + len(closer)
}

func (b *builder) foreign() bool { return b.xml || b.count[svgTag] > 0 || b.count[mathTag] > 0 }

func (b *builder) text(start, end int, literal bool) {
	if len(b.reopen) > 0 && !isBlank(b.src[start:end]) {
		b.reopenFormatting()
	}
	b.nodes = append(b.nodes, node{textTag, literal, int32(start), int32(end), int32(len(b.nodes) + 1)})
}

func isBlank(text []byte) bool {
	for _, c := range text {
		if c > ' ' {
			return false
		}
	}
	return true
}

func (b *builder) reopenFormatting() {
	for i := len(b.reopen) - 1; i >= 0; i-- {
		b.push(b.reopen[i], 0)
	}
	b.reopen = b.reopen[:0]
}

func (b *builder) push(n node, key uint64) {
	b.open = append(b.open, openElement{index: int32(len(b.nodes)), tag: n.tag, key: key})
	b.nodes = append(b.nodes, n)
	b.count[n.tag]++
}

// popTo ends the open element at a depth, and all within it.
func (b *builder) popTo(depth int) {
	for i := len(b.open) - 1; i >= depth || i > 0 && b.open[i].ended; i-- {
		e := &b.open[i]
		b.nodes[e.index].after = int32(len(b.nodes))
		b.count[e.tag]--
		if traits := kinds[e.tag].traits; traits&barrier != 0 {
			b.reopen = b.reopen[:0]
		} else if traits&formatting != 0 && i > depth && !e.ended && len(b.reopen) < maxReopened {
			b.reopen = append(b.reopen, b.nodes[e.index])
		}
		b.open = b.open[:i]
	}
}

// startTag reads a start tag from its name, and returns the index after it.
func (b *builder) startTag(start int) int {
	key, nameEnd, end := scanTag(b.src, start)
	if end == len(b.src) {
		return end
	}
	t := tagOfKey(key, nameEnd-start)
	k := &kinds[t]
	if k.traits&structural != 0 || k.role == anchor || t == optionTag || t == rtTag || t == rpTag {
		b.implyEnds(t)
	}
	if k.traits&structural == 0 && len(b.reopen) > 0 {
		b.reopenFormatting()
	}
	n := node{tag: t, start: int32(start), end: int32(end)}
	switch {
	case len(b.open) > crowdedDepth && k.traits&formatting != 0 && k.role != anchor && !containsFold(b.src[nameEnd:end], "hidden", "style", "class", "id"):
	case k.traits&void != 0 || b.src[end-1] == '/' && b.foreign():
		n.after = int32(len(b.nodes) + 1)
		b.nodes = append(b.nodes, n)
	case k.traits&raw != 0:
		b.push(n, key)
		stop := rawEnd(b.src, end+1, k.name)
		b.nodes = append(b.nodes, node{textTag, k.role == preformatted, int32(end + 1), int32(stop), int32(len(b.nodes) + 1)})
		return stop
	default:
		b.push(n, key)
	}
	return end + 1
}

// rawEnd returns the index of the end tag of a raw element, or the source's length.
func rawEnd(src []byte, i int, name string) int {
	// In a script, "<!-- <script>" makes the next "</script>" part of the text.
	commented, nested := false, false
	for from := i; ; i++ {
		n := bytes.IndexByte(src[i:], '<')
		if n < 0 {
			return len(src)
		}
		if i += n; commented && bytes.Contains(src[from:i], []byte("-->")) {
			commented, nested = false, false
		}
		from = i
		switch rest := src[i+1:]; {
		case len(rest) > 0 && rest[0] == '/' && startsWithName(rest[1:], name):
			if !nested {
				return i
			}
			nested = false
		case commented:
			nested = nested || startsWithName(rest, name)
		default:
			commented = name == "script" && bytes.HasPrefix(rest, []byte("!--"))
		}
	}
}

func startsWithName(text []byte, name string) bool {
	n := len(name)
	return len(text) > n && equalFold(text[:n], name) && (text[n] <= ' ' || text[n] == '>' || text[n] == '/')
}

// implyEnds ends the elements that cannot hold a t, and starts those that a t must be in.
func (b *builder) implyEnds(t tag) {
	k := &kinds[t]
	if k.traits&structural != 0 && b.count[pTag] > 0 {
		b.endTag(pTag, 0)
	}
	top := len(b.open) - 1
	switch {
	case k.role == cell || k.role == row || t == theadTag || t == tbodyTag || t == tfootTag || t == captionTag:
		b.enterTablePart(t)
	case t == liTag || t == ddTag || t == dtTag:
		for i := top; i > 0; i-- {
			if open := b.open[i].tag; open == t || t != liTag && (open == ddTag || open == dtTag) {
				b.popTo(i)
				break
			} else if kinds[open].traits&(structural|barrier) != 0 && open != divTag {
				break
			}
		}
	case k.role == heading && kinds[b.open[top].tag].role == heading,
		t == tableTag && (b.open[top].tag == trTag || b.open[top].tag == tbodyTag || b.open[top].tag == tableTag):
		b.endTag(t, 0)
	case t == aTag || t == optionTag:
		b.endTag(t, 0)
	case (t == rtTag || t == rpTag) && (b.open[top].tag == rtTag || b.open[top].tag == rpTag):
		b.popTo(top)
	case t == bodyTag:
		b.endTag(headTag, 0)
	}
}

func (b *builder) enterTablePart(t tag) {
	if b.count[tableTag] == 0 { // A fragment may be rows alone.
		b.push(node{tag: tableTag}, 0)
	}
	for i := len(b.open) - 1; ; i-- {
		open := b.open[i].tag
		inSection := open == theadTag || open == tbodyTag || open == tfootTag
		if open == tableTag || open == templateTag || inSection && kinds[t].role != block || open == trTag && kinds[t].role == cell {
			b.popTo(i + 1)
			if open == tableTag && kinds[t].role != block && !b.xml {
				b.push(node{tag: tbodyTag}, 0)
			}
			if b.reopen = b.reopen[:0]; kinds[t].role == cell && open != trTag {
				b.push(node{tag: trTag}, 0)
			}
			return
		}
	}
}

func (b *builder) endTag(t tag, key uint64) {
	k := &kinds[t]
	if k.traits&formatting != 0 {
		for i := range b.reopen {
			if b.reopen[i].tag == t {
				b.reopen = append(b.reopen[:i], b.reopen[i+1:]...)
				return
			}
		}
	}
	if t == brTag {
		b.nodes = append(b.nodes, node{tag: t, after: int32(len(b.nodes) + 1)})
	}
	if b.count[t] == 0 && k.role != heading || t == bodyTag || t == htmlTag {
		return
	}
	tablePart := k.role == table || k.role == row || k.role == cell || t == theadTag || t == tbodyTag || t == tfootTag
	// These end whatever is open within them.
	closesBlocks := k.traits&(structural|barrier) != 0 || k.role >= unseen || k.role == vector || k.role == math || k.role == choice || b.xml
	crossed := false
	for i := len(b.open) - 1; i > 0; i-- {
		e := &b.open[i]
		if !e.ended && (e.tag == t && (t != unknownTag || e.key == key) || k.role == heading && kinds[e.tag].role == heading) {
			if !crossed || closesBlocks {
				b.popTo(i)
			} else {
				e.ended = k.traits&formatting != 0
			}
			return
		}
		other := &kinds[e.tag]
		if t != templateTag && (e.tag == tableTag || other.traits&barrier != 0 && !tablePart || t == liTag && other.role == list) {
			return
		}
		crossed = crossed || other.traits&structural != 0
	}
}
