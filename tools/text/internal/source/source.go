// Package source is what each format of the text module works on: one file and its writer.
package source

import (
	"path"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/charset"
)

// File is a document being converted.
type File struct {
	*sdk.Document
	Call *sdk.Call
	// Out takes the result.
	Out *doc.Writer
	// Extension is that of the file's name, in lower case and with its dot. It is only a hint.
	Extension string
	// Format is the result's property of that name.
	Format string
	// Selects is set by a format that honours Select.
	Selects bool

	text []byte
}

// Parser adapts a format's function to [sdk.Parser].
func Parser(convert func(*File) error) func(*sdk.Call, *sdk.Document) error {
	return func(call *sdk.Call, document *sdk.Document) error {
		f := &File{Document: document, Call: call, Out: doc.NewWriter(call, document), Extension: strings.ToLower(path.Ext(document.Name))}
		if err := convert(f); err != nil {
			return err
		}
		f.Out.Close()
		call.SetProperty(wire.PropertyFormat, f.Format)
		if !f.Selects {
			doc.WarnNoSelect(call, document)
		}
		return nil
	}
}

// Head returns the first bytes of the file, n at most.
func (f *File) Head(n int64) []byte {
	head := make([]byte, min(n, f.Size()))
	read, _ := f.ReadAt(head, 0) // The only error is a short read.
	return head[:read]
}

// Text returns the whole file as UTF-8, from the encoding that it seems to be in.
func (f *File) Text() []byte {
	if f.text == nil {
		f.text = f.Decode(nil, f.Bytes())
	}
	return f.text
}

// Decode returns data as UTF-8. declared, which may be nil, is the encoding that it claims.
func (f *File) Decode(declared *charset.Charset, data []byte) []byte {
	found := charset.Resolve(declared, data)
	if found != declared {
		f.NoteEncoding(found)
	}
	return found.Decode(data)
}

// NoteEncoding warns that an encoding is a guess, unless it is one of Unicode's, which leave no doubt.
func (f *File) NoteEncoding(found *charset.Charset) {
	if found != charset.UTF8 && !found.Wide() {
		f.Call.Warn("the text is not UTF-8, and was read as " + found.Name + "; if letters look wrong, save it as UTF-8")
	}
}
