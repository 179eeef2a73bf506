// Package formats tells what an office file is from its content, and has the right package convert it.
package formats

import (
	"bytes"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/internal/ole"
	"github.com/cordon/cordon/tools/internal/unzip"
	"github.com/cordon/cordon/tools/office/internal/odf"
	"github.com/cordon/cordon/tools/office/internal/output"
	"github.com/cordon/cordon/tools/office/internal/rtf"
	"github.com/cordon/cordon/tools/office/internal/xls"
	"github.com/cordon/cordon/tools/office/internal/xmlss"
)

// headSize is how much of a file tells its container.
const headSize = 1024

// file is a document being converted.
type file struct {
	*sdk.Document
	call *sdk.Call
	w    *output.Writer
}

// Convert writes any file that this module can read.
func Convert(call *sdk.Call, document *sdk.Document) error {
	f := &file{document, call, output.New(doc.NewWriter(call, document), "the document")}
	format, err := f.convert()
	if err != nil {
		return err
	}
	f.w.Close()
	call.SetProperty(wire.PropertyFormat, format)
	switch format {
	case "docx", "odt", "rtf", "msg":
		doc.WarnNoSelect(call, document)
	}
	return nil
}

func (f *file) convert() (format string, err error) {
	head := make([]byte, min(headSize, f.Size()))
	n, _ := f.ReadAt(head, 0) // The only error is a short read.
	head = head[:n]
	switch isXML := bytes.HasPrefix(bytes.TrimLeft(head, "\uFEFF \t\r\n"), []byte("<")); {
	case unzip.HasSignature(head):
		return f.convertZIP()
	case bytes.HasPrefix(head, []byte(ole.Signature[:4])):
		return f.convertOLE()
	case xls.IsBare(head):
		return "xls", xls.Convert(f.w, f.Bytes(), f.Select)
	case rtf.Matches(head):
		properties, err := rtf.Convert(f.w, f.Bytes())
		for name, value := range properties {
			f.w.SetProperty(name, value)
		}
		return "rtf", err
	case bytes.Contains(head, []byte(xmlss.Namespace)) && isXML:
		data := f.Bytes()
		return "xls", xmlss.Convert(f.w, charset.Resolve(charset.DeclaredInXML(data), data).Decode(data), f.Select)
	case isXML:
		return odf.ConvertFlat(f.w, f, f.Size(), f.Select)
	}
	return "", errUnrecognized()
}

func errUnrecognized() error { return sdk.Unrecognized("the file is not an office document") }
