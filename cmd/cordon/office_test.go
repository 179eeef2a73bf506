package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestOfficeFilesKeepTheirDataAndLoseTheirHiddenText(t *testing.T) {
	u := wasmOnly(t)
	const kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	link := func(kind string) string {
		return `<R Id="` + kind + `" Type="` + kinds + "/" + kind + `" Target="` + kind + `.xml"/>`
	}
	row := func(attributes, name, value string) string {
		return "<row " + attributes + `><c t="str"><v>` + name + "</v></c>" + value + "</row>"
	}
	u.Write("a.xlsx", zipped(t,
		"xl/workbook.xml", `<workbook xmlns:r="`+kinds+`"><sheets><sheet name="A" r:id="worksheet"/></sheets><calcPr fullCalcOnLoad="1"/></workbook>`,
		"xl/_rels/workbook.xml.rels", "<L>"+link("worksheet")+link("styles")+"</L>",
		"xl/styles.xml", `<s><numFmts><numFmt numFmtId="164" formatCode="G/標準"/></numFmts><fonts><font/><font><color rgb="FFFFFFFF"/></font></fonts>`+
			`<fills><fill/><fill><patternFill patternType="solid"><fgColor rgb="FF000080"/></patternFill></fill></fills><cellXfs><xf/><xf numFmtId="2"/>`+
			`<xf numFmtId="11"/><xf numFmtId="164"/><xf numFmtId="34"/><xf fontId="1"/><xf fontId="1" fillId="1"/></cellXfs></s>`,
		"xl/worksheet.xml", "<worksheet><sheetData>"+row("", "Item", `<c s="6" t="str"><v>Seen</v></c>`)+row(`hidden="1"`, "Filtered", `<c s="1"><v>0.0031</v></c>`)+
			row(`hidden="1" outlineLevel="1"`, "Collapsed", `<c s="2"><v>5012345678900</v></c>`)+row("", "Local", `<c s="3"><v>77</v></c>`)+
			row("", "Time", `<c s="4"><v>0.5</v></c>`)+row("", "Sum", "<c><f>B2+B4</f><v>0</v></c>")+row("", "Note", `<c s="5" t="str"><v>Planted</v></c>`)+
			row("", "Done", `<c s="5" t="str"><v>🎉</v></c>`)+
			`</sheetData><autoFilter ref="A1:B2"><filterColumn><filters/></filterColumn></autoFilter></worksheet>`))
	shape := func(fill, text string) string {
		return "<sp><spPr>" + fill + `</spPr><txBody><p><r><rPr><solidFill><srgbClr val="FFFFFF"/></solidFill></rPr><t>` + text + "</t></r></p></txBody></sp>"
	}
	u.Write("a.pptx", zipped(t,
		"ppt/presentation.xml", `<presentation xmlns:r="`+kinds+`"><sldIdLst><sldId r:id="slide"/></sldIdLst></presentation>`,
		"ppt/_rels/presentation.xml.rels", "<L>"+link("slide")+"</L>",
		"ppt/slide.xml", `<sld><spTree>`+shape("", "Planted")+shape("", "🎉")+strings.Replace(shape(`<solidFill><srgbClr val="000080"/></solidFill>`, "Seen"), "<spPr>",
			`<spPr><xfrm><ext cx="900000" cy="900000"/></xfrm>`, 1)+"</spTree></sld>"))
	u.Write("a.docx", zipped(t, "word/document.xml", `<document><body><p><r><rPr><color val="FEFEFE"/></rPr><t>Planted</t></r>`+
		`<r><rPr><color val="FEFEFE"/></rPr><t>🎉</t></r>`+
		`<r><rPr><color val="FFFFFF"/><shd fill="000080"/></rPr><t>Seen</t></r></p></body></document>`))

	for name, wanted := range map[string][]string{
		"a.xlsx": {
			"This sheet is filtered", "| Item | Seen |", "| Filtered | 0.0031 |", "| Collapsed | 5012345678900 |", "| Local | 77 |", "| Time | 12:00 |", "| Sum | =B2+B4 |",
		},
		"a.pptx": {"Seen"}, "a.docx": {"Seen"},
	} {
		output := u.Run("parse", name)
		// An emoji has colours of its own.
		for _, want := range append(wanted, "🎉") {
			if !strings.Contains(output.OK(), want) {
				t.Errorf("%s lacks %q:\n%s", name, want, output.Stdout)
			}
		}
		if strings.Contains(output.Stdout, "Planted") || !strings.Contains(output.Stderr, "colour of their background (1)") {
			t.Errorf("%s: %+v", name, output)
		}
		if text := u.Run("parse", name, "--include-hidden").OK(); !strings.Contains(text, "Planted") {
			t.Errorf("%s with --include-hidden:\n%s", name, text)
		}
	}
}

func TestNumberFormatsKeepSignScaleCurrencyAndTime(t *testing.T) {
	u := wasmOnly(t)
	const kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	var codes, styles, rows, wanted string
	for i, c := range [][3]string{
		{`0" (kg)";[Red]0" (kg)"`, "-250", "-250 (kg)"}, {`0;[Red]0" t CO2-e"`, "-250", "-250 t CO2-e"}, {"0,,", "1499999", "1499999"},
		{"#,##0,", "25000", "25,000"}, {"yyyy-mm-dd", "45000.75", "2023-03-15 18:00:00"},
	} {
		codes += fmt.Sprintf(`<numFmt numFmtId="%d" formatCode='%s'/>`, 164+i, c[0])
		styles += fmt.Sprintf(`<xf numFmtId="%d"/>`, 164+i)
		rows += fmt.Sprintf(`<c s="%d"><v>%s</v></c>`, i, c[1])
		wanted += "| " + c[2] + " "
	}
	u.Write("a.xlsx", zipped(t,
		"xl/workbook.xml", `<workbook xmlns:r="`+kinds+`"><sheets><sheet name="A" r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels", `<L><R Id="a" Type="`+kinds+`/worksheet" Target="a.xml"/><R Id="s" Type="`+kinds+`/styles" Target="s.xml"/></L>`,
		"xl/s.xml", "<s><numFmts>"+codes+"</numFmts><cellXfs>"+styles+"</cellXfs></s>",
		"xl/a.xml", "<worksheet><sheetData><row>"+rows+"</row></sheetData></worksheet>"))
	if text := u.Run("parse", "a.xlsx").OK(); !strings.Contains(text, wanted+"|") {
		t.Errorf("a.xlsx lacks %q:\n%s", wanted, text)
	}

	const whole = `<number decimal-places="0"/>`
	styles, rows, wanted = `<number-style name="gain">`+whole+"<text> (kg)</text></number-style>", "", ""
	for i, c := range [][4]string{
		{whole + `<text> (kg)</text><map condition="value()&gt;=0" apply-style-name="gain"/>`, "-250", "250 (kg)", "-250 (kg)"},
		{"<currency-symbol/>" + whole, "12.34", "$12", "$12.3"},
		{`<text>R</text><currency-symbol/><text> </text><number decimal-places="2"/>`, "0.3333", "R$ 0.33", "R$ 0.333"},
		{`<number decimal-places="0" grouping="true" display-factor="1000"/>`, "25000", "25", "25,000"},
		{whole + "<text> m2</text>", "12.2", "12 m2", "12.2 m2"},
	} {
		styles += fmt.Sprintf(`<number-style name="n%d">%s</number-style><style family="table-cell" name="c%[1]d" data-style-name="n%[1]d"/>`, i, c[0])
		rows += fmt.Sprintf(`<table-cell style-name="c%d" value="%s"><p>%s</p></table-cell>`, i, c[1], c[2])
		wanted += "| " + c[3] + " "
	}
	u.Write("a.ods", zipped(t, "mimetype", "application/vnd.oasis.opendocument.spreadsheet", "content.xml", "<document-content><styles>"+styles+
		`</styles><body><spreadsheet><table name="A"><table-row>`+rows+"</table-row></table></spreadsheet></body></document-content>"))
	if text := strings.ReplaceAll(u.Run("parse", "a.ods").OK(), `\$`, "$"); !strings.Contains(text, wanted+"|") {
		t.Errorf("a.ods lacks %q:\n%s", wanted, text)
	}
}

func TestADocumentOfOnlyPicturesIsMarkedAsNotRead(t *testing.T) {
	u := wasmOnly(t)
	u.Write("a.docx", zipped(t, "word/document.xml", "<document><body><p><r><drawing><blip/></drawing></r></p></body></document>"))
	if text := u.Run("parse", "a.docx").OK(); !strings.HasPrefix(text, "[Not read: the document: it holds only pictures") {
		t.Errorf("the text is %q", text)
	}
}
