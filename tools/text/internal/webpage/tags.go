package webpage

import "strings"

// tag is an element's name, as an index into kinds. Elements that mean the same here still have
// tags of their own, since an end tag closes only its like.
type tag uint8

// role is what an element does to the Markdown.
type role uint8

const (
	inline role = iota
	block
	heading
	list
	listItem
	term
	quote
	preformatted
	styled
	anchor
	image
	lineBreak
	rule
	table
	row
	cell
	input
	choice
	math
	vector
	ruby
	quoted
	// unseen elements hold text that a browser does not show, embedded ones another document, and
	// silent ones nothing to read.
	unseen
	embedded
	silent
)

// The traits of an element while parsing.
const (
	// void elements have no end tag.
	void = 1 << iota
	// raw elements hold text up to their end tag, whatever it looks like.
	raw
	// structural elements end an open paragraph, and an inline element's end tag does not end them.
	structural
	// barrier elements hide what is open outside them from the tags within.
	barrier
	// formatting elements go on after a block that ends them.
	formatting
)

type kind struct {
	name   string
	role   role
	traits uint8
}

// The first two tags are those of text and of an unknown element.
const textTag, unknownTag tag = 0, 1

var kinds, tagSlots = func() (kinds [256]kind, slots [1024]slot) {
	next := unknownTag + 1
	for _, group := range []struct {
		role   role
		traits uint8
		names  string
	}{
		{block, structural, "html body address article aside center details dialog div dl dd fieldset figcaption figure footer form header hgroup legend main nav p search section summary thead tbody tfoot"},
		{block, structural | barrier, "caption"},
		{block, raw, "textarea"},
		{heading, structural, "h1 h2 h3 h4 h5 h6"},
		{list, structural, "ul ol menu dir"},
		{listItem, structural, "li"},
		{term, structural, "dt"},
		{quote, structural, "blockquote"},
		{preformatted, structural, "pre listing"},
		{preformatted, structural | raw, "xmp plaintext"},
		{styled, formatting, "b strong i em s strike code tt"},
		{styled, 0, "del kbd samp var cite dfn sup sub"},
		{inline, formatting, "font u big small nobr"},
		{inline, 0, "span label option optgroup head text tspan"},
		{inline, barrier, "button"},
		{anchor, formatting, "a"},
		{image, void, "img"},
		{lineBreak, void, "br"},
		{rule, void | structural, "hr"},
		{table, structural | barrier, "table"},
		{row, structural, "tr"},
		{cell, structural | barrier, "td th"},
		{input, void, "input"},
		{choice, 0, "select"},
		{math, 0, "math"},
		{vector, 0, "svg"},
		{ruby, 0, "rt"},
		{quoted, 0, "q"},
		{unseen, barrier, "template"},
		{unseen, 0, "noscript datalist noframes noembed"},
		{embedded, barrier, "object applet"},
		{embedded, 0, "video audio canvas"},
		{embedded, raw, "iframe"},
		{embedded, void, "embed frame"},
		{silent, raw, "script style title"},
		{silent, 0, "rp desc metadata defs xml"},
		{silent, void, "meta link base basefont area col param source track wbr"},
	} {
		for name := range strings.FieldsSeq(group.names) {
			kinds[next] = kind{name, group.role, group.traits}
			key := nameKey([]byte(name))
			i := slotOf(key)
			for slots[i].key != 0 {
				i = (i + 1) % len(slots)
			}
			slots[i] = slot{key, next}
			next++
		}
	}
	return kinds, slots
}()

// slot is an entry of the hash table of names, which is much faster in Wasm than a map.
type slot struct {
	key uint64
	tag tag
}

// nameKey hashes a name in any case.
func nameKey(name []byte) uint64 {
	key := uint64(1)
	for _, c := range name {
		key = key*257 + uint64(c|0x20)
	}
	return key
}

func slotOf(key uint64) int { return int(key * 0x9E3779B97F4A7C15 >> 54) }

func tagOfKey(key uint64, size int) tag {
	for i := slotOf(key); tagSlots[i].key != 0; i = (i + 1) % len(tagSlots) {
		if tagSlots[i].key == key && len(kinds[tagSlots[i].tag].name) == size {
			return tagSlots[i].tag
		}
	}
	return unknownTag
}

func tagOf(name string) tag { return tagOfKey(nameKey([]byte(name)), len(name)) }

var (
	aTag, pTag, liTag, olTag, ddTag, dtTag        = tagOf("a"), tagOf("p"), tagOf("li"), tagOf("ol"), tagOf("dd"), tagOf("dt")
	htmlTag, headTag, bodyTag, divTag, brTag      = tagOf("html"), tagOf("head"), tagOf("body"), tagOf("div"), tagOf("br")
	tableTag, trTag, thTag, captionTag            = tagOf("table"), tagOf("tr"), tagOf("th"), tagOf("caption")
	theadTag, tbodyTag, tfootTag                  = tagOf("thead"), tagOf("tbody"), tagOf("tfoot")
	titleTag, styleTag, metaTag, linkTag          = tagOf("title"), tagOf("style"), tagOf("meta"), tagOf("link")
	svgTag, mathTag, optionTag, rtTag, rpTag      = tagOf("svg"), tagOf("math"), tagOf("option"), tagOf("rt"), tagOf("rp")
	h1Tag, mainTag, articleTag, codeTag           = tagOf("h1"), tagOf("main"), tagOf("article"), tagOf("code")
	dialogTag, svgTextTag, buttonTag, templateTag = tagOf("dialog"), tagOf("text"), tagOf("button"), tagOf("template")
	noscriptTag                                   = tagOf("noscript")
)
