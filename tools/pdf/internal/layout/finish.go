package layout

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// Finish completes the pages of a document, which come in order. Samples are further pages that help
// to tell what repeats and what the body text looks like. It returns how many page numbers and
// repeats of running headers and footers it left out.
func Finish(pages, samples []*Page, bookmarks []page.Bookmark) (dropped int) {
	all := slices.Concat(pages, samples)
	dropped = dropRunning(pages, all)
	findHeadings(pages, bodyStyle(all), bookmarks)
	for i := 1; i < len(pages); i++ {
		if pages[i].Number == pages[i-1].Number+1 {
			finishWord(pages[i-1], pages[i])
		}
	}
	resolveHyphens(pages, all)
	labelFootnotes(pages)
	return dropped
}

// running identifies text in a margin, across pages.
type running struct {
	text string
	// offset is the number in the text less the page's, where one was taken out.
	offset int
	top    bool
}

// runningKeys returns the block as it is, and with each number in it read as the page's number.
func runningKeys(b *Block, p *Page) []running {
	const longest, mostNumbers = 400, 8
	if !b.margin || len(b.Text) > longest || b.Kind == Footnote {
		return nil
	}
	text, top := b.Label+b.Text.String(), b.box.Y0 < p.height/2
	keys := []running{{text: text, top: top}}
	for from := 0; from < len(text) && len(keys) <= mostNumbers; from++ {
		to := from
		for to < len(text) && isDigit(rune(text[to])) {
			to++
		}
		if n, err := strconv.Atoi(text[from:to]); err == nil {
			// "Invoice 1041" steps with the pages too, so a large number must stand by itself.
			if offset := n - p.Number; offset > -60 && offset < 60 || b.numberApart || to-from == len(text) {
				keys = append(keys, running{text[:from] + "\x00" + text[to:], offset, top})
			}
			from = to
		}
	}
	return keys
}

// dropRunning keeps the first of each header and footer that repeats, and no bare page number.
func dropRunning(pages, all []*Page) (dropped int) {
	counts := map[running]int{}
	for _, p := range all {
		for i := range p.Blocks {
			for _, key := range runningKeys(&p.Blocks[i], p) {
				counts[key]++
			}
		}
	}
	body, seen := bodyStyle(all), map[running]bool{}
	for _, p := range pages {
		p.Blocks = slices.DeleteFunc(p.Blocks, func(b Block) bool {
			for i, key := range runningKeys(&b, p) {
				bare := i > 0 && isPageNumber(key.text)
				// A large title that repeats heads a slide, and "Chapter 2" may well be on page 2.
				if b.style.size > 1.25*body.size && !bare || counts[key] < min(max(len(all), 2), 3) && (!bare || counts[key] < 2 && (key.offset != 0 || len(all) == 1)) {
					continue
				}
				if bare || seen[key] {
					dropped++
					return true
				}
				seen[key] = true
			}
			return false
		})
		for i := range p.Blocks {
			b := &p.Blocks[i]
			b.repeats = slices.ContainsFunc(runningKeys(b, p), func(key running) bool { return seen[key] })
		}
	}
	return dropped
}

// isPageNumber reports whether the text around a number says nothing but that it counts pages.
func isPageNumber(text string) bool {
	switch strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) }), " ") {
	case "":
		return len(text) <= 12 && !strings.ContainsAny(text, "$€£%.,:")
	case "page", "page of", "of", "p", "seite", "seite von", "page sur", "página", "página de", "pagina", "pagina di":
		return true
	}
	return false
}

func bodyStyle(pages []*Page) style {
	var t tally
	for _, p := range pages {
		for i := range p.Blocks {
			switch b := &p.Blocks[i]; {
			case b.Kind == Table:
				t.add(b.style, 6*len(b.Rows))
			case b.Kind <= Item && !b.aside && b.lines > 1:
				t.add(b.style, 2*len(b.Text))
			case b.Kind <= Item && !b.aside:
				t.add(b.style, len(b.Text))
			}
		}
	}
	return t.common()
}

// finishWord moves the rest of a word that a page break cuts to the page where it starts.
func finishWord(before, after *Page) {
	var end, start *Block
	for i := range before.Blocks {
		if b := &before.Blocks[i]; b.Kind <= Item && !b.margin && !b.aside {
			end = b
		}
	}
	if i := slices.IndexFunc(after.Blocks, func(b Block) bool { return !b.margin }); i >= 0 {
		start = &after.Blocks[i]
	}
	if end == nil || start == nil || start.Kind != Paragraph || !strings.HasSuffix(string(end.Text), "-") || !unicode.IsLower(start.Text.first()) {
		return
	}
	if word, rest, found := strings.Cut(string(start.Text), " "); found && !strings.ContainsFunc(word, isMark) {
		end.Text, start.Text = Text(appendWrapped([]byte(end.Text), Text(word))), Text(rest)
	}
}
