package rtf

import (
	"bytes"
	"strconv"
	"strings"
	"unicode"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/label"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/output"
	"github.com/cordon/cordon/tools/office/internal/paint"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// writer writes stories.
type writer struct {
	w       *output.Writer
	wrapper role.Wrapper
	nesting label.Nesting
	page    look.Page
	// aside is set outside the body.
	aside bool
	// notes holds the notes that the text has referred to, and counts their number by kind.
	notes  []note
	counts map[string]int
	// joined is set when the next paragraph goes on after a comment's author.
	joined bool
}

type note struct {
	label string
	*object
}

func (o *writer) writeNotes() {
	for i := 0; i < len(o.notes); i++ { // A note may add further ones.
		n := o.notes[i]
		if o.w.BeginFootnote(n.label); n.author != "" {
			o.w.Text(n.author + ": ")
			o.joined = true
		}
		if n.kind == "comment-" { // Each program has its own colour for them.
			o.story(n.note, paint.Unknown)
		} else {
			o.story(n.note, paint.Clear)
		}
		o.w.EndFootnote()
	}
}

func (o *writer) endParagraphs() {
	o.wrapper.Close()
	o.nesting.Reset()
}

func (o *writer) story(s *story, ground paint.Color) {
	if len(s.runs) > s.firstRun(len(s.paragraphs)) {
		s.end(s.open.block, endsParagraph)
	}
	t := tables{writer: o, story: s}
	for i := range s.paragraphs {
		if covered := t.enter(i); !covered || !s.hasText(i) || !o.w.OmitHidden("cells under a merged cell") {
			o.paragraph(s, i, t.ground().Over(ground))
		}
		t.leave(s.paragraphs[i].ending)
	}
	t.setDepth(0, 0)
	o.endParagraphs()
	o.joined = false
}

func (s *story) offset(run int) int {
	if run == 0 {
		return 0
	}
	return int(s.runs[run-1].end)
}

func (s *story) hasText(i int) bool {
	return len(bytes.TrimSpace(s.text[s.offset(s.firstRun(i)):s.offset(s.paragraphs[i].runEnd)])) > 0
}

func (o *writer) paragraph(s *story, index int, ground paint.Color) {
	p, begun := &s.paragraphs[index], false
	kind := p.role
	if p.depth > 0 || o.aside && kind.IsHeading() {
		kind = role.Body
	}
	// The block begins with its first visible content, so that a hidden item leaves no bullet behind.
	begin := func() {
		if !begun && !o.joined {
			o.begin(p, kind)
		}
		begun, o.joined = true, false
	}
	var boxes []*object
	for i := s.firstRun(index); i < p.runEnd; i++ {
		r, text := &s.runs[i], s.text[s.offset(i):s.runs[i].end]
		reason := o.concealment(r, text, p.ground.Over(ground))
		blank := r.object == nil && (reason != "" || r.flags&look.Removed != 0 || !begun) && len(bytes.TrimSpace(text)) == 0
		if blank && !begun && kind != role.Code || !o.shows(r, blank, reason) {
			continue
		}
		if o.w.SetLink(""); r.object == nil || r.object.inLine() {
			begin()
		}
		if r.link != nil {
			o.w.SetLink(*r.link)
		}
		if r.object != nil {
			if o.object(r.object); r.object.box != nil {
				boxes = append(boxes, r.object)
			}
			continue
		}
		format := r.flags
		if p.role != 0 && p.role != role.Body { // RTF repeats the style's look on its text.
			format &^= look.Emphasis
		}
		o.w.SetStyle(doc.Style(format))
		o.wrapper.Text(text)
	}
	if o.w.SetStyle(0); !begun {
		o.wrapper.Blank(kind)
	}
	o.w.SetLink("")
	for _, box := range boxes {
		o.endParagraphs()
		o.story(box.box, box.fill)
	}
}

func (o *writer) concealment(r *run, text []byte, ground paint.Color) string {
	format := look.Layer{On: r.flags, Ink: r.ink, Shade: r.fill}
	if r.object != nil { // Neither the size nor the colour of the text hides a picture.
		format = look.Layer{On: r.flags & look.Vanished}
	}
	if !format.Suspect() {
		return ""
	}
	return format.Concealment(text, ground, o.page)
}

func (o *writer) shows(r *run, blank bool, reason string) bool {
	if r.flags&look.Removed != 0 {
		if !blank {
			o.w.Omit("tracked deletions")
		}
		return false
	}
	return blank || reason == "" || !o.w.OmitHidden(reason)
}

func (o *object) inLine() bool { return o.note != nil || o.formula != "" || o.description != "" }

func (o *writer) object(it *object) {
	switch {
	case it.note != nil:
		o.counts[it.kind]++
		o.notes = append(o.notes, note{it.kind + strconv.Itoa(o.counts[it.kind]), it})
		o.w.FootnoteRef(o.notes[len(o.notes)-1].label)
	case it.display:
		o.w.DisplayMath(it.formula)
	case it.formula != "":
		o.w.Math(it.formula)
	case it.picture || it.description != "":
		o.w.Image(it.description, "")
	}
}

func (o *writer) begin(p *paragraph, kind role.Role) {
	marker := ""
	// A bullet is a sign, or the letter "o" in a typewriter's font.
	if p.label != nil && *p.label != "o" && strings.ContainsFunc(*p.label, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }) {
		marker = (*p.label)[:min(len(*p.label), label.MaxSize)]
	}
	if (p.label != nil && *p.label != "" || p.label == nil && p.list > 0) && !kind.IsHeading() {
		o.wrapper.Close()
		o.w.ListItem(o.nesting.Depth(int(p.list), int(p.level), int(p.indent)), marker)
		return
	}
	o.nesting.Reset()
	if o.wrapper.Paragraph(kind); marker != "" {
		o.w.Text(marker + " ")
	}
}
