package formats_test

import (
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

// xlsx returns a workbook whose first sheet has some XML. Further members replace the usual ones.
// Its cell styles are General, a date, a percentage, an amount, a duration, and one that shows nothing.
func xlsx(sheet string, members ...string) string {
	return parsetest.Zip(append([]string{
		"xl/workbook.xml", workbook("", `<sheet name="Cargo" r:id="one"/>`),
		"xl/_rels/workbook.xml.rels", links("one worksheet one.xml", "two worksheet two.xml", "t sharedStrings t.xml", "s styles s.xml"),
		"xl/one.xml", `<worksheet xmlns:r="` + relationships + `">` + sheet + "</worksheet>",
		"xl/two.xml", `<worksheet><sheetData><row><c><v>2</v></c></row></sheetData></worksheet>`,
		"xl/t.xml", `<sst><si><t>NA</t></si><si><r><t>東</t></r><r><t>京_x000A_a|b</t></r><rPh><t>トウキョウ</t></rPh></si></sst>`,
		"xl/s.xml", `<s><numFmts><numFmt numFmtId="164" formatCode="#,##0.00 &quot;€&quot;"/><numFmt numFmtId="165" formatCode=";;;"/></numFmts><cellXfs>` +
			`<xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="10"/><xf numFmtId="164"/><xf numFmtId="46"/><xf numFmtId="165"/></cellXfs></s>`,
	}, members...)...)
}

func workbook(properties, sheets string) string {
	return `<workbook xmlns:r="` + relationships + `"><workbookPr ` + properties + `/><sheets>` + sheets + "</sheets></workbook>"
}

func sheetRows(rows ...string) (xml string) {
	for _, row := range rows {
		xml += "<row>" + row + "</row>"
	}
	return "<sheetData>" + xml + "</sheetData>"
}

func inline(texts ...string) (xml string) {
	for _, text := range texts {
		xml += `<c t="inlineStr"><is><t>` + text + "</t></is></c>"
	}
	return xml
}

var (
	sheetTypes = sheetRows(
		`<c t="s"><v>0</v></c><c t="s"><v>1</v></c><c t="b"><v>1</v></c><c t="e"><v>#DIV/0!</v></c>`+inline("007"),
		`<c><v>42</v></c><c/><c><v>0.30000000000000004</v></c><c><v>12345678901234567</v></c><c><f>A2*2</f><v>84</v></c>`,
		`<c s="1"><v>45351</v></c><c s="2"><v>0.125</v></c><c s="3"><v>1234.5</v></c><c s="4"><v>1.5</v></c><c t="d"><v>2024-02-29T08:30:00Z</v></c>`)
	sheetHidden = `<cols><col min="2" max="2" hidden="1"/></cols><sheetData><row r="1">` + inline("Seen", "column") + `</row>` +
		`<row r="2" hidden="1">` + inline("row") + `</row><row r="3"><c s="5"><v>99</v></c></row></sheetData>`
	sheetMerged = sheetRows(inline("Both", "under", "C"), inline("a", "b", "c")) + `<mergeCells><mergeCell ref="A1:B1"/></mergeCells>`
)

func TestXLSX(t *testing.T) {
	const clean = "## Cargo\n\n| port | tonnes |\n| --- | --- |\n| Leith | 5 |"
	header, values, date := inline("port", "tonnes"), inline("Leith")+"<c><v>5</v></c>", sheetRows(`<c s="1"><v>1</v></c>`)
	three := []string{"xl/workbook.xml", workbook("", `<sheet name="A" r:id="one"/><sheet name="B, c" r:id="two"/><sheet name="D" state="veryHidden" r:id="two"/>`)}
	office.Check(t, "a.xlsx", []parsetest.Case{
		{
			Name: "each cell by its type and format", Input: xlsx(sheetTypes),
			Want: "## Cargo\n\n| NA | 東京<br>a\\|b | TRUE | #DIV/0! | 007 |\n| --- | --- | --- | --- | --- |\n| 42 | | 0.3 | 12345678901234567 | 84 |\n" +
				"| 2024-02-29 | 12.50% | 1,234.50 € | 36:00:00 | 2024-02-29 08:30:00 |",
		},
		{Name: "the 1900 epoch", Input: xlsx(date), Want: "## Cargo\n\n| 1900-01-01 |\n| --- |"},
		{Name: "the 1904 epoch", Input: xlsx(date, "xl/workbook.xml", workbook(`date1904="1"`, `<sheet name="Cargo" r:id="one"/>`)), Want: "## Cargo\n\n| 1904-01-02 |\n| --- |"},
		{
			Name: "strict OOXML", Want: clean,
			Input: xlsx(sheetRows(header, values),
				"xl/workbook.xml", `<x:workbook xmlns:x="http://purl.oclc.org/ooxml/spreadsheetml/main" xmlns:q="http://purl.oclc.org/ooxml/officeDocument/relationships">`+
					`<x:sheets><x:sheet name="Cargo" q:id="a"/></x:sheets></x:workbook>`,
				"xl/_rels/workbook.xml.rels", `<R><R Id="a" Type="http://purl.oclc.org/ooxml/officeDocument/relationships/worksheet" Target="/xl/one.xml"/></R>`),
		},
		{
			Name: "a million empty rows, and an offset", Want: clean,
			Input: xlsx(`<dimension ref="A1:XFD1048576"/><sheetData><row r="5"><c r="C5"/>` + header + `</row><row r="6"/><row r="1048575"><c r="C1048575"/>` +
				values + `</row><row r="1048576"><c r="XFD1048576" s="1"/></row></sheetData>`),
		},
		{Name: "a title above the header", Input: xlsx(sheetRows(inline("Week 9"), "", header, values)), Want: "## Cargo\n\nWeek 9\n\n" + clean[len("## Cargo\n\n"):]},
		{
			Name: "merged cells", Input: xlsx(sheetMerged), Want: "## Cargo\n\n| Both | | C |\n| --- | --- | --- |\n| a | b | c |",
			Warnings: []string{"cells under a merged cell (1)"}, Revealed: []string{"under"},
		},
		{Name: "a formula with no result", Input: xlsx(sheetRows("<c><f>SUM(B1:B9)</f></c>")), Want: "## Cargo\n\n| =SUM(B1:B9) |\n| --- |", Warnings: []string{"no saved result"}},
		{
			Name: "links and comments", Want: "## Cargo\n\n| [Leith](https://example.com/)[^comment-1] |\n| --- |\n\n[^comment-1]: A1, Bo: Check",
			Input: xlsx(sheetRows(inline("Leith"))+`<hyperlinks><hyperlink ref="A1" r:id="web"/></hyperlinks>`,
				"xl/_rels/one.xml.rels", links("web hyperlink https://example.com/", "c comments c.xml"),
				"xl/c.xml", `<c><author>Bo</author><comment ref="A1" authorId="0"><text><t>Check</t></text></comment></c>`),
		},
		{
			Name: "hidden cells", Input: xlsx(sheetHidden), Want: "## Cargo\n\n| Seen |\n| --- |", Revealed: []string{"column", "row", "99"},
			Warnings: []string{"cells that their number format hides (1), hidden columns (1), hidden rows (1)"},
		},
		{
			Name: "every sheet that shows", Input: xlsx("", three...), Want: "## A\n\n## B, c\n\n| 2 |\n| --- |", Warnings: []string{"hidden sheets (1)"},
			Revealed: []string{"## D"}, Outline: []string{"sheet 1 A", "sheet 2 B, c"}, Properties: map[string]string{"format": "xlsx", "sheets": "3"},
		},
		{Name: "select by name", Input: xlsx("", three...), Args: sdktest.Args{"select": "b, C"}, Want: "## B, c\n\n| 2 |\n| --- |"},
		{Name: "select what is not there", Input: xlsx("", three...), Args: sdktest.Args{"select": "Z"}, Code: wire.CodeInvalidInput, Cause: `"A", "B, c"`},
		{Name: "a missing string", Input: xlsx(sheetRows(`<c t="s"><v>9</v></c>`)), Want: "## Cargo", Warnings: []string{"text is missing"}},
		{Name: "a cell out of range", Input: xlsx(sheetRows(`<c r="A99999999"><v>1</v></c>`)), Code: wire.CodeLimitExceeded, Cause: "16777216 rows"},
		{
			Name: "merges without end", Code: wire.CodeLimitExceeded, Cause: "merged ranges",
			Input: xlsx("<mergeCells>" + strings.Repeat(`<mergeCell ref="A1:XFD1"/>`, 5000) + "</mergeCells>"),
		},
		{
			Name: "a long run of hidden columns", Want: "## Cargo\n\n| a | | d |\n| --- | --- | --- |", Warnings: []string{"hidden columns (2)"},
			Input: xlsx(`<cols><col min="2" max="130" hidden="1"/></cols>` + sheetRows(inline("a")+`<c r="CA1"/>`+inline("b")+`<c r="DY1"/>`+inline("c", "d"))),
		},
		{Name: "a sheet that is cut short", Input: xlsx("", "xl/one.xml", "<worksheet><sheetData><row>"), Code: wire.CodeInvalidInput, Cause: "cut short"},
	})
}

func FuzzXLSX(f *testing.F) {
	office.Fuzz(f, "a.xlsx", func(xml string) string { return xlsx(xml) }, sheetTypes, sheetHidden, sheetMerged)
}
