// Package charset decodes text in legacy encodings to UTF-8, and guesses the encoding of bare bytes.
package charset

import (
	"encoding/binary"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/transform"
)

// Charset is a text encoding.
type Charset struct {
	// Name is the encoding's usual name.
	Name string

	// At most one of these is set. None is for UTF-8.
	high      *[128]rune
	multibyte encoding.Encoding
	// unit is the size of a UTF-16 or UTF-32 code unit.
	unit int
	// mixed is UTF-8 in which stray bytes are Windows-1252.
	mixed bool

	bigEndian bool
}

// The encodings that parsers name themselves.
var (
	UTF8        = &Charset{Name: "UTF-8"}
	UTF16LE     = &Charset{Name: "UTF-16LE", unit: 2}
	UTF16BE     = &Charset{Name: "UTF-16BE", unit: 2, bigEndian: true}
	Windows1252 = single("Windows-1252", charmap.Windows1252)
)

var (
	mixedUTF8 = &Charset{Name: "UTF-8 mixed with Windows-1252", mixed: true}
	turkish   = single("Windows-1254", charmap.Windows1254)
)

var codePages = map[int]*Charset{
	65001: UTF8, 1200: UTF16LE, 1201: UTF16BE,
	12000: {Name: "UTF-32LE", unit: 4}, 12001: {Name: "UTF-32BE", unit: 4, bigEndian: true},
	// What is labelled ASCII or Latin-1 is Windows-1252 in practice, as browsers know.
	1252: Windows1252, 367: Windows1252, 20127: Windows1252, 28591: Windows1252,
	1254: turkish, 28599: turkish,
	437: single("CP437", charmap.CodePage437), 850: single("CP850", charmap.CodePage850),
	852: single("CP852", charmap.CodePage852), 855: single("CP855", charmap.CodePage855),
	858: single("CP858", charmap.CodePage858), 860: single("CP860", charmap.CodePage860),
	862: single("CP862", charmap.CodePage862), 863: single("CP863", charmap.CodePage863),
	865: single("CP865", charmap.CodePage865), 866: single("CP866", charmap.CodePage866),
	874: single("Windows-874", charmap.Windows874), 1250: single("Windows-1250", charmap.Windows1250),
	1251: single("Windows-1251", charmap.Windows1251), 1253: single("Windows-1253", charmap.Windows1253),
	1255: single("Windows-1255", charmap.Windows1255), 1256: single("Windows-1256", charmap.Windows1256),
	1257: single("Windows-1257", charmap.Windows1257), 1258: single("Windows-1258", charmap.Windows1258),
	10000: single("Mac Roman", charmap.Macintosh), 10007: single("Mac Cyrillic", charmap.MacintoshCyrillic),
	20866: single("KOI8-R", charmap.KOI8R), 21866: single("KOI8-U", charmap.KOI8U),
	28592: single("ISO-8859-2", charmap.ISO8859_2), 28593: single("ISO-8859-3", charmap.ISO8859_3),
	28594: single("ISO-8859-4", charmap.ISO8859_4), 28595: single("ISO-8859-5", charmap.ISO8859_5),
	28596: single("ISO-8859-6", charmap.ISO8859_6), 28597: single("ISO-8859-7", charmap.ISO8859_7),
	28598: single("ISO-8859-8", charmap.ISO8859_8), 28600: single("ISO-8859-10", charmap.ISO8859_10),
	28603: single("ISO-8859-13", charmap.ISO8859_13), 28604: single("ISO-8859-14", charmap.ISO8859_14),
	28605: single("ISO-8859-15", charmap.ISO8859_15), 28606: single("ISO-8859-16", charmap.ISO8859_16),
	932:   {Name: "Shift-JIS", multibyte: japanese.ShiftJIS},
	936:   {Name: "GB18030", multibyte: simplifiedchinese.GB18030},
	949:   {Name: "EUC-KR", multibyte: korean.EUCKR},
	950:   {Name: "Big5", multibyte: traditionalchinese.Big5},
	50220: {Name: "ISO-2022-JP", multibyte: japanese.ISO2022JP},
	51932: {Name: "EUC-JP", multibyte: japanese.EUCJP},
}

// aliases holds the code pages that another one serves. Excel has numbers of its own for two.
var aliases = map[int]int{
	10001: 932, 10002: 950, 10003: 949, 10008: 936, 20932: 51932, 20936: 936, 32768: 10000, 32769: 1252,
	38598: 28598, 50221: 50220, 50222: 50220, 51936: 936, 51949: 949, 54936: 936, 819: 1252, 28601: 874,
}

// labels holds the names, as Named reduces them, that have no code page's number in them.
var labels = map[string]int{
	"utf8": 65001, "unicode11utf8": 65001, "utf16": 1200, "utf16le": 1200, "unicode": 1200, "ucs2": 1200,
	"utf16be": 1201, "unicodefffe": 1201, "utf32": 12000, "utf32le": 12000, "utf32be": 12001,
	"ascii": 1252, "usascii": 1252, "ansix341968": 1252, "latin1": 1252, "l1": 1252,
	"latin2": 28592, "latin5": 1254, "latin9": 28605, "cyrillic": 28595, "arabic": 28596, "greek": 28597,
	"hebrew": 28598, "iso88598i": 28598, "tis620": 874, "koi8": 20866, "koi8r": 20866, "koi8u": 21866,
	"mac": 10000, "macintosh": 10000, "macroman": 10000, "maccyrillic": 10007,
	"shiftjis": 932, "sjis": 932, "mskanji": 932, "windows31j": 932, "eucjp": 51932, "iso2022jp": 50220,
	"gb2312": 936, "gb231280": 936, "gbk": 936, "gb18030": 936, "euccn": 936, "chinese": 936,
	"big5": 950, "big5hkscs": 950, "euckr": 949, "ksc56011987": 949, "ksc5601": 949, "korean": 949, "uhc": 949,
}

func single(name string, table *charmap.Charmap) *Charset {
	var high [128]rune
	for i := range high {
		high[i] = table.DecodeByte(byte(128 + i))
	}
	return &Charset{Name: name, high: &high}
}

// CodePage returns the encoding with a Windows code page's number, or nil.
func CodePage(number int) *Charset {
	if alias, ok := aliases[number]; ok {
		number = alias
	}
	return codePages[number]
}

// Named returns the encoding with a name from MIME, HTML or XML, or nil.
func Named(label string) *Charset {
	label = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return -1
	}, strings.TrimPrefix(strings.ToLower(strings.TrimSpace(label)), "x-"))
	if number, ok := labels[label]; ok {
		return codePages[number]
	}
	for _, prefix := range []string{"iso8859", "windows", "win", "cp", "ibm", "ms", "dos"} {
		if number, err := strconv.Atoi(strings.TrimPrefix(label, prefix)); err == nil {
			if prefix == "iso8859" && strings.HasPrefix(label, prefix) {
				number += 28590
			}
			return CodePage(number)
		}
	}
	return nil
}

// Wide reports whether ASCII takes more than a byte a character, as in UTF-16 and UTF-32.
func (c *Charset) Wide() bool { return c.unit > 0 }

// Append appends src as UTF-8. Bytes that mean nothing become U+FFFD, except that UTF-8 is copied as it is.
func (c *Charset) Append(dst, src []byte) []byte {
	d := decoder{Charset: c}
	dst, _ = d.decode(dst, src, true)
	return dst
}

// String returns src as UTF-8.
func (c *Charset) String(src []byte) string { return string(c.Append(nil, src)) }

// decoder decodes one text, a piece at a time.
type decoder struct {
	*Charset
	state transform.Transformer
}

// decode appends the whole characters of src, and returns how many bytes they took.
func (d *decoder) decode(dst, src []byte, final bool) ([]byte, int) {
	switch {
	case d.high != nil:
		return decodeSingle(dst, src, d.high), len(src)
	case d.unit > 0:
		return d.decodeWide(dst, src, final)
	case d.multibyte != nil:
		return d.decodeMultibyte(dst, src, final)
	}
	if !final {
		src = src[:wholeRunes(src)]
	}
	if d.mixed {
		return decodeMixed(dst, src), len(src)
	}
	return append(dst, src...), len(src)
}

// wholeRunes returns the length of text without a last UTF-8 sequence that is cut short.
func wholeRunes(text []byte) int {
	for i := len(text) - 1; i >= max(len(text)-3, 0); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRune(text[i:]) {
				return i
			}
			break
		}
	}
	return len(text)
}

func decodeSingle(dst, src []byte, high *[128]rune) []byte {
	for i := 0; i < len(src); i++ {
		if c := src[i]; c < utf8.RuneSelf {
			// Western text is mostly runs of ASCII, which go eight bytes at a time while there is room.
			for dst = append(dst, c); i+9 <= len(src) && cap(dst)-len(dst) >= 8; i += 8 {
				word := binary.LittleEndian.Uint64(src[i+1:])
				if word&0x8080808080808080 != 0 {
					break
				}
				dst = dst[:len(dst)+8]
				binary.LittleEndian.PutUint64(dst[len(dst)-8:], word)
			}
		} else if r := high[c&0x7f]; r < 0x800 {
			dst = append(dst, 0xC0|byte(r>>6), 0x80|byte(r)&0x3F)
		} else {
			dst = append(dst, 0xE0|byte(r>>12), 0x80|byte(r>>6)&0x3F, 0x80|byte(r)&0x3F)
		}
	}
	return dst
}

func decodeMixed(dst, src []byte) []byte {
	for len(src) > 0 {
		n := asciiPrefix(src)
		r, size := utf8.DecodeRune(src[n:])
		if r == utf8.RuneError && size == 1 {
			dst = decodeSingle(dst, src[:n+1], Windows1252.high)
		} else {
			dst = append(dst, src[:n+size]...)
		}
		src = src[n+size:]
	}
	return dst
}

func (d *decoder) decodeWide(dst, src []byte, final bool) ([]byte, int) {
	low, high := 0, 1
	if d.bigEndian {
		low, high = d.unit-1, d.unit-2
	}
	i := 0
	for ; i+d.unit <= len(src); i += d.unit {
		r := rune(src[i+low]) | rune(src[i+high])<<8
		if d.unit == 4 {
			r |= rune(src[i+3-high])<<16 | rune(src[i+3-low])<<24
		} else if r >= 0xD800 && r < 0xDC00 {
			if i+4 <= len(src) {
				if r = utf16.DecodeRune(r, rune(src[i+2+low])|rune(src[i+2+high])<<8); r != utf8.RuneError {
					i += 2
				}
			} else if !final {
				break
			}
		}
		if uint32(r) < utf8.RuneSelf {
			dst = append(dst, byte(r))
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
	if final && i < len(src) {
		return append(dst, "\uFFFD"...), len(src)
	}
	return dst, i
}

func (d *decoder) decodeMultibyte(dst, src []byte, final bool) ([]byte, int) {
	if d.state == nil {
		d.state = d.multibyte.NewDecoder()
	}
	// No byte becomes more than three, so the only error is a character cut short, which used tells.
	start := len(dst)
	dst = append(dst, make([]byte, 3*len(src)+utf8.UTFMax)...)
	written, used, _ := d.state.Transform(dst[start:], src, final)
	return dst[:start+written], used
}
