package docx

import (
	"strings"

	"github.com/cordon/cordon/tools/internal/label"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/opc"
)

const levels = 9

type level struct {
	format, pattern string
	// style is the paragraph style that takes this level.
	style         string
	start, indent int
	// restartBelow is the first level whose items do not restart this one's count.
	restartBelow int
	legal        bool
}

// definition is an abstractNum. The lists that share it also share its counts.
type definition struct {
	id     int
	levels [levels]*level
	// link names a style whose list has the real levels.
	link    string
	counts  [levels]int
	counted [levels]bool
}

// list is a num element: a definition, with changes.
type list struct {
	definition int
	overrides  [levels]*level
	// restarts holds, plus one, the numbers at which the list's first items start.
	restarts [levels]int
}

type numbering struct {
	definitions map[int]*definition
	lists       map[int]*list
}

func (n *numbering) read(s *xmlscan.Scanner) {
	n.definitions, n.lists = map[int]*definition{}, map[int]*list{}
	for s.Child(1) {
		if s.Is("abstractNum") {
			d := &definition{id: s.Int("abstractNumId", 0)}
			n.definitions[d.id] = d
			for s.Child(2) {
				if at := s.Int("ilvl", -1); s.Is("lvl") && at >= 0 && at < levels {
					d.levels[at] = readLevel(s, at)
				} else if s.Is("numStyleLink") {
					d.link = string(s.Attr("val"))
				}
			}
		} else if s.Is("num") {
			l, at := new(list), 0
			n.lists[s.Int("numId", 0)] = l
			for s.Descendant(2) {
				switch string(s.Name()) {
				case "abstractNumId":
					l.definition = s.Int("val", 0)
				case "lvlOverride":
					at = min(max(s.Int("ilvl", 0), 0), levels-1)
				case "startOverride":
					l.restarts[at] = s.Int("val", 0) + 1
				case "lvl":
					l.overrides[at] = readLevel(s, at)
				}
			}
		}
	}
}

func readLevel(s *xmlscan.Scanner, at int) *level {
	l := &level{restartBelow: at}
	for depth := s.Depth(); s.Descendant(depth); {
		switch value := s.Attr("val"); string(s.Name()) {
		case "start":
			l.start = s.Int("val", 1)
		case "numFmt":
			l.format = string(value)
		case "lvlText":
			l.pattern = string(value[:min(len(value), label.MaxSize)])
		case "pStyle":
			l.style = string(value)
		case "lvlRestart":
			l.restartBelow = s.Int("val", at)
		case "isLgl":
			l.legal = !opc.False(value)
		case "ind":
			l.indent = s.Int("left", s.Int("start", 0))
		}
	}
	return l
}

// item is a paragraph's place in a list.
type item struct {
	listed bool
	// marker is empty for a bullet.
	marker                    string
	definition, level, indent int
}

// next counts a paragraph with this format and style.
func (n *numbering) next(f blockFormat, styleID string, all *styles) item {
	l := n.lists[f.list-1]
	if l == nil {
		return item{}
	}
	d := n.definitions[l.definition]
	if d != nil && d.link != "" {
		if linked := n.lists[all.get([]byte(d.link)).block.list-1]; linked != nil {
			d = n.definitions[linked.definition]
		}
	}
	if d == nil {
		return item{}
	}
	var known [levels]*level
	at := max(f.level-1, 0)
	for i := range known {
		if known[i] = l.overrides[i]; known[i] == nil {
			known[i] = d.levels[i]
		}
		if known[i] == nil {
			known[i] = &undefined
		}
		if f.level == 0 && styleID != "" && known[i].style == styleID {
			at = i
		}
	}
	for i, lv := range known {
		switch {
		case i > at:
			d.counted[i] = d.counted[i] && at >= lv.restartBelow
		case l.restarts[i] > 0 && (i == at || !d.counted[i]):
			d.counts[i], d.counted[i], l.restarts[i] = l.restarts[i]-1, true, 0
		case !d.counted[i]:
			d.counts[i], d.counted[i] = lv.start, true
		case i == at:
			d.counts[i]++
		}
	}
	out := item{listed: true, definition: d.id, level: at, indent: known[at].indent}
	if known[at].format != "bullet" {
		out.marker = d.marker(&known, at)
		out.listed = out.marker != ""
	}
	return out
}

var undefined = level{format: "bullet", start: 1, restartBelow: levels}

// marker fills a pattern such as "%1.%2)" with the current counts.
func (d *definition) marker(known *[levels]*level, at int) string {
	var text []byte
	pattern := known[at].pattern
	for i := 0; i < len(pattern) && len(text) < label.MaxSize; i++ {
		if pattern[i] != '%' || i+1 == len(pattern) || pattern[i+1]-'1' >= levels {
			text = append(text, pattern[i])
			continue
		}
		i++
		from := pattern[i] - '1'
		format := known[from].format
		if known[at].legal && format != "decimalZero" {
			format = "decimal"
		}
		text = append(text, label.Number(format, d.counts[from])...)
	}
	return strings.TrimSpace(string(text))
}
