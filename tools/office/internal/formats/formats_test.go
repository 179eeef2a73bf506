package formats_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools"
	"github.com/cordon/cordon/tools/internal/ole/oletest"
	"github.com/cordon/cordon/tools/internal/parsetest"
	"github.com/cordon/cordon/tools/internal/parsetest/sandboxed"
	"github.com/cordon/cordon/tools/office/internal/formats"
)

var office = sandboxed.Both(formats.Convert, tools.Office())

const relationships = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

// links returns a part's relationships, each given as "id kind target".
func links(all ...string) string {
	var xml strings.Builder
	for _, link := range all {
		fields, mode := strings.Fields(link), "Internal"
		if strings.Contains(fields[2], ":") {
			mode = "External"
		}
		fmt.Fprintf(&xml, `<Relationship Id=%q Type="%s/%s" Target=%q TargetMode=%q/>`, fields[0], relationships, fields[1], fields[2], mode)
	}
	return "<Relationships>" + xml.String() + "</Relationships>"
}

// compound returns an OLE file of streams, each given as a path and its content.
func compound(streams ...string) string {
	all := map[string][]byte{}
	for i := 0; i < len(streams); i += 2 {
		all[streams[i]] = []byte(streams[i+1])
	}
	return string(oletest.Build(all))
}

func TestContainers(t *testing.T) {
	sound, legacy := docx(para("Tide")), xls(nil, sheet{name: "A"})
	office.Check(t, "file.docx", []parsetest.Case{
		{Name: "the content wins over the name", File: "tides.xlsx", Input: sound, Want: "Tide"},
		{Name: "empty", Code: wire.CodeUnrecognized},
		{Name: "text", Input: "Tide", Code: wire.CodeUnrecognized},
		{Name: "another ZIP", Input: parsetest.Zip("a.txt", "Tide"), Code: wire.CodeUnrecognized},
		{Name: "an EPUB", Input: parsetest.Zip("mimetype", "", "META-INF/container.xml", "", "content.xml", "<a/>"), Code: wire.CodeUnrecognized},
		{Name: "other XML", Input: "<a>urn:oasis:names:tc:opendocument</a>", Code: wire.CodeUnrecognized},
		{Name: "truncated ZIP", Input: sound[:len(sound)/2], Code: wire.CodeInvalidInput, Cause: "truncated"},
		{Name: "truncated OLE", Input: legacy[:700], Code: wire.CodeInvalidInput, Cause: "truncated"},
		{Name: "changed bytes", Input: strings.Replace(sound, ">Tide<", ">Tidy<", 1), Code: wire.CodeInvalidInput, Cause: "checksum"},
		{Name: "zip bomb", Input: parsetest.Inflated(parsetest.Zip("word/document.xml", "<document/>")), Code: wire.CodeLimitExceeded, Cause: "zip bomb"},
		{Name: "password", Input: compound("EncryptedPackage", "x", "EncryptionInfo", "x"), Code: wire.CodeUnsupported, Cause: "password"},
		{Name: "DOC", Input: compound("WordDocument", "x"), Code: wire.CodeUnsupported, Cause: "Word 97-2003"},
		{Name: "PPT", Input: compound("PowerPoint Document", "x"), Code: wire.CodeUnsupported, Cause: "PowerPoint 97-2003"},
		{Name: "XLSB", Input: parsetest.Zip("_rels/.rels", links("a officeDocument xl/workbook.bin")), Code: wire.CodeUnsupported, Cause: "XLSB"},
	})
}

func FuzzContainers(f *testing.F) {
	office.Fuzz(f, "file", nil, docx(para("Tide")), xls(nil, sheet{name: "A"}), odf("text", "<text:p>Tide</text:p>", ""))
}
