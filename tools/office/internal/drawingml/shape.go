package drawingml

import (
	"cmp"
	"strings"

	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/layout"
	"github.com/cordon/cordon/tools/office/internal/opc"
)

// Shape is a shape, a picture, a frame around a table or a chart, or a group of shapes.
type Shape struct {
	// Box is zero unless the shape has a position of its own.
	Box             layout.Box
	Rotated, Hidden bool
	// Role is a placeholder's type, such as "title", and Index pairs it with the layout's.
	Role  string
	Index int
	Text  Text

	description, link string
	picture           bool
	rows              [][]cell
	chart, diagram    string
	omitted           string
	children          []*Shape
	surface
}

type cell struct {
	text Text
	fill Fill
	// covered is set where a merged cell lies over this one.
	covered bool
}

// ReadShapes reads the shapes within the element that has just started.
func (r *Reader) ReadShapes(s *xmlscan.Scanner) []*Shape {
	var group Shape
	r.readShape(s, &group)
	return group.children
}

func (r *Reader) readShape(s *xmlscan.Scanner, shape *Shape) {
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "sp", "pic", "grpSp", "cxnSp", "graphicFrame":
			child := &Shape{picture: s.Is("pic")}
			child.framed, child.ofPage = s.Is("graphicFrame"), s.Is("sp") && opc.True(s.Attr("useBgFill"))
			r.readShape(s, child)
			child.applyStyle()
			shape.children = append(shape.children, child)
		case "nvSpPr", "nvPicPr", "nvGrpSpPr", "nvCxnSpPr", "nvGraphicFramePr", "nvPr", "spPr", "grpSpPr", "style",
			"graphic", "graphicData", "twoCellAnchor", "oneCellAnchor", "absoluteAnchor":
			r.readShape(s, shape)
		case "blipFill":
			shape.fill.Read(s)
			r.readShape(s, shape)
		case "AlternateContent":
			if opc.Choose(s) {
				r.readShape(s, shape)
			}
		case "cNvPr":
			shape.Hidden, shape.description = opc.True(s.Attr("hidden")), Description(s)
			if s.Child(depth+1) && s.Is("hlinkClick") {
				shape.link = r.Part.Link(s, "id").URL
			}
		case "ph":
			shape.Role, shape.Index = cmp.Or(string(s.Attr("type")), "obj"), s.Int("idx", 0)
		case "xfrm":
			shape.readBox(s)
		case "txBody":
			shape.Text = r.ReadText(s)
		case "tbl":
			r.readTable(s, shape)
		case "chart":
			shape.chart = r.Part.Link(s, "id").Part
		case "relIds":
			shape.diagram = r.Part.Link(s, "dm").Part
		case "oleObj":
			shape.omitted = "embedded objects"
		case "videoFile", "audioFile", "wavAudioFile":
			shape.omitted = "audio and video clips"
		case "blip":
			if r.Part.Link(s, "link").URL != "" {
				shape.omitted = "linked files"
			}
		default:
			shape.read(s)
		}
	}
}

// Description returns the alternative text of a drawing's docPr or cNvPr element.
func Description(s *xmlscan.Scanner) string {
	return cmp.Or(strings.TrimSpace(string(s.Attr("descr"))), string(s.Attr("title")))
}

func (shape *Shape) readBox(s *xmlscan.Scanner) {
	shape.Rotated, shape.flipped = s.Int("rot", 0) != 0, opc.True(s.Attr("flipH")) || opc.True(s.Attr("flipV"))
	for depth := s.Depth(); s.Child(depth); {
		box := &shape.Box
		if s.Is("chOff") || s.Is("chExt") {
			box = &shape.inner
		}
		if s.Is("off") || s.Is("chOff") {
			box.X, box.Y = s.Int("x", 0), s.Int("y", 0)
		} else {
			box.Width, box.Height = s.Int("cx", 0), s.Int("cy", 0)
		}
	}
}

func (r *Reader) readTable(s *xmlscan.Scanner, shape *Shape) {
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("tblPr") {
			shape.styled = s.Child(depth + 1)
			continue
		} else if !s.Is("tr") {
			continue
		}
		var row []cell
		for s.Child(depth + 1) {
			if s.Is("tc") {
				row = append(row, r.readCell(s))
			}
		}
		shape.rows = append(shape.rows, row)
	}
}

func (r *Reader) readCell(s *xmlscan.Scanner) cell {
	c := cell{covered: opc.True(s.Attr("hMerge")) || opc.True(s.Attr("vMerge"))}
	for depth := s.Depth(); s.Child(depth); {
		if s.Is("txBody") {
			c.text = r.ReadText(s)
			continue
		}
		for s.Child(depth + 1) {
			c.fill.Read(s)
		}
	}
	return c
}

// Blank reports whether the shape has nothing to write or to warn of.
func (shape *Shape) Blank() bool {
	for _, child := range shape.children {
		if !child.Blank() {
			return false
		}
	}
	return shape.Text.Blank() && !shape.picture && shape.rows == nil &&
		shape.description+shape.chart+shape.diagram+shape.omitted == ""
}

// WriteShapes writes shapes in reading order.
func (r *Reader) WriteShapes(shapes []*Shape) {
	var shown []*Shape
	for _, shape := range shapes {
		if !shape.Blank() && (!shape.Hidden || !r.W.OmitHidden("hidden shapes")) {
			shown = append(shown, shape)
		}
	}
	layout.Sort(shown, func(shape *Shape) layout.Box { return shape.Box })
	for _, shape := range shown {
		r.writeShape(shape)
	}
}

func (r *Reader) writeShape(shape *Shape) {
	w := r.W
	if w.Paragraph(); shape.picture || shape.description != "" && shape.Text.Blank() {
		w.SetLink(shape.link)
		w.Image(shape.description, "")
		w.SetLink("")
	}
	if shape.omitted != "" {
		w.Omit(shape.omitted)
	}
	r.WriteText(&shape.Text)
	if shape.rows != nil {
		w.BeginTable(0)
		for _, row := range shape.rows {
			w.Row()
			for i := range row {
				if w.Cell(1, 1); !row[i].covered || !row[i].text.Blank() && !w.OmitHidden("cells under a merged cell") {
					r.WriteText(&row[i].text)
				}
			}
		}
		w.EndTable()
	}
	r.WriteChart(shape.chart)
	r.WriteDiagram(shape.diagram)
	r.WriteShapes(shape.children)
}
