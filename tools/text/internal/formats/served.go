package formats

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/text/internal/mail"
	"github.com/cordon/cordon/tools/text/internal/source"
)

// mediaTypes holds the extensions of the media types that tell among formats of text. Servers send
// text/plain for anything, so it is not here.
var mediaTypes = map[string]string{
	"text/html": ".html", "application/xhtml+xml": ".xhtml", "text/markdown": ".md", "text/x-markdown": ".md",
	"text/csv": ".csv", "application/csv": ".csv", "text/x-csv": ".csv", "text/comma-separated-values": ".csv", "text/tab-separated-values": ".tsv",
	"application/json": ".json", "text/json": ".json", "application/x-ndjson": ".jsonl", "application/jsonl": ".jsonl",
	"application/xml": ".xml", "text/xml": ".xml", "message/rfc822": ".eml", "application/mbox": ".mbox",
	"application/yaml": ".yaml", "text/yaml": ".yaml",
}

// applyMediaType lets a download's media type stand for an extension that names no document. That of
// source code names none, since "export.php" is the program that wrote the reply.
func applyMediaType(f *source.File, head []byte) {
	mediaType := f.Call.Arg("media_type")
	extension := mediaTypes[mediaType]
	if _, suffix, _ := strings.Cut(mediaType, "+"); extension == "" && (suffix == "json" || suffix == "xml") {
		extension = "." + suffix
	}
	// A script that sets no type sends text/html, whatever it writes.
	if extension == ".html" && !bytes.Contains(head, []byte("</")) && !bytes.HasPrefix(bytes.TrimSpace(head), []byte("<")) {
		return
	}
	if extension != "" && families[f.Extension] == unnamed {
		f.Extension = extension
	}
}

// applyCharset turns a download of text into UTF-8 with a byte order mark, which then overrules what
// the text itself declares. It reports whether it did.
func applyCharset(f *source.File, head []byte) (bool, error) {
	label := f.Call.Arg("charset")
	declared := charset.Named(label)
	if label == "" || charset.Marked(head) != nil {
		return false, nil
	}
	// Binary data has no charset, and a mail has one for each part.
	if (declared == nil || !declared.Wide()) && (refuseBinary(f, head) != nil || mail.Matches(head, false)) {
		return false, nil
	}
	if declared == nil {
		return false, refuseForeign(f, label)
	}
	data := f.Bytes()
	// Servers put UTF-8 or Latin-1 on every file by default, so those two must fit the bytes.
	if declared == charset.UTF8 || declared == charset.Windows1252 {
		if utf8.Valid(data) {
			declared = charset.UTF8
		} else if declared == charset.UTF8 {
			return false, nil
		}
	}
	text := declared.Append(append(make([]byte, 0, len(data)+len(data)/8+3), "\uFEFF"...), data)
	f.SectionReader = io.NewSectionReader(bytes.NewReader(text), 0, int64(len(text)))
	return true, nil
}

// These start the names of the charsets that Cordon cannot read. Those in shifting spell other letters with ASCII's bytes.
var (
	shifting = strings.Fields("utf7 unicode11utf7 iso2022 csiso2022 hz iso646")
	foreign  = strings.Fields("ebcdic iso8859 isoir latin euc koi mac johab big5 viscii tcvn tscii iscii armscii georgian mazovia kamenicky hproman roman8")
	numbered = strings.Fields("cp ibm windows")
)

// refuseForeign fails for text in a real charset that Cordon cannot read. Any other label, such as
// "binary" or "none", says nothing, as in a browser.
func refuseForeign(f *source.File, label string) error {
	name := strings.NewReplacer("-", "", "_", "", " ", "").Replace(strings.TrimPrefix(strings.ToLower(label), "x-"))
	starts := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	family := strings.TrimRight(name, "0123456789")
	named := slices.ContainsFunc(foreign, starts) || family != name && slices.Contains(numbered, family)
	if slices.ContainsFunc(shifting, starts) || named && !utf8.Valid(f.Bytes()) {
		return sdk.Unsupported("the server sent the charset %.40q, which Cordon cannot read; fetch the file another way, and save it as UTF-8", label)
	}
	return nil
}
