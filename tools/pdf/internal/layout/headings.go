package layout

import (
	"slices"
	"strings"
	"unicode"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// rank orders headings by how much they stand out.
type rank struct {
	size float32
	// depth is the number of parts in the heading's number, if it has one.
	depth  int
	weight int
}

// above reports whether a heading of rank r contains one of rank o.
func (r rank) above(o rank) bool {
	switch {
	case r.depth > 0 && o.depth > 0 && r.depth != o.depth:
		return r.depth < o.depth
	case page.Abs(r.size-o.size) > 0.04*r.size:
		return r.size > o.size
	case r.weight != o.weight:
		return r.weight > o.weight
	}
	return r.depth > 0 && o.depth == 0 && r.depth > 1
}

// findHeadings marks the headings. Each one's level is its depth under those before it that stand
// out more, unless the document's outline gives it one.
func findHeadings(pages []*Page, body style, bookmarks []page.Bookmark) {
	byPage := map[int][]page.Bookmark{}
	for _, mark := range bookmarks {
		byPage[mark.Page] = append(byPage[mark.Page], mark)
	}
	var open []rank
	for _, p := range pages {
		p.Bookmarks = byPage[p.Number]
		for i := range p.Blocks {
			b := &p.Blocks[i]
			if b.Kind != Paragraph && (b.Kind != Item || b.Label == "") || b.lines > 4 || len(b.Text) > 300 || b.aside {
				continue
			}
			text := b.Text
			if b.Label != "" {
				text = Text(b.Label) + " " + text
			}
			plain := text.String()
			level := p.takeBookmark(plain, b, body)
			if level == 0 && !looksLikeHeading(p.Blocks[i:], plain, body) {
				continue
			}
			r := rankOf(b, plain)
			for len(open) > 0 && !open[len(open)-1].above(r) && len(open) >= level || level > 0 && len(open) > level {
				open = open[:len(open)-1]
			}
			open = append(open, r)
			b.Kind, b.Level, b.Label = Heading, min(max(len(open), level), 6), ""
			b.Text = Text(strings.ReplaceAll(string(text), "\n", " "))
		}
	}
}

func rankOf(b *Block, text string) rank {
	r := rank{size: b.style.size, depth: sectionDepth(text)}
	if b.style.face&bold != 0 {
		r.weight += 4
	}
	if capitals(text) {
		r.weight += 2
	}
	if b.style.face&italic == 0 {
		r.weight++
	}
	return r
}

// takeBookmark removes the bookmark that a block is the heading of, and returns its level or 0.
func (p *Page) takeBookmark(text string, b *Block, body style) int {
	const most = 64
	if len(p.Bookmarks) == 0 || b.repeats || b.margin && b.style.size < body.size {
		return 0
	}
	text = lettersOf(text)
	i := slices.IndexFunc(p.Bookmarks[:min(len(p.Bookmarks), most)], func(mark page.Bookmark) bool {
		title := lettersOf(mark.Title)
		// The page may have "Appendix A" or "IV." before the title, or the bookmark may.
		return title != "" && (text == title || len(title) > 5 && strings.HasSuffix(text, title) && len(text) <= len(title)+9 ||
			len(text) > 5 && strings.HasSuffix(title, text) && len(title) <= len(text)+9)
	})
	if i < 0 {
		return 0
	}
	level := p.Bookmarks[i].Level
	p.Bookmarks = slices.Delete(p.Bookmarks, i, i+1)
	return level
}

func lettersOf(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

// looksLikeHeading judges the first of the blocks.
func looksLikeHeading(blocks []Block, text string, body style) bool {
	b := &blocks[0]
	ratio, last := b.style.size/body.size, b.Text.last()
	if ratio < 0.88 || b.repeats && ratio < 1.25 {
		return false
	}
	letters, all := 0, 0
	for _, r := range text {
		if all++; unicode.IsLetter(r) {
			letters++
		}
	}
	words := strings.Count(text, " ") + 1
	if letters < 2 || 5*letters < 2*all || isCaption(b.Text) || strings.ContainsAny(text, "=@") || last == ',' || last == ';' {
		return false
	}
	sentence := (last == '.' || last == '。') && words > 3
	if ratio >= 1.4 {
		return !sentence || b.lines == 1 && words < 12
	}
	if sentence || words > 20 || b.lines > 2 || unicode.IsLower(b.Text.first()) || letters < 3 && !unspaced(last) ||
		strings.Contains(text, "\n") && ratio < 1.12 {
		return false
	}
	isBold := b.style.face&bold > body.face&bold
	switch {
	case ratio >= 1.13:
		return isBold || !strings.Contains(text, ": ") && leadsText(blocks, body, false)
	case b.margin && !isBold:
		return false
	case isBold:
		return (ratio > 0.95 || capitals(text) || sectionDepth(text) > 0) && !strings.Contains(text, ": ") && leadsText(blocks, body, false)
	case b.lines > 1 || words > 10 || last == ':' || last == '.':
		return false
	}
	return (b.style.face&italic != 0 && ratio > 0.95 || capitals(text) && letters > 4 || sectionDepth(text) > 1) && leadsText(blocks, body, true)
}

// leadsText reports whether text follows the first block, perhaps after further headings. With
// prose set, that text must be a paragraph of several lines.
func leadsText(blocks []Block, body style, prose bool) bool {
	head := &blocks[0]
	if head.overFigure && !prose {
		return true
	}
	for i := 1; i < min(len(blocks), 4); i++ {
		b := &blocks[i]
		if b.box.Y0-blocks[i-1].box.Y1 > 5*head.style.size || b.margin && b.lines == 1 && len(b.Text) < 12 {
			return false
		}
		plain := b.style.face&bold <= body.face&bold && b.style.size < 1.1*body.size
		if prose {
			if plain && b.lines > 1 && b.Kind == Paragraph && len(b.Text) > 100 {
				return true
			}
		} else if b.Kind == Table || b.Kind == Code || plain && (b.lines > 1 || len(b.Text) > 25 || b.Kind == Item || b.style.size > 0.95*body.size) {
			return true
		}
		if b.style == head.style && sectionDepth(string(b.Text)) == 0 || prose && sectionDepth(string(b.Text)) == 0 {
			return false
		}
	}
	return false
}

func capitals(text string) bool {
	return !strings.ContainsFunc(text, unicode.IsLower) && strings.ContainsFunc(text, unicode.IsUpper)
}

// isCaption reports whether text starts like "Figure 3" or "Table II".
func isCaption(text Text) bool {
	if first := text.first(); first == '表' || first == '图' || first == '図' || first == '圖' {
		return strings.ContainsAny(string(text[:min(len(text), 5)]), "0123456789")
	}
	word, rest, found := strings.Cut(string(text[:min(len(text), 16)]), " ")
	if !found || rest == "" || !isDigit(rune(rest[0])) && rest[0] != 'I' && rest[0] != 'V' {
		return false
	}
	switch strings.ToLower(word) {
	case "figure", "fig.", "table", "tab.", "listing", "abbildung", "abb.", "tabelle", "tableau", "figura", "tabla":
		return true
	}
	return false
}
