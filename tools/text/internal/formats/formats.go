// Package formats tells what a file is from its content, and has the right package convert it. The
// name decides only among the formats that text could equally be.
package formats

import (
	"bytes"
	"io"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/internal/unzip"
	"github.com/cordon/cordon/tools/text/internal/archive"
	"github.com/cordon/cordon/tools/text/internal/delimited"
	"github.com/cordon/cordon/tools/text/internal/epub"
	"github.com/cordon/cordon/tools/text/internal/jsondoc"
	"github.com/cordon/cordon/tools/text/internal/mail"
	"github.com/cordon/cordon/tools/text/internal/notebook"
	"github.com/cordon/cordon/tools/text/internal/plain"
	"github.com/cordon/cordon/tools/text/internal/source"
	"github.com/cordon/cordon/tools/text/internal/webpage"
	"github.com/cordon/cordon/tools/text/internal/xmldoc"
)

// headSize is how much of a file tells its format.
const headSize = 16 << 10

// family is what a file's extension suggests.
type family uint8

const (
	unnamed family = iota
	textFile
	tableFile
	htmlFile
	jsonFile
	xmlFile
	mailFile
	binaryFile
)

var families = func() map[string]family {
	table := map[string]family{}
	for f, extensions := range map[family]string{
		textFile: "txt text log rst", tableFile: "csv tsv tab psv", htmlFile: "html htm xhtml", jsonFile: "json jsonl ndjson jsonc geojson ipynb",
		xmlFile: "xml rss atom svg", mailFile: "eml mbox mht mhtml",
		binaryFile: "pdf doc docx xls xlsx ppt pptx odt ods odp rtf msg epub zip tar gz tgz bz2 png jpg jpeg gif bmp tif tiff webp",
	} {
		for extension := range strings.FieldsSeq(extensions) {
			table["."+extension] = f
		}
	}
	return table
}()

// Convert writes any file that this module can read.
func Convert(f *source.File) error {
	if f.Size() == 0 {
		return sdk.InvalidInput("the file is empty (0 bytes); check that it was saved or downloaded in full")
	}
	if codings := f.Call.Arg("content_encoding"); codings != "" {
		return archive.ConvertCoded(f, codings)
	}
	head := f.Head(headSize)
	switch picture := pictureFormat(head); {
	case unzip.HasSignature(head):
		a, err := unzip.Open(f, f.Size())
		if err != nil {
			return err
		} else if epub.Matches(a) {
			return epub.Convert(f, a)
		}
		return archive.ConvertZIP(f, a)
	case archive.IsGzip(head):
		return archive.ConvertGzip(f)
	case archive.IsTar(head):
		return archive.ConvertTar(f)
	case archive.IsBzip2(head):
		return archive.ConvertBzip2(f)
	case picture != "":
		f.Format = picture
		f.Out.Scan("the image", f.Bytes())
		return nil
	}
	applyMediaType(f, head)
	if named := families[f.Extension]; (named == tableFile || named == jsonFile) && unfence(f, head) {
		head = f.Head(headSize)
	}
	if decoded, err := applyCharset(f, head); err != nil {
		return err
	} else if decoded {
		head = f.Head(headSize)
	}
	if encoding := charset.Marked(head); encoding != nil {
		head = encoding.Decode(head)
	}
	if err := refuseBinary(f, head); err != nil {
		return err
	}
	err := textFormat(f, head)(f)
	if err == nil && families[f.Extension] == binaryFile {
		f.Call.Warn("the file is named " + f.Extension + ", but its content is " + f.Format + ", and was read as that")
	}
	return err
}

// unfence narrows a file to what lies within a Markdown fence, as a chat's answer is saved. It
// reports whether there is one.
func unfence(f *source.File, head []byte) bool {
	rest := bytes.TrimLeft(head[max(bytes.IndexAny(head, "\r\n"), 0):], "\r\n")
	start, tail := len(head)-len(rest), make([]byte, min(f.Size(), 16))
	if !bytes.HasPrefix(head, []byte("```")) || start > 20 {
		return false
	}
	_, _ = f.ReadAt(tail, f.Size()-int64(len(tail))) // The range lies within the file.
	content, fenced := bytes.CutSuffix(bytes.TrimRight(tail, " \r\n"), []byte("```"))
	fenced = fenced && len(bytes.TrimRight(content, "\r\n")) < len(content)
	size := f.Size() - int64(len(tail)-len(content)+start)
	if fenced = fenced && size > 0; fenced {
		f.SectionReader = io.NewSectionReader(f.SectionReader, int64(start), size)
	}
	return fenced
}

// textFormat chooses among the formats that are text. head is in an encoding that extends ASCII.
func textFormat(f *source.File, head []byte) func(*source.File) error {
	named := families[f.Extension]
	start := bytes.TrimLeft(head, " \t\r\n")
	switch {
	case plain.IsSource(f.Extension):
		return plain.Convert
	case len(start) == 0 && f.Size() <= headSize:
		f.Call.Warn("the file has only white space")
		return plain.Convert
	case len(start) == 0:
	case start[0] == '<':
		if convert := markupFormat(f, start, named); convert != nil {
			return convert
		}
	case start[0] == '{' || start[0] == '[':
		if named == jsonFile || jsondoc.Check(f.Text()) == nil {
			if start[0] == '{' && (f.Extension == ".ipynb" || bytes.Contains(head, []byte(`"cell_type"`))) {
				return notebook.Convert
			}
			return jsondoc.Convert
		}
	case named != tableFile && mail.Matches(head, named == mailFile):
		return mail.Convert
	}
	switch {
	case named == tableFile:
		return delimited.Convert
	case named == jsonFile && (len(start) > 0 && start[0] == '/' || jsondoc.Check(f.Text()) == nil):
		return jsondoc.Convert
	case (named == htmlFile || named == unnamed) && hasTags(head, named == htmlFile):
		return webpage.Convert
	case f.Extension != ".log" && delimited.Matches(head, f.Size() <= headSize):
		return delimited.Convert
	case named == jsonFile || named == xmlFile || named == mailFile:
		f.Call.Warn("the file is named " + f.Extension + ", but is not in that format, and was read as text")
	}
	return plain.Convert
}

// markupFormat tells HTML from XML in a text that starts with "<". It returns nil for neither.
func markupFormat(f *source.File, start []byte, named family) func(*source.File) error {
	root, declared := rootName(start), bytes.HasPrefix(start, []byte("<?xml"))
	switch {
	case root == "html" || root == "svg":
		return webpage.Convert
	case declared || named == xmlFile && root != "":
		if named == htmlFile && webpage.IsElement(root) {
			return webpage.Convert
		}
		return xmldoc.Convert
	case named == htmlFile || webpage.IsElement(root) && hasTags(start, named != tableFile && named != textFile):
		return webpage.Convert
	case root != "" && xmldoc.WellFormed(f.Text()):
		return xmldoc.Convert
	}
	return nil
}

// rootName returns, in lower case, the name of the document type or else of the first element.
func rootName(text []byte) string {
	for {
		text = bytes.TrimLeft(text, " \t\r\n")
		switch {
		case bytes.HasPrefix(text, []byte("<!--")):
			_, text, _ = bytes.Cut(text, []byte("-->"))
		case bytes.HasPrefix(text, []byte("<?")):
			_, text, _ = bytes.Cut(text, []byte(">"))
		case len(text) > 1 && text[0] == '<':
			tag := strings.TrimSpace(strings.TrimPrefix(strings.ToLower(string(text[1:min(len(text), 80)])), "!doctype")) + " "
			return tag[:strings.IndexAny(tag, " \t\r\n/>[")]
		default:
			return ""
		}
	}
}

// hasTags reports whether text is marked up with HTML. Where that is expected, one tag or reference
// will do; elsewhere it takes end tags, and enough of them that the text is not just quoting some.
func hasTags(text []byte, expected bool) bool {
	ends, lines := 0, bytes.Count(text, []byte("\n"))
	for rest := text; ; {
		var found bool
		if _, rest, found = bytes.Cut(rest, []byte("<")); !found {
			return expected && (bytes.IndexByte(text, '&') >= 0 || len(text) == headSize)
		}
		name, isEnd := bytes.CutPrefix(rest[:min(len(rest), 12)], []byte("/"))
		if end := bytes.IndexAny(name, " \t\r\n/>"); end <= 0 || !webpage.IsElement(string(name[:end])) {
			continue
		}
		if isEnd {
			ends++
		}
		if expected || ends > lines/2 && (text[0] == '<' || !delimited.Matches(text, false)) || ends > 2 && text[0] == '<' {
			return true
		}
	}
}
