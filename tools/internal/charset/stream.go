package charset

import (
	"bytes"
	"io"
)

// chunkSize is how much of a file is read at once.
const chunkSize = 64 << 10

var byteOrderMark = []byte("\uFEFF")

// Stream decodes a file a chunk at a time.
type Stream struct {
	decoder
	file         io.ReaderAt
	offset, size int64
	raw          []byte
}

// Stream returns the text of a file, less a byte order mark.
func (c *Charset) Stream(file io.ReaderAt, size int64) *Stream {
	return &Stream{decoder: decoder{Charset: c}, file: file, size: size}
}

// Done reports whether the whole file has been read.
func (s *Stream) Done() bool { return s.offset >= s.size }

// Offset returns how many of the file's bytes have been read.
func (s *Stream) Offset() int64 { return s.offset }

// Append appends the next chunk, which ends with a whole character.
func (s *Stream) Append(dst []byte) []byte {
	start, first := len(dst), s.offset == 0
	if s.raw == nil {
		s.raw = make([]byte, min(s.size, chunkSize))
	}
	want := min(s.size-s.offset, chunkSize)
	n, _ := s.file.ReadAt(s.raw[:want], s.offset) // A short read ends the file.
	if int64(n) < want {
		s.size = s.offset + int64(n)
	}
	dst, used := s.decode(dst, s.raw[:n], s.offset+int64(n) == s.size)
	if s.offset += int64(used); used == 0 {
		s.offset = s.size
	}
	if first && bytes.HasPrefix(dst[start:], byteOrderMark) {
		dst = append(dst[:start], dst[start+len(byteOrderMark):]...)
	}
	return dst
}

// Decode returns a whole text as UTF-8, less a byte order mark. The result may be part of src.
func (c *Charset) Decode(src []byte) []byte {
	if c != UTF8 {
		text := make([]byte, 0, len(src)/max(c.unit, 1)+len(src)/8)
		for s := c.Stream(bytes.NewReader(src), int64(len(src))); !s.Done(); {
			text = s.Append(text)
		}
		return text
	}
	return bytes.TrimPrefix(src, byteOrderMark)
}
