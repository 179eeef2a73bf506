package main

import (
	"crypto/md5"
	"crypto/rc4"
	"fmt"
	"strings"
)

// file describes a PDF. Its fonts are /R, /B and /M (regular, bold and fixed-width), /C for Chinese
// in UTF-16, and /U, whose letters stand for others: see unicodeMap.
type file struct {
	// pages holds each page's content, and entries what every page's dictionary has besides.
	pages   []string
	entries string
	catalog string
	// objects are numbered from 10.
	objects []string
	// password, when set, encrypts the file.
	password *string
}

// unicodeMap makes "abcd" the Hebrew word shalom, "efgh" the Arabic word salam in presentation
// forms, and "i" the ligature fi.
const unicodeMap = `/CIDInit/ProcSet findresource begin 12 dict begin begincmap 1 begincodespacerange <00> <FF> endcodespacerange
9 beginbfchar <61> <05E9> <62> <05DC> <63> <05D5> <64> <05DD> <65> <FEB3> <66> <FEE0> <67> <FE8E> <68> <FEE1> <69> <FB01> endbfchar endcmap end end`

const resources = `/Resources<</Font<</R<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>/B<</Type/Font/Subtype/Type1/BaseFont/Helvetica-Bold>>
/M<</Type/Font/Subtype/Type1/BaseFont/Courier>>/U<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 3 0 R>>
/C<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/UniGB-UCS2-H/DescendantFonts[<</Type/Font/Subtype/CIDFontType0
/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>>>>>`

func onePage(content ...string) string {
	return file{pages: []string{strings.Join(content, "")}}.String()
}

// show draws a line in a font, such as "/R 10".
func show(font string, x, y int, text string) string {
	return fmt.Sprintf("BT %s Tf %d %d Td (%s) Tj ET\n", font, x, y, text)
}

// lines draws regular lines, one below the other.
func lines(x, y int, texts ...string) (content string) {
	for i, text := range texts {
		content += show("/R 10", x, y-12*i, text)
	}
	return content
}

// rows draws cells that are 100 points wide and 20 high, row by row.
func rows(y int, all ...[]string) (content string) {
	for i, row := range all {
		for j, cell := range row {
			content += show("/R 10", 105+100*j, y-14-20*i, cell)
		}
	}
	return content
}

func stream(content string) string {
	return fmt.Sprintf("<</Length %d>>stream\n%s\nendstream", len(content), content)
}

// String returns the file. It has no table of objects, which readers rebuild.
func (f file) String() string {
	var out, kids strings.Builder
	out.WriteString("%PDF-1.4\n")
	add := func(number int, object string) { fmt.Fprintf(&out, "%d 0 obj\n%s\nendobj\n", number, object) }
	trailer, seal := "/Info 4 0 R", func(_ int, content string) string { return content }
	if f.password != nil {
		trailer, seal = encryption(*f.password)
	}
	for i, content := range f.pages {
		number := 100 + 2*i
		fmt.Fprintf(&kids, "%d 0 R ", number)
		add(number, fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents %d 0 R%s>>", number+1, f.entries))
		add(number+1, stream(seal(number+1, content)))
	}
	add(1, "<</Type/Catalog/Pages 2 0 R"+f.catalog+">>")
	add(2, fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]%s>>", len(f.pages), &kids, resources))
	add(3, stream(seal(3, unicodeMap)))
	add(4, "<</Title(Tides)/Author(Ann)>>")
	for i, object := range f.objects {
		add(10+i, object)
	}
	return out.String() + "trailer\n<</Root 1 0 R" + trailer + ">>\n%%EOF\n"
}

// encryption returns the trailer's entries and the cipher of revision 2 of the standard handler
// (ISO 32000-1, 7.6).
func encryption(password string) (trailer string, seal func(object int, content string) string) {
	const padding = "\x28\xBF\x4E\x5E\x4E\x75\x8A\x41\x64\x00\x4E\x56\xFF\xFA\x01\x08\x2E\x2E\x00\xB6\xD0\x68\x3E\x80\x2F\x0C\xA9\xFE\x64\x53\x69\x7A"
	const id, permissions = "0123456789abcdef", "\xFC\xFF\xFF\xFF"
	digest := func(text string, size int) string {
		sum := md5.Sum([]byte(text))
		return string(sum[:size])
	}
	crypt := func(key, text string) string {
		data := []byte(text)
		cipher, _ := rc4.NewCipher([]byte(key)) // The keys have valid sizes.
		cipher.XORKeyStream(data, data)
		return string(data)
	}
	padded := (password + padding)[:32]
	owner := crypt(digest(("owner" + padding)[:32], 5), padded)
	key := digest(padded+owner+permissions+id, 5)
	trailer = fmt.Sprintf("/ID[(%s)(%s)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%x>/U<%x>>>", id, id, owner, crypt(key, padding))
	return trailer, func(object int, content string) string {
		return crypt(digest(key+string([]byte{byte(object), 0, 0, 0, 0}), 10), content)
	}
}
