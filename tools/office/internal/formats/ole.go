package formats

import (
	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/internal/ole"
)

func (f *file) convertOLE() (format string, err error) {
	root, err := ole.Open(f, f.Size())
	switch {
	case err != nil:
		return "", err
	case root.Child("EncryptedPackage") != nil:
		return "", sdk.Unsupported("the file is protected by a password; save a copy without one")
	case root.Child("WordDocument") != nil:
		return "", sdk.Unsupported("the file is a Word 97-2003 document (.doc); save it as DOCX, RTF or PDF")
	case root.Child("PowerPoint Document") != nil:
		return "", sdk.Unsupported("the file is a PowerPoint 97-2003 presentation (.ppt); save it as PPTX or PDF")
	}
	return "", sdk.Unsupported("the file is an OLE container of no supported kind; export it as PDF from the program that made it")
}
