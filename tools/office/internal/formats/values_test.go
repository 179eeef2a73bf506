package formats_test

import (
	"strings"
	"testing"

	"github.com/cordon/cordon/tools/internal/parsetest"
)

// column returns the Markdown of a sheet of one column.
func column(name, remark string, cells ...string) string {
	if remark != "" {
		remark = "*" + remark + "*\n\n"
	}
	cells[0] += " |\n| ---"
	return "## " + name + "\n\n" + remark + "| " + strings.Join(cells, " |\n| ") + " |"
}

func ods(styles, rows string) string {
	return odf("spreadsheet", odfTable(`table:name="A"`, rows), "<office:styles>"+styles+"</office:styles>")
}

func odfStyle(family, name, attributes, properties string) string {
	return `<style:style style:family="` + family + `" style:name="` + name + `" ` + attributes + ">" + properties + "</style:style>"
}

var odsFormats = `<number:currency-style style:name="Gain"><number:number number:decimal-places="2" number:grouping="true"/><number:text> </number:text>` +
	`<number:currency-symbol>€</number:currency-symbol></number:currency-style>` +
	`<number:currency-style style:name="Money"><number:text>(</number:text><number:number number:decimal-places="2"/><number:text>)</number:text>` +
	`<style:map style:condition="value()&gt;=0" style:apply-style-name="Gain"/></number:currency-style>` +
	`<number:percentage-style style:name="Share"><number:number number:decimal-places="0"/><number:text> %</number:text></number:percentage-style>` +
	`<number:number-style style:name="Mega"><number:number number:decimal-places="0" number:display-factor="1000000"/><number:text>M</number:text></number:number-style>` +
	odfStyle("table-cell", "m", `style:data-style-name="Money"`, "") + odfStyle("table-cell", "p", `style:data-style-name="Share"`, "") +
	odfStyle("table-cell", "g", `style:data-style-name="Mega"`, "")

func TestFormatsKeepTheValue(t *testing.T) {
	number := func(style, value, shown string) string {
		return odfRow("", odfCell(`table:style-name="`+style+`" office:value="`+value+`"`, shown))
	}
	office.Check(t, "a", []parsetest.Case{
		{
			Name: "XLSX", Want: column("Cargo", "", "0.0049 €", "4006381333931 kg", "1.5", "18:00"),
			Input: xlsx(sheetRows(`<c s="0"><v>0.0049</v></c>`, `<c s="1"><v>4006381333931</v></c>`, `<c s="2"><v>1.5</v></c>`, `<c s="3"><v>0.75</v></c>`),
				"xl/s.xml", `<s><numFmts><numFmt numFmtId="164" formatCode="0.00\_x0020_€"/><numFmt numFmtId="165" formatCode="0&quot; kg&quot;"/></numFmts>`+
					`<cellXfs><xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="999"/><xf numFmtId="55"/></cellXfs></s>`),
		},
		{Name: "XLS", Input: xls(nil, sheet{name: "A", records: record(0x203, 0, 0, 2, 0.0049)}), Want: column("A", "", "0.0049")},
		{
			Name: "XML", Want: column("A", "", "4006381333931"),
			Input: xmlWorkbook(`<Style ss:ID="s"><NumberFormat ss:Format="Scientific"/></Style><Worksheet ss:Name="A"><Table><Row>` +
				`<Cell ss:StyleID="s"><Data ss:Type="Number">4006381333931</Data></Cell></Row></Table></Worksheet>`),
		},
		{
			Name: "ODS, in its own locale", Want: column("A", "", "1.234,57 €", "0,0049 €", "(0,004)", "4,9 %", "1,499999M", "4006381333931"),
			Input: ods(odsFormats, number("m", "1234.567", "1.234,57 €")+number("m", "0.0049", "0,00 €")+number("m", "-0.004", "(0,00)")+
				number("p", "0.049", "5 %")+number("g", "1499999", "1M")+number("", "4006381333931", "4,01E+12")),
		},
	})
}

func TestPlaceholderResults(t *testing.T) {
	warned := []string{"no saved result"}
	calculated := func(attributes string, rows ...string) string {
		book := strings.Replace(workbook("", `<sheet name="Cargo" r:id="one"/>`), "</workbook>", "<calcPr "+attributes+"/></workbook>", 1)
		return xlsx(sheetRows(rows...), "xl/workbook.xml", book)
	}
	const zero, seven = "<c><f>B1-B2</f><v>0</v></c>", "<c><f>B3</f><v>7</v></c>"
	binary := func(result float64, flags int, chain uint32) string {
		return xls(nil, sheet{name: "A", records: record(0x06, 0, 0, 0, result, flags, chain, 0)})
	}
	const xml = `<Worksheet ss:Name="A"><Table><Row><Cell ss:Formula="=RC2"><Data ss:Type="Number">0</Data></Cell></Row></Table></Worksheet>`
	open := odfTable(`table:name="A"`, odfRow("", odfCell(`table:formula="of:=1-1" office:value="0"`, "0")))
	office.Check(t, "a", []parsetest.Case{
		{Name: "XlsxWriter", Input: calculated(`calcId="124519" fullCalcOnLoad="1"`, zero, seven), Want: column("Cargo", "", "=B1-B2", "7"), Warnings: warned},
		{Name: "only zeros, to be calculated", Input: calculated(`fullCalcOnLoad="1"`, zero), Want: column("Cargo", "", "=B1-B2"), Warnings: warned},
		{Name: "a real zero beside other results", Input: calculated(`fullCalcOnLoad="1"`, zero, seven), Want: column("Cargo", "", "0", "7")},
		{Name: "a real zero from Excel", Input: calculated(`calcId="191029"`, zero), Want: column("Cargo", "", "0")},
		{Name: "XLS from a library", Input: binary(0, 2, 0), Want: column("A", "", "(not calculated)"), Warnings: warned},
		{Name: "XLS from Excel", Input: binary(0, 0, 0xFD000001), Want: column("A", "", "0")},
		{Name: "XML from a library", Input: xmlWorkbook(xml), Want: column("A", "", "=RC2"), Warnings: warned},
		{Name: "XML from Excel", Input: xmlWorkbook("<ExcelWorkbook/>" + xml), Want: column("A", "", "0")},
		{Name: "ODS from a library", Input: odf("spreadsheet", open, ""), Want: column("A", "", "=1-1"), Warnings: warned},
		{Name: "ODS with no result", Input: ods("", odfRow("", `<table:table-cell table:formula="of:=2+2"/>`)), Want: column("A", "", "=2+2"), Warnings: warned},
		{
			Name: "ODS from LibreOffice", Want: column("A", "", "0"),
			Input: odf("spreadsheet", open, "", "meta.xml", "<m><office:meta><meta:generator>LibreOffice/7.4</meta:generator></office:meta></m>"),
		},
	})
}

func TestFilteredAndCollapsedRows(t *testing.T) {
	const filtered, collapsed = "This sheet is filtered. The table includes 1 row that the filter hides.", "The table includes 1 row that a collapsed group hides."
	kept, both := []string{"are kept"}, []string{"are kept", "hidden rows (1)"}
	rows := func(attributes ...string) (xml string) {
		for i, each := range attributes {
			xml += "<row " + each + ">" + inline(string(rune('a'+i))) + "</row>"
		}
		return "<sheetData>" + xml + "</sheetData>"
	}
	const hidden, grouped, filter = `hidden="1"`, `outlineLevel="1"`, `<autoFilter ref="A1:A2"><filterColumn><filters/></filterColumn></autoFilter>`
	binary := func(flags int, more string) string {
		return xls(nil, sheet{name: "A", records: more + record(0x208, 1, 0, 0, 0, 0, 0, flags) + label(0, 0, "a") + label(1, 0, "b")})
	}
	open := func(visibility, text string) string {
		return odfRow(`table:visibility="`+visibility+`"`, odfCell("", text))
	}
	office.Check(t, "a", []parsetest.Case{
		{Name: "a filter, and a row hidden by hand below it", Input: xlsx(rows("", hidden, hidden) + filter), Want: column("Cargo", filtered, "a", "b"), Warnings: both},
		{
			Name: "a table's filter", Want: column("Cargo", filtered, "a", "b"), Warnings: kept,
			Input: xlsx(rows("", hidden), "xl/_rels/one.xml.rels", links("t table table.xml"), "xl/table.xml", "<table>"+filter+"</table>"),
		},
		{Name: "buttons that filter nothing", Input: xlsx(rows("", hidden) + `<autoFilter ref="A1:A2"/>`), Want: column("Cargo", "", "a"), Warnings: both[1:]},
		{Name: "a collapsed group", Input: xlsx(rows("", hidden+" "+grouped)), Want: column("Cargo", collapsed, "a", "b"), Warnings: kept},
		{Name: "a hidden row in an open group", Input: xlsx(rows(grouped, hidden+" "+grouped)), Want: column("Cargo", "", "a"), Warnings: both[1:]},
		{
			Name: "collapsed columns", Input: xlsx(`<cols><col min="1" max="1" hidden="1" outlineLevel="1"/></cols>` + rows("")), Warnings: kept,
			Want: column("Cargo", "The table includes 1 column that a collapsed group hides.", "a"),
		},
		{Name: "XLS, filtered", Input: binary(0x20, record(0x9B)), Want: column("A", filtered, "a", "b"), Warnings: kept},
		{Name: "XLS, collapsed", Input: binary(0x21, ""), Want: column("A", collapsed, "a", "b"), Warnings: kept},
		{
			Name: "XML, filtered", Want: column("A", filtered, "a", "b"), Warnings: kept,
			Input: xmlWorkbook(`<Worksheet ss:Name="A"><Table><Row><Cell><Data>a</Data></Cell></Row><Row ss:Hidden="1"><Cell><Data>b</Data></Cell></Row></Table>` +
				`<WorksheetOptions><FilterOn/></WorksheetOptions><AutoFilter x:Range="R1C1:R2C1"/></Worksheet>`),
		},
		{Name: "ODS, filtered", Input: ods("", open("visible", "a")+open("filter", "b")+open("collapse", "c")), Want: column("A", filtered, "a", "b"), Warnings: both},
		{
			Name: "ODS, collapsed", Want: column("A", collapsed, "a", "b"), Warnings: kept,
			Input: ods("", open("visible", "a")+"<table:table-row-group>"+open("collapse", "b")+"</table:table-row-group>"),
		},
	})
}

func FuzzODSFormats(f *testing.F) {
	office.Fuzz(f, "a.ods", func(xml string) string {
		return ods(xml, odfRow("", odfCell(`table:style-name="m" office:value="-0.004"`, "0")+odfCell(`table:style-name="p"`, span("g", "a"))))
	}, odsFormats)
}
