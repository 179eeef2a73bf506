package main

import (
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
			`</sheetData><autoFilter ref="A1:B2"><filterColumn><filters/></filterColumn></autoFilter></worksheet>`))
	shape := func(fill, text string) string {
		return "<sp><spPr>" + fill + `</spPr><txBody><p><r><rPr><solidFill><srgbClr val="FFFFFF"/></solidFill></rPr><t>` + text + "</t></r></p></txBody></sp>"
	}
	u.Write("a.pptx", zipped(t,
		"ppt/presentation.xml", `<presentation xmlns:r="`+kinds+`"><sldIdLst><sldId r:id="slide"/></sldIdLst></presentation>`,
		"ppt/_rels/presentation.xml.rels", "<L>"+link("slide")+"</L>",
		"ppt/slide.xml", `<sld><spTree>`+shape("", "Planted")+strings.Replace(shape(`<solidFill><srgbClr val="000080"/></solidFill>`, "Seen"), "<spPr>",
			`<spPr><xfrm><ext cx="900000" cy="900000"/></xfrm>`, 1)+"</spTree></sld>"))
	u.Write("a.docx", zipped(t, "word/document.xml", `<document><body><p><r><rPr><color val="FEFEFE"/></rPr><t>Planted</t></r>`+
		`<r><rPr><color val="FFFFFF"/><shd fill="000080"/></rPr><t>Seen</t></r></p></body></document>`))

	for name, wanted := range map[string][]string{
		"a.xlsx": {
			"This sheet is filtered", "| Item | Seen |", "| Filtered | 0.0031 |", "| Collapsed | 5012345678900 |", "| Local | 77 |", "| Time | 12:00 |", "| Sum | =B2+B4 |",
		},
		"a.pptx": {"Seen"}, "a.docx": {"Seen"},
	} {
		output := u.Run("parse", name)
		for _, want := range wanted {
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
