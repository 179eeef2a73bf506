package layout

import (
	"strconv"
	"strings"
)

// findFootnotes pairs the small print at the foot of the page with the superscripts that refer to it.
func (e *Engine) findFootnotes() {
	const most = 200
	blocks, found := e.out.Blocks, 0
	for i := range blocks {
		note := &blocks[i]
		if note.Kind != Paragraph && note.Kind != Item || note.aside || note.box.Y0 < 0.35*e.out.height || found == most {
			continue
		}
		label, text, isRaised := noteLabel(note)
		if label == "" || text == "" || !isRaised && note.style.size > 0.95*e.body.size {
			continue
		}
		found++
		mark, reference := Text(raised)+Text(label)+Text(lowered), Text(noteRef)+Text(label)+Text(lowered)
		for j := range blocks[:i] {
			if b := &blocks[j]; b.Kind != Footnote && (b.style.size > 1.04*note.style.size || b.Kind == Table) && b.refer(mark, reference) {
				note.Kind, note.Label, note.Text, note.margin = Footnote, label, text, false
				break
			}
		}
	}
}

// noteLabel splits a block into the label that a footnote would start with, and the rest.
func noteLabel(b *Block) (label string, text Text, isRaised bool) {
	if b.Kind == Item {
		return strings.Trim(b.Label, ".)"), b.Text, false
	}
	if b.Text[0] == raised {
		label, rest, _ := strings.Cut(string(b.Text[1:]), string(lowered))
		if len(label) > 6 || strings.ContainsFunc(label, isMark) {
			return "", "", false
		}
		return label, Text(strings.TrimLeft(rest, " ")), true
	}
	rest := strings.TrimLeft(string(b.Text), "0123456789")
	return string(b.Text[:len(b.Text)-len(rest)]), Text(strings.TrimLeft(rest, " ")), false
}

// refer replaces the first superscript that is mark, and reports whether there was one.
func (b *Block) refer(mark, reference Text) bool {
	for text := range b.texts {
		if i := strings.Index(string(*text), string(mark)); i > 0 {
			*text = (*text)[:i] + reference + (*text)[i+len(mark):]
			return true
		}
	}
	return false
}

// texts yields the block's text, or that of each of its cells.
func (b *Block) texts(yield func(*Text) bool) {
	if b.Kind != Table {
		yield(&b.Text)
	}
	for _, row := range b.Rows {
		for i := range row {
			if !yield(&row[i].Text) {
				return
			}
		}
	}
}

// labelFootnotes gives each footnote a label of its own, where numbers start again or signs are used.
func labelFootnotes(pages []*Page) {
	taken := map[string]bool{}
	for _, p := range pages {
		for i := range p.Blocks {
			note := &p.Blocks[i]
			if note.Kind != Footnote {
				continue
			}
			if _, err := strconv.Atoi(note.Label); err != nil || taken[note.Label] {
				old := Text(noteRef) + Text(note.Label) + Text(lowered)
				note.Label = "p" + strconv.Itoa(p.Number) + "-1"
				for n := 2; taken[note.Label]; n++ {
					note.Label = "p" + strconv.Itoa(p.Number) + "-" + strconv.Itoa(n)
				}
				for j := range p.Blocks {
					if p.Blocks[j].refer(old, Text(noteRef)+Text(note.Label)+Text(lowered)) {
						break
					}
				}
			}
			taken[note.Label] = true
		}
	}
}
