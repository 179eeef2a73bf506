package rtf

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cordon/cordon/tools/office/internal/field"
	"github.com/cordon/cordon/tools/office/internal/look"
	"github.com/cordon/cordon/tools/office/internal/paint"
)

// destination reads the rest of a group whose text does not simply go on, if the current control
// word starts one. It reports whether it did.
func (r *reader) destination(f *format) bool {
	// A star says to skip the group unless its first word is known.
	optional := string(r.value) == "*"
	if start := r.pos; optional && r.next() != controlWord {
		r.pos = start
		return false
	}
	switch string(r.value) {
	case "fonttbl":
		r.readFonts()
	case "colortbl":
		r.readColours()
	case "stylesheet":
		r.readStyles()
	case "info":
		r.readInfo(f)
	case "listtext", "pntext":
		label := r.plain(f)
		r.story.open.label = &label
	case "fldinst":
		r.instruction = []byte(r.plain(f))
	case "formfield":
		r.readForm(f)
	case "fldrslt":
		r.readResult(*f)
	case "footnote", "annotation":
		r.readNote(f)
	case "atnauthor":
		r.author = r.plain(f)
	case "header", "headerl", "headerr", "headerf", "footer", "footerl", "footerr", "footerf":
		caption, pages := strings.ToUpper(string(r.value[:1]))+string(r.value[1:len("header")]), r.value[len(r.value)-1]
		r.margins = append(r.margins, margin{caption, pages, r.substory(f)})
	case "pict":
		r.story.add(f, r.readShape(f, true))
	case "shp", "shpgrp", "do":
		r.backdrop = true
		r.story.add(f, r.readShape(f, false))
	case "object":
		r.w.Omit("embedded objects")
		return false // Its result is what the page shows.
	case "objdata":
		r.skipGroup()
	case "nesttableprops":
		f.depth = max(f.depth, 2)
		r.story.end(f.block, endsRow)
		r.skipGroup()
	case "moMath", "moMathPara":
		r.readMath(f)
	case "upr": // Its first group has the text in the code page, and the second in Unicode.
		if r.next() == openGroup {
			r.skipGroup()
		}
		return false
	case "htmltag":
		if f.onlyRTF = false; !r.wrapsHTML {
			r.skipGroup()
		}
		return !r.wrapsHTML
	case "background":
		r.background = r.readShape(f, false).fill
	case "ud", "shppict", "cs", "field", "mmath":
		return false
	case "nonshppict", "nonesttables", "mmathPict", "listtable", "listoverridetable", "revtbl", "filetbl", "pn", "xe", "tc", "txe",
		"ftnsep", "ftnsepc", "aftnsep", "aftnsepc", "template", "private":
		r.skipGroup()
	default:
		if optional {
			r.skipGroup()
		}
		return optional
	}
	return true
}

// substory reads the rest of the open group as a story of its own.
func (r *reader) substory(f *format) *story {
	outer, inner := r.story, new(story)
	r.story = inner
	r.group(format{font: f.font, skip: f.skip})
	r.story = outer
	return inner
}

// plain returns the text of the rest of the open group.
func (r *reader) plain(f *format) string { return string(bytes.TrimSpace(r.substory(f).text)) }

func (r *reader) readResult(f format) {
	url, linksFile := field.Parse(r.instruction)
	if r.instruction = nil; linksFile && !r.wrapsHTML {
		r.w.Omit("linked files")
	}
	if url != "" {
		f.link = &url
	}
	for _, c := range r.formValue {
		r.character(&f, c)
	}
	r.formValue = ""
	r.group(f)
}

// readForm reads the state of a check box or a drop-down list, whose fields have no result text.
func (r *reader) readForm(f *format) {
	const checkBox, unchanged = 1, 25
	var entries []string
	result, initial := unchanged, 0
	r.children(func() bool {
		switch string(r.value) {
		case "fftype":
			if r.number == checkBox {
				entries = []string{"☐", "☒"}
			}
		case "ffres":
			result = r.number
		case "ffdefres":
			initial = r.number
		case "ffl":
			entries = append(entries, r.plain(f))
			return true
		}
		return false
	})
	if result == unchanged {
		result = initial
	}
	if uint(result) < uint(len(entries)) {
		r.formValue = entries[result]
	}
}

func (r *reader) readNote(f *format) {
	o, marked := new(object), *f
	if string(r.value) == "annotation" {
		o.kind, o.author, r.author = "comment-", r.author, ""
		marked.run.On &^= look.Vanished // Word hides every comment's mark.
	} else if bytes.HasPrefix(r.src[min(r.pos, len(r.src)):], []byte(`\ftnalt`)) {
		o.kind = "endnote-"
	}
	o.note = r.substory(f)
	r.story.add(&marked, o)
}

// plainFill holds the properties of a rectangle or a text box that one colour fills.
var plainFill = []string{"fillType=0", "fFilled=1", "fillOpacity=65536", "shapeType=1", "shapeType=202"}

// readShape reads a picture, a shape or a group of them for its description and its text.
func (r *reader) readShape(f *format, isPicture bool) *object {
	o, name, hidden := &object{picture: isPicture}, "", false
	// A group's shapes share the object, and so count as one whose fill is not known.
	shapes, plain := 0, true
	r.children(func() bool {
		switch string(r.value) {
		case "shpinst":
			shapes++
			return false
		case "sn":
			name = r.plain(f)
		case "sv":
			switch name {
			case "wzDescription", "gtextUNICODE":
				o.description = cmp.Or(o.description, r.plain(f))
			case "fillColor":
				if color, err := strconv.ParseUint(r.plain(f), 10, 24); err == nil {
					o.fill = paint.RGB(byte(color), byte(color>>8), byte(color>>16))
				}
			case "fillType", "fFilled", "fillOpacity", "shapeType":
				plain = slices.Contains(plainFill, name+"="+r.plain(f)) && plain
			case "fHidden":
				hidden = r.plain(f) == "1"
			default:
				o.picture = o.picture || name == "pib"
				r.skipGroup()
			}
		case "shptxt", "dptxbxtext":
			outer := r.story
			o.box = cmp.Or(o.box, new(story))
			r.story = o.box
			r.group(format{font: f.font, skip: f.skip})
			o.box.end(o.box.open.block, endsParagraph)
			r.story = outer
		case "shprslt": // It says the same for older readers.
			r.skipGroup()
		default:
			return false
		}
		return true
	})
	if o.fill = o.fill.Over(paint.Unknown); shapes > 1 || !plain {
		o.fill = paint.Unknown
	}
	if hidden && (o.box != nil || o.description != "") && r.w.OmitHidden("hidden shapes") {
		return new(object)
	}
	return o
}
