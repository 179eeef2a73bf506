package formats

import (
	"cmp"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/internal/ole"
	"github.com/cordon/cordon/tools/office/internal/msg"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/summary"
	"github.com/cordon/cordon/tools/office/internal/xls"
)

func (f *file) convertOLE() (format string, err error) {
	root, err := ole.Open(f, f.Size())
	switch book := cmp.Or(root.Child("Workbook"), root.Child("Book")); {
	case err != nil:
		return "", err
	case root.Child("EncryptedPackage") != nil:
		return "", opc.ErrPassword
	case book != nil:
		stream, err := book.Bytes()
		if err != nil {
			return "", err
		}
		if root.Child("_VBA_PROJECT_CUR") != nil {
			f.w.Omit("macros")
		}
		summary.Describe(f.w, root)
		return "xls", xls.Convert(f.w, stream, f.Select)
	case msg.Matches(root):
		return "msg", msg.Convert(f.w.Writer, root)
	case root.Child("WordDocument") != nil:
		return "", sdk.Unsupported("the file is a Word 97-2003 document (.doc); save it as DOCX, RTF or PDF")
	case root.Child("PowerPoint Document") != nil:
		return "", sdk.Unsupported("the file is a PowerPoint 97-2003 presentation (.ppt); save it as PPTX or PDF")
	}
	return "", sdk.Unsupported("the file is an OLE container of no supported kind; export it as PDF from the program that made it")
}
