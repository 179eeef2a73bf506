package layout

import (
	"slices"
	"strings"

	"github.com/cordon/cordon/tools/pdf/internal/page"
)

// withFields adds the page's fields and drawn check boxes as text, so that each reads beside its label.
func (e *Engine) withFields(pieces []*piece, p *page.Page, direction page.Direction) []*piece {
	const mostTicks = 300 // More squares than this make a chart.
	add := func(f *page.Field) {
		if field := e.fieldPiece(f, direction, e.body.size, p); field != nil {
			pieces = append(pieces, field)
		}
	}
	for i := range p.Fields {
		add(&p.Fields[i])
	}
	if len(p.Ticks) > mostTicks {
		return pieces
	}
	for _, tick := range p.Ticks {
		box := turnBox(tick.Box, direction, p)
		x, y, reach := (box.X0+box.X1)/2, (box.Y0+box.Y1)/2, 1.6*box.Width()
		if slices.ContainsFunc(pieces, func(text *piece) bool { return text.Holds(x, y) }) ||
			slices.ContainsFunc(p.Fields, func(f page.Field) bool { return f.Box.Intersect(tick.Box).Area() > tick.Box.Area()/2 }) ||
			!slices.ContainsFunc(pieces, func(text *piece) bool {
				return text.isText() && !text.numeric && (text.Holds(x+reach, y) || text.Holds(x-reach, y))
			}) {
			continue
		}
		sign := "☐"
		if tick.Marked {
			sign = "☑"
		}
		add(&page.Field{Box: tick.Box, Text: sign})
	}
	return pieces
}

// fieldPiece sets a field's text in its box, as one line.
func (e *Engine) fieldPiece(f *page.Field, direction page.Direction, size float32, p *page.Page) *piece {
	box := turnBox(f.Box, direction, p)
	if !(box.X0 > -far && box.X1 < far && box.Y0 > -far && box.Y1 < far && box.X0 <= box.X1 && box.Y0 <= box.Y1) {
		box = page.Box{}
	}
	runes := []rune(strings.Join(strings.FieldsFunc(f.Text, func(r rune) bool { return r <= ' ' || isMark(r) }), " "))
	if len(runes) == 0 {
		return nil
	}
	step := page.Min(size/2, box.Width()/float32(len(runes)))
	c := char{y: box.Y0 + page.Min(box.Height()/2, size) + 0.3*size, size: size, flags: entered, direction: direction}
	first := len(e.chars)
	for i, r := range runes {
		if r == ' ' {
			c.flags |= spaced
			continue
		}
		c.r, c.x0, c.x1 = r, box.X0+float32(i)*step, box.X0+float32(i+1)*step
		e.chars = append(e.chars, c)
		c.flags = entered
	}
	field := e.newPiece(first, len(e.chars))
	field.order = unordered
	return field
}
