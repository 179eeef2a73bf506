package main

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/envelope"
	"github.com/cordon/cordon/tools/pdf/internal/layout"
	"github.com/cordon/cordon/tools/pdf/internal/page"
	"github.com/cordon/cordon/tools/pdf/internal/pdfium"
	"github.com/cordon/cordon/tools/pdf/internal/picture"
	"github.com/cordon/cordon/tools/pdf/internal/sight"
)

func init() { sdk.Handle(sdk.Parser(parse)) }

const (
	// scanBudget is the part of the default reply of 512 MiB that pictures of scans may take.
	scanBudget = 400 << 20
	// The files embedded in a document are converted up to this number and this total size.
	maxAttachments, attachmentBudget = 100, 96 << 20
	// fewestPages is how many pages it takes to tell running headers and the body's type size.
	fewestPages = 5
)

// parser holds what reading one document takes.
type parser struct {
	call   *sdk.Call
	file   *pdfium.Document
	out    *doc.Writer
	judge  sight.Judge
	engine layout.Engine
	// drawn is the page that file has loaded.
	drawn page.Page

	// These are by page number.
	comments map[int][]page.Comment
	scans    map[int]bool
	damaged  []int
	garbled  []int

	bitmap  page.Bitmap
	encoder picture.Encoder
	// spent is the size of the pictures sent so far.
	spent int
}

func parse(call *sdk.Call, document *sdk.Document) error {
	file, err := open(call, document)
	if err != nil {
		return err
	}
	count := file.Pages()
	selection, err := doc.Select(document.Select, "page", count, nil)
	if err != nil {
		return err
	}
	var numbers []int
	for number := 1; number <= count; number++ {
		if selection.Has(number) {
			numbers = append(numbers, number)
		}
	}
	p := &parser{
		call: call, file: file, out: doc.NewWriter(call, document), comments: map[int][]page.Comment{}, scans: map[int]bool{},
		judge: sight.Judge{Renderer: file, KeepHidden: document.IncludeHidden},
	}
	p.out.SetProperty(wire.PropertyFormat, "pdf")
	p.out.SetProperty(wire.PropertyTitle, file.Title())
	p.out.SetProperty(wire.PropertyAuthor, file.Author())
	p.out.SetProperty(wire.PropertyPages, strconv.Itoa(count))

	pages := make([]*layout.Page, len(numbers))
	for i, number := range numbers {
		pages[i] = p.read(number)
		if len(numbers) > 1 {
			call.Progress(i+1, len(numbers), "page "+strconv.Itoa(number))
		}
	}
	if len(p.damaged) == len(numbers) {
		return sdk.InvalidInput("the PDF is damaged: %s cannot be read; get another copy, or export it again", pageList(p.damaged))
	}
	for range layout.Finish(pages, p.samples(numbers), file.Bookmarks()) {
		p.out.Omit("page numbers and repeats of running headers and footers")
	}
	skipScans := call.Arg("skip_scans") == "true"
	for _, laidOut := range pages {
		writePage(p.out, laidOut)
		if p.scans[laidOut.Number] {
			if err := p.scan(laidOut.Number, skipScans); err != nil {
				return err
			}
		}
		writeComments(p.out, p.comments[laidOut.Number])
	}
	p.attach(len(numbers) == count)
	p.warn()
	p.out.Close()
	return nil
}

var hiddenNames = [...]string{
	sight.Unpainted: "passages in an invisible render mode",
	sight.Tiny:      "passages too small to read",
	sight.OffPage:   "passages off the page",
	sight.Blends:    "passages in the colour of their background",
	sight.Obscured:  "covered, clipped or transparent passages",
}

// read lays out a selected page, and counts what it leaves out.
func (p *parser) read(number int) *layout.Page {
	drawn := &p.drawn
	if !p.file.Load(number-1, drawn) {
		p.damaged = append(p.damaged, number)
		return &layout.Page{Number: number}
	}
	verdict := p.judge.Examine(drawn)
	for reason, count := range verdict.Hidden {
		for range count {
			p.out.OmitHidden(hiddenNames[reason])
		}
	}
	drawn.Fields = slices.DeleteFunc(drawn.Fields, func(f page.Field) bool {
		return (f.Hidden || f.Box.Intersect(drawn.Bounds()).Area() < 4) && p.out.OmitHidden("form fields and annotations")
	})
	p.comments[number] = slices.DeleteFunc(drawn.Comments, func(c page.Comment) bool {
		return c.Hidden && p.out.OmitHidden("form fields and annotations")
	})
	laidOut := p.engine.Page(number, drawn)
	if verdict.Scan {
		p.scans[number] = true
	} else if laidOut.Unknown > 0 {
		p.garbled = append(p.garbled, number)
	}
	for range verdict.Pictures {
		p.out.Omit("pictures")
	}
	for range drawn.Files {
		p.out.Omit("files pinned to pages")
	}
	if laidOut.LineNumbers {
		p.out.Omit("columns of line numbers")
	}
	return laidOut
}

// samples lays out the neighbours of a short selection, which then reads as it does in the whole.
func (p *parser) samples(numbers []int) []*layout.Page {
	var samples []*layout.Page
	for _, offset := range []int{1, -1, 2, -2, 3, -3, 4, -4} {
		number := numbers[0] + offset
		if len(numbers)+len(samples) >= fewestPages {
			break
		}
		if number >= 1 && number <= p.file.Pages() && !slices.Contains(numbers, number) && p.file.Load(number-1, &p.drawn) {
			p.judge.Examine(&p.drawn)
			samples = append(samples, p.engine.Page(number, &p.drawn))
		}
	}
	return samples
}

// scan hands the host a picture of a page to read, or only tells it of the page.
func (p *parser) scan(number int, skip bool) error {
	label := "page " + strconv.Itoa(number)
	if skip {
		p.out.Scan(label, nil)
		return nil
	}
	drawn := &p.drawn
	if !p.file.Load(number-1, drawn) {
		return sdk.InvalidInput("the PDF is damaged: %s cannot be read a second time; export it again", label)
	}
	// The text that the page yields itself is written already.
	p.judge.Examine(drawn)
	var written []int32
	for _, g := range drawn.Glyphs {
		if n := len(written); g.Rune > ' ' && g.Rune != utf8.RuneError && (n == 0 || written[n-1] != g.Run) {
			written = append(written, g.Run)
		}
	}
	scale := sight.ScanScale(drawn)
	if !p.file.Render(&p.bitmap, drawn.Bounds(), scale, written) {
		return sdk.LimitExceeded("there is no memory left to render %s for OCR; raise limits.memory", label)
	}
	file := p.encoder.Encode(&p.bitmap, 72*scale, (scanBudget-p.spent)/len(p.scans))
	if delete(p.scans, number); file != nil {
		p.spent += len(file)
		p.out.Scan(label, file)
	}
	return nil
}

// attach has the host convert the embedded files, which belong to no page of a selection.
func (p *parser) attach(whole bool) {
	left := attachmentBudget
	for i := range p.file.Attachments() {
		var data []byte
		if whole && i < maxAttachments {
			data = p.file.Attachment(i, left)
		}
		if len(data) == 0 {
			p.out.Omit("embedded files")
			continue
		}
		name := p.file.AttachmentName(i)
		envelope.Attachment(p.out, 2, name)
		p.out.Attach(name, data)
		left -= len(data)
	}
}

func (p *parser) warn() {
	if len(p.damaged) > 0 {
		p.call.Warn("left out " + pageList(p.damaged) + ": the PDF is damaged there")
	}
	if len(p.garbled) > 0 {
		p.call.Warn("left out glyphs whose fonts do not say which characters they are, on " + pageList(p.garbled))
	}
	if p.file.DynamicForm() {
		p.call.Warn("left out the XFA form that is this PDF's real content; print the form to a new PDF to read it")
	}
}
