package drawingml

import (
	"cmp"
	"slices"

	"github.com/cordon/cordon/tools/internal/xmlscan"
)

type node struct {
	text     string
	order    int
	children []*node
	placed   bool
}

// WriteDiagram writes the SmartArt diagram whose data is in a part, as a nested list.
func (r *Reader) WriteDiagram(part string) {
	if part == "" {
		return
	}
	var all []*node
	byID := map[string]*node{}
	r.Package.ReadOptional(part, func(s *xmlscan.Scanner) {
		for s.Descendant(1) {
			switch kind := string(s.Attr("type")); {
			case s.Is("pt") && kind != "pres":
				n := new(node)
				all, byID[string(s.Attr("modelId"))] = append(all, n), n
				for depth := s.Depth(); s.Child(depth); {
					if s.Is("t") {
						text := r.ReadText(s)
						n.text = r.Plain(&text)
					}
				}
			case s.Is("cxn") && (kind == "" || kind == "parOf"):
				parent, child := byID[string(s.Attr("srcId"))], byID[string(s.Attr("destId"))]
				if parent != nil && child != nil {
					parent.children, child.order = append(parent.children, child), s.Int("srcOrd", 0)
				}
			}
		}
	})
	r.W.Paragraph()
	for _, n := range all { // The first is the root, from which all others are normally reached.
		r.writeNode(n, 0)
	}
	r.W.Paragraph()
}

func (r *Reader) writeNode(n *node, level int) {
	if n.placed || level > xmlscan.MaxDepth {
		return
	}
	if n.placed = true; n.text != "" {
		r.W.ListItem(level, "")
		r.W.Text(n.text)
	}
	slices.SortStableFunc(n.children, func(a, b *node) int { return cmp.Compare(a.order, b.order) })
	for _, child := range n.children {
		r.writeNode(child, level+1)
	}
}
