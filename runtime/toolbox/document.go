package toolbox

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime/internal/convert"
	"github.com/cordon/cordon/runtime/internal/paging"
)

// Document describes a parsed file. Pages, Sheets and Slides are of the whole file, whatever was selected.
type Document struct {
	Format string `json:"format,omitempty"`
	Title  string `json:"title,omitempty"`
	Author string `json:"author,omitempty"`
	Pages  int    `json:"pages,omitempty"`
	Sheets int    `json:"sheets,omitempty"`
	Slides int    `json:"slides,omitempty"`
	// UnreadPages counts the selected pages, in attachments and members too, that were not read.
	// The text has a mark in the place of each.
	UnreadPages int       `json:"unread_pages,omitempty"`
	Outline     []Section `json:"outline,omitempty"`
}

// Section is one entry of an outline.
type Section struct {
	// Kind is "heading", "sheet", "slide" or "chapter". A heading has a Level, and the others a Number.
	Kind   string `json:"kind"`
	Title  string `json:"title,omitempty"`
	Level  int    `json:"level,omitempty"`
	Number int    `json:"number,omitempty"`
	Page   int    `json:"page,omitempty"`
	// Cursor reads on from the section, in a text of more than one page.
	Cursor string `json:"cursor,omitempty"`

	offset int
}

func documentReply(converted *convert.Document) *Reply {
	properties := converted.Properties
	count := func(name string) int {
		n, _ := strconv.Atoi(properties[name])
		return n
	}
	document := &Document{
		Format: properties[wire.PropertyFormat], Title: properties[wire.PropertyTitle], Author: properties[wire.PropertyAuthor],
		Pages: count(wire.PropertyPages), Sheets: count(wire.PropertySheets), Slides: count(wire.PropertySlides),
		UnreadPages: converted.UnreadPages,
	}
	page := 0
	for _, mark := range converted.Sections {
		section := Section{Kind: mark.Kind, Title: mark.Title, Page: page, offset: mark.Offset}
		switch mark.Kind {
		case wire.SectionHeading:
			section.Level = mark.Number
		case wire.SectionSheet, wire.SectionSlide, wire.SectionChapter:
			section.Number = mark.Number
		case wire.SectionPage:
			page = mark.Number
			continue
		default:
			continue
		}
		document.Outline = append(document.Outline, section)
	}
	return &Reply{Text: &converted.Text, Document: document, Warnings: converted.Warnings, Sandbox: converted.Report}
}

// The size of the outline in a paged reply. An entry is given bytesPerEntry of the reply's size.
const (
	mostEntries   = 40
	bytesPerEntry = 800
	titleTokens   = 25
)

// abridge keeps a description small beside a page: the deepest headings go first, and then entries
// at even steps, so that the outline still spans the file.
func (d *Document) abridge(maxSize int) {
	maxOutline := min(mostEntries, cmp.Or(maxSize/bytesPerEntry, mostEntries))
	for level := 6; level > 0 && len(d.Outline) > maxOutline; level-- {
		upper := slices.DeleteFunc(slices.Clone(d.Outline), func(s Section) bool { return s.Level >= level })
		if len(upper) < maxOutline/8 {
			break
		}
		d.Outline = upper
	}
	all := d.Outline
	d.Outline = make([]Section, min(len(all), maxOutline))
	for i := range d.Outline {
		section := all[i*len(all)/len(d.Outline)]
		section.Title = clip(section.Title, titleTokens)
		d.Outline[i] = section
	}
	d.Format, d.Title, d.Author = clip(d.Format, titleTokens), clip(d.Title, 4*titleTokens), clip(d.Author, 4*titleTokens)
}

// link gives each entry of the outline its cursor, in the text with that digest.
func (d *Document) link(digest string) {
	for i, section := range d.Outline {
		d.Outline[i].Cursor = paging.Cursor(digest, section.offset)
	}
}

func clip(text string, tokens int) string {
	if end := paging.Head(text, paging.Room{Tokens: tokens}); end < len(text) {
		return text[:end] + "…"
	}
	return text
}
