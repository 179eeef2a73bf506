// Package odf converts OpenDocument texts, spreadsheets, presentations and drawings, zipped or flat.
package odf

import (
	"cmp"
	"io"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/xmlscan"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/opc"
	"github.com/cordon/cordon/tools/office/internal/output"
	"github.com/cordon/cordon/tools/office/internal/role"
)

const contentPart, manifestPart = "content.xml", "META-INF/manifest.xml"

type converter struct {
	w *output.Writer
	// pkg is nil for a flat file.
	pkg *opc.Package
	// reread calls a function at the root of the XML that holds the body, and returns its error.
	reread    func(func(*xmlscan.Scanner)) error
	selection string
	format    string

	styles styles
	lists  lists
	// masters holds the master pages, in order.
	masters      []*master
	masterByName map[string]*master
	// notes holds the footnotes and comments that wait for the end, and noteCounts counts each kind.
	notes      []note
	noteCounts map[string]int

	paragraph paragraph
	wrapper   role.Wrapper
	// aside is set outside the body, where headings are not part of the outline.
	aside bool
	// tables counts the open tables.
	tables int
	page   look.Page
	setting
	// onSlide is set while a slide's own shapes are written.
	onSlide bool
	// stale is set unless a spreadsheet program has saved the file, with its formulas calculated.
	stale bool
	// repeated counts the bytes of XML that repeated rows and cells have stood for.
	repeated int
	// inObject is set within a chart or a formula.
	inObject bool
	// later holds the shapes that wait for the end of the paragraph or the sheet.
	later   [][]byte
	scratch []byte
}

func newConverter(w *output.Writer, selection string) *converter {
	return &converter{
		w: w, selection: selection, styles: newStyles(), wrapper: role.Wrapper{W: w}, stale: true,
		lists: lists{byName: map[string]*counter{}}, noteCounts: map[string]int{}, masterByName: map[string]*master{},
	}
}

// Matches reports whether a package is an OpenDocument file. An EPUB has a mimetype too.
func Matches(pkg *opc.Package) bool {
	return pkg.Has(contentPart) && (pkg.Has(manifestPart) || pkg.Has("mimetype") && !pkg.Has("META-INF/container.xml"))
}

// Convert writes a zipped document, and returns its format.
func Convert(w *output.Writer, pkg *opc.Package, selection string) (format string, err error) {
	c := newConverter(w, selection)
	c.pkg, c.reread = pkg, func(read func(*xmlscan.Scanner)) error {
		pkg.Read(contentPart, read)
		return pkg.Err()
	}
	if pkg.Has(manifestPart) {
		pkg.ReadOptional(manifestPart, func(s *xmlscan.Scanner) {
			for s.Descendant(1) {
				if s.Is("encryption-data") {
					pkg.Fail(opc.ErrPassword)
				} else if string(s.Attr("full-path")) == "Basic/script-lc.xml" {
					w.Omit("macros")
				}
			}
		})
	}
	for _, name := range [...]string{"meta.xml", "styles.xml"} {
		if pkg.Has(name) {
			pkg.ReadOptional(name, c.read)
		}
	}
	// The two parts each have automatic styles of their own, under the same names.
	c.styles.fork()
	return c.finish()
}

// ConvertFlat writes a document that is one XML file, and returns its format.
func ConvertFlat(w *output.Writer, file io.ReaderAt, size int64, selection string) (format string, err error) {
	c := newConverter(w, selection)
	c.reread = func(read func(*xmlscan.Scanner)) error {
		s := xmlscan.New(io.NewSectionReader(file, 0, size), "the file")
		if !s.Root() || !s.Is("document") && !s.Is("document-content") {
			return sdk.Unrecognized("the file is not an OpenDocument file")
		}
		read(s)
		return s.Err()
	}
	return c.finish()
}

func (c *converter) finish() (format string, err error) {
	if err = c.reread(c.read); err == nil && c.format == "" {
		err = sdk.Unsupported("the OpenDocument file has no text, spreadsheet, presentation or drawing; export it as PDF")
	}
	return c.format, err
}

// read reads any of a document's parts, or a flat file, from its root.
func (c *converter) read(s *xmlscan.Scanner) {
	if s.Is("math") {
		c.format = "odf"
		c.formula(s)
		return
	}
	for s.Child(1) {
		switch string(s.Name()) {
		case "meta":
			c.readMeta(s)
		case "scripts":
			for s.Descendant(2) {
				if s.Is("source-code") {
					c.w.Omit("macros")
				}
			}
		case "styles", "automatic-styles":
			c.styles.read(s)
		case "master-styles":
			c.readMasters(s)
		case "body":
			for s.Child(2) {
				c.writeBody(s)
			}
		}
	}
}

func (c *converter) writeBody(s *xmlscan.Scanner) {
	switch string(s.Name()) {
	case "text":
		c.format, c.page = "odt", look.Paper(c.paperColor(), c.hasBackdrop)
		c.story(s)
		c.w.EndBody()
		c.aside = true
		c.writeMargins(s)
		c.writeNotes(s)
	case "spreadsheet":
		c.format = "ods"
		c.writeSheets(s)
	case "presentation":
		c.format = "odp"
		c.writeSlides(s)
	case "drawing":
		c.format = "odg"
		c.writeSlides(s)
	}
}

func (c *converter) readMeta(s *xmlscan.Scanner) {
	var first, latest string
	for depth := s.Depth(); s.Child(depth); {
		switch string(s.Name()) {
		case "title":
			c.w.SetProperty(wire.PropertyTitle, string(s.AppendText(nil)))
		case "generator":
			name := string(s.AppendText(nil))
			c.stale = !strings.Contains(name, "Office") && !strings.Contains(name, "numeric") && !strings.Contains(name, "Calligra")
		case "initial-creator":
			first = string(s.AppendText(nil))
		case "creator":
			latest = string(s.AppendText(nil))
		case "document-statistic":
			if s.Int("page-count", 0) > 0 && s.Int("word-count", 0) > 0 {
				c.w.SetProperty(wire.PropertyPages, string(s.Attr("page-count")))
			}
		}
	}
	c.w.SetProperty(wire.PropertyAuthor, cmp.Or(first, latest))
}

// selectParts reads the selection of the body's children with an element's name. Nothing lists them
// ahead of their content, so a selection takes a pass of its own.
func (c *converter) selectParts(element, unit string) (doc.Selection, error) {
	if c.selection == "" {
		return doc.Selection{}, nil
	}
	var names []string
	err := c.reread(func(s *xmlscan.Scanner) {
		for s.Descendant(1) {
			if s.Depth() == 4 && s.Is(element) {
				names = append(names, string(s.Attr("name")))
			}
		}
	})
	if err != nil {
		return doc.Selection{}, err
	}
	return doc.Select(c.selection, unit, len(names), names)
}
