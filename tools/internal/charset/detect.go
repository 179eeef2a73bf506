package charset

import (
	"bytes"
	"encoding/binary"
	"io"
	"unicode/utf8"
)

// sampleSize is how much text around bytes beyond ASCII decides among the legacy encodings.
const sampleSize = 2 << 10

// Marked returns the encoding that the start of a text proves, by a byte order mark or by the zero
// bytes of UTF-16, or else nil.
func Marked(head []byte) *Charset {
	for _, m := range marks {
		if bytes.HasPrefix(head, []byte(m.bytes)) {
			return codePages[m.codePage]
		}
	}
	head = head[:min(len(head), 1024)&^1]
	if bytes.IndexByte(head, 0) < 0 {
		return nil
	}
	// Binary data has zero bytes too, but beside controls and other zeros rather than text.
	var little, big, controls int
	for i := 0; i < len(head); i += 2 {
		switch c := head[i] | head[i+1]; {
		case head[i] != 0 && head[i+1] != 0:
		case c < ' ' && c != '\t' && c != '\n' && c != '\r':
			controls++
		case head[i] == 0:
			big++
		default:
			little++
		}
	}
	switch enough := max(len(head)/16, 2, controls*16); {
	case little >= enough && little > 4*big:
		return UTF16LE
	case big >= enough && big > 4*little:
		return UTF16BE
	}
	return nil
}

var marks = [...]struct {
	bytes    string
	codePage int
}{{"\xEF\xBB\xBF", 65001}, {"\xFF\xFE\x00\x00", 12000}, {"\x00\x00\xFE\xFF", 12001}, {"\xFF\xFE", 1200}, {"\xFE\xFF", 1201}}

// Detect returns the likeliest encoding of a text. ASCII counts as UTF-8.
func Detect(text []byte) *Charset {
	if c := Marked(text); c != nil && c != UTF8 {
		return c
	}
	var e evidence
	e.add(text)
	return e.verdict()
}

// DetectFile is Detect for a file, all of which it may read, but not hold.
func DetectFile(file io.ReaderAt, size int64) *Charset {
	var e evidence
	var chunk []byte
	for s := UTF8.Stream(file, size); !s.Done() && !e.settled(); {
		first := s.Offset() == 0
		if chunk = s.Append(chunk[:0]); first {
			if c := Marked(s.raw); c != nil && c != UTF8 {
				return c
			}
		}
		e.add(chunk)
	}
	return e.verdict()
}

// Resolve returns the encoding of a text that claims to be in declared, which may be nil. A byte
// order mark wins over the claim, and so does plain evidence for or against UTF-8.
func Resolve(declared *Charset, text []byte) *Charset {
	if c := Marked(text); c == UTF8 {
		declared = c
	} else if c != nil {
		return c
	}
	if declared == codePages[50220] {
		return declared
	}
	var e evidence
	e.add(text)
	if declared == nil || declared == UTF8 || declared.Wide() || e.invalid == 0 && (declared.multibyte == nil || e.valid == 0 || e.valid > 8) {
		return e.verdict()
	}
	return declared
}

// evidence is what a pass over a text learns.
type evidence struct {
	// valid counts the UTF-8 sequences beyond ASCII, and invalid the bytes in none.
	valid, invalid int
	// sample holds the words with bytes beyond ASCII.
	sample []byte
	// shifts is set if the text has the escape sequence that starts ISO-2022-JP's kanji.
	shifts bool
	begun  bool
}

func (e *evidence) settled() bool {
	return e.invalid > sampleSize
}

func (e *evidence) add(text []byte) {
	if !e.begun {
		e.begun, e.shifts = true, bytes.Contains(text[:min(len(text), 8<<10)], []byte("\x1b$B"))
	}
	sampled := 0
	for i := 0; i < len(text); {
		c := text[i]
		switch {
		case c < utf8.RuneSelf:
			i += asciiPrefix(text[i:])
			continue
		case c-0xC2 <= 0xDF-0xC2 && i+1 < len(text) && text[i+1]&0xC0 == 0x80:
			i += 2
		case c-0xE1 <= 0xEC-0xE1 && i+2 < len(text) && text[i+1]&0xC0 == 0x80 && text[i+2]&0xC0 == 0x80:
			i += 3
		default:
			_, size := utf8.DecodeRune(text[i:])
			if size == 1 {
				if i >= sampled && len(e.sample) < sampleSize {
					sampled = e.takeWord(text, sampled, i)
				}
				if e.invalid++; e.settled() {
					return
				}
				e.valid--
			}
			i += size
		}
		e.valid++
	}
}

// takeWord samples the word around text[i], and returns its end. Words end at bytes below '0', which
// are never part of a longer character.
func (e *evidence) takeWord(text []byte, floor, i int) int {
	start, end := i, i
	for start > floor && text[start-1] >= '0' {
		start--
	}
	start += max(asciiPrefix(text[start:])-2, 0)
	for end < len(text) && end < start+sampleSize && text[end] >= '0' {
		end++
	}
	if !bytes.Contains(e.sample, text[start:end]) { // A repeat is no new evidence.
		e.sample = append(append(e.sample, text[start:end]...), ' ')
	}
	return max(end, i+1)
}

func (e *evidence) verdict() *Charset {
	switch {
	case e.invalid == 0 && e.valid == 0 && e.shifts:
		return codePages[50220]
	case e.invalid == 0:
		return UTF8
	case e.valid >= 3*e.invalid:
		return mixedUTF8
	}
	best := likeliest(e.sample)
	if best == Windows1252 && 4*e.valid >= e.invalid {
		return mixedUTF8 // Western text all but never spells UTF-8 by chance.
	}
	return best
}

// asciiPrefix returns the length of the ASCII that starts text.
func asciiPrefix(text []byte) int {
	i := 0
	for ; i+16 <= len(text); i += 16 {
		word := text[i : i+16]
		if (binary.LittleEndian.Uint64(word)|binary.LittleEndian.Uint64(word[8:]))&0x8080808080808080 != 0 {
			break
		}
	}
	for i < len(text) && text[i] < utf8.RuneSelf {
		i++
	}
	return i
}

// IsBeyondASCII reports whether text is UTF-8, and not just ASCII.
func IsBeyondASCII(text []byte) bool {
	rest := text[asciiPrefix(text):]
	return len(rest) > 0 && utf8.Valid(rest)
}

// DeclaredInXML returns the encoding that an XML declaration names, or nil.
func DeclaredInXML(data []byte) *Charset {
	declaration, _, _ := bytes.Cut(data[:min(len(data), 200)], []byte("?>"))
	if _, rest, found := bytes.Cut(declaration, []byte("encoding")); found && bytes.Contains(declaration, []byte("<?xml")) {
		rest = bytes.TrimLeft(rest, " =\"'")
		return Named(string(rest[:max(bytes.IndexAny(rest, "\"'"), 0)]))
	}
	return nil
}
