package rtf

import (
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/paint"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// story is the body, a note, a text box, a header or a footer.
type story struct {
	text       []byte
	runs       []run
	paragraphs []paragraph
	// open is the paragraph that has not ended, and row the definition of the latest row.
	open paragraph
	row  row
}

// run is a stretch of a story's text, which starts where the one before ends.
type run struct {
	end   int32
	flags look.Flag
	// ink is the colour of its letters, and fill that behind them.
	ink, fill paint.Color
	// link and object are nil for most runs.
	link   *string
	object *object
}

// object is something in a line other than text. One of its groups of fields is set.
type object struct {
	// note is a footnote, an endnote or a comment. kind starts its label.
	note         *story
	kind, author string

	// fill is what lies behind the text of box.
	box  *story
	fill paint.Color

	picture     bool
	description string

	formula string
	display bool
}

// block holds a paragraph's properties.
type block struct {
	role role.Role
	// list is 0 outside a list. depth counts the tables around the paragraph.
	list, level, indent, depth int32
	// ground is its fill, or Unknown if it may lie anywhere on the page.
	ground paint.Color
}

// ending is what ends a paragraph.
type ending uint8

const (
	endsParagraph ending = iota
	endsCell
	// endsRow is the ending of a mark that follows the row's last cell.
	endsRow
)

type paragraph struct {
	block
	ending ending
	// runEnd is the index after its last run.
	runEnd int
	// label is a list item's, as the writing program worked it out.
	label *string
	// row is set at the end of a row of the outermost table.
	row *row
}

// row is where a row's cells lie, in twentieths of a point.
type row struct {
	left  int
	cells []cell
	fill  paint.Color
	// next is the cell being defined.
	next cell
}

type cell struct {
	right int
	fill  paint.Color
	// covered is set if it is merged into another.
	covered bool
}

// extend gives the text since the latest run a format.
func (s *story) extend(f *format) {
	s.open.block = f.block
	if n := len(s.runs); n > s.firstRun(len(s.paragraphs)) {
		if last := &s.runs[n-1]; last.flags == f.run.On && last.ink == f.run.Ink && last.fill == f.run.Fill() && last.link == f.link && last.object == nil {
			last.end = int32(len(s.text))
			return
		}
	}
	s.runs = append(s.runs, run{int32(len(s.text)), f.run.On, f.run.Ink, f.run.Fill(), f.link, nil})
}

func (s *story) add(f *format, o *object) {
	s.open.block = f.block
	s.runs = append(s.runs, run{int32(len(s.text)), f.run.On, f.run.Ink, f.run.Fill(), f.link, o})
}

func (s *story) firstRun(paragraph int) int {
	if paragraph == 0 {
		return 0
	}
	return s.paragraphs[paragraph-1].runEnd
}

func (s *story) end(b block, e ending) {
	s.open.block, s.open.ending, s.open.runEnd = b, e, len(s.runs)
	if e == endsRow && b.depth == 1 {
		defined := s.row
		s.open.row = &defined
	}
	s.paragraphs, s.open = append(s.paragraphs, s.open), paragraph{}
}
