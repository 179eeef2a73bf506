package formats

import (
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/internal/unzip"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/docx"
	"github.com/cordon/cordon/tools/office/internal/odf"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/pptx"
	"github.com/cordon/cordon/tools/office/internal/xlsx"
)

func (f *file) convertZIP() (format string, err error) {
	archive, err := unzip.Open(f, f.Size())
	if err != nil {
		return "", err
	}
	pkg := opc.New(f.call, archive)
	if odf.Matches(pkg) {
		return odf.Convert(f.w, pkg, f.Select)
	}
	root := pkg.Part("")
	main := root.Related("officeDocument")
	for _, usual := range [...]string{"word/document.xml", "xl/workbook.xml", "ppt/presentation.xml"} {
		if !pkg.Has(main) && pkg.Has(usual) {
			main = usual
		}
	}
	switch {
	case pkg.Err() != nil:
		return "", pkg.Err()
	case pkg.Has("visio/document.xml"):
		return "", sdk.Unsupported("the file is a Visio drawing; export it as PDF")
	case main == "":
		return "", errUnrecognized()
	case strings.HasSuffix(main, ".bin"):
		return "", sdk.Unsupported("the file is a binary Excel workbook (XLSB); save it as XLSX")
	}
	part := pkg.Part(main)
	pkg.Read(main, func(s *xmlscan.Scanner) {
		switch string(s.Name()) {
		case "document":
			format = "docx"
			docx.Convert(f.w, pkg, part, s)
			docx.CountPages(f.w, pkg, root.Related("extended-properties"))
		case "workbook":
			format = "xlsx"
			xlsx.Convert(f.w, pkg, part, s, f.Select)
		case "presentation":
			format = "pptx"
			pptx.Convert(f.w, pkg, part, s, f.Select)
		default:
			pkg.Fail(sdk.Unsupported("the file is an Office package, but no document, workbook or presentation; export it as PDF"))
		}
	})
	if part.Related("vbaProject") != "" {
		f.w.Omit("macros")
	}
	pkg.Describe(f.w, root.Related("core-properties"))
	return format, pkg.Err()
}
