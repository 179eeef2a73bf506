// Command generate writes the sample documents, the same bytes each time.
package main

//go:generate go run . ../..

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
)

const (
	title   = "Harbour survey"
	summary = "Three berths were sounded at low water. One has silted up since the spring."
)

var (
	depths  = [][]string{{"Berth", "Depth in m", "Change in m"}, {"North quay", "6.4", "0.0"}, {"Fish dock", "3.1", "-0.7"}, {"Ferry ramp", "5.8", "-0.1"}}
	actions = []string{"Dredge the fish dock before winter.", "Sound all berths again in March."}
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FOLDER")
	}
	word, err := docx()
	if err == nil {
		err = errors.Join(os.WriteFile(filepath.Join(os.Args[1], "report.pdf"), pdf(), 0o644), os.WriteFile(filepath.Join(os.Args[1], "report.docx"), word, 0o644))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func pdf() []byte {
	var page strings.Builder
	text := func(font string, size, x, y int, words string) {
		fmt.Fprintf(&page, "BT /%s %d Tf %d %d Td (%s) Tj ET\n", font, size, x, y, words)
	}
	text("Bold", 22, 72, 760, title)
	text("Plain", 11, 72, 730, summary)
	text("Bold", 15, 72, 690, "Depths")
	for r, row := range depths {
		for c, cell := range row {
			fmt.Fprintf(&page, "%d %d 130 22 re S\n", 72+130*c, 652-22*r)
			text("Plain", 11, 78+130*c, 659-22*r, cell)
		}
	}
	text("Bold", 15, 72, 548, "Actions")
	for i, action := range actions {
		text("Plain", 11, 72, 524-18*i, fmt.Sprintf("%d. %s", i+1, action))
	}
	objects := []string{
		"<< /Type /Catalog /Pages 2 0 R >>",
		"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
		"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R /Resources << /Font << /Plain 5 0 R /Bold 6 0 R >> >> >>",
		fmt.Sprintf("<< /Length %d >>\nstream\n%s\nendstream", page.Len(), page.String()),
		"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
		"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica-Bold >>",
		"<< /Title (" + title + ") >>",
	}
	file, table := []byte("%PDF-1.4\n%\xe2\xe3\xcf\xd3\n"), "0000000000 65535 f \n"
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(file, "xref\n0 %d\n%strailer\n<< /Size %[1]d /Root 1 0 R /Info 7 0 R >>\nstartxref\n%[3]d\n%%%%EOF\n", len(objects)+1, table, len(file))
}

func docx() ([]byte, error) {
	const (
		w         = ` xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"`
		links     = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">%s</Relationships>`
		link      = `<Relationship Id="%[1]s" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/%[1]s" Target="%s"/>`
		override  = `<Override PartName="/word/%s.xml" ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.%s+xml"/>`
		heading   = `<w:style w:type="paragraph" w:styleId="Heading%[1]d"><w:name w:val="heading %[1]d"/><w:rPr><w:b/><w:sz w:val="%d"/></w:rPr></w:style>`
		paragraph = `<w:p><w:pPr>%s</w:pPr><w:r><w:t>%s</w:t></w:r></w:p>`
	)
	body := fmt.Sprintf(paragraph+paragraph+paragraph, `<w:pStyle w:val="Heading1"/>`, title, "", summary, `<w:pStyle w:val="Heading2"/>`, "Depths")
	body += "<w:tbl><w:tblPr/><w:tblGrid>" + strings.Repeat(`<w:gridCol w:w="2600"/>`, 3) + "</w:tblGrid>"
	for _, row := range depths {
		body += "<w:tr>"
		for _, cell := range row {
			body += "<w:tc>" + fmt.Sprintf(paragraph, "", cell) + "</w:tc>"
		}
		body += "</w:tr>"
	}
	body += "</w:tbl>" + fmt.Sprintf(paragraph, `<w:pStyle w:val="Heading2"/>`, "Actions")
	for _, action := range actions {
		body += fmt.Sprintf(paragraph, `<w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr>`, action)
	}

	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, part := range [][2]string{
		{"[Content_Types].xml", `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			fmt.Sprintf(override, "document", "document.main") + fmt.Sprintf(override, "styles", "styles") + fmt.Sprintf(override, "numbering", "numbering") + "</Types>"},
		{"_rels/.rels", fmt.Sprintf(links, fmt.Sprintf(link, "officeDocument", "word/document.xml"))},
		{"word/_rels/document.xml.rels", fmt.Sprintf(links, fmt.Sprintf(link, "styles", "styles.xml")+fmt.Sprintf(link, "numbering", "numbering.xml"))},
		{"word/document.xml", "<w:document" + w + "><w:body>" + body + "</w:body></w:document>"},
		{"word/styles.xml", "<w:styles" + w + ">" + fmt.Sprintf(heading, 1, 44) + fmt.Sprintf(heading, 2, 30) + "</w:styles>"},
		{"word/numbering.xml", "<w:numbering" + w + `><w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:start w:val="1"/><w:numFmt w:val="decimal"/>` +
			`<w:lvlText w:val="%1."/></w:lvl></w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>`},
	} {
		member, err := archive.Create(part[0])
		if err == nil {
			_, err = member.Write([]byte(`<?xml version="1.0" encoding="UTF-8"?>` + part[1]))
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return file.Bytes(), err
}
