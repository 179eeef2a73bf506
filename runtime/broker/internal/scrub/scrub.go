// Package scrub overwrites secrets with asterisks, in the encodings that servers echo them in.
// The length never changes, so Content-Length and offsets into a text stay true.
package scrub

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"html"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
)

// MinLength is the shortest secret that can be told from ordinary data.
const MinLength = 8

// Set is an immutable set of secrets. The nil Set is empty.
type Set struct {
	forms   [][]byte
	longest int
	// grams marks the 4-byte runs at each form's first stride offsets. Any occurrence therefore has
	// a marked run at a multiple of stride, and a search need look nowhere else.
	grams  [1 << 10]uint64
	stride int
}

const gramSize = 4

func gram(data []byte) (word uint32, bit uint64) {
	hash := binary.LittleEndian.Uint32(data) * 0x9e3779b1 >> 16
	return hash / 64, 1 << (hash % 64)
}

// New returns the Set of one secret, which has at least [MinLength] bytes and no control character.
func New(secret string) *Set {
	var all [][]byte
	for _, form := range forms(secret) {
		all = append(all, []byte(form))
	}
	return newSet(all)
}

func newSet(all [][]byte) *Set {
	s := &Set{stride: len(all[0])}
	for _, form := range all {
		if len(form) >= MinLength && !s.has(form) {
			s.forms, s.longest, s.stride = append(s.forms, form), max(s.longest, len(form)), min(s.stride, len(form)-gramSize+1, 64)
		}
	}
	for _, form := range s.forms {
		for at := range s.stride {
			word, bit := gram(form[at:])
			s.grams[word] |= bit
		}
	}
	return s
}

func (s *Set) has(form []byte) bool {
	return slices.ContainsFunc(s.forms, func(known []byte) bool { return bytes.Equal(known, form) })
}

// Union returns the secrets of both sets.
func (s *Set) Union(other *Set) *Set {
	if s == nil || s == other {
		return other
	}
	if other == nil || !slices.ContainsFunc(other.forms, func(form []byte) bool { return !s.has(form) }) {
		return s
	}
	return newSet(slices.Concat(s.forms, other.forms))
}

// forms returns the secret and its encodings.
func forms(secret string) []string {
	quoted, _ := json.Marshal(secret) // A string always marshals.
	inJSON := string(quoted[1 : len(quoted)-1])
	plainJSON := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(secret)
	inQuery, inHex := url.QueryEscape(secret), hex.EncodeToString([]byte(secret))
	all := []string{
		secret, strings.ToLower(secret), strings.ToUpper(secret),
		inJSON, plainJSON, strings.ReplaceAll(plainJSON, "/", `\/`), strings.ReplaceAll(plainJSON, "+", `\u002B`),
		strings.ReplaceAll(inJSON, "=", `\u003d`),
		inQuery, url.QueryEscape(inQuery), url.PathEscape(secret), strings.ReplaceAll(inQuery, "%2F", "/"),
		regexp.MustCompile("%..").ReplaceAllStringFunc(inQuery, strings.ToLower),
		html.EscapeString(secret), inHex, strings.ToUpper(inHex),
	}
	var wide []byte
	for _, unit := range utf16.Encode([]rune(secret)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	// Without its last zero, the little-endian form of ASCII is also found in the big-endian one.
	all = append(all, string(bytes.TrimSuffix(wide, []byte{0})))
	// Inside longer base64 the secret starts at one of three offsets. Each form keeps the
	// characters that depend on the secret alone.
	for offset := range 3 {
		padded := append(make([]byte, offset), secret...)
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			core := encoding.EncodeToString(padded)[(offset*8+5)/6 : len(padded)*8/6]
			all = append(all, core, url.QueryEscape(core), strings.ReplaceAll(core, "/", `\/`))
		}
	}
	return all
}

// span is a half-open range of bytes.
type span struct{ start, end int }

// find returns every occurrence, overlapping ones too, so that masking one cannot hide another.
func (s *Set) find(data []byte) (found []span) {
	if s == nil {
		return nil
	}
	for sample := 0; sample+gramSize <= len(data); sample += s.stride {
		if word, bit := gram(data[sample:]); s.grams[word]&bit == 0 {
			continue
		}
		for _, form := range s.forms {
			window := data[:min(len(data), sample+len(form))]
			for at := max(0, sample-s.stride+1); ; at++ {
				i := bytes.Index(window[at:], form)
				if i < 0 {
					break
				}
				at += i
				found = append(found, span{at, at + len(form)})
			}
		}
	}
	return found
}

func mask(data []byte) {
	for i := range data {
		data[i] = '*'
	}
}

// Bytes scrubs data in place, and reports whether it held a secret.
func (s *Set) Bytes(data []byte) bool {
	found := s.find(data)
	for _, at := range found {
		mask(data[at.start:at.end])
	}
	return found != nil
}

// String returns text, scrubbed.
func (s *Set) String(text string) string {
	if s == nil || len(text) < MinLength {
		return text
	}
	if data := []byte(text); s.Bytes(data) {
		return string(data)
	}
	return text
}

// Reader scrubs a stream in constant memory. A positive size is a hint of its length.
//
// It holds back the end of an unfinished line, whatever that says. Holding back only what looks
// like the start of a secret would let a server and a sandbox guess one, a byte at a time.
func (s *Set) Reader(source io.Reader, size int64) io.Reader {
	if s == nil {
		return source
	}
	if size <= 0 || size > 64<<10 {
		size = 64 << 10
	}
	return &reader{set: s, source: source, buffer: make([]byte, s.longest+int(size))}
}

type reader struct {
	set    *Set
	source io.Reader
	buffer []byte
	// ready is scrubbed. held follows it and is not: its first owed bytes end a secret.
	ready, held []byte
	owed        int
	err         error
}

func (r *reader) Read(into []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil {
		r.fill()
	}
	n := copy(into, r.ready)
	if r.ready = r.ready[n:]; len(r.ready) > 0 {
		return n, nil
	}
	return n, r.err
}

func (r *reader) fill() {
	kept := copy(r.buffer, r.held)
	n, err := r.source.Read(r.buffer[kept:])
	data := r.buffer[:kept+n]
	cut := len(data)
	// A stream that breaks may do so inside a secret, so only a clean end releases everything.
	if r.err = err; err != io.EOF {
		cut = max(0, len(data)-r.set.longest+1)
		cut += bytes.LastIndexByte(data[cut:], '\n') + 1
	}
	found := append(r.set.find(data), span{0, r.owed})
	r.owed = 0
	for _, at := range found {
		if at.start <= cut {
			mask(data[at.start:min(at.end, cut)])
			r.owed = max(r.owed, at.end-cut)
		}
	}
	r.ready, r.held = data[:cut], data[cut:]
}
