package webpage

import (
	"bytes"
	"slices"
	"strings"
)

// content is the part of a page that is about its subject.
type content struct {
	// root holds the content, and title is a heading outside it that belongs with it, or 0.
	root, title int32
	// prose holds, for each node, the bytes of text outside links that come before it.
	prose []int32
}

func (c *content) size(p *Page, i int32) int32 { return c.prose[p.nodes[i].after] - c.prose[i] }

func (p *Page) findContent() *content {
	c := &content{prose: make([]int32, len(p.nodes)+1)}
	var skipUntil int32
	for i, n := range p.nodes {
		c.prose[i+1] = c.prose[i]
		if role := kinds[n.tag].role; role == anchor || role >= unseen {
			skipUntil = max(skipUntil, n.after)
		} else if n.tag == textTag && int32(i) >= skipUntil {
			c.prose[i+1] += int32(len(bytes.TrimSpace(p.src[n.start:n.end])))
		}
	}
	// The page's own word comes first: its main element, or an article that is most of the page.
	for i := int32(1); int(i) < len(p.nodes) && c.root == 0; i++ {
		if t := p.nodes[i].tag; kinds[t].role == block && (t == mainTag || equalFold(p.attribute(i, "role"), "main")) && 5*c.size(p, i) > c.size(p, 0) {
			c.root = i
		}
	}
	for i := c.root + 1; i < p.nodes[c.root].after; i++ {
		if p.nodes[i].tag == articleTag && 2*c.size(p, i) > c.size(p, c.root) && !p.hasSibling(c.root, i) {
			c.root = i
			break
		}
	}
	// Failing that, it is the innermost box with nearly all the text.
	if total := c.size(p, 0); c.root == 0 {
		for i, n := range p.nodes {
			if (n.tag == divTag || kinds[n.tag].role == cell) && total > 0 && int64(c.size(p, int32(i)))*10 >= int64(total)*8 {
				c.root = int32(i)
			}
		}
	}
	for i := int32(1); i < p.nodes[c.root].after; i++ {
		if p.nodes[i].tag == h1Tag {
			if c.title = i; i > c.root {
				break
			}
		}
	}
	return c
}

// hasSibling reports whether a sizeable article other than this one lies within root.
func (p *Page) hasSibling(root, article int32) bool {
	size := p.nodes[article].after - article
	for i := root + 1; i < p.nodes[root].after; i++ {
		if n := &p.nodes[i]; i == article {
			i = n.after - 1
		} else if n.tag == articleTag && 2*(n.after-i) > size {
			return true
		}
	}
	return false
}

var (
	furnitureTags  = strings.Fields("nav aside footer search dialog button")
	furnitureRoles = strings.Fields("navigation banner contentinfo complementary search dialog")
	furnitureWords = strings.Fields(`nav navbar navigation menu sidebar footer masthead breadcrumb breadcrumbs cookie cookies consent ad ads advert
		advertisement promo share sharing social related newsletter subscribe popup modal comments pagination skip`)
)

// excludes reports whether a node lies outside the content, or is furniture within it.
func (c *content) excludes(p *Page, i int32) bool {
	n := &p.nodes[i]
	holds := func(outer, inner int32) bool { return outer <= inner && inner < p.nodes[outer].after }
	switch {
	case holds(i, c.root) || c.title > 0 && (holds(i, c.title) || holds(c.title, i)):
		return false
	case !holds(c.root, i):
		return true
	case kinds[n.tag].role != block && kinds[n.tag].role != list && n.tag != buttonTag || 2*c.size(p, i) > c.size(p, c.root):
		return false
	}
	role := string(p.attribute(i, "role"))
	if strings.HasPrefix(role, "doc-") || role == "note" { // Footnotes are often asides.
		return false
	}
	if name := kinds[n.tag].name; slices.Contains(furnitureTags, name) || slices.Contains(furnitureRoles, role) || name == "header" && c.root == 0 {
		return true
	}
	// A section's id is made of its heading's words, so only an id that is one such word counts.
	names := strings.ToLower(string(p.attribute(i, "class")))
	for word := range strings.FieldsFuncSeq(names, func(r rune) bool { return r <= ' ' || r == '-' || r == '_' }) {
		if slices.Contains(furnitureWords, word) {
			return true
		}
	}
	return kinds[n.tag].name != "section" && slices.Contains(furnitureWords, strings.ToLower(string(p.attribute(i, "id"))))
}
