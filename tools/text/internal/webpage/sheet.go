package webpage

import (
	"bytes"
	"slices"
	"strings"
)

const (
	// maxCandidates bounds the rules filed under one name, and so the work for one element.
	maxCandidates = 256
	// maxBlocks bounds the nesting of a style sheet. What lies deeper may show any element.
	maxBlocks = 32
)

type styleRule struct {
	selector     []compound
	declarations []declaration
	rank         uint64
	needs        nameSet
}

// styleRules holds the rules of style sheets that bear on whether text shows. A rule that cannot be
// evaluated may show text, and never hides it.
type styleRules struct {
	byID, byClass, byAttribute map[string][]*styleRule
	byTag                      map[tag][]*styleRule
	rules                      uint64
	// layers names the cascade layers, from the weakest.
	layers []string
	// partial is set if some styles are unknown, so that any box may have a background.
	partial bool
	// crowded is set if rules were merged for maxCandidates.
	crowded bool
}

// scope is an open block of a style sheet.
type scope struct {
	// selectors is nil outside a style rule.
	selectors []selector
	applies   certainty
	layer     uint64
}

// add reads a style sheet.
func (s *styleRules) add(css []byte, applies certainty) {
	open, tooDeep := []scope{{applies: applies, layer: unlayered}}, 0
	var declarations []declaration
	for css = stripComments(css); len(css) > 0; {
		text, mark, rest := cutStatement(css)
		in := &open[len(open)-1]
		if css = rest; mark != '{' && in.selectors != nil {
			declarations = appendDeclarations(declarations, text)
		} else if mark == ';' && in.applies != never {
			s.statement(bare(text))
		}
		if mark != ';' || len(css) == 0 {
			s.addRule(in, declarations)
			declarations = declarations[:0]
		}
		if mark == '{' && len(in.selectors) > maxTests { // Each block within would repeat the work for all of them.
			in.selectors = []selector{anything}
		}
		switch {
		case mark == '{' && len(open) < maxBlocks:
			open = append(open, s.enter(*in, bare(text)))
		case mark == '{':
			tooDeep++
			in.selectors, in.applies = []selector{anything}, min(in.applies, maybe)
		case mark == '}' && tooDeep > 0:
			tooDeep--
		case mark == '}' && len(open) > 1:
			open = open[:len(open)-1]
		}
	}
}

// bare takes off the marks with which pages hide a style sheet from old browsers and from XML.
func bare(text []byte) []byte {
	for _, wrapper := range []string{"-->", "<!--", "<![CDATA["} {
		text = bytes.TrimPrefix(bytes.TrimSpace(text), []byte(wrapper))
	}
	return bytes.TrimSpace(text)
}

// atRule returns the name of an at-rule, and the rest of its prelude. Any other rule has no name.
func atRule(prelude []byte) (name string, rest []byte) {
	if len(prelude) > 0 && prelude[0] == '@' {
		name, rest = cutName(prelude[1:])
	}
	return strings.ToLower(name), rest
}

func (s *styleRules) statement(text []byte) {
	switch name, rest := atRule(text); name {
	case "import":
		s.partial = true
	case "layer":
		for layer := range strings.SplitSeq(string(rest), ",") {
			s.layer(layer)
		}
	}
}

// enter returns the scope of a block within another.
func (s *styleRules) enter(in scope, prelude []byte) scope {
	if in.applies == never {
		return in
	}
	switch name, rest := atRule(prelude); name {
	case "":
		if in.selectors = parseSelectors(prelude, in.selectors, 0); in.selectors == nil {
			in.applies = never
		}
	case "media":
		in.applies = min(in.applies, onScreen(rest))
	case "layer":
		nested := in.layer != unlayered
		if !nested {
			in.layer = s.layer(string(rest))
		}
		if nested || in.layer == unlayered-1 || bytes.IndexByte(rest, '.') >= 0 { // Their order is not kept.
			in.applies = maybe
		}
	case "supports", "container", "scope", "document", "-moz-document":
		in.applies = maybe
	default: // The others, such as @keyframes, style no element.
		in.applies = never
	}
	return in
}

// layer returns a cascade layer's place. Those beyond the room in a rank share the last.
func (s *styleRules) layer(name string) uint64 {
	name, _, _ = strings.Cut(strings.TrimSpace(name), ".")
	if i := slices.Index(s.layers, name); i >= 0 && name != "" {
		return uint64(i)
	}
	if len(s.layers) < unlayered {
		s.layers = append(s.layers, name)
	}
	return uint64(len(s.layers) - 1)
}

func (s *styleRules) addRule(in *scope, declarations []declaration) {
	if len(declarations) == 0 || in.applies == never {
		return
	}
	if s.byID == nil {
		s.byID, s.byClass, s.byAttribute, s.byTag = map[string][]*styleRule{}, map[string][]*styleRule{}, map[string][]*styleRule{}, map[tag][]*styleRule{}
	}
	declarations = lastOfEach(declarations)
	showing := mayShow(declarations)
	paints := slices.ContainsFunc(declarations, func(d declaration) bool { return d.property == background || d.property == backdrop })
	for _, one := range in.selectors {
		if one.pseudoElement != "" { // These two can be laid behind any text.
			s.partial = s.partial || paints && (one.pseudoElement == "before" || one.pseudoElement == "after")
			continue
		}
		s.rules++
		rule := &styleRule{one.compounds, declarations, in.layer<<layerShift | one.specificity<<specificityShift | s.rules, one.needs()}
		if one.doubtful || in.applies == maybe {
			rule.declarations = showing
		}
		if len(rule.declarations) > 0 {
			s.index(&one.compounds[len(one.compounds)-1], rule)
		}
	}
}

// index files a rule under something that every element has which c matches.
func (s *styleRules) index(c *compound, rule *styleRule) {
	switch {
	case c.id != "":
		s.byID[c.id] = s.file(s.byID[c.id], rule)
	case len(c.classes) > 0:
		s.byClass[c.classes[0]] = s.file(s.byClass[c.classes[0]], rule)
	case c.name != "":
		s.byTag[tagOf(c.name)] = s.file(s.byTag[tagOf(c.name)], rule)
	case len(c.attributes) > 0:
		s.byAttribute[c.attributes[0].name] = s.file(s.byAttribute[c.attributes[0].name], rule)
	case len(c.groups) > 0 && !c.groups[0].negated:
		for i := range c.groups[0].anyOf {
			s.index(&c.groups[0].anyOf[i], rule)
		}
	default: // Rules for any element go under textTag, which no element has.
		s.byTag[textTag] = s.file(s.byTag[textTag], rule)
	}
}

// file adds a rule to a list. Those beyond maxCandidates merge into one that outranks the rest, matches
// whatever the list is for, and only shows.
func (s *styleRules) file(rules []*styleRule, rule *styleRule) []*styleRule {
	if len(rules) < maxCandidates {
		return append(rules, rule)
	}
	if s.crowded = true; len(rules) == maxCandidates {
		rules = append(rules, &styleRule{rank: inlineRank})
	}
	merged := rules[maxCandidates]
	for _, d := range mayShow(rule.declarations) {
		if !slices.Contains(merged.declarations, d) {
			merged.declarations = append(merged.declarations, d)
		}
	}
	return rules
}
