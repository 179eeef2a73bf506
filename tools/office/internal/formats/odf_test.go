package formats_test

import (
	"testing"

	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/parsetest"
)

const odfStyles = `<office:styles>
<style:style style:name="Quotations" style:family="paragraph"><style:text-properties fo:font-style="italic"/></style:style>
<text:list-style style:name="Steps"><text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="." text:start-value="3"/>
<text:list-level-style-number text:level="2" style:num-format="a" style:num-suffix=")" text:display-levels="2"/><text:list-level-style-bullet text:level="3"/></text:list-style>
</office:styles><office:automatic-styles>
<style:style style:name="Bold" style:family="text"><style:text-properties fo:font-weight="bold"/></style:style>
<style:style style:name="Low" style:family="text"><style:text-properties style:text-position="-33% 58%"/></style:style>
<style:style style:name="None" style:family="text"><style:text-properties text:display="none"/></style:style>
<style:style style:name="White" style:family="text"><style:text-properties fo:color="#ffffff"/></style:style>
<style:style style:name="Tiny" style:family="text"><style:text-properties fo:font-size="1pt"/></style:style>
<style:style style:name="P1" style:family="paragraph" style:parent-style-name="Quotations"/>
<style:style style:name="Off" style:family="table"><style:table-properties table:display="false"/></style:style>
<style:style style:name="Off" style:family="drawing-page"><style:drawing-page-properties presentation:visibility="hidden"/></style:style>
<style:page-layout style:name="Wide"><style:page-layout-properties fo:page-width="28cm" fo:page-height="21cm"/></style:page-layout>
</office:automatic-styles>`

func odfBody(kind, body string) string {
	return odfStyles + "<office:body><office:" + kind + ">" + body + "</office:" + kind + "></office:body>"
}

// odf returns a document of a kind. styles is the content of styles.xml.
func odf(kind, body, styles string, members ...string) string {
	return parsetest.Zip(append([]string{
		"mimetype", "application/vnd.oasis.opendocument." + kind, "styles.xml", "<office:document-styles>" + styles + "</office:document-styles>",
		"content.xml", "<office:document-content>" + odfBody(kind, body) + "</office:document-content>",
	}, members...)...)
}

func odt(body string, members ...string) string { return odf("text", body, "", members...) }

func textP(text string) string { return "<text:p>" + text + "</text:p>" }

func span(style, text string) string {
	return `<text:span text:style-name="` + style + `">` + text + "</text:span>"
}

func odfList(attributes string, items ...string) (xml string) {
	for _, item := range items {
		xml += "<text:list-item>" + item + "</text:list-item>"
	}
	return "<text:list " + attributes + ">" + xml + "</text:list>"
}

func odfCell(attributes, text string) string {
	return "<table:table-cell " + attributes + ">" + textP(text) + "</table:table-cell>"
}

func odfRow(attributes, cells string) string {
	return "<table:table-row " + attributes + ">" + cells + "</table:table-row>"
}

func odfTable(attributes, rows string) string {
	return "<table:table " + attributes + ">" + rows + "</table:table>"
}

func odfBox(attributes, content string) string {
	return "<draw:frame " + attributes + "><draw:text-box>" + content + "</draw:text-box></draw:frame>"
}

const odfComment = "<office:annotation><dc:creator>Bo</dc:creator><dc:date>2024-01-01</dc:date><text:p>Why?</text:p></office:annotation>"

var (
	odtLists = odfList(`text:style-name="Steps"`, textP("Moor")+textP("Slowly")+odfList("", textP("Bow"), textP("Stern")+odfList("", textP("Rope")))) +
		textP("Then") + odfList(`text:style-name="Steps" text:continue-numbering="true"`, textP("Sail"))
	odtTable = odfTable("", "<table:table-header-rows>"+odfRow("", odfCell(`table:number-columns-spanned="2"`, "Wide")+"<table:covered-table-cell/>"+odfCell("", "C"))+
		"</table:table-header-rows>"+odfRow("", odfCell(`table:number-columns-repeated="2"`, "a|b")+
		"<table:table-cell>"+odfTable("", odfRow("", odfCell("", "x")+odfCell("", "y")))+"</table:table-cell>"))
	odtNotes = textP(`Body<text:note text:note-class="footnote"><text:note-citation>1</text:note-citation><text:note-body>` + textP("Foot") +
		"</text:note-body></text:note>" + odfComment)
	odtShapes = textP(`See <draw:frame><draw:image xlink:href="Pictures/a.png"/><svg:desc>A quay</svg:desc></draw:frame> and ` +
		`<draw:frame><draw:object><math><mfrac><mi>α</mi><mn>2</mn></mfrac></math></draw:object><draw:image/></draw:frame>` + odfBox("", textP("Boxed")))
	odsTypes = odfTable(`table:name="Cargo"`, odfRow("", odfCell("", "NA")+odfCell(`office:boolean-value="true"`, "WAHR")+odfCell(`office:value="0.125"`, "12.5%"))+
		odfRow("", odfCell(`office:date-value="2024-02-29"`, "29.02.24")+odfCell(`office:time-value="PT36H05M00S"`, "36:05:00")+odfCell(`office:value="42"`, "###"))+
		odfRow("", `<table:table-cell/><table:table-cell table:formula="of:=1+1" office:value="2"/>`+odfCell("", `<text:a xlink:href="https://example.com/">web</text:a>`)))
	odpSlides = `<draw:page draw:master-page-name="M">` + odfBox(`svg:y="9cm" svg:height="1cm"`, odfList("", textP("Lower"))) +
		"<draw:g>" + odfBox(`svg:y="2cm" svg:height="1cm"`, textP("Upper")) + "</draw:g>" + odfBox(`presentation:class="title"`, textP("Tides")) +
		odfBox(`svg:x="40cm"`, textP("away")) + odfComment + "<presentation:notes>" + odfBox(`presentation:class="notes"`, textP("Speak up")) +
		`</presentation:notes></draw:page><draw:page draw:style-name="Off">` + odfBox("", textP("skipped")) + "</draw:page>" +
		`<draw:page><draw:frame>` + odfTable("", odfRow("", odfCell("", "a")+odfCell("", "b"))) + "<draw:image/></draw:frame></draw:page>"
)

func TestODT(t *testing.T) {
	office.Check(t, "a.odt", []parsetest.Case{
		{
			Name: "headings, outline and properties", Want: "# I Tides\n\n## Neap\n\n> Said", Outline: []string{"heading 1 I Tides", "heading 2 Neap"},
			Input: odf("text", `<text:h text:outline-level="1">Tides</text:h><text:h text:outline-level="2">Neap</text:h><text:p text:style-name="P1">Said</text:p>`,
				`<office:styles><text:outline-style><text:outline-level-style text:level="1" style:num-format="I"/></text:outline-style></office:styles>`,
				"meta.xml", `<m><office:meta><dc:title>Tides</dc:title><dc:creator>Bo</dc:creator><meta:initial-creator>Ann</meta:initial-creator>`+
					`<meta:document-statistic meta:page-count="4" meta:word-count="9"/></office:meta></m>`),
			Properties: map[string]string{"format": "odt", "title": "Tides", "author": "Ann", "pages": "4"},
		},
		{
			Name: "emphasis, links and spaces", Want: "**high** H<sub>2</sub>O  [web](https://example.com/)  \n\\# next",
			Input: odt(textP("\n  " + span("Bold", "high") + "\n H" + span("Low", "2") + `O<text:s text:c="2"/><text:a xlink:href="https://example.com/">web</text:a><text:line-break/># next`)),
		},
		{Name: "lists", Input: odt(odtLists), Want: "3. Moor\n\n   Slowly\n   - 3.a) Bow\n   - 3.b) Stern\n     - Rope\n\nThen\n\n4. Sail"},
		{Name: "merged, repeated and nested cells", Input: odt(odtTable), Want: "| Wide | | C |\n| --- | --- | --- |\n| a\\|b | a\\|b | x \\| y |"},
		{
			Name: "notes, comments and margins", Want: "Body[^1][^comment-1]\n\n**Header:**\n\n> Top\n\n[^1]: Foot\n\n[^comment-1]: Bo: Why?",
			Input: odf("text", odtNotes, `<office:master-styles><style:master-page style:name="Standard"><style:header>`+textP(span("Bold", "Top"))+
				`</style:header></style:master-page><style:master-page style:name="Unused"><style:footer>`+textP("never")+`</style:footer></style:master-page></office:master-styles>`),
			Warnings: []string{"headers and footers that no page shows (1)"}, Revealed: []string{"never"},
		},
		{Name: "pictures, formulas and text boxes", Input: odt(odtShapes), Want: "See ![A quay]() and $\\frac{\\alpha}{2}$\n\nBoxed"},
		{
			Name: "a chart", Want: "**Chart: Cargo**\n\n| Leith | 7 |\n| --- | --- |",
			Input: odt(textP(`<draw:frame><draw:object xlink:href="./Object 1"/><draw:image/></draw:frame>`), "Object 1/content.xml", "<c>"+
				odfBody("chart", "<chart:chart><chart:title>"+textP("Cargo")+"</chart:title>"+odfTable("", odfRow("", odfCell("", "Leith")+odfCell("", "7")))+"</chart:chart>")+"</c>"),
		},
		{
			Name: "tracked changes are accepted", Want: "Pay 20", Warnings: []string{"tracked deletions (1)"},
			Input: odt("<text:tracked-changes><text:changed-region><text:deletion>" + textP("10") + "</text:deletion></text:changed-region></text:tracked-changes>" +
				textP("Pay <text:change/><text:change-start/>20<text:change-end/>")),
		},
		{
			Name: "hidden text", Want: "Seen", Revealed: []string{"Seen one two three", "four"},
			Input:    odt(textP("Seen"+span("None", " one")+span("White", " two")+span("Tiny", " three")) + `<text:section text:display="none">` + textP("four") + "</text:section>"),
			Warnings: []string{"hidden runs (1), runs in the colour of their background (1), runs of one point or less (1), hidden sections (1)"},
		},
		{Name: "a flat file", Input: `<?xml version="1.0"?><office:document>` + odfBody("text", textP(span("Bold", "Flat"))) + "</office:document>", Want: "**Flat**"},
		{Name: "password", Input: odt("", "META-INF/manifest.xml", "<m><file-entry><encryption-data/></file-entry></m>"), Code: wire.CodeUnsupported, Cause: "password"},
		{Name: "truncated", Input: odt("", "content.xml", "<a><office:body><office:text><text:p>Cut"), Code: wire.CodeInvalidInput, Cause: "cut short"},
		{Name: "deep nesting", Input: odt(textP(parsetest.Nested("<text:span>", "", "</text:span>", 1000))), Code: wire.CodeLimitExceeded, Cause: "1000 levels"},
		{
			Name: "repeats that multiply", Code: wire.CodeLimitExceeded, Cause: "repeats",
			Input: odt(odfTable("", odfRow(`table:number-rows-repeated="1000"`, odfCell(`table:number-columns-repeated="1000"`, "x")))),
		},
	})
}

func TestODS(t *testing.T) {
	one := func(rows string) string { return odf("spreadsheet", odfTable(`table:name="A"`, rows), "") }
	three := odf("spreadsheet", odfTable(`table:name="A"`, "")+odfTable(`table:name="B"`, odfRow("", odfCell("", "b")))+
		odfTable(`table:name="C" table:style-name="Off"`, odfRow("", odfCell("", "secret"))), "")
	office.Check(t, "a.ods", []parsetest.Case{
		{
			Name: "each cell by its type", Input: odf("spreadsheet", odsTypes, ""),
			Want: "## Cargo\n\n| NA | TRUE | 12.5% |\n| --- | --- | --- |\n| 2024-02-29 | 36:05:00 | 42 |\n| | 2 | [web](https://example.com/) |",
		},
		{
			Name: "repeats, of which a million empty rows cost nothing", Want: "## A\n\n| x | x |\n| --- | --- |\n| x | x |",
			Input: one(odfRow(`table:number-rows-repeated="2"`, odfCell(`table:number-columns-repeated="2"`, "x")) +
				odfRow(`table:number-rows-repeated="1048574"`, `<table:table-cell table:number-columns-repeated="16384"/>`)),
		},
		{
			Name: "comments", Input: one(odfRow("", "<table:table-cell>"+odfComment+textP("a")+textP("b")+"</table:table-cell>")),
			Want: "## A\n\n| a<br>b[^comment-1] |\n| --- |\n\n[^comment-1]: A1, Bo: Why?",
		},
		{
			Name: "hidden and merged cells", Want: "## A\n\n| Seen |\n| --- |", Revealed: []string{"under", "column", "row"},
			Input: one(`<table:table-column table:number-columns-repeated="2"/><table:table-column table:visibility="collapse"/>` +
				odfRow("", odfCell(`table:number-columns-spanned="2"`, "Seen")+"<table:covered-table-cell>"+textP("under")+"</table:covered-table-cell>"+odfCell("", "column")) +
				odfRow(`table:visibility="collapse"`, odfCell("", "row"))),
			Warnings: []string{"cells under a merged cell (1), hidden columns (1), hidden rows (1)"},
		},
		{
			Name: "every sheet that shows", Input: three, Want: "## A\n\n## B\n\n| b |\n| --- |", Warnings: []string{"hidden sheets (1)"}, Revealed: []string{"secret"},
			Outline: []string{"sheet 1 A", "sheet 2 B"}, Properties: map[string]string{"format": "ods", "sheets": "3"},
		},
		{Name: "select", Input: three, Args: sdktest.Args{"select": "b"}, Want: "## B\n\n| b |\n| --- |"},
		{Name: "select what is not there", Input: three, Args: sdktest.Args{"select": "9"}, Code: wire.CodeInvalidInput, Cause: "no sheet 9"},
		{
			Name: "a repeat bomb", Code: wire.CodeLimitExceeded, Cause: "fixed limits",
			Input: one(odfRow(`table:number-rows-repeated="999999999"`, odfCell(`table:number-columns-repeated="60000"`, "x"))),
		},
	})
}

func TestODP(t *testing.T) {
	const last = "<!-- slide 3 -->\n\n| a | b |\n| --- | --- |"
	deck := odf("presentation", odpSlides, `<office:master-styles><style:master-page style:name="M" style:page-layout-name="Wide"/></office:master-styles>`)
	office.Check(t, "a.odp", []parsetest.Case{
		{
			Name: "slides", Input: deck,
			Want:     "<!-- slide 1 -->\n\n## Tides\n\nUpper\n\n- Lower\n\n**Notes:**\n\n> Speak up\n\n**Comments:**\n\n- Bo: Why?\n\n" + last,
			Warnings: []string{"shapes off the slide (1), hidden slides (1)"}, Revealed: []string{"away", "skipped"},
			Outline: []string{"slide 1 Tides", "slide 3"}, Properties: map[string]string{"format": "odp", "slides": "3"},
		},
		{Name: "select", Input: deck, Args: sdktest.Args{"select": "3"}, Want: last},
	})
}

func FuzzODT(f *testing.F) {
	office.Fuzz(f, "a.odt", func(xml string) string { return odt(xml) }, odtLists, odtTable, odtNotes, odtShapes)
}

func FuzzODS(f *testing.F) {
	office.Fuzz(f, "a.ods", func(xml string) string { return odf("spreadsheet", xml, "") }, odsTypes, odtTable)
}

func FuzzODP(f *testing.F) {
	office.Fuzz(f, "a.odp", func(xml string) string { return odf("presentation", xml, "") }, odpSlides)
}
