// Package xls converts the binary workbooks of Excel 5 to 2003 (MS-XLS).
package xls

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/office/internal/grid"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/output"
)

type workbook struct {
	records
	w    *output.Writer
	grid *grid.Sheet
	// legacy is the encoding of a workbook from before Excel 97, and nil for later ones.
	legacy *charset.Charset

	names   []string
	sheets  []sheetEntry
	strings grid.Strings
	styles  []*grid.Style
	// byCalc is set for a workbook from LibreOffice, which calculates but marks formulas as libraries do.
	byCalc  bool
	scratch []byte
}

type sheetEntry struct {
	offset         int
	hidden, module bool
	// filter is the range that a filter would apply to, if that is known.
	filter grid.Range
}

// IsBare reports whether a file is a workbook's stream with no container around it.
func IsBare(head []byte) bool {
	return len(head) >= 8 && head[0] == recBOF&0xFF && head[1] <= recBOF>>8 && head[1]%2 == 0 && head[2] <= 16 && head[2] >= 4 && head[3] == 0
}

// Convert writes the selected sheets of a workbook's stream.
func Convert(w *output.Writer, stream []byte, selection string) error {
	b := &workbook{records: records{rest: stream}, w: w, grid: grid.New(w)}
	if err := b.readGlobals(); err != nil {
		return err
	}
	w.SetProperty(wire.PropertySheets, strconv.Itoa(len(b.sheets)))
	selected, err := doc.Select(selection, "sheet", len(b.names), b.names)
	if err != nil {
		return err
	}
	unread := len(stream)
	for i, sheet := range b.sheets {
		if !selected.Has(i+1) || sheet.hidden && w.OmitHidden("hidden sheets") {
			continue
		}
		if sheet.module {
			w.Omit("macros")
			continue
		}
		if b.rest = stream[min(sheet.offset, len(stream)):]; !b.next() || b.kind != recBOF {
			return damaged("the sheet " + strconv.Quote(b.names[i]) + " is not where its list says")
		}
		w.Sheet(i+1, b.names[i])
		before := len(b.rest)
		if err := b.writeSheet(sheet.filter); err != nil {
			return err
		}
		if unread -= before - len(b.rest); unread < 0 {
			return damaged("its sheets overlap")
		}
	}
	return nil
}

func (b *workbook) readGlobals() error {
	const excel97 = 0x0600
	if !b.next() || b.kind&0xFF != recBOF&0xFF {
		return damaged("it does not start as a workbook does")
	} else if b.kind != recBOF {
		return sdk.Unsupported("the workbook is from Excel 4 or earlier; save it as XLSX")
	}
	if b.uint(2) < excel97 {
		b.legacy = charset.Windows1252
	}
	var table styles
	for b.next() {
		switch b.kind {
		case recFilePass:
			return opc.ErrPassword
		case recCodePage:
			if named := charset.CodePage(b.uint(2)); b.legacy != nil && named != charset.UTF16LE {
				b.legacy = cmp.Or(named, b.legacy)
			}
		case recDate1904:
			b.grid.From1904 = b.uint(2) == 1
		case recFormat, recFont, recXF, recXFExt, recPalette:
			b.readStyle(&table)
		case recWriteAccess:
			b.byCalc = b.legacy == nil && string(bytes.TrimSpace(b.text(2))) == "Calc"
		case recLbl:
			b.readName()
		case recBoundSheet:
			const basicModule = 6
			b.sheets = append(b.sheets, sheetEntry{offset: b.uint(4), hidden: b.uint(1)&3 != 0, module: b.uint(1) == basicModule})
			b.names = append(b.names, string(b.text(1)))
		case recSST:
			// Writers get the counts at its start wrong, so the data alone tells where it ends.
			for b.skip(8); len(b.data) > 0 || b.more(); {
				grown := b.appendUnicode(b.strings.Text, b.uint(2))
				b.strings.Add(grown, table.runs(grown[len(b.strings.Text):], b.runs))
			}
		case recEOF:
			if b.styles = table.resolve(); len(b.sheets) == 0 {
				return damaged("it lists no sheets")
			}
			return nil
		}
	}
	return damaged("it ends before its sheets, so it is probably truncated")
}

// readName reads a defined name, for the built-in one that holds the range of a sheet's filter.
func (b *workbook) readName() {
	const builtIn, filterDatabase, area = 0x20, "\x00\x0D", 0x3B
	if b.legacy != nil || len(b.data) < 27 || b.data[0]&builtIn == 0 || string(b.data[14:16]) != filterDatabase || b.data[16] != area {
		return
	}
	if sheet := int(le.Uint16(b.data[8:])) - 1; uint(sheet) < uint(len(b.sheets)) {
		b.skip(19)
		b.sheets[sheet].filter = b.readRange()
	}
}

// text reads a string whose length takes so many bytes. It is valid until the next.
func (b *workbook) text(lengthSize int) []byte {
	count := b.uint(lengthSize)
	if b.legacy == nil {
		b.scratch = b.appendUnicode(b.scratch[:0], count)
	} else {
		b.scratch = b.legacy.Append(b.scratch[:0], b.data[:min(count, len(b.data))])
	}
	return b.scratch
}
