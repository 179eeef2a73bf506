package main

import (
	"errors"

	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/envelope"
	"github.com/cordon/cordon/tools/pdf/internal/page"
	"github.com/cordon/cordon/tools/pdf/internal/pdfium"
)

// The files embedded in a document are converted up to this number and this total size.
const maxAttachments, attachmentBudget = 100, 96 << 20

// attacher has the host convert a document's embedded files.
type attacher struct {
	file *pdfium.Document
	out  *doc.Writer
	// seen holds the handles so far, since a file that is pinned to a page may be listed as well.
	seen  map[uint32]bool
	spent int
}

func (a *attacher) attach(files []page.File) {
	for _, file := range files {
		if a.seen[file.Handle] && file.Handle != 0 {
			continue
		}
		a.seen[file.Handle] = true
		envelope.Attachment(a.out, 2, file.Name)
		if len(a.seen) > maxAttachments {
			a.out.Unread(file.Name, "the PDF has more than 100 embedded files, the fixed limit")
			continue
		}
		switch data, err := a.file.Content(file, attachmentBudget-a.spent); {
		case errors.Is(err, pdfium.ErrMemory):
			a.out.Unread(file.Name, "the PDF's embedded files come to more than 96 MiB, the fixed limit, or than limits.memory leaves")
		case err != nil:
			a.out.Unread(file.Name, "the PDF lacks its content")
		case len(data) > 0:
			a.out.Attach(file.Name, data)
			a.spent += len(data)
		}
	}
}
