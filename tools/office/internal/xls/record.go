package xls

import (
	"encoding/binary"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/internal/charset"
)

// The types of record, named as in MS-XLS.
const (
	recFormula     = 0x0006
	recEOF         = 0x000A
	recHeader      = 0x0014
	recFooter      = 0x0015
	recLbl         = 0x0018
	recNote        = 0x001C
	recDate1904    = 0x0022
	recFilePass    = 0x002F
	recFont        = 0x0031
	recContinue    = 0x003C
	recCodePage    = 0x0042
	recWriteAccess = 0x005C
	recObj         = 0x005D
	recColInfo     = 0x007D
	recBoundSheet  = 0x0085
	recPalette     = 0x0092
	recFilterMode  = 0x009B
	recSxView      = 0x00B0
	recMulRk       = 0x00BD
	recMulBlank    = 0x00BE
	recRString     = 0x00D6
	recXF          = 0x00E0
	recMergeCells  = 0x00E5
	recBkHim       = 0x00E9
	recSST         = 0x00FC
	recLabelSST    = 0x00FD
	recCondFmt     = 0x01B0
	recTxO         = 0x01B6
	recHLink       = 0x01B8
	recBlank       = 0x0201
	recNumber      = 0x0203
	recLabel       = 0x0204
	recBoolErr     = 0x0205
	recString      = 0x0207
	recRow         = 0x0208
	recRK          = 0x027E
	recFormat      = 0x041E
	recBOF         = 0x0809
	recFeature11   = 0x0872
	recFeature12   = 0x0878
	recCondFmt12   = 0x0879
	recXFExt       = 0x087D
	recSeriesText  = 0x100D
	recObjectLink  = 0x1027
	recordHeadSize = 4
)

var le = binary.LittleEndian

// records walks a workbook's stream.
type records struct {
	rest []byte
	kind uint16
	// data is what is unread of the current record, without the Continue records that may follow it.
	data []byte
	// runs holds those of the latest string.
	runs []fontRun
}

// fontRun gives a string a font from a unit of UTF-16 on.
type fontRun struct{ start, font int }

// next moves to the next record, and reports whether there is a whole one.
func (r *records) next() bool {
	if len(r.rest) < recordHeadSize {
		return false
	}
	end := recordHeadSize + int(le.Uint16(r.rest[2:]))
	if end > len(r.rest) {
		return false
	}
	r.kind, r.data, r.rest = le.Uint16(r.rest), r.rest[recordHeadSize:end], r.rest[end:]
	return true
}

// more moves to the record that continues the current one, if there is one.
func (r *records) more() bool {
	return len(r.rest) >= recordHeadSize && le.Uint16(r.rest) == recContinue && r.next()
}

// uint reads an integer of size bytes. What a short record lacks is zero.
func (r *records) uint(size int) (n int) {
	for i := range size {
		if len(r.data) == 0 && (!r.more() || len(r.data) == 0) {
			break
		}
		n, r.data = n|int(r.data[0])<<(8*i), r.data[1:]
	}
	return n
}

func (r *records) skip(size int) {
	for size > len(r.data) {
		if size, r.data = size-len(r.data), nil; !r.more() {
			return
		}
	}
	r.data = r.data[size:]
}

// appendUnicode appends a string of Excel 97 or later, from its flags on. A character is a byte of
// Latin-1 or a unit of UTF-16, and each Continue record says anew which.
func (r *records) appendUnicode(dst []byte, count int) []byte {
	const wide, phonetic, rich = 1, 4, 8
	flags, runs, trailer := r.uint(1), 0, 0
	if flags&rich != 0 {
		runs = r.uint(2)
	}
	if flags&phonetic != 0 {
		trailer += r.uint(4)
	}
	// A surrogate pair may be split between records, so UTF-16 waits for its end.
	var units []byte
	for count > 0 {
		width := 1 + flags&wide
		n := min(count, len(r.data)/width)
		text := r.data[:n*width]
		switch count, r.data = count-n, r.data[n*width:]; {
		case width == 2 && units == nil:
			units = text[:len(text):len(text)]
		case width == 2:
			units = append(units, text...)
		default:
			if units != nil {
				dst, units = charset.UTF16LE.Append(dst, units), nil
			}
			dst = appendLatin1(dst, text)
		}
		if count == 0 || !r.more() {
			break
		}
		flags = r.uint(1)
	}
	if units != nil {
		dst = charset.UTF16LE.Append(dst, units)
	}
	for r.runs = r.runs[:0]; runs > 0 && (len(r.data) > 0 || r.more()); runs-- {
		r.runs = append(r.runs, fontRun{r.uint(2), r.uint(2)})
	}
	r.skip(trailer)
	return dst
}

func appendLatin1(dst, text []byte) []byte {
	for _, c := range text {
		if c < 0x80 {
			dst = append(dst, c)
		} else {
			dst = append(dst, 0xC0|c>>6, 0x80|c&0x3F)
		}
	}
	return dst
}

func damaged(cause string) error {
	return sdk.InvalidInput("the workbook is damaged: %s; repair the file or get a fresh copy", cause)
}
