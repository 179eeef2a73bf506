package webpage

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
)

const (
	// maxTests bounds the parts of one selector, and so the work of matching it. maxGroupDepth bounds
	// the nesting of :is() and :not(). A selector beyond either is doubtful.
	maxTests, maxGroupDepth = 64, 4

	nameWeight, classWeight, idWeight, maxSpecificity = 1, 1 << 8, 1 << 16, 1<<24 - 1
)

// selector picks elements. Whatever it cannot test, such as :hover or a sibling, is left out of it.
type selector struct {
	compounds   []compound
	specificity uint64
	// doubtful is set if something was left out, so that it may pick more than a browser does.
	doubtful bool
	// pseudoElement is the name of what it picks in place of the element, such as "before".
	pseudoElement string
	tests         int
}

// anything stands for a selector of which nothing is known.
var anything = selector{compounds: []compound{{}}, specificity: maxSpecificity, doubtful: true, tests: 1}

// compound is a selector with no combinator, such as "div.note".
type compound struct {
	name, id   string
	classes    []string
	attributes []attributeTest
	groups     []group
	// child is set if the compound before must match the parent, not just an ancestor.
	child bool
}

// attributeTest is "[name]", whose operator is 0, or such as "[name^=value]", whose operator is '^'.
type attributeTest struct {
	name, value string
	operator    byte
	anyCase     bool
}

// group is the list within :is(), or within :not() if it is negated.
type group struct {
	anyOf   []compound
	negated bool
}

// nameSet is a Bloom filter of tags, and one of ids and classes. It rules out most selectors without a
// walk up the tree.
type nameSet struct{ tags, words uint64 }

func (s *nameSet) addTag(t tag) { s.tags |= 1 << (t % 64) }

func (s *nameSet) addWord(word []byte) {
	if len(word) > 0 {
		s.words |= 1 << (slotOf(nameKey(word)) % 64)
	}
}

func (s nameSet) mayHold(other nameSet) bool { return other.tags&^s.tags|other.words&^s.words == 0 }

// needs returns the names that an element and its ancestors must have between them.
func (s *selector) needs() (names nameSet) {
	for i := range s.compounds {
		if name := s.compounds[i].name; name != "" {
			names.addTag(tagOf(name))
		}
		names.addWord([]byte(s.compounds[i].id))
		for _, class := range s.compounds[i].classes {
			names.addWord([]byte(class))
		}
	}
	return names
}

// parseSelectors reads a list. parent is what "&" stands for in a nested rule.
func parseSelectors(text []byte, parent []selector, depth int) (list []selector) {
	for len(text) > 0 {
		var one []byte
		one, text = cutOutside(text, ',')
		if parent != nil && depth == 0 && bytes.IndexByte(one, '&') < 0 {
			one = append([]byte("& "), one...)
		}
		if s := parseSelector(one, parent, depth); len(s.compounds) > 0 {
			list = append(list, s)
		}
	}
	return list
}

func parseSelector(text []byte, parent []selector, depth int) (s selector) {
	var c compound
	for text = bytes.TrimSpace(text); len(text) > 0; {
		if s.tests++; s.tests > maxTests {
			return anything
		}
		rest := bytes.TrimLeft(text, " \t\r\n\f>+~")
		combinator := text[:len(text)-len(rest)]
		switch {
		case len(combinator) == 0:
			rest = s.parseSimple(&c, text, parent, depth)
		case bytes.ContainsAny(combinator, "+~"):
			// A sibling has the same ancestors, so what stands before it still holds.
			c, s.doubtful = compound{child: c.child}, true
		default:
			s.compounds, c = append(s.compounds, c), compound{child: bytes.IndexByte(combinator, '>') >= 0}
		}
		if text = rest; len(text) == 0 && len(combinator) > 0 {
			return selector{}
		}
	}
	if s.tests > 0 {
		s.compounds, s.specificity = append(s.compounds, c), min(s.specificity, maxSpecificity)
	}
	return s
}

// parseSimple adds the test that starts text to c, and returns the rest.
func (s *selector) parseSimple(c *compound, text []byte, parent []selector, depth int) []byte {
	name, rest := cutName(text[1:])
	switch text[0] {
	case '*':
		return text[1:]
	case '.':
		c.classes, s.specificity = append(c.classes, name), s.specificity+classWeight
	case '#':
		c.id, s.specificity = cmp.Or(name, "#"), s.specificity+idWeight
	case '[':
		text, rest = cutOutside(text[1:], ']')
		if test, ok := parseAttributeTest(text); ok {
			c.attributes = append(c.attributes, test)
		} else {
			s.doubtful = true
		}
		s.specificity += classWeight
	case ':':
		return s.parsePseudo(c, text[1:], parent, depth)
	case '&':
		if parent == nil {
			s.doubtful = true
		} else {
			s.specificity += s.addGroup(c, parent, false)
		}
		return text[1:]
	case '|': // What stood before is a namespace.
		c.name, s.doubtful = "", true
		return text[1:]
	default:
		if name, rest = cutName(text); name == "" { // A browser drops such a selector too.
			c.groups = append(c.groups, group{})
			return nil
		}
		c.name, s.specificity = strings.ToLower(name), s.specificity+nameWeight
	}
	return rest
}

// parsePseudo reads a pseudo-class or a pseudo-element, from after its first colon.
func (s *selector) parsePseudo(c *compound, text []byte, parent []selector, depth int) []byte {
	text, isElement := bytes.CutPrefix(text, []byte(":"))
	name, rest := cutName(text)
	var argument []byte
	if len(rest) > 0 && rest[0] == '(' {
		argument, rest = cutOutside(rest[1:], ')')
	}
	switch name = strings.ToLower(name); {
	case name == "first-line" || name == "first-letter": // These style some of the element's own text.
		s.doubtful, s.specificity = true, maxSpecificity
	case isElement || name == "before" || name == "after":
		s.pseudoElement = name
	case name == "root" && c.name == "":
		c.name, s.specificity = "html", s.specificity+classWeight
	case (name == "is" || name == "not" || name == "where") && depth < maxGroupDepth:
		if weight := s.addGroup(c, parseSelectors(argument, parent, depth+1), name == "not"); name != "where" {
			s.specificity += weight
		}
	default:
		// An argument may add to the weight, as that of :has() does, and too much weight only keeps text.
		s.doubtful = true
		s.specificity += uint64(1+bytes.Count(argument, []byte("."))+bytes.Count(argument, []byte(":"))+bytes.Count(argument, []byte("[")))*classWeight +
			uint64(bytes.Count(argument, []byte("#")))*idWeight
	}
	return rest
}

// addGroup adds a list to c, and returns its weight. Of each selector it tests only the last compound.
func (s *selector) addGroup(c *compound, list []selector, negated bool) (weight uint64) {
	g, tests := group{negated: negated}, 0
	for _, one := range list {
		exact := !one.doubtful && len(one.compounds) == 1
		if one.pseudoElement == "" && (exact || !negated) {
			g.anyOf, tests = append(g.anyOf, one.compounds[len(one.compounds)-1]), tests+one.tests
		}
		weight, s.doubtful = max(weight, one.specificity), s.doubtful || !exact
	}
	if s.tests+tests > maxTests {
		s.doubtful = true
	} else {
		c.groups, s.tests = append(c.groups, g), s.tests+tests
	}
	return weight
}

func parseAttributeTest(text []byte) (test attributeTest, ok bool) {
	name, rest := cutName(bytes.TrimSpace(text))
	test.name = strings.ToLower(name)
	operator, value, hasValue := bytes.Cut(bytes.TrimSpace(rest), []byte("="))
	if value = bytes.TrimSpace(value); !hasValue || len(value) == 0 {
		return test, name != "" && len(rest) == 0
	}
	if test.operator = '='; len(operator) > 0 {
		test.operator = operator[0]
	}
	if test.value, rest = cutName(value); value[0] == '"' || value[0] == '\'' {
		end := skipToken(value, 0)
		test.value, rest = string(unescapeCSS(value[1:max(end-1, 1)])), value[end:]
	}
	// HTML compares the values of these attributes in any case.
	test.anyCase = equalFold(bytes.TrimSpace(rest), "i") || slices.Contains([]string{"type", "lang", "dir", "rel", "align", "target", "method"}, test.name)
	if test.anyCase {
		test.value = strings.ToLower(test.value)
	}
	return test, name != "" && len(operator) <= 1 && strings.IndexByte("=~|^$*", test.operator) >= 0
}

func (t *attributeTest) holds(value []byte) bool {
	if t.anyCase {
		value = bytes.ToLower(value)
	}
	switch want := []byte(t.value); t.operator {
	case '=':
		return bytes.Equal(value, want)
	case '~':
		return hasWord(value, t.value)
	case '|':
		rest, found := bytes.CutPrefix(value, want)
		return found && (len(rest) == 0 || rest[0] == '-')
	case '^':
		return len(want) > 0 && bytes.HasPrefix(value, want)
	case '$':
		return len(want) > 0 && bytes.HasSuffix(value, want)
	case '*':
		return len(want) > 0 && bytes.Contains(value, want)
	}
	return true
}

// selects reports whether a selector matches the innermost open element. Each chain of child
// combinators takes the nearest ancestors that fit, which is always the best choice.
func (r *renderer) selects(selector []compound) bool {
	at, anchored := len(r.path)-1, true
	for len(selector) > 0 {
		first := len(selector) - 1
		for first > 0 && selector[first].child {
			first--
		}
		chain := selector[first:]
		for ; !r.chainEndsAt(chain, at); at-- {
			if anchored || at < len(chain) {
				return false
			}
		}
		selector, at, anchored = selector[:first], at-len(chain), false
	}
	return true
}

func (r *renderer) chainEndsAt(chain []compound, at int) bool {
	if at+1 < len(chain) {
		return false
	}
	for i := range chain {
		if !r.matches(&chain[i], &r.path[at+1-len(chain)+i]) {
			return false
		}
	}
	return true
}

func (p *Page) matches(c *compound, e *element) bool {
	if c.id != "" && string(e.id) != c.id {
		return false
	}
	for _, class := range c.classes {
		if !hasWord(e.class, class) {
			return false
		}
	}
	if name := kinds[p.nodes[e.index].tag].name; c.name != "" && c.name != name && (name != "" || !equalFold(p.name(e.index), c.name)) {
		return false
	}
	for i := range c.attributes {
		if value := p.attribute(e.index, c.attributes[i].name); value == nil || !c.attributes[i].holds(value) {
			return false
		}
	}
	for _, g := range c.groups {
		found := false
		for i := 0; i < len(g.anyOf) && !found; i++ {
			found = p.matches(&g.anyOf[i], e)
		}
		if found == g.negated {
			return false
		}
	}
	return true
}
