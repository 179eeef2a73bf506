package layout

import (
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// prose is a line, with what tells how it relates to its neighbours. Distances are from the margin
// where the line starts, which is the right one for Arabic and Hebrew.
type prose struct {
	*line
	text Text
	// item is the text without its marker.
	item   Text
	marker marker
	// start and end are the line's edges, and hang is where the text starts after a marker.
	start, end, hang float32
	// word is the width of the first word, and room what is left of the measure after the last.
	word, room float32
	// These describe the first and the last character.
	leadsBold, endsBold bool
	leadSize, endSize   float32
}

func (e *Engine) proseOf(l *line, measure *page.Box) prose {
	chars, fromRight := e.spell(l)
	p := prose{line: l, text: e.encode(chars, l), marker: markerOf(chars, l)}
	p.leadsBold, p.endsBold = chars[0].flags&bold != 0, chars[len(chars)-1].flags&bold != 0
	p.leadSize, p.endSize = chars[0].size, chars[len(chars)-1].size
	word := 0
	for word+1 < len(chars) && chars[word+1].r != ' ' && chars[word].r != '-' && !unspaced(chars[word].r) {
		word++
	}
	p.word = page.Max(chars[word].x1, chars[0].x1) - page.Min(chars[word].x0, chars[0].x0)
	first := &chars[0]
	if p.marker.found {
		p.item, first = e.encode(chars[p.marker.length:], l), &chars[p.marker.length]
	}
	p.start, p.end, p.hang = l.X0-measure.X0, l.X1-measure.X0, first.x0-measure.X0
	if fromRight {
		p.start, p.end, p.hang = measure.X1-l.X1, measure.X1-l.X0, measure.X1-first.x1
	}
	p.room = measure.Width() - p.end
	return p
}

// paragraphs turns lines into paragraphs, list items and code. measure is the box of the column's
// text, or nil for that of the lines.
func (e *Engine) paragraphs(lines []line, measure *page.Box) {
	if len(lines) == 0 {
		return
	}
	if measure == nil {
		measure = new(lines[0].Box)
		for i := range lines {
			*measure = measure.Union(lines[i].Box)
		}
	}
	all := make([]prose, len(lines))
	for i := range lines {
		all[i] = e.proseOf(&lines[i], measure)
	}
	limit := pitchLimit(all)
	var indents []float32
	for from, to := 0, 0; from < len(all); from = to {
		if to = e.codeEnd(all, from); to > from {
			e.out.Blocks = append(e.out.Blocks, e.code(all[from:to]))
			continue
		}
		for to = from + 1; to < len(all) && sameFlow(&all[to-1], &all[to], limit) && e.codeEnd(all, to) == to; {
			to++
		}
		indents = e.passage(all[from:to], indents)
	}
}

// pitchLimit returns the distance between baselines, in ems, beyond which a paragraph ends.
func pitchLimit(lines []prose) float32 {
	var pitches []float32
	for i := 1; i < len(lines); i++ {
		above, l := &lines[i-1], &lines[i]
		if pitch := (l.base - above.base) / l.size; pitch < 2.7 && above.room < l.word+2*l.size && above.end > 12*l.size &&
			page.Abs(l.size-above.size) < 0.05*l.size && !endsSentence(above.text.last()) && !l.marker.found {
			pitches = append(pitches, pitch)
		}
	}
	if len(pitches) == 0 {
		return 1.62
	}
	slices.Sort(pitches)
	return page.Max(1.2*pitches[(len(pitches)-1)/2], 1.42)
}

// sameFlow reports whether two lines are set alike and close enough to share a paragraph.
func sameFlow(above, l *prose, limit float32) bool {
	size := page.Max(above.size, l.size)
	switch {
	case l.base-above.base > limit*size, l.text[0] == raised && above.text[0] == raised:
		return false
	case page.Abs(above.size-l.size) > 0.09*size:
		return unicode.IsLower(l.text.first()) || (above.endSize == l.size || above.endSize == l.leadSize) && above.room < l.word+size
	case l.X0 > above.X1+size || l.X1 < above.X0-size:
		return unicode.IsLower(l.text.first())
	case l.text[0] == raised && len(l.text) > 8:
		return !endsSentence(above.text.last()) && above.room < l.size // A footnote starts with its raised number.
	case above.face&bold > l.face&bold:
		return l.leadsBold && above.room < l.word+size || unicode.IsLower(l.text.first())
	case above.face&bold < l.face&bold:
		return above.endsBold && above.room < l.word+size
	case above.face&italic > l.face&italic:
		return above.room < l.word+2*size || unicode.IsLower(l.text.first())
	}
	return true
}

// passage cuts lines with no space between them into paragraphs and items. indents holds where the
// open levels of a list start; passage returns them as it leaves them.
func (e *Engine) passage(lines []prose, indents []float32) []float32 {
	// A passage may be set narrower than its column.
	slack := lines[0].room
	for i := range lines {
		slack = page.Min(slack, lines[i].room)
	}
	reaching := 0
	for i := range lines {
		if lines[i].room-slack < 3*lines[i].size {
			reaching++
		}
	}
	if width := lines[0].end + lines[0].room; slack > width/4 && (reaching < 3 || 2*reaching < len(lines)) {
		slack = 0
	}
	for from, to := 0, 0; from < len(lines); from = to {
		first := &lines[from]
		block := Block{box: first.Box, style: first.style}
		text := []byte(first.text)
		if first.marker.found {
			block.Kind, block.Label, text = Item, first.marker.label, []byte(first.item)
			for len(indents) > 0 && first.start < indents[len(indents)-1]+0.7*first.size {
				indents = indents[:len(indents)-1]
			}
			block.Level, indents = len(indents), append(indents, first.start)
		} else if len(indents) > 0 && first.start < indents[0]+0.5*first.size {
			indents = nil
		}
		for to = from + 1; to < len(lines); to++ {
			above, l := &lines[to-1], &lines[to]
			wrapped := wrapsOnto(above, l, slack)
			if startsBlock(lines[from:], to-from, wrapped) {
				break
			}
			if wrapped {
				text = appendWrapped(text, l.text)
			} else {
				text = append(append(text, '\n'), l.text...)
			}
			block.box, block.style.face = block.box.Union(l.Box), block.style.face&l.face
		}
		last := &lines[to-1]
		block.Text, block.lines = Text(text), to-from
		block.open = last.room-slack < 4*last.size && last.Width() > 10*last.size
		e.out.Blocks = append(e.out.Blocks, block)
	}
	return indents
}

// wrapsOnto reports whether a line ends only because the next word would not fit.
func wrapsOnto(above, l *prose, slack float32) bool {
	room, last := above.room-slack, above.text.last()
	if n := len(above.pieces); n > 1 && above.pieces[n-1].X0-above.pieces[n-2].X1 > 3*above.size && n <= 3 && !above.marker.found {
		return false // The line ends in something tabbed, such as a date.
	}
	if first := l.text.first(); unicode.IsLower(first) && !l.marker.found {
		return last == '-' || room < l.word+2*l.size || above.Width() > 10*l.size && (unicode.IsLower(last) || last == ',') && above.pieces[len(above.pieces)-1].words > 3
	}
	if above.face&l.face&mono != 0 && above.Width() < 30*l.size && last != '-' {
		return false // Receipts and listings are set line by line, and typed prose is wider.
	}
	return room < l.word+1.2*l.size && (above.Width() > 14*l.size || above.end+above.room > 14*l.size && l.Width() > 9*l.size || unspaced(last) || last == '-')
}

// startsBlock reports whether lines[i] starts a block after the one that lines[0] starts.
func startsBlock(lines []prose, i int, wrapped bool) bool {
	first, above, l := &lines[0], &lines[i-1], &lines[i]
	ended := endsSentence(above.text.last())
	indent := (l.start - above.start) / l.size
	switch {
	case l.marker.found:
		return l.marker.sure || !wrapped || above.text.last() == ':' ||
			first.marker.found && (page.Abs(l.start-first.start) < l.size || ended) || ended && indent > 0.6
	case l.text[0] == raised && first.text[0] == raised:
		return true
	case first.marker.found:
		return !wrapped && l.start < first.hang-l.size/2 || ended && l.start < first.start-l.size/2
	case wrapped && unicode.IsLower(l.text.first()):
		return false
	case indent > 0.6 && indent < 5 && ended:
		return i > 1 || !wrapped || i+1 < len(lines) && lines[i+1].start < l.start-0.6*l.size
	case indent < -0.6 && i > 1 && page.Abs(l.start-first.start) < 0.3*l.size:
		return true // The entries of a bibliography hang.
	}
	return !wrapped && ended && (i > 1 && lines[i-2].room < 4*l.size || above.Width() > 20*l.size)
}

// codeEnd returns the end of the lines of code that start at from, which is from if there are none.
func (e *Engine) codeEnd(lines []prose, from int) int {
	if e.body.face&mono != 0 || lines[from].face&mono == 0 || e.mixed {
		return from
	}
	to := from + 1
	for to < len(lines) && lines[to].face&mono != 0 && lines[to].base-lines[to-1].base < 3.2*lines[to].size {
		to++
	}
	// One line alone is more often an address, or a name that fills a line of prose.
	if l := &lines[from]; to == from+1 && (l.pieces[0].words < 3 || e.chars[l.pieces[0].from].link != 0 ||
		from > 0 && l.base-lines[from-1].base < 1.4*l.size) {
		return from
	}
	return to
}

// code sets lines of a fixed-width font with their indentation.
func (e *Engine) code(lines []prose) Block {
	const widest = 200
	block := Block{Kind: Code, box: lines[0].Box, style: lines[0].style, lines: len(lines)}
	for i := range lines {
		block.box = block.box.Union(lines[i].Box)
	}
	var text []byte
	for i := range lines {
		l := &lines[i]
		if i > 0 {
			if text = append(text, '\n'); l.base-lines[i-1].base > 1.9*l.size {
				text = append(text, '\n')
			}
		}
		chars, _ := e.spell(l.line)
		advance := page.Max(chars[0].x1-chars[0].x0, 0.4*l.size)
		pad := func(width float32, least int) {
			for range max(int(page.Min(width/advance+0.5, widest)), least) {
				text = append(text, ' ')
			}
		}
		pad(l.X0-block.box.X0, 0)
		for _, c := range chars {
			if c.r == ' ' {
				pad(c.x1-c.x0, 1)
			} else {
				text = utf8.AppendRune(text, c.r)
			}
		}
	}
	block.Text = Text(text)
	return block
}

// rejoin mends the paragraphs that a column's end cuts, and moves footnotes to the end of the page.
func rejoin(blocks []Block) []Block {
	const furthest = 40 // The labels of a figure may come between.
	var kept, notes []Block
	for _, b := range blocks {
		if b.Kind == Footnote {
			notes = append(notes, b)
			continue
		}
		joined := false
		for i := len(kept) - 1; i >= 0 && i >= len(kept)-furthest && b.mayContinue(); i-- {
			start := &kept[i]
			if start.Kind > Item || start.margin || page.Abs(start.style.size-b.style.size) > 0.04*b.style.size || isCaption(start.Text) {
				continue
			}
			if joined = start.goesOnIn(&b); joined {
				start.Text, start.lines, start.open = Text(appendWrapped([]byte(start.Text), b.Text)), start.lines+b.lines, b.open
				start.box = b.box
			}
			if joined || start.lines > 1 {
				break
			}
		}
		if !joined {
			kept = append(kept, b)
		}
	}
	return append(kept, notes...)
}

func (b *Block) mayContinue() bool {
	first := b.Text.first()
	return b.Kind == Paragraph && !b.margin && !b.aside && (unicode.IsLower(first) || b.lines > 1 && unicode.IsLetter(first) && b.style.face&bold == 0)
}

// goesOnIn reports whether next is the rest of the block's last sentence.
func (b *Block) goesOnIn(next *Block) bool {
	last := b.Text.last()
	if !b.open || endsSentence(last) || b.style.face&bold != next.style.face&bold || len(b.Text) > 1<<16 {
		return false
	}
	if unicode.IsLower(next.Text.first()) {
		return b.lines > 1 || last == '-' || next.box.Y0 < b.box.Y1+b.style.size
	}
	// Without a small letter to go by, only the step from one column to the next tells.
	return b.lines > 1 && next.box.Y0 < b.box.Y0 && (unicode.IsLetter(last) || last == ',' || last == '-') &&
		page.Abs(next.box.Width()-b.box.Width()) < 2*b.style.size
}
