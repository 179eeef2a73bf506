// Package wire is what a sandbox says to the host, and the one decoder that reads it.
//
// Everything travels as frames: a kind, and a payload of at most [MaxPayload] bytes. A Wasm tool
// hands each frame to a host function. On a stream, a frame is its kind's byte, the payload's length
// as a little-endian uint32, and the payload.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// Kind says what a frame's payload means.
type Kind byte

// MaxPayload bounds one frame. Longer data takes several.
const MaxPayload = 1 << 20

const headerSize = 5

// ErrMalformed is wrapped by every error about a frame that breaks the protocol.
var ErrMalformed = errors.New("malformed frame")

// AppendFrame appends a frame's stream form to dst. The payload must not exceed [MaxPayload].
func AppendFrame(dst []byte, kind Kind, payload []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(append(dst, byte(kind)), uint32(len(payload)))
	return append(dst, payload...)
}

// Reader reads frames from an untrusted stream, holding at most one in memory.
type Reader struct {
	source io.Reader
	buffer []byte
}

// NewReader returns a Reader that takes no more from source than the frames it returns.
func NewReader(source io.Reader) *Reader { return &Reader{source: source} }

// Next returns the next frame, whose payload is valid until the next call. The error is [io.EOF]
// only at a frame's boundary.
func (r *Reader) Next() (Kind, []byte, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r.source, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.LittleEndian.Uint32(header[1:])
	if size > MaxPayload {
		return 0, nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrMalformed, size, MaxPayload)
	}
	r.buffer = slices.Grow(r.buffer[:0], int(size))[:size]
	if _, err := io.ReadFull(r.source, r.buffer); err != nil {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return 0, nil, err
	}
	return Kind(header[0]), r.buffer, nil
}
