package xls

import (
	"bytes"
	"strings"

	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// The types of drawing object.
const objectChart, objectPicture, objectNote = 0x05, 0x08, 0x19

// drawings is what lies over a sheet's cells.
type drawings struct {
	// kind and id are those of the latest object.
	kind, id int
	notes    map[int]string
	boxes    []string
	// charts holds the charts' titles, and label the latest text within a chart.
	charts []string
	label  string
}

// writeSheet writes the sheet whose BOF record is the current one.
func (b *workbook) writeSheet(filter grid.Range) error {
	const chartSheet = 0x20
	d := drawings{notes: map[int]string{}}
	var err error
	if b.skip(2); b.uint(2) == chartSheet {
		b.readChart(&d)
	} else if !b.readSheet(&d, filter) {
		err = damaged("a sheet has no end, so the file is probably truncated")
	}
	if err == nil {
		err = b.grid.Write()
	}
	for _, text := range d.boxes {
		b.w.Paragraph()
		b.w.Text(text)
	}
	for _, title := range d.charts {
		role.Caption(b.w, strings.TrimSuffix("Chart: "+title, ": "))
		b.w.Omit("charts, apart from their titles")
	}
	return err
}

// readSheet reports whether the sheet is whole.
func (b *workbook) readSheet(d *drawings, filter grid.Range) bool {
	var awaiting *cell
	for b.next() {
		switch b.kind {
		case recLabelSST, recRK, recMulRk, recNumber, recFormula, recLabel, recRString, recBoolErr:
			awaiting = b.readCell()
		case recString:
			if awaiting != nil {
				b.grid.Text(awaiting.row, awaiting.column, b.text(2), nil, awaiting.style)
			}
			awaiting = nil
		case recBlank, recMulBlank:
			if len(b.data) >= cellSize {
				b.grid.Blank(int(le.Uint16(b.data)), int(le.Uint16(b.data[2:])), b.style(b.data[4:]))
			}
		case recRow:
			if len(b.data) > 12 {
				row, flags := int(le.Uint16(b.data)), int(b.data[12])
				b.grid.Rows(grid.Lines{First: row, Last: row, Level: flags & 7, Hidden: flags&0x20 != 0})
			}
		case recColInfo:
			first, last, _, flags := b.uint(2), b.uint(2), b.uint(4), b.uint(2)
			b.grid.Columns(grid.Lines{First: first, Last: min(last, 255), Level: flags >> 8 & 7, Hidden: flags&1 != 0})
		case recFilterMode:
			b.grid.FilterBelow(filter)
		case recCondFmt, recCondFmt12, recFeature11, recFeature12:
			b.skip(4)
			b.grid.Paint(b.readRange())
		case recSxView: // A pivot table's report filters lie above it.
			cells := b.readRange()
			cells.Top = 0
			b.grid.Paint(cells)
		case recBkHim:
			b.grid.Picture()
		case recMergeCells:
			for b.skip(2); len(b.data) >= 8; {
				b.grid.Merge(b.readRange())
			}
		case recHLink:
			cells := b.readRange()
			b.grid.Link(cells.Top, cells.Left, b.readLink())
		case recHeader, recFooter:
			if len(b.data) > 3 {
				b.w.Omit("print headers and footers")
			}
		case recObj, recTxO, recNote:
			b.readDrawing(d)
		case recBOF:
			b.readChart(d)
		case recEOF:
			return true
		}
	}
	return false
}

func (b *workbook) readRange() grid.Range {
	return grid.Range{Top: b.uint(2), Bottom: b.uint(2), Left: b.uint(2), Right: b.uint(2)}
}

// urlMoniker is the class of a link to a web address, as against one to a file.
const urlMoniker = "\xE0\xC9\xEA\x79\xF9\xBA\xCE\x11\x8C\x82\x00\xAA\x00\x4B\xA9\x0B"

// readLink returns the web address in a hyperlink object (MS-OSHARED 2.3.7.1), or "".
func (b *workbook) readLink() string {
	const hasMoniker, hasLocation, hasName, hasFrame, monikerIsText = 0x01, 0x08, 0x10, 0x80, 0x100
	read := func(unit int) string {
		size := min(unit*b.uint(4), len(b.data))
		text, _, _ := strings.Cut(charset.UTF16LE.String(b.data[:min(size, len(b.data))]), "\x00")
		b.skip(size)
		return text
	}
	b.skip(20)
	flags, url := b.uint(4), ""
	for _, present := range [...]int{hasName, hasFrame} {
		if flags&present != 0 {
			read(2)
		}
	}
	switch {
	case flags&hasMoniker == 0:
	case flags&monikerIsText != 0:
		url = read(2)
	case bytes.HasPrefix(b.data, []byte(urlMoniker)):
		b.skip(len(urlMoniker))
		url = read(1)
	}
	if url != "" && flags&hasLocation != 0 {
		url += "#" + read(2)
	}
	return url
}

// readDrawing reads an object, its text, or the record that ties a comment's object to a cell.
func (b *workbook) readDrawing(d *drawings) {
	switch {
	case b.kind == recNote && b.legacy != nil:
		row, column := b.uint(2), b.uint(2)
		b.grid.Note(row, column, "", string(b.text(2)))
	case b.kind == recNote:
		row, column, _, id := b.uint(2), b.uint(2), b.uint(2), b.uint(2)
		b.grid.Note(row, column, string(b.text(2)), d.notes[id])
		delete(d.notes, id)
	case b.kind == recObj:
		b.skip(4)
		if d.kind, d.id = b.uint(2), b.uint(2); d.kind == objectPicture {
			b.w.Pictured()
			b.w.Omit("pictures and embedded objects")
		} else if b.legacy != nil && d.kind != objectChart {
			b.w.Omit("shapes")
		}
	default:
		b.skip(10)
		count := b.uint(2)
		if count == 0 || !b.more() {
			return
		}
		if text := string(b.appendUnicode(nil, count)); d.kind == objectNote {
			d.notes[d.id] = text
		} else {
			d.boxes = append(d.boxes, text)
		}
	}
}

// readChart reads a chart from after its BOF record. The data that it caches repeats the cells.
func (b *workbook) readChart(d *drawings) {
	const wholeChart = 1
	title := ""
	for depth := 1; depth > 0 && b.next(); {
		switch b.kind {
		case recBOF:
			depth++
		case recEOF:
			depth--
		case recSeriesText:
			b.skip(2)
			d.label = string(b.text(1))
		case recObjectLink:
			if b.uint(2) == wholeChart {
				title = d.label
			}
			d.label = ""
		case recObj, recTxO:
			b.readDrawing(d)
		}
	}
	d.charts = append(d.charts, title)
}
