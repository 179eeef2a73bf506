package main

import (
	"bytes"
	"errors"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/pdf/internal/pdfium"
)

// headerReach is how far into a file readers look for the header.
const headerReach = 1024

func open(document *sdk.Document) (*pdfium.Document, error) {
	size := document.Size()
	if size == 0 {
		return nil, sdk.InvalidInput("the file is empty; check that it was saved or downloaded in full")
	}
	head := window(document, 0, 4*headerReach)
	start := bytes.Index(head, []byte("%PDF-"))
	if start < 0 || start > headerReach {
		return nil, sdk.Unrecognized("the file is not a PDF: it has no %%PDF header")
	}
	file, err := pdfium.Open("file/"+string(sdk.DocumentKey), size, document.Password)
	switch {
	case err == nil && file.Pages() > 0:
		return file, nil
	case errors.Is(err, pdfium.ErrPassword) && document.Password == "":
		return nil, sdk.InvalidInput("the PDF is password-protected; give its password in the password argument")
	case errors.Is(err, pdfium.ErrPassword):
		return nil, sdk.InvalidInput("the password does not open this PDF; check the password argument")
	case errors.Is(err, pdfium.ErrSecurity):
		return nil, sdk.Unsupported("the PDF is encrypted with a certificate or a rights-management scheme; save an unprotected copy")
	case errors.Is(err, pdfium.ErrMemory):
		return nil, sdk.LimitExceeded("the PDF's %d bytes do not fit in the sandbox's memory; raise limits.memory", size)
	case !startsAsPDF(head, start):
		return nil, sdk.Unrecognized("the file mentions %%PDF, but is not a PDF")
	case !isComplete(document):
		return nil, sdk.InvalidInput("the PDF is truncated: it ends after %d bytes without its %%%%EOF marker; get a complete copy", size)
	case err == nil:
		return nil, sdk.InvalidInput("the PDF has no pages; export it again")
	}
	return nil, sdk.InvalidInput("the PDF is damaged: its pages cannot be found; get another copy, or export it again")
}

func isComplete(document *sdk.Document) bool {
	return bytes.Contains(window(document, document.Size()-4*headerReach, document.Size()), []byte("%%EOF"))
}

func window(document *sdk.Document, from, to int64) []byte {
	from, to = max(from, 0), min(to, document.Size())
	data := make([]byte, to-from)
	n, _ := document.ReadAt(data, from) // The only error is a short read, which n tells.
	return data[:n]
}

// startsAsPDF tells a PDF's header, which is a line of its own at the very start or before binary
// data, from a text about PDF files.
func startsAsPDF(head []byte, start int) bool {
	after := bytes.TrimLeft(bytes.TrimLeft(head[start+len("%PDF-"):], "0123456789."), " \t")
	if len(after) > 0 && after[0] != '\r' && after[0] != '\n' && after[0] != '%' && (after[0] < '0' || after[0] > '9') {
		return false
	}
	return len(bytes.Trim(head[:start], "\uFEFF \t\r\n")) == 0 || bytes.IndexByte(head, 0) >= 0
}
