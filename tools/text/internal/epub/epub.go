// Package epub converts EPUB 2 and 3 books, a chapter for each document of the spine.
package epub

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/internal/unzip"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/text/internal/source"
	"github.com/cordon/cordon/tools/text/internal/webpage"
)

const containerName = "META-INF/container.xml"

// Matches reports whether a ZIP archive is a book.
func Matches(a *unzip.Archive) bool {
	if a.Find(containerName) == nil {
		return false
	}
	for i := range a.Files {
		if strings.EqualFold(path.Ext(a.Files[i].Name), ".opf") {
			return true
		}
	}
	return a.Find("mimetype") != nil
}

type book struct {
	*source.File
	archive *unzip.Archive

	title   string
	authors []string
	// spine holds the chapters' paths, and contents those of the tables of contents.
	spine, contents []string
	// By path: a chapter's title, whether a file is encrypted, and a style sheet once it is read.
	titles    map[string]string
	encrypted map[string]bool
	sheets    map[string][]byte
}

// Convert writes the selected chapters, in the spine's order.
func Convert(f *source.File, a *unzip.Archive) error {
	b := &book{File: f, archive: a, titles: map[string]string{}, encrypted: map[string]bool{}, sheets: map[string][]byte{}}
	if err := b.readPackage(); err != nil {
		return err
	}
	f.Format, f.Selects = "epub", true
	f.Out.SetProperty(wire.PropertyTitle, b.title)
	f.Out.SetProperty(wire.PropertyAuthor, strings.Join(b.authors, ", "))
	// The chapters can be read without these files, so their faults are passed over.
	_ = b.scan("META-INF/encryption.xml", func(s *xmlscan.Scanner) {
		if s.Is("CipherReference") {
			b.encrypted[resolve("", string(s.Attr("URI")))] = true
		}
	})
	for _, name := range b.contents {
		if len(b.titles) == 0 {
			_ = b.readContents(name)
		}
	}
	names := make([]string, len(b.spine))
	for i, name := range b.spine {
		names[i] = b.titles[name]
	}
	selection, err := doc.Select(f.Select, "chapter", len(b.spine), names)
	if err != nil {
		return err
	}
	var firstFault error
	written := false
	for i, name := range b.spine {
		if !selection.Has(i + 1) {
			continue
		}
		err := b.chapter(i+1, name)
		if fault, ok := errors.AsType[*sdk.Error](err); ok && (fault.Code == wire.CodeLimitExceeded || b.encrypted[name]) {
			return err
		} else if err != nil {
			f.Out.Chapter(i+1, b.titles[name])
			f.Out.Unread("chapter "+strconv.Itoa(i+1), err.Error())
		}
		firstFault, written = cmp.Or(firstFault, err), written || err == nil
	}
	if !written {
		return firstFault
	}
	return nil
}

func (b *book) read(name string) ([]byte, error) {
	member := b.archive.Find(name)
	if member == nil {
		return nil, sdk.InvalidInput("the EPUB lacks %q; get a fresh copy of the file", name)
	}
	if b.encrypted[name] {
		return nil, sdk.Unsupported("the EPUB is encrypted (DRM); get a copy without it")
	}
	return member.Bytes()
}

// scan calls visit at the start of each element of an XML file.
func (b *book) scan(name string, visit func(*xmlscan.Scanner)) error {
	data, err := b.read(name)
	if err != nil {
		return err
	}
	s := xmlscan.New(bytes.NewReader(b.Decode(charset.DeclaredInXML(data), data)), name)
	for s.Descendant(0) {
		visit(s)
	}
	return s.Err()
}

func (b *book) readPackage() error {
	root := ""
	err := b.scan(containerName, func(s *xmlscan.Scanner) {
		if s.Is("rootfile") && root == "" {
			root = resolve("", string(s.Attr("full-path")))
		}
	})
	if err != nil {
		return err
	}
	paths := map[string]string{}
	var order []string
	err = b.scan(root, func(s *xmlscan.Scanner) {
		switch string(s.Name()) {
		case "title", "Title":
			b.title = cmp.Or(b.title, string(s.AppendText(nil)))
		case "creator", "Creator":
			b.authors = append(b.authors, string(s.AppendText(nil)))
		case "item":
			name := resolve(root, string(s.Attr("href")))
			paths[string(s.Attr("id"))] = name
			if bytes.Contains(s.Attr("properties"), []byte("nav")) || bytes.Contains(s.Attr("media-type"), []byte("dtbncx")) {
				b.contents = append(b.contents, name)
			}
		case "itemref":
			order = append(order, string(s.Attr("idref")))
		}
	})
	for _, id := range order {
		b.spine = append(b.spine, cmp.Or(paths[id], id))
	}
	if err == nil && len(b.spine) == 0 {
		return sdk.InvalidInput("the EPUB lists no chapters in its spine; get a fresh copy of the file")
	}
	return err
}

// readContents takes the chapters' titles from an NCX file or a navigation document.
func (b *book) readContents(name string) error {
	label := ""
	return b.scan(name, func(s *xmlscan.Scanner) {
		target := ""
		switch string(s.Name()) {
		case "text":
			label = string(s.AppendText(nil))
		case "content":
			target = resolve(name, string(s.Attr("src")))
		case "a":
			target = resolve(name, string(s.Attr("href")))
			label = string(s.AppendText(nil))
		}
		if target != "" && b.titles[target] == "" {
			b.titles[target] = strings.Join(strings.Fields(label), " ")
		}
	})
}

func (b *book) chapter(number int, name string) error {
	data, err := b.read(name)
	if err != nil {
		return err
	}
	if text := bytes.TrimLeft(data[:min(len(data), 256)], "\uFEFF\x00 \t\r\n"); len(text) > 0 && text[0] != '<' && text[0] < 0xFE || bytes.HasPrefix(data, []byte("\xFF\xD8")) {
		b.Out.Chapter(number, b.titles[name]) // Comics put pictures straight in the spine.
		b.Out.Attach(name, data)
		return nil
	}
	page, err := webpage.Parse(b.Decode(webpage.Declared(data), data), webpage.Options{XML: true, Stylesheet: func(href string) []byte {
		sheet := resolve(name, href)
		if _, known := b.sheets[sheet]; !known {
			b.sheets[sheet], _ = b.read(sheet) // The page allows for a sheet that is missing.
		}
		return b.sheets[sheet]
	}})
	if err != nil {
		return err
	}
	b.Out.Chapter(number, cmp.Or(b.titles[name], page.Title))
	page.Write(b.File, true)
	return nil
}

// resolve returns the member that a reference in the member named from leads to.
func resolve(from, reference string) string {
	reference, _, _ = strings.Cut(reference, "#")
	if strings.HasPrefix(reference, "/") {
		from = ""
	}
	return strings.TrimPrefix(path.Join(path.Dir(from), unzip.Unescape(reference)), "/")
}
