package layout

import (
	"strings"
	"unicode"
)

// isBullet reports whether r is a sign that serves only to start a list item.
func isBullet(r rune) bool {
	return r >= 0x2022 && strings.ContainsRune("•‣⁃∙▪▫■□▶▸►◆◇○●❍❒◉◦◾❑❖➔➢➤♦✦・", r)
}

func isTickBox(r rune) bool { return r >= '☐' && r <= '☒' }

// isDash reports whether r starts a list item in some places, and is plain text in others.
func isDash(r rune) bool { return strings.ContainsRune("-–−*·", r) }

// isEnumerator reports whether a word numbers a list item, as "3.", "b)", "(iv)" and "[12]" do.
func isEnumerator(word string) bool {
	if len(word) < 2 {
		return false
	}
	core, closer := word[:len(word)-1], word[len(word)-1]
	switch {
	case closer == ']' && core[0] == '[', closer == ')' && core[0] == '(':
		core = core[1:]
	case closer != '.' && closer != ')':
		return false
	}
	switch {
	case core == "", word[0] == '(' && len(core) == 3 && isDigit(rune(core[0])): // That is an area code.
		return false
	case len(core) <= 3 && strings.Trim(core, "0123456789") == "":
		return true
	case len(core) <= 5 && (strings.Trim(core, "ivx") == "" || strings.Trim(core, "IVX") == ""):
		return true
	}
	return len(core) == 1 && unicode.IsLetter(rune(core[0]))
}

// isMarker reports whether a piece is nothing but an item's marker, or a section's number.
func (e *Engine) isMarker(p *piece) bool {
	if p.to-p.from > 8 || p.words > 1 {
		return false
	}
	word := e.plain(p)
	if r := e.chars[p.from].r; p.to-p.from == 1 && (isBullet(r) || isDash(r) || r == 'o') {
		return true
	}
	if e.rightToLeft && (word[0] == '.' || word[0] == '(' || word[0] == ')') {
		word = strings.Trim(word, ".()") + "."
	}
	return isEnumerator(word) || sectionDepth(word+" ") > 1 && word[len(word)-1] != '0'
}

// marker describes how a line starts a list item.
type marker struct {
	// label is empty for a bullet.
	label string
	// length counts the characters before the item's text, and is 0 for a bullet drawn as a shape.
	length int
	found  bool
	// sure is set when the marker cannot be a word that the line before wrapped onto.
	sure bool
}

func markerOf(chars []char, l *line) marker {
	if l.pieces[0].bulleted {
		return marker{found: true, sure: true}
	}
	if len(chars) < 2 {
		return marker{}
	}
	if isBullet(chars[0].r) && chars[1].r != ' ' {
		return marker{length: 1, found: !isBullet(chars[1].r), sure: true}
	}
	end := 1
	for end < len(chars) && end < 8 && chars[end].r != ' ' {
		end++
	}
	if end+1 >= len(chars) || chars[end].r != ' ' {
		return marker{}
	}
	m := marker{length: end + 1, found: true, sure: chars[end].x1-chars[end].x0 > 0.7*l.size}
	r := chars[0].r
	switch last := chars[end-1].r; {
	case end == 1 && isBullet(r):
		m.sure = true
	case end == 1 && (isDash(r) || r == 'o' && (m.sure || chars[0].flags&mono > chars[2].flags&mono)):
	case last == '.' || last == ')' || last == ']':
		for _, c := range chars[:end] {
			m.label += string(c.r)
		}
		// "J. Smith" and "p. 12" are no items.
		m.found = isEnumerator(m.label) && (m.sure || end > 2 || last != '.' || isDigit(r) || r >= 'a' && r <= 'h')
	default:
		m.found = false
	}
	return m
}

// sectionDepth returns how many parts the number at the start of a heading has: 2 for "3.1 Scope".
func sectionDepth(text string) int {
	number, _, found := strings.Cut(text, " ")
	if !found || len(number) > 12 {
		return 0
	}
	parts := strings.Split(strings.TrimSuffix(number, "."), ".")
	for i, part := range parts {
		letter := i == 0 && len(parts) > 1 && len(part) == 1 && part[0] >= 'A' && part[0] <= 'Z'
		if !letter && (part == "" || len(part) > 2 || strings.Trim(part, "0123456789") != "") {
			return 0
		}
	}
	return len(parts)
}
