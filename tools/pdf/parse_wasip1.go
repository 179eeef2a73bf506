package main

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/guest/wire"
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
	pinned   map[int][]page.File
	scans    map[int]bool
	// damaged holds why a page cannot be read.
	damaged map[int]string
	garbled []int
	// cutShort is set for a file that lacks its end.
	cutShort bool

	bitmap  page.Bitmap
	encoder picture.Encoder
	// spent is the size of the pictures sent so far.
	spent int
}

func parse(call *sdk.Call, document *sdk.Document) error {
	file, err := open(document)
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
		call: call, file: file, out: doc.NewWriter(call, document), cutShort: file.Repaired() && !isComplete(document),
		comments: map[int][]page.Comment{}, pinned: map[int][]page.File{}, scans: map[int]bool{}, damaged: map[int]string{},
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
		return sdk.InvalidInput("the PDF is damaged: %s cannot be read; get another copy, or export it again", pageList(numbers))
	}
	for range layout.Finish(pages, p.samples(numbers), file.Bookmarks()) {
		p.out.Omit("page numbers and repeats of running headers and footers")
	}
	skipScans := call.Arg("skip_scans") == "true"
	files := attacher{file: file, out: p.out, seen: map[uint32]bool{}}
	for _, laidOut := range pages {
		writePage(p.out, laidOut)
		switch number := laidOut.Number; {
		case p.damaged[number] != "":
			p.out.UnreadPage(number, p.damaged[number])
		case p.scans[number]:
			p.scan(number, skipScans)
		case file.DynamicForm():
			p.out.UnreadPage(number, "it only stands in for an XFA form; print the form to a new PDF to read it")
		}
		writeComments(p.out, p.comments[laidOut.Number])
		files.attach(p.pinned[laidOut.Number])
	}
	if all := file.Attachments(); len(numbers) == count {
		files.attach(all)
	} else { // They belong to no page of a selection.
		for range all {
			p.out.Omit("embedded files")
		}
	}
	if p.cutShort {
		p.out.Unread("the end of the PDF", "the file is cut short, so some of its content may be missing; get a complete copy")
	}
	if len(p.garbled) > 0 {
		call.Warn("left out glyphs whose fonts do not say which characters they are, on " + pageList(p.garbled))
	}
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
		p.damaged[number] = "the PDF is damaged there"
		return &layout.Page{Number: number}
	}
	// PDFium gives a page whose content is missing as a blank one.
	if p.cutShort && len(drawn.Runs)+len(drawn.Fills)+len(drawn.Rules)+drawn.Curves == 0 {
		p.damaged[number] = "the PDF is cut short, and holds none of its content"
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
	p.pinned[number] = slices.DeleteFunc(drawn.Files, func(f page.File) bool {
		return f.Hidden && p.out.OmitHidden("form fields and annotations")
	})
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
func (p *parser) scan(number int, skip bool) {
	label := "page " + strconv.Itoa(number)
	if skip {
		p.out.Scan(label, nil)
		return
	}
	drawn := &p.drawn
	if !p.file.Load(number-1, drawn) {
		p.out.UnreadPage(number, "the PDF is damaged there")
		return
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
		p.out.UnreadPage(number, "there is no memory left to draw it for OCR; raise limits.memory")
		return
	}
	file := p.encoder.Encode(&p.bitmap, 72*scale, (scanBudget-p.spent)/len(p.scans))
	if delete(p.scans, number); file != nil {
		p.spent += len(file)
		p.out.Scan(label, file)
	}
}
