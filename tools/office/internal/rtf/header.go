package rtf

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/internal/symbol"
	"github.com/cordon/cordon/tools/office/internal/paint"
	"github.com/cordon/cordon/tools/office/internal/role"
)

// entries reads the rest of a table whose entries each end in a semicolon. It calls word at each
// control word, and end with each entry's name.
func (r *reader) entries(word func(), end func(name string)) {
	var name []byte
	for depth := 1; depth > 0; {
		switch r.next() {
		case endOfFile:
			return
		case openGroup:
			depth++
		case closeGroup:
			if depth--; depth <= 1 && len(bytes.TrimSpace(name)) > 0 { // Some writers leave the semicolon out.
				end(string(bytes.TrimSpace(name)))
				name = name[:0]
			}
		case controlWord:
			if string(r.value) == "*" && depth > 1 {
				r.skipGroup()
				depth--
			} else {
				word()
			}
		default:
			for _, c := range r.value {
				if c != ';' {
					name = append(name, c)
					continue
				}
				end(string(bytes.TrimSpace(name)))
				name = name[:0]
			}
		}
	}
}

// fontCodePages holds the code page of each \fcharset. The default and the symbol sets have none.
var fontCodePages = map[int]int{
	0: 1252, 77: 10000, 78: 932, 79: 949, 80: 936, 81: 950, 89: 10007, 128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254,
	163: 1258, 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 254: 437, 255: 850,
}

func (r *reader) readFonts() {
	id, codePage := 0, 0
	r.entries(func() {
		switch string(r.value) {
		case "f":
			id, codePage = r.number, 0
		case "fcharset":
			codePage = cmp.Or(codePage, fontCodePages[r.number])
		case "cpg":
			codePage = r.number
		}
	}, func(name string) {
		r.fonts[id] = font{charset.CodePage(codePage), symbol.Named(name)}
	})
}

func (r *reader) readColours() {
	var parts [3]byte
	given := false
	r.entries(func() {
		if i := slices.Index([]string{"red", "green", "blue"}, string(r.value)); i >= 0 {
			parts[i], given = byte(r.number), true
		}
	}, func(string) {
		color := paint.Clear
		if given {
			color = paint.RGB(parts[0], parts[1], parts[2])
		}
		r.colors, parts, given = append(r.colors, color), [3]byte{}, false
	})
}

func (r *reader) readStyles() {
	id, outline := 0, role.Role(0)
	r.entries(func() {
		switch string(r.value) {
		case "s":
			id = r.number
		case "cs", "ds", "ts":
			id = -1
		case "outlinelevel":
			outline = role.Outline(r.number)
		}
	}, func(name string) {
		r.roles[id] = cmp.Or(role.Named(name), outline)
		id, outline = 0, 0
	})
}

func (r *reader) readInfo(f *format) {
	pages, words := 0, 0
	r.children(func() bool {
		switch name := string(r.value); name {
		case "title":
			r.properties[wire.PropertyTitle] = r.plain(f)
			return true
		case "author":
			r.properties[wire.PropertyAuthor] = r.plain(f)
			return true
		case "nofpages":
			pages = r.number
		case "nofwords":
			words = r.number
		}
		return false
	})
	if pages > 0 && words > 0 {
		r.properties[wire.PropertyPages] = strconv.Itoa(pages)
	}
}

// children reads to the end of the open group. It calls visit at each control word, which reports
// whether it has read to the end of that word's group.
func (r *reader) children(visit func() bool) {
	for depth := 1; depth > 0; {
		switch r.next() {
		case endOfFile:
			return
		case openGroup:
			depth++
		case closeGroup:
			depth--
		case controlWord:
			if visit() {
				depth--
			}
		}
	}
}
