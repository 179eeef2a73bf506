package webpage

import (
	"bytes"
	"strings"
)

const (
	// screenWidth is the window, in pixels, for which media queries are answered.
	screenWidth = 1280
	// maxCandidates bounds the rules filed under one name, and so the work for one element.
	maxCandidates = 256
)

// compound is a selector with no combinator, such as "div.note".
type compound struct {
	name, id string
	classes  []string
	// child is set if the compound before must match the parent, not just an ancestor.
	child bool
}

type styleRule struct {
	selector     []compound
	declarations []declaration
	// rank is specificity, then order.
	rank uint64
}

// Styles holds the rules of style sheets that bear on whether text shows. It understands selectors of
// names, ids and classes, with descendant and child combinators.
type Styles struct {
	byID, byClass map[string][]*styleRule
	byTag         map[tag][]*styleRule
	rules         uint64
	// partial is set if some styles are unknown, so that any box may have a background.
	partial bool
	// crowded is set if rules were dropped for maxCandidates.
	crowded bool
}

// Add reads a style sheet.
func (s *Styles) Add(css []byte) {
	css = stripComments(css)
	for {
		i := bytes.IndexAny(css, "{};")
		if i < 0 {
			return
		}
		prelude, c := strings.TrimSpace(string(css[:i])), css[i]
		for _, wrapper := range []string{"<!--", "<![CDATA["} {
			prelude = strings.TrimSpace(strings.TrimPrefix(prelude, wrapper))
		}
		css = css[i+1:]
		if c != '{' {
			s.partial = s.partial || strings.HasPrefix(prelude, "@import")
			continue
		}
		if query, ok := strings.CutPrefix(prelude, "@media"); ok && onScreen(query) || strings.HasPrefix(prelude, "@layer") || strings.HasPrefix(prelude, "@supports") {
			continue // The rules within count as if they stood outside.
		}
		end := 0
		for depth := 1; end < len(css); end++ {
			if css[end] == '{' {
				depth++
			} else if css[end] == '}' {
				if depth--; depth == 0 {
					break
				}
			}
		}
		if !strings.HasPrefix(prelude, "@") {
			s.addRule(prelude, appendDeclarations(nil, css[:end]))
		}
		css = css[end:]
	}
}

// onScreen answers a media query for a desktop's screen.
func onScreen(queries string) bool {
	for query := range strings.SplitSeq(strings.ToLower(queries), ",") {
		holds := true
		for term := range strings.SplitSeq(query, "and") {
			name, value, _ := strings.Cut(strings.Trim(term, " \t\r\n()"), ":")
			size, _ := pixels(strings.TrimSpace(value))
			switch strings.TrimSpace(strings.TrimPrefix(name, "only")) {
			case "", "all", "screen":
			case "min-width":
				holds = holds && size <= screenWidth
			case "max-width":
				holds = holds && size >= screenWidth
			default:
				size, ok := pixels(strings.TrimLeft(strings.TrimPrefix(name, "width"), " >="))
				holds = holds && ok && size <= screenWidth
			}
		}
		if holds {
			return true
		}
	}
	return false
}

func (s *Styles) addRule(selectors string, declarations []declaration) {
	if len(declarations) == 0 {
		return
	}
	if s.byID == nil {
		s.byID, s.byClass, s.byTag = map[string][]*styleRule{}, map[string][]*styleRule{}, map[tag][]*styleRule{}
	}
	depth, start := 0, 0
	for i := 0; i <= len(selectors); i++ {
		switch {
		case i == len(selectors) || selectors[i] == ',' && depth == 0:
			s.addSelector(selectors[start:i], declarations)
			start = i + 1
		case selectors[i] == '(' || selectors[i] == '[':
			depth++
		case selectors[i] == ')' || selectors[i] == ']':
			depth--
		}
	}
}

func (s *Styles) addSelector(text string, declarations []declaration) {
	selector, specificity := parseSelector(text)
	if selector == nil {
		for _, d := range declarations {
			s.partial = s.partial || d.property == background
		}
		return
	}
	s.rules++
	rule := &styleRule{selector, declarations, specificity<<32 | s.rules}
	switch last := &selector[len(selector)-1]; {
	case last.id != "":
		s.byID[last.id] = s.file(s.byID[last.id], rule)
	case len(last.classes) > 0:
		s.byClass[last.classes[0]] = s.file(s.byClass[last.classes[0]], rule)
	default: // Rules for any element go under textTag, which no element has.
		t := textTag
		if last.name != "" {
			t = tagOf(last.name)
		}
		s.byTag[t] = s.file(s.byTag[t], rule)
	}
}

func (s *Styles) file(rules []*styleRule, rule *styleRule) []*styleRule {
	if len(rules) == maxCandidates {
		s.partial, s.crowded = true, true
		return rules
	}
	return append(rules, rule)
}

// parseSelector returns nil for a selector that it does not understand.
func parseSelector(text string) (selector []compound, specificity uint64) {
	var c compound
	started := false
	for i := 0; i <= len(text); {
		if i == len(text) || text[i] <= ' ' || text[i] == '>' {
			if started {
				selector, c, started = append(selector, c), compound{}, false
			}
			c.child = c.child || i < len(text) && text[i] == '>'
			i++
			continue
		}
		mark := text[i]
		if mark == '.' || mark == '#' || mark == '*' {
			i++
		}
		start := i
		for ; i < len(text) && (isLetter(text[i]) || text[i]-'0' < 10 || text[i] == '-' || text[i] == '_' || text[i] == '\\' || text[i] >= 0x80); i++ {
			if text[i] == '\\' && i+1 < len(text) {
				i++
			}
		}
		name := text[start:i]
		if strings.Contains(name, `\`) {
			name = string(unescapeCSS([]byte(name)))
		}
		switch started = true; {
		case mark == '*':
		case name == "" || len(selector) > 16:
			return nil, 0
		case mark == '.':
			c.classes, specificity = append(c.classes, name), specificity+1<<8
		case mark == '#':
			c.id, specificity = name, specificity+1<<16
		default:
			c.name, specificity = strings.ToLower(name), specificity+1
		}
	}
	return selector, min(specificity, 1<<24)
}
