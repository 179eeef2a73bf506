package rtf

import (
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/doc"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/internal/symbol"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/output"
	"github.com/cordon/cordon/tools/office/internal/paint"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// format is the state that a group inherits, and that its end restores.
type format struct {
	block
	run  look.Layer
	link *string
	// font is -1 for the default. skip is how many bytes stand in for a Unicode character.
	font, skip int
	// onlyRTF is set for text that is no part of the HTML that the document wraps.
	onlyRTF bool
}

// reader reads the groups of a document into stories.
type reader struct {
	lexer
	w     *output.Writer
	err   error
	depth int

	story *story
	// pending holds bytes that are yet to be decoded, since a character may take several tokens.
	pending []byte
	// skipping counts the bytes still to come that stand in for a Unicode character.
	skipping int
	// surrogate is the first half of a pair.
	surrogate rune

	encoding *charset.Charset
	// rawUTF8 is set when the file has UTF-8 as it is, as scripts write it, whatever it declares.
	rawUTF8     bool
	fonts       map[int]font
	defaultFont int
	colors      []paint.Color
	roles       map[int]role.Role

	properties map[string]string
	margins    []margin
	// instruction and formValue are those of the latest field, and author that of the next comment.
	instruction       []byte
	formValue, author string

	// background is the page's colour, and backdrop is set if a shape may lie behind the text.
	background paint.Color

	wrapsHTML, backdrop, showsBackground, titlePage, facingPages bool
}

// group reads to the end of the open group.
func (r *reader) group(f format) {
	if r.depth++; r.depth > MaxDepth {
		r.err, r.pos = sdk.LimitExceeded("the RTF has more than %d levels of nesting, the fixed limit; simplify it", MaxDepth), len(r.src)
	}
	for open := true; open; {
		kind := r.next()
		if kind == plainBytes {
			skipped := min(r.skipping, len(r.value))
			r.pending, r.skipping = append(r.pending, r.value[skipped:]...), r.skipping-skipped
			continue
		}
		if len(r.pending) > 0 {
			r.decode(&f)
		}
		switch {
		case kind == controlWord && r.skipping > 0 && string(r.value) != "u" && len(r.value) == 1:
			r.skipping--
		case kind == controlWord:
			r.skipping = 0
			open = r.property(&f) || !r.destination(&f)
		case kind == openGroup:
			r.skipping = 0
			r.group(f)
		default:
			r.skipping, open = 0, false
		}
	}
	r.depth--
}

// decode adds the pending bytes to the story.
func (r *reader) decode(f *format) {
	text, id := r.pending, f.font
	if r.pending, r.surrogate = text[:0], 0; f.onlyRTF {
		return
	}
	if id < 0 {
		id = r.defaultFont
	}
	switch s, font := r.story, r.fonts[id]; {
	case r.rawUTF8 && charset.IsBeyondASCII(text):
		s.text = append(s.text, text...)
	case font.symbols != 0:
		for _, c := range text {
			s.text = utf8.AppendRune(s.text, font.symbols.Rune(rune(c)))
		}
	case font.encoding != nil:
		s.text = font.encoding.Append(s.text, text)
	default:
		s.text = r.encoding.Append(s.text, text)
	}
	r.story.extend(f)
}

func (r *reader) character(f *format, c rune) {
	if !f.onlyRTF {
		r.story.text = utf8.AppendRune(r.story.text, c)
		r.story.extend(f)
	}
}

// unicode adds the UTF-16 unit that a \u word has, which may be written as a negative number.
func (r *reader) unicode(f *format) {
	c := rune(uint16(r.number))
	switch r.skipping = f.skip; {
	case r.number > 0xFFFF:
		c = rune(r.number)
	case c&0xFC00 == 0xD800:
		r.surrogate = c
		return
	case c&0xFC00 == 0xDC00:
		c = utf16.DecodeRune(r.surrogate, c)
	case c>>8 == 0xF0:
		c = r.fonts[f.font].symbols.Rune(c)
	}
	r.surrogate = 0
	r.character(f, c)
}

var characters = map[string]rune{
	"tab": '\t', "line": '\n', "~": '\u00A0', "_": '-', "emdash": '—', "endash": '–', "bullet": '•', "emspace": ' ', "enspace": ' ',
	"qmspace": ' ', "lquote": '‘', "rquote": '’', "ldblquote": '“', "rdblquote": '”', "zwj": '\u200D', "zwnj": '\u200C',
}

// color returns the entry of the colour table that the current control word names.
func (r *reader) color() paint.Color {
	if uint(r.number) < uint(len(r.colors)) {
		return r.colors[r.number]
	}
	return paint.Clear
}

// shade applies the current control word to a fill. A pattern mixes two colours, and may come first.
func (r *reader) shade(fill *paint.Color, pattern bool) {
	switch {
	case pattern && r.number != 0:
		*fill = paint.Unknown
	case !pattern && r.number == 0 && *fill != paint.Unknown: // Word takes the first entry for no fill, whatever it holds.
		*fill = paint.Clear
	case !pattern && *fill != paint.Unknown:
		*fill = r.color()
	}
}

// property applies the current control word, and reports whether it is one that changes the state
// or stands for text.
func (r *reader) property(f *format) bool {
	const scripts = look.Flag(doc.Superscript | doc.Subscript)
	switch n := r.number; string(r.value) {
	case "u":
		r.unicode(f)
	case "uc":
		f.skip = max(n, 0)
	case "f":
		f.font = n
	case "plain":
		f.run, f.font = look.Layer{}, -1
	case "b":
		f.run.Put(look.Flag(doc.Bold), n != 0)
	case "i":
		f.run.Put(look.Flag(doc.Italic), n != 0)
	case "strike", "striked":
		f.run.Put(look.Flag(doc.Strike), n != 0)
	case "super":
		f.run.On = f.run.On&^scripts | look.Flag(doc.Superscript)
	case "sub":
		f.run.On = f.run.On&^scripts | look.Flag(doc.Subscript)
	case "nosupersub":
		f.run.On &^= scripts
	case "v":
		f.run.Put(look.Vanished, n != 0)
	case "deleted":
		f.run.Put(look.Removed, n != 0)
	case "fs":
		f.run.Put(look.Tiny, r.numbered && n > 0 && n <= 2)
	case "cf":
		f.run.Ink = r.color()
	case "cb": // TextEdit ends a fill with a white one.
		if r.shade(&f.run.Shade, false); f.run.Shade == paint.White {
			f.run.Shade = paint.Clear
		}
	case "chcbpat", "chshdng":
		r.shade(&f.run.Shade, string(r.value) == "chshdng")
	case "highlight":
		r.shade(&f.run.Highlight, false)
	case "outl", "shad", "embo", "impr":
		f.run.Put(look.Outlined, n != 0 || f.run.On&look.Outlined != 0)
	case "htmlrtf":
		f.onlyRTF = r.wrapsHTML && n != 0
	default:
		return r.blockProperty(f) || r.documentProperty()
	}
	return true
}

func (r *reader) blockProperty(f *format) bool {
	s := r.story
	switch n := r.number; string(r.value) {
	case "par", "\n", "\r", "sect", "page":
		if r.wrapsHTML {
			r.character(f, '\n')
		} else if f.run.On&(look.Removed|look.Vanished) == 0 { // A paragraph whose mark does not show runs on.
			s.end(f.block, endsParagraph)
		}
	case "pard":
		f.block = block{role: r.roles[0]}
	case "s":
		f.role = r.roles[n]
	case "outlinelevel":
		f.role = role.Outline(n)
	case "ls":
		f.list = int32(n)
	case "ilvl":
		f.level = int32(n)
	case "li":
		f.indent = int32(n)
	case "cbpat", "shading":
		r.shade(&f.ground, string(r.value) == "shading")
	case "posx", "posy", "posnegx", "posnegy", "pvpg", "phpg":
		f.ground = f.ground.Over(paint.Unknown)
	case "clcbpat", "clshdng":
		r.shade(&s.row.next.fill, string(r.value) == "clshdng")
	case "trcbpat", "trshdng":
		r.shade(&s.row.fill, string(r.value) == "trshdng")
	case "intbl":
		f.depth = max(f.depth, 1)
	case "itap":
		f.depth = int32(min(max(n, 0), maxTables))
	case "cell", "row":
		outermost := f.block
		if outermost.depth = 1; len(r.value) == len("row") {
			s.end(outermost, endsRow)
		} else {
			s.end(outermost, endsCell)
		}
	case "nestcell":
		f.depth = max(f.depth, 2)
		s.end(f.block, endsCell)
	case "trowd":
		s.row = row{}
	case "trleft":
		s.row.left = n
	case "clmrg", "clvmrg":
		s.row.next.covered = true
	case "cellx":
		if len(s.row.cells) < maxCells {
			s.row.next.right = n
			s.row.cells, s.row.next = append(s.row.cells, s.row.next), cell{}
		}
	case "tab", "line", "~", "_", "emdash", "endash", "bullet", "emspace", "enspace", "qmspace", "lquote", "rquote", "ldblquote", "rdblquote", "zwj", "zwnj":
		r.character(f, characters[string(r.value)])
	default:
		return false
	}
	return true
}

var codePages = map[string]int{"mac": 10000, "pc": 437, "pca": 850}

func (r *reader) documentProperty() bool {
	switch string(r.value) {
	case "ansicpg":
		if named := charset.CodePage(r.number); named != nil && !named.Wide() {
			r.encoding = named
		}
	case "mac", "pc", "pca":
		r.encoding = charset.CodePage(codePages[string(r.value)])
	case "deff":
		r.defaultFont = r.number
	case "fromhtml":
		r.wrapsHTML = true
	case "viewbksp":
		r.showsBackground = r.number != 0
	case "titlepg":
		r.titlePage = true
	case "facingp":
		r.facingPages = true
	default:
		return false
	}
	return true
}

// font is an entry of the font table. Its encoding is nil where it is the document's.
type font struct {
	encoding *charset.Charset
	symbols  symbol.Font
}
