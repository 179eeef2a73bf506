package webpage

// element is what selectors know of an open element.
type element struct {
	index     int32
	id, class []byte
	// names has those of this element and of its ancestors, once the rules have been applied.
	names nameSet
}

// look is the inherited part of an element's style.
type look struct {
	// invisible and tiny can be undone by a descendant.
	invisible, tiny   bool
	color, background uint32
	// dark is set where the colour scheme may be dark.
	dark bool
	// hides is set if text directly within cannot be seen.
	hides bool
}

// cascade holds the winning value of each property for one element.
type cascade struct {
	value [properties]uint32
	rank  [properties]uint64
}

// A rank holds, from its lowest bits up: the rule's order, its specificity, its layer, and these two flags.
const (
	specificityShift, layerShift, unlayered = 28, 52, 0xFF
	inlineRank, importantRank               = 1 << 60, 1 << 61
)

func (c *cascade) apply(declarations []declaration, rank uint64) {
	for _, d := range declarations {
		r := rank
		if d.important {
			r ^= importantRank | unlayered<<layerShift // Among important rules, the first layer wins.
		}
		if r >= c.rank[d.property] {
			c.value[d.property], c.rank[d.property] = d.value, r
		}
	}
}

// enter opens an element, and reports whether it shows at all. The caller restores path and look.
func (r *renderer) enter(i int32) bool {
	n := &r.nodes[i]
	e := element{index: i}
	declarations := r.declarations[:0]
	if n.tag == dialogTag && r.attribute(i, "open") == nil {
		declarations = append(declarations, declaration{display, false, yes})
	}
	if n.tag == aTag && r.look.hides && r.attribute(i, "href") != nil { // A link has a colour of its own.
		declarations = append(declarations, declaration{color, false, unknown})
	}
	var style []byte
	if int(n.end-n.start) > len(kinds[n.tag].name) {
		for a := r.attributes(i); a.next(); {
			switch c := a.name[0] | 0x20; {
			case c == 'c' && e.class == nil && equalFold(a.name, "class"):
				e.class = unescapeValue(a.value)
			case c == 'i' && e.id == nil && equalFold(a.name, "id"):
				e.id = unescapeValue(a.value)
			case c == 's' && style == nil && equalFold(a.name, "style"):
				style = a.value
			case c == 'h' && equalFold(a.name, "hidden") && !equalFold(a.value, "until-found"):
				declarations = append(declarations, declaration{display, false, yes})
			case c == 'b' && equalFold(a.name, "background"):
				declarations = append(declarations, declaration{backdrop, false, yes})
			case c == 'b' && equalFold(a.name, "bgcolor"):
				declarations = appendDeclarations(declarations, append([]byte("background:"), a.value...))
			case c == 'c' && equalFold(a.name, "color") && kinds[n.tag].name == "font", c == 't' && n.tag == bodyTag && equalFold(a.name, "text"),
				r.inVector && (equalFold(a.name, "display") || equalFold(a.name, "visibility") || equalFold(a.name, "opacity") || equalFold(a.name, "font-size")):
				name := string(a.name)
				if c == 't' {
					name = "color"
				}
				declarations = appendDeclarations(declarations, append([]byte(name+":"), a.value...))
			}
		}
	}
	r.path, r.declarations = append(r.path, e), declarations
	if r.IncludeHidden || len(declarations) == 0 && style == nil && r.styles.rules == 0 {
		return true
	}
	var c cascade
	c.apply(declarations, 0)
	if r.styles.rules > 0 {
		r.applyRules(&c)
	}
	if style != nil {
		// Generated pages repeat a few style attributes thousands of times.
		parsed, ok := r.inlineStyles[string(style)]
		if !ok {
			if parsed = appendDeclarations(nil, unescapeValue(style)); len(r.inlineStyles) < 4096 {
				r.inlineStyles[string(style)] = parsed
			}
		}
		c.apply(parsed, inlineRank)
	}
	if n.tag == bodyTag || n.tag == htmlTag {
		// A page that hides itself whole does so only until its scripts have run.
		c.value = [properties]uint32{color: c.value[color], background: c.value[background], backdrop: c.value[backdrop], dark: c.value[dark]}
		if c.value[dark] == yes && r.look.background == white {
			r.look.background = unknown
		}
	}
	return r.look.inherit(&c.value, r.styles.partial)
}

// removes reports whether a box is out of sight with all that it holds.
func removes(v *[properties]uint32, partial bool) bool {
	if v[display] == yes || v[contentVisibility] == yes {
		return true
	}
	movable := v[positioned] == yes || v[positioned] == 0 && partial
	return v[animated] != yes && (v[opacity] == yes || v[clip] == yes || v[clipPath] == yes || v[transform] == yes ||
		movable && (v[left] == yes || v[right] == yes || v[top] == yes) || v[marginLeft] == yes || v[marginTop] == yes || v[textIndent] == yes ||
		v[overflow] == yes && (v[width] == yes || v[height] == yes && v[propped] != yes))
}

func (l *look) inherit(v *[properties]uint32, partial bool) (shows bool) {
	if removes(v, partial) {
		return false
	}
	if v[visibility] == yes || v[visibility] == no {
		l.invisible = v[visibility] == yes && v[animated] != yes
	}
	if v[fontSize] == yes || v[fontSize] == no {
		l.tiny = v[fontSize] == yes
	}
	colored := v[color] != 0 && v[color] != inherited
	// With styles unknown, only colours that one element sets together are sure to meet.
	if v[positioned] == yes || v[positioned] == unknown || v[marginTop] == unknown || partial && colored {
		l.background = unknown
	}
	if colored {
		l.color = v[color]
	}
	if v[backdrop] == yes {
		v[background] = unknown
	}
	if v[background] != 0 && v[background] != transparent {
		if l.background = over(v[background], l.background); partial && !colored {
			l.color = unknown
		}
	}
	ink := l.color
	if l.dark = l.dark || v[dark] == yes; ink == schemeInk && !l.dark {
		ink = opaque
	}
	// Transparent letters are also how a gradient is shown through them.
	l.hides = l.invisible || l.tiny || alike(over(ink, l.background), l.background) ||
		l.color == transparent && v[background] != unknown && (colored || l.hides)
	return true
}

func (r *renderer) applyRules(c *cascade) {
	e := &r.path[len(r.path)-1]
	if len(r.path) > 1 {
		e.names = r.path[len(r.path)-2].names
	}
	e.names.addTag(r.nodes[e.index].tag)
	e.names.addWord(e.id)
	for class, rest := cutWord(e.class); len(class) > 0; class, rest = cutWord(rest) {
		e.names.addWord(class)
	}
	r.applyMatching(c, r.styles.byTag[textTag])
	r.applyMatching(c, r.styles.byTag[r.nodes[e.index].tag])
	if len(e.id) > 0 {
		r.applyMatching(c, r.styles.byID[string(e.id)])
	}
	for class, rest := cutWord(e.class); len(class) > 0; class, rest = cutWord(rest) {
		r.applyMatching(c, r.styles.byClass[string(class)])
	}
	if len(r.styles.byAttribute) == 0 {
		return
	}
	for a := r.attributes(e.index); a.next(); {
		r.lowered = r.lowered[:0]
		for _, letter := range a.name {
			if isLetter(letter) {
				letter |= 0x20
			}
			r.lowered = append(r.lowered, letter)
		}
		r.applyMatching(c, r.styles.byAttribute[string(r.lowered)])
	}
}

func (r *renderer) applyMatching(c *cascade, rules []*styleRule) {
	names := r.path[len(r.path)-1].names
	for _, rule := range rules {
		if names.mayHold(rule.needs) && r.selects(rule.selector) {
			c.apply(rule.declarations, rule.rank)
		}
	}
}
