package layout

import (
	"slices"
	"unicode"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// Files draw Arabic and Hebrew in any order, and PDFium reorders some of it. Only positions can be
// trusted: the text is sorted from left to right, laid out, and put in logical order line by line.

func rightToLeft(r rune) bool {
	return r >= 0x590 && r <= 0x8FF && !arabicDigit(r) || r >= 0xFB1D && r <= 0xFDFF || r >= 0xFE70 && r <= 0xFEFC
}

func arabicDigit(r rune) bool { return r >= 0x660 && r <= 0x66C || r >= 0x6F0 && r <= 0x6F9 }

func leftToRight(r rune) bool { return !rightToLeft(r) && unicode.IsLetter(r) }

func combining(r rune) bool {
	return r >= 0x300 && (r < 0x3400 || r > 0xD7FF) && unicode.Is(unicode.Mn, r)
}

// balance returns by how many the right-to-left letters outnumber the others, and how many they are.
func balance(chars []char) (lead, count int) {
	for i := range chars {
		if r := chars[i].r; rightToLeft(r) {
			lead, count = lead+1, count+1
		} else if leftToRight(r) {
			lead--
		}
	}
	return lead, count
}

// orderVisually sorts each line with right-to-left text in it from left to right.
func (e *Engine) orderVisually() {
	lead, _ := balance(e.chars)
	e.rightToLeft = lead > 0
	for from, to := 0, 0; from < len(e.chars); from = to {
		first := e.chars[from]
		for to = from + 1; to < len(e.chars); to++ {
			c := &e.chars[to]
			if c.direction != first.direction || page.Abs(c.y-first.y) > 0.6*page.Max(c.size, first.size) && !combining(c.r) {
				break
			}
		}
		line := e.chars[from:to]
		if _, count := balance(line); count == 0 || first.direction == page.Oblique {
			continue
		}
		straightenLigatures(line)
		seatMarks(line)
		slices.SortStableFunc(line, func(a, b char) int { return compare(a.x0, b.x0) })
		for i := range line {
			line[i].flags &^= apart
		}
	}
}

// straightenLigatures puts the letters of each ligature in order from left to right. PDFium leaves
// some in logical order, and those can be told by their spelling.
func straightenLigatures(line []char) {
	const lam = 'ل'
	alef := func(r rune) bool { return r == 'ا' || r == 'أ' || r == 'إ' || r == 'آ' }
	for from, to := 0, 0; from < len(line); from = to {
		for to = from + 1; to < len(line) && line[to].x0 == line[from].x0 && line[to].x1 == line[from].x1; {
			to++
		}
		letters := line[from:to]
		if len(letters) == 2 && letters[0].r == lam && alef(letters[1].r) ||
			len(letters) > 2 && letters[len(letters)-1].r == 'ه' && letters[len(letters)-2].r == lam {
			slices.Reverse(letters)
		}
	}
}

// seatMarks moves each vowel mark to just left of its letter, where reversing makes it follow.
func seatMarks(line []char) {
	const window = 48
	for i := range line {
		mark := &line[i]
		if !combining(mark.r) {
			continue
		}
		centre, nearest := (mark.x0+mark.x1)/2, mark.size
		seat := *mark
		for _, c := range line[max(i-window, 0):min(i+window, len(line))] {
			distance := page.Max(c.x0-centre, centre-c.x1) + 0.01*page.Abs(c.x0+c.x1-2*centre)
			if distance < nearest && rightToLeft(c.r) && !combining(c.r) {
				nearest, seat = distance, c
			}
		}
		mark.x0, mark.x1, mark.y = seat.x0-0.002*seat.size, seat.x1, seat.y
	}
}

// orderLogically undoes the bidirectional algorithm on a line, whose spaces are characters. It
// reports whether the line reads from the right.
func (e *Engine) orderLogically(line []char) bool {
	lead, count := balance(line)
	if count == 0 {
		return e.rightToLeft
	}
	fromRight := lead >= 0 || e.rightToLeft
	if fromRight {
		reverseAroundIslands(line)
		return true
	}
	for from := 0; from < len(line); from++ {
		if !rightToLeft(line[from].r) {
			continue
		}
		last := from
		for i := from; i < len(line) && !leftToRight(line[i].r); i++ {
			if rightToLeft(line[i].r) {
				last = i
			}
		}
		reverseAroundIslands(line[from : last+1])
		from = last
	}
	return false
}

// reverseAroundIslands reverses right-to-left text, but not the numbers and Latin phrases in it.
func reverseAroundIslands(text []char) {
	for from := 0; from < len(text); from++ {
		if end := island(text, from); end > from {
			slices.Reverse(text[from:end])
			from = end - 1
		}
	}
	slices.Reverse(text)
	faceBrackets(text)
}

// island returns the end of the left-to-right text that starts at from, or from if none does.
func island(text []char, from int) int {
	digit := func(i int) bool { return i < len(text) && (isDigit(text[i].r) || arabicDigit(text[i].r)) }
	end := from
	for digit(end) {
		if end++; digit(end+1) && slices.Contains([]rune(".,:/-"), text[end].r) {
			end++
		}
	}
	if end > from && end < len(text) && text[end].r == '%' {
		return end + 1
	}
	if end < len(text) && leftToRight(text[end].r) {
		for i := end; i < len(text) && !rightToLeft(text[i].r); i++ {
			if leftToRight(text[i].r) || isDigit(text[i].r) {
				end = i + 1
			}
		}
	}
	return end
}

// faceBrackets turns brackets to face the text that they enclose. Files differ in whether a mirrored
// bracket is recorded as it looks or as it was typed.
func faceBrackets(text []char) {
	for _, pair := range [...][2]rune{{'(', ')'}, {'[', ']'}, {'{', '}'}, {'«', '»'}} {
		open := false
		for i := range text {
			if text[i].r != pair[0] && text[i].r != pair[1] {
				continue
			}
			before := i > 0 && text[i-1].r != ' '
			after := i+1 < len(text) && text[i+1].r != ' ' && !slices.Contains([]rune(".,:;،؛"), text[i+1].r)
			if open = after && !before || after == before && !open; open {
				text[i].r = pair[0]
			} else {
				text[i].r = pair[1]
			}
		}
	}
}
