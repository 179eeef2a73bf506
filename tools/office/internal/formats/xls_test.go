package formats_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

// pack lays out fields: an int takes two bytes, a string its own, and anything else its size.
func pack(fields ...any) string {
	var data []byte
	for _, field := range fields {
		switch value := field.(type) {
		case string:
			field = []byte(value)
		case int:
			field = uint16(value)
		}
		var err error
		if data, err = binary.Append(data, binary.LittleEndian, field); err != nil {
			panic(err)
		}
	}
	return string(data)
}

func record(kind int, fields ...any) string { return pack(kind, len(pack(fields...)), pack(fields...)) }

func latin(text string) string { return pack(len(text), "\x00", text) }

type sheet struct {
	name, records string
	hidden        byte
}

// xlsStream returns a workbook's stream. Its cell styles are General, a date and an amount.
func xlsStream(version int, globals []string, sheets ...sheet) string {
	flags, format := "\x00", latin("0.00")
	if version < 0x600 {
		flags, format = "", "\x040.00"
	}
	head := record(0x809, version, 5) + strings.Join(globals, "") + record(0x41E, 164, format) + record(0xE0, 0, 0) + record(0xE0, 0, 14) + record(0xE0, 0, 164)
	offset, bodies := len(head)+4, ""
	for _, s := range sheets {
		offset += 11 + len(flags) + len(s.name)
	}
	for _, s := range sheets {
		head += record(0x85, uint32(offset+len(bodies)), s.hidden, byte(0), byte(len(s.name)), flags, s.name)
		bodies += record(0x809, version, 0x10) + s.records + record(0x0A)
	}
	return head + record(0x0A) + bodies
}

func xls(globals []string, sheets ...sheet) string {
	return compound("Workbook", xlsStream(0x600, globals, sheets...))
}

func label(row, column int, text string) string { return record(0x204, row, column, 0, latin(text)) }

var (
	// The second string has formatting runs, and goes on in UTF-16, within which a surrogate pair is split.
	xlsStrings = []string{
		record(0xFC, uint32(3), uint32(3), latin("NA"), 6, "\x08", 1, "caf\xE9"),
		record(0x3C, "\x01\x3D\xD8"), record(0x3C, "\x01\xA2\xDE", "runs", latin("next")),
	}
	xlsTypes = record(0xFD, 0, 0, 0, uint32(0)) + record(0xFD, 0, 1, 0, uint32(1)) + record(0xFD, 0, 2, 0, uint32(2)) + record(0x205, 0, 3, 0, "\x07\x01") +
		record(0xBD, 1, 0, 0, uint32(42<<2|2), 0, int32(-125<<2|3), 0, uint32(0x3FF80000), 2) + record(0x205, 1, 3, 0, "\x01\x00") +
		record(0x203, 2, 0, 1, 45351.0) + record(0x06, 2, 1, 2, 2.5) + record(0x06, 2, 3, 0, "\x00\x00\x00\x00\x00\x00\xFF\xFF") + record(0x4BC, 0) + record(0x207, latin("said"))
	xlsExtras = label(0, 0, "Leith") +
		record(0x1B8, 0, 0, 0, 0, strings.Repeat("\x00", 20), uint32(3), "\xE0\xC9\xEA\x79\xF9\xBA\xCE\x11\x8C\x82\x00\xAA\x00\x4B\xA9\x0B",
			uint32(42), parsetest.UTF16("https://example.com/\x00")) +
		record(0x5D, 0x15, 18, 0x19, 7) + record(0x1B6, strings.Repeat("\x00", 10), 5, 0) + record(0x3C, "\x00Check") +
		record(0x5D, 0x15, 18, 0x06, 8) + record(0x1B6, strings.Repeat("\x00", 10), 5, 0) + record(0x3C, "\x00Boxed") +
		record(0x809, 0x600, 0x20) + record(0x100D, 0, "\x04\x00Tons") + record(0x1027, 1) + record(0x203, 9, 9, 0, 1.0) + record(0x0A) +
		record(0x1C, 0, 0, 0, 7, latin("Bo"))
)

func TestXLS(t *testing.T) {
	two := []sheet{{name: "A", records: label(0, 0, "a")}, {name: "B", records: label(0, 0, "b")}, {name: "C", records: label(0, 0, "secret"), hidden: 2}}
	whole := xlsStream(0x600, nil, two[0])
	summary := pack(strings.Repeat("\x00", 44), uint32(48), uint32(0), uint32(2), uint32(2), uint32(24), uint32(4), uint32(40),
		uint32(0x1E), uint32(8), "Tides\x00\x00\x00", uint32(0x1E), uint32(4), "Zo\xEB\x00")
	office.Check(t, "a.xls", []parsetest.Case{
		{
			Name: "each cell by its type and format", Input: xls(xlsStrings, sheet{name: "A", records: xlsTypes}),
			Want: "## A\n\n| NA | café🚢 | next | #DIV/0! |\n| --- | --- | --- | --- |\n| 42 | -1.25 | 1.5 | TRUE |\n| 2024-02-29 | 2.50 | | said |",
		},
		{Name: "the 1904 epoch", Input: xls([]string{record(0x22, 1)}, sheet{name: "A", records: record(0x203, 0, 0, 1, 1.0)}), Want: "## A\n\n| 1904-01-02 |\n| --- |"},
		{
			Name: "Excel 95, in its code page", Want: "## A\n\n| Порт | 2.00 |\n| --- | --- |",
			Input: compound("Book", xlsStream(0x500, []string{record(0x42, 1251)}, sheet{name: "A", records: record(0x204, 0, 0, 0, 4, "\xCF\xEE\xF0\xF2") + record(0x203, 0, 1, 2, 2.0)})),
		},
		{
			Name: "links, comments, text boxes and charts", Input: xls(nil, sheet{name: "A", records: xlsExtras}), Warnings: []string{"charts, apart from their titles (1)"},
			Want: "## A\n\n| [Leith](https://example.com/)[^comment-1] |\n| --- |\n\n[^comment-1]: A1, Bo: Check\n\nBoxed\n\n**Chart: Tons**",
		},
		{
			Name: "hidden and merged cells", Want: "## A\n\n| Seen |\n| --- |", Revealed: []string{"under", "column", "row"},
			Input: xls(nil, sheet{name: "A", records: record(0x7D, 2, 2, 0, 0, 1) + record(0x208, 1, 0, 0, 0, 0, 0, 0x20) +
				label(0, 0, "Seen") + label(0, 1, "under") + label(0, 2, "column") + label(1, 0, "row") + record(0xE5, 1, 0, 0, 0, 1)}),
			Warnings: []string{"cells under a merged cell (1), hidden columns (1), hidden rows (1)"},
		},
		{
			Name: "every sheet that shows", Input: compound("Workbook", xlsStream(0x600, nil, two...), "\x05SummaryInformation", summary),
			Want: "## A\n\n| a |\n| --- |\n\n## B\n\n| b |\n| --- |", Warnings: []string{"hidden sheets (1)"}, Revealed: []string{"secret"},
			Outline: []string{"sheet 1 A", "sheet 2 B"}, Properties: map[string]string{"format": "xls", "sheets": "3", "title": "Tides", "author": "Zoë"},
		},
		{Name: "select", Input: xls(nil, two...), Args: sdktest.Args{"select": "b"}, Want: "## B\n\n| b |\n| --- |"},
		{Name: "no container", Input: whole, Want: "## A\n\n| a |\n| --- |"},
		{Name: "truncated", Input: compound("Workbook", whole[:len(whole)-6]), Code: wire.CodeInvalidInput, Cause: "truncated"},
		{Name: "password", Input: xls([]string{record(0x2F, 1)}, two[0]), Code: wire.CodeUnsupported, Cause: "password"},
		{Name: "Excel 4", Input: record(0x409, 0, 0x10, 0), Code: wire.CodeUnsupported, Cause: "Excel 4"},
	})
}

func FuzzXLS(f *testing.F) {
	office.Fuzz(f, "a.xls", func(stream string) string { return compound("Workbook", stream) },
		xlsStream(0x600, xlsStrings, sheet{name: "A", records: xlsTypes + xlsExtras}), xlsStream(0x500, nil, sheet{name: "A", records: xlsTypes}))
}

func xmlWorkbook(content string) string {
	return `<?xml version="1.0" encoding="windows-1252"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet">` + content + "</Workbook>"
}

const xmlSheets = `<Styles><Style ss:ID="p"><NumberFormat ss:Format="Percent"/></Style></Styles><Worksheet ss:Name="A"><Table><Row>
<Cell ss:MergeAcross="1"><Data ss:Type="String">caf` + "\xE9" + `</Data></Cell><Cell><Data ss:Type="Boolean">1</Data></Cell></Row><Row ss:Index="5">
<Cell ss:StyleID="p"><Data ss:Type="Number">0.125</Data></Cell><Cell><Data ss:Type="Number">7</Data></Cell>
<Cell ss:Index="3"><Data ss:Type="DateTime">2024-02-29T00:00:00.000</Data></Cell></Row><Row ss:Hidden="1"><Cell><Data>row</Data></Cell></Row></Table></Worksheet>
<Worksheet ss:Name="B"><Table/><WorksheetOptions><Visible>SheetHidden</Visible></WorksheetOptions></Worksheet><Worksheet ss:Name="C"/>`

var xmlSheetCases = []parsetest.Case{
	{
		Name: "sheets", Input: xmlWorkbook(xmlSheets), Want: "## A\n\n| café | | TRUE |\n| --- | --- | --- |\n| 12.50% | 7 | 2024-02-29 |\n\n## C",
		Warnings: []string{"hidden rows (1), hidden sheets (1)"}, Revealed: []string{"row", "## B"}, Properties: map[string]string{"format": "xls", "sheets": "3"},
	},
	{Name: "select", Input: xmlWorkbook(xmlSheets), Args: sdktest.Args{"select": "c"}, Want: "## C"},
	{Name: "truncated", Input: xmlWorkbook(xmlSheets)[:400], Code: wire.CodeInvalidInput, Cause: "cut short"},
	{Name: "a web page that Excel saved", Input: `<html xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet"><p>`, Code: wire.CodeUnrecognized},
}

func TestXMLSpreadsheets(t *testing.T) { office.Check(t, "a.xls", xmlSheetCases) }

func FuzzXMLSpreadsheet(f *testing.F) { office.Fuzz(f, "a.xls", xmlWorkbook, xmlSheets) }
