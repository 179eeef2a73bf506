package odf

import (
	"cmp"
	"strings"

	"github.com/cordon/cordon/tools/internal/label"
	"github.com/cordon/cordon/tools/internal/xmlscan"
)

const levels = 10

type level struct {
	// format is named as package label has it. It is empty for a bullet.
	format, prefix, suffix string
	// shown is how many levels the label has, this one included.
	start, shown int
}

type listStyle [levels]level

var numberFormats = map[string]string{
	"": "none", "a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman", "01": "decimalZero",
	"а": "russianLower", "А": "russianUpper", "①": "decimalEnclosedCircle", "一": "chineseCounting", "甲": "ideographTraditional",
	"ア": "aiueo", "가": "ganada", "א": "hebrew2",
}

func readListStyle(s *xmlscan.Scanner) *listStyle {
	style := new(listStyle)
	clip := func(text []byte) string { return string(text[:min(len(text), label.MaxSize)]) }
	for depth := s.Depth(); s.Child(depth); {
		if at := s.Int("level", 1) - 1; at >= 0 && at < levels && (s.Is("list-level-style-number") || s.Is("outline-level-style")) {
			first, _, _ := strings.Cut(string(s.Attr("num-format")), ",") // Other scripts are given as "一, 二, 三, ...".
			style[at] = level{
				cmp.Or(numberFormats[first], "decimal"), clip(s.Attr("num-prefix")), clip(s.Attr("num-suffix")),
				s.Int("start-value", 1), s.Int("display-levels", 1),
			}
		}
	}
	return style
}

// counter numbers the items of one list, and of those that continue it.
type counter struct {
	counts  [levels]int
	counted [levels]bool
}

// next counts an item, which starts at start unless that is negative. It returns the item's label,
// which is empty for a bullet, and whether it has any mark.
func (n *counter) next(style *listStyle, at, start int) (marker string, marked bool) {
	if style == nil {
		return "", true
	}
	for i := range style {
		switch {
		case i > at:
			n.counted[i] = false
		case i == at && start >= 0:
			n.counts[i], n.counted[i] = start, true
		case !n.counted[i]:
			n.counts[i], n.counted[i] = style[i].start, true
		case i == at:
			n.counts[i]++
		}
	}
	own := &style[at]
	if own.format == "" {
		return "", true
	}
	var numbers []string
	for i := max(at+1-max(own.shown, 1), 0); i <= at; i++ {
		if format := style[i].format; format != "" && format != "none" {
			numbers = append(numbers, label.Number(format, n.counts[i]))
		}
	}
	marker = strings.TrimSpace(own.prefix + strings.Join(numbers, ".") + own.suffix)
	return marker, marker != ""
}

// list is the state of the innermost open list.
type list struct {
	depth   int
	style   *listStyle
	counter *counter
	// due is set until the open item's first paragraph takes its label, and start is its own number or -1.
	due   bool
	start int
	// begun is set while the item is the writer's open block.
	begun bool
}

type lists struct {
	open list
	// byName holds the counters that a list can continue: by its id, and the latest by its style.
	byName   map[string]*counter
	headings counter
}

func (c *converter) list(s *xmlscan.Scanner) {
	outer, open := c.lists.open, &c.lists.open
	name := string(s.Attr("style-name"))
	*open = list{depth: outer.depth + 1, style: cmp.Or(c.styles.lists[name], outer.style), counter: outer.counter}
	if outer.depth == 0 {
		c.wrapper.Close()
		if id := s.Attr("continue-list"); id != nil {
			open.counter = c.lists.byName["id "+string(id)]
		} else if string(s.Attr("continue-numbering")) == "true" || s.Is("numbered-paragraph") {
			open.counter = c.lists.byName["style "+name]
		}
		open.counter = cmp.Or(open.counter, new(counter))
		c.lists.byName["style "+name], c.lists.byName["id "+string(s.Attr("id"))] = open.counter, open.counter
	}
	if s.Is("numbered-paragraph") {
		open.depth = max(s.Int("level", 1), 1)
		c.item(s)
	} else {
		for depth := s.Depth(); s.Child(depth); {
			c.item(s)
		}
	}
	outer.due, outer.begun = false, false
	*open = outer
}

func (c *converter) item(s *xmlscan.Scanner) {
	open := &c.lists.open
	open.due, open.start, open.begun = !s.Is("list-header"), s.Int("start-value", -1), false
	c.blocks(s)
}

// number counts a paragraph in the open list, if it is the first of an item.
func (c *converter) number(st *style) (marker string, marked bool) {
	open := &c.lists.open
	if !open.due || st.unlisted {
		return "", false
	}
	open.due = false
	return open.counter.next(cmp.Or(open.style, c.styles.lists[st.list]), min(open.depth, levels)-1, open.start)
}
