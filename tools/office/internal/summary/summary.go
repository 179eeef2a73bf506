// Package summary reads the title and the author of a legacy Office file (MS-OLEPS).
package summary

import (
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/tools/internal/charset"
	"github.com/cordon/cordon/tools/internal/ole"
	"github.com/cordon/cordon/tools/office/internal/output"
)

const (
	idCodePage, idTitle, idAuthor = 1, 2, 4
	typeBytes, typeUTF16          = 0x1E, 0x1F
	maxProperties                 = 256
)

var le = binary.LittleEndian

// Describe sets the properties that the file has. Damage to them is no loss of content, and is ignored.
func Describe(w *output.Writer, root *ole.Entry) {
	data, _ := root.Child("\x05SummaryInformation").Bytes()
	if len(data) < 48 || int(le.Uint32(data[44:])) > len(data)-8 {
		return
	}
	set := data[le.Uint32(data[44:]):]
	values := map[uint32][]byte{}
	for i := range min(int(le.Uint32(set[4:])), len(set)/8-1, maxProperties) {
		if offset := int(le.Uint32(set[12+8*i:])); offset <= len(set)-8 {
			values[le.Uint32(set[8+8*i:])] = set[offset:]
		}
	}
	encoding := charset.Windows1252
	if v := values[idCodePage]; v != nil {
		encoding = cmp.Or(charset.CodePage(int(le.Uint16(v[4:]))), encoding)
	}
	text := func(v []byte) (s string) {
		if v != nil && v[0] == typeBytes {
			s = encoding.String(v[8:min(8+int(le.Uint32(v[4:])), len(v))])
		} else if v != nil && v[0] == typeUTF16 {
			s = charset.UTF16LE.String(v[8:min(8+2*int(le.Uint32(v[4:])), len(v))])
		}
		s, _, _ = strings.Cut(s, "\x00")
		return s
	}
	w.SetProperty(wire.PropertyTitle, text(values[idTitle]))
	w.SetProperty(wire.PropertyAuthor, text(values[idAuthor]))
}
