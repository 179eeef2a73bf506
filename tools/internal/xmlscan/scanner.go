// Package xmlscan is a streaming XML scanner for Wasm, where calls and allocations are dear. It reads
// UTF-8 and UTF-16; decode any other encoding first. It fetches nothing.
//
// Names are local, whatever their prefix. Every slice that it returns is valid until the scanner
// next moves. An error ends the stream, and Err reports it, so loops need no checks of their own:
//
//	for depth := s.Depth(); s.Child(depth); {
//		switch string(s.Name()) { ... }
//	}
package xmlscan

import (
	"bytes"
	"errors"
	"io"

	"github.com/cordon/cordon/guest/sdk"
)

const (
	// MaxDepth bounds the nesting of elements.
	MaxDepth = 1000
	// MaxToken bounds one tag, comment or run of text.
	MaxToken = 128 << 20
	// MaxAttrs bounds the attributes of one element, and the namespace prefixes in scope.
	MaxAttrs = 4096
	// MaxExpansion bounds the bytes that a document's own entities add to it.
	MaxExpansion = 1 << 20
	// MaxReplays bounds replays within replays, each of which scans its content again.
	MaxReplays = 16

	bufferSize = 64 << 10
	// sentinel follows the buffered input. It stops every search, with room for a word-sized load.
	sentinel = "<\"'<<<<<<<<<<<<<"
)

// Kind is the kind of a token.
type Kind uint8

// The kinds of token. An empty element gives Start, then End. Comments and instructions are skipped.
const (
	EOF Kind = iota
	Start
	End
	Text

	// short is a token that the buffer holds only part of.
	short
	// skipped is a token that callers do not see.
	skipped
)

// span locates a name in the buffer: its prefix starts at start, and its local part at local.
type span struct{ start, local, end int }

type attribute struct {
	span
	value, valueEnd int
	escaped         bool
}

// element is what an end tag is checked against: the first bytes and the size of the start tag's name.
type element struct {
	head        uint64
	local, size int
}

// Scanner reads one document at a time.
type Scanner struct {
	src      io.Reader
	label    string
	buf      []byte
	pos, end int
	dropped  int64
	drained  bool
	err      error

	name    span
	attrs   []attribute
	empty   bool
	text    []byte
	escaped bool
	open    []element
	rooted  bool

	bindings []binding
	spaces   []byte
	// outer resolves the prefixes that a replayed element does not declare.
	outer   *Scanner
	replays int

	// While capturing, captured and then buf[mark:pos] hold the element so far.
	capturing bool
	mark      int
	captured  []byte

	entities   map[string]string
	expanded   int
	unexpanded bool
	decoded    []byte
}

// New returns a scanner of src. The label, such as a part's name, names it in errors.
func New(src io.Reader, label string) *Scanner {
	s := new(Scanner)
	s.Reset(src, label)
	return s
}

// Reset starts on another document, and keeps the buffers.
func (s *Scanner) Reset(src io.Reader, label string) {
	*s = Scanner{
		src: src, label: label, buf: s.buf, attrs: s.attrs[:0], open: s.open[:0],
		bindings: s.bindings[:0], spaces: s.spaces[:0], decoded: s.decoded[:0],
	}
	size := bufferSize
	if sized, ok := src.(interface{ Size() int64 }); ok {
		size = int(min(max(sized.Size()+1, 64), bufferSize))
	}
	if len(s.buf) < size+len(sentinel) {
		s.buf = make([]byte, size+len(sentinel))
	}
	s.fill()
	s.detectEncoding()
}

// Err returns what ended the stream early, as an sdk error unless the source gave another.
func (s *Scanner) Err() error { return s.err }

// Fail ends the stream with err, unless it has already failed. A nil err does nothing.
func (s *Scanner) Fail(err error) {
	if s.err == nil && err != nil {
		s.err = err
		s.pos, s.drained, s.empty = s.end, true, false
	}
}

func (s *Scanner) malformed(what string) Kind {
	s.Fail(sdk.InvalidInput("%s is not well-formed XML: %s near byte %d; repair the file or get a fresh copy",
		s.label, what, s.dropped+int64(s.pos)))
	return EOF
}

func (s *Scanner) beyond(what string, limit int) Kind {
	s.Fail(sdk.LimitExceeded("%s has more than %d %s, the fixed limit; simplify the file", s.label, limit, what))
	return EOF
}

// fill moves the unread bytes to the front, and reads until the buffer is full. It doubles a buffer
// that is half taken by one token, so that scanning the token again stays linear.
func (s *Scanner) fill() {
	rest := s.buf[s.pos:s.end]
	if s.capturing {
		s.captured, s.mark = append(s.captured, s.buf[s.mark:s.pos]...), 0
	}
	if len(rest) >= MaxToken || len(s.captured) >= MaxToken {
		s.beyond("bytes in one tag or text", MaxToken)
		return
	}
	if room := len(s.buf) - len(sentinel); len(rest) > room/2 && room < MaxToken {
		s.buf = make([]byte, min(2*room, MaxToken)+len(sentinel))
	}
	s.dropped += int64(s.pos)
	s.pos, s.end = 0, copy(s.buf, rest)
	var err error
	for limit := len(s.buf) - len(sentinel); s.end < limit && err == nil; {
		var n int
		n, err = s.src.Read(s.buf[s.end:limit])
		s.end += n
	}
	copy(s.buf[s.end:], sentinel)
	if s.drained = err != nil; !errors.Is(err, io.EOF) {
		s.Fail(err)
	}
}

// Root moves to the document's root element, and reports whether there is one.
func (s *Scanner) Root() bool { return s.Child(0) }

// Depth counts the open elements. After Start it includes the new one; after End it does not.
func (s *Scanner) Depth() int { return len(s.open) }

// Name returns the local name of the element that has just started or ended.
func (s *Scanner) Name() []byte { return s.buf[s.name.local:s.name.end] }

// Is reports whether Name is name.
func (s *Scanner) Is(name string) bool { return string(s.buf[s.name.local:s.name.end]) == name }

// Prefix returns the prefix of the element that has just started or ended.
func (s *Scanner) Prefix() []byte { return s.prefix(s.name) }

func (s *Scanner) prefix(name span) []byte { return s.buf[name.start:max(name.local-1, name.start)] }

// Text returns a Text token's characters. Text that a comment or CDATA section splits is several tokens.
func (s *Scanner) Text() []byte {
	if s.escaped {
		s.text, s.escaped = s.decode(s.text), false
	}
	return s.text
}

// Child moves to the next child of the element open at depth, past whatever is left of the previous
// child. It returns false once that element has ended.
func (s *Scanner) Child(depth int) bool {
	for len(s.open) >= depth {
		if kind := s.Next(); kind == Start && len(s.open) == depth+1 {
			return true
		} else if kind == EOF {
			break
		}
	}
	return false
}

// Descendant moves to the next element anywhere inside the one open at depth.
// It returns false once that element has ended.
func (s *Scanner) Descendant(depth int) bool {
	for len(s.open) >= depth {
		if kind := s.Next(); kind == Start {
			return true
		} else if kind == EOF {
			break
		}
	}
	return false
}

// Skip moves to the end of the innermost open element.
func (s *Scanner) Skip() {
	for depth := len(s.open); len(s.open) >= depth && s.Next() != EOF; {
	}
}

// AppendText moves to the end of the innermost open element, and appends all the text on the way.
func (s *Scanner) AppendText(dst []byte) []byte {
	for depth := len(s.open); len(s.open) >= depth; {
		if kind := s.Next(); kind == Text {
			dst = append(dst, s.Text()...)
		} else if kind == EOF {
			break
		}
	}
	return dst
}

// Capture moves to the end of the element that has just started, and returns its XML for Replay.
func (s *Scanner) Capture() []byte {
	s.capturing, s.mark = true, s.name.start-1
	s.Skip()
	element := s.captured
	if s.capturing, s.captured = false, nil; s.err != nil {
		return nil
	}
	return append(element, s.buf[s.mark:s.pos]...)
}

// Replay calls read with a new scanner at the start of a captured element. Its error becomes s's.
func (s *Scanner) Replay(element []byte, read func(*Scanner)) {
	if s.replays == MaxReplays {
		s.beyond("levels of text boxes, groups or notes", MaxReplays)
	}
	if s.err != nil {
		return
	}
	inner := New(bytes.NewReader(element), s.label)
	if inner.outer, inner.replays = s, s.replays+1; inner.Root() {
		read(inner)
	}
	s.Fail(inner.err)
}
