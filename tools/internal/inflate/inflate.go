// Package inflate decodes DEFLATE (RFC 1951). Its inner loop makes no calls, which is what
// compress/flate spends most of its time on in Wasm.
package inflate

import (
	"encoding/binary"
	"errors"
	"io"
)

// ErrCorrupt reports bytes that are not DEFLATE. A stream that stops early is io.ErrUnexpectedEOF.
var ErrCorrupt = errors.New("the compressed data is corrupt")

const (
	windowSize = 32 << 10
	maxCopy    = 258
	// outSlack lets the last copy, made eight bytes at a time, run past the output's limit.
	outSlack = maxCopy + 16
	// inSlack is more input than a block header takes, so that reading one needs no refill.
	inSlack = 1024
	maxIn   = 64 << 10
	maxOut  = 256 << 10
)

type state uint8

const (
	atHeader state = iota
	inStored
	inCoded
)

// Reader decompresses one stream at a time. The zero value is ready for Reset.
type Reader struct {
	src     io.Reader
	drained bool
	err     error

	// in[inPos:inEnd] is unread input. Once src is drained, zeros follow it.
	in           []byte
	inPos, inEnd int
	bits         uint64
	bitCount     uint

	// out[:outPos] is history, of which out[served:outPos] has not been read yet.
	out            []byte
	served, outPos int

	state              state
	last               bool
	stored             int
	lengths, distances *table
	dynamic            *[2]table
}

// Reset starts on a new stream, and keeps the buffers. sizeHint is the expected size of the
// output, or 0 when unknown; it only keeps the buffers of a short stream small.
func (r *Reader) Reset(src io.Reader, sizeHint int64) {
	*r = Reader{src: src, in: r.in, out: r.out, dynamic: r.dynamic}
	if sizeHint <= 0 {
		sizeHint = maxOut
	}
	if size := int(min(sizeHint/4, maxIn)) + 4*inSlack; len(r.in) < size {
		r.in = make([]byte, size)
	}
	if size := int(min(sizeHint+1, maxOut)) + outSlack; len(r.out) < size {
		r.out = make([]byte, size)
	}
}

// Read implements io.Reader.
func (r *Reader) Read(into []byte) (int, error) {
	for r.served == r.outPos {
		if r.err != nil {
			return 0, r.err
		}
		r.makeRoom()
		for r.err == nil && r.outPos < len(r.out)-outSlack {
			r.err = r.step()
		}
	}
	n := copy(into, r.out[r.served:r.outPos])
	r.served += n
	return n, nil
}

// Unread returns the input that was taken from the source but lies past the stream's end, such as
// a gzip trailer. It is meaningful once Read has returned io.EOF, and until Reset.
func (r *Reader) Unread() []byte { return r.in[min(r.consumed(), r.inEnd):r.inEnd] }

func (r *Reader) consumed() int { return r.inPos - int(r.bitCount/8) }

func (r *Reader) makeRoom() {
	if r.outPos < len(r.out)-outSlack {
		return
	}
	history := r.out[max(r.outPos-windowSize, 0):r.outPos]
	if len(r.out) < maxOut {
		r.out = make([]byte, maxOut+outSlack)
	}
	r.outPos = copy(r.out, history)
	r.served = r.outPos
}

// step decodes a header, or as much of a block as the buffers allow.
func (r *Reader) step() error {
	if r.state == atHeader && r.last {
		return io.EOF
	}
	err := r.refill()
	if err != nil {
		return err
	}
	before := r.outPos
	switch r.state {
	case atHeader:
		err = r.readHeader()
	case inStored:
		err = r.copyStored()
	case inCoded:
		err = r.decode()
	}
	if r.consumed() > r.inEnd {
		// The last symbols came from the padding.
		r.outPos = before
		return io.ErrUnexpectedEOF
	}
	return err
}

func (r *Reader) refill() error {
	if r.drained || r.inEnd-r.inPos >= inSlack {
		return nil
	}
	from := r.consumed()
	r.inEnd = copy(r.in, r.in[from:r.inEnd])
	r.inPos -= from
	n, err := io.ReadFull(r.src, r.in[r.inEnd:len(r.in)-inSlack])
	r.inEnd += n
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		r.drained = true
		clear(r.in[r.inEnd : r.inEnd+inSlack])
		return nil
	}
	return err
}

func (r *Reader) need(n uint) {
	for r.bitCount < n {
		r.bits |= uint64(r.in[r.inPos]) << r.bitCount
		r.inPos++
		r.bitCount += 8
	}
}

func (r *Reader) take(n uint) int {
	r.need(n)
	value := int(r.bits & (1<<n - 1))
	r.bits >>= n
	r.bitCount -= n
	return value
}

func (r *Reader) readHeader() error {
	r.last = r.take(1) == 1
	switch r.take(2) {
	case 0:
		r.inPos, r.bits, r.bitCount = r.consumed(), 0, 0
		if r.stored = r.take(16); r.stored != r.take(16)^0xffff {
			return ErrCorrupt
		}
		r.state = inStored
	case 1:
		r.lengths, r.distances, r.state = &fixedLengths, &fixedDistances, inCoded
	case 2:
		return r.readCodes()
	default:
		return ErrCorrupt
	}
	return nil
}

func (r *Reader) readCodes() error {
	if r.dynamic == nil {
		r.dynamic = new([2]table)
	}
	r.lengths, r.distances, r.state = &r.dynamic[0], &r.dynamic[1], inCoded
	lengths, distances, meta := r.take(5)+257, r.take(5)+1, r.take(4)+4
	var sizes [288 + 32]uint8
	order := [...]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}
	for _, symbol := range order[:meta] {
		sizes[symbol] = uint8(r.take(3))
	}
	if !r.lengths.build(sizes[:len(order)], lengthSymbols[:], 7) {
		return ErrCorrupt
	}
	for i, total := 0, lengths+distances; i < total; {
		r.need(7)
		entry := r.lengths[r.bits&127]
		r.take(uint(entry & 0xff))
		size, repeat := uint8(entry>>16), 1
		switch {
		case entry == 0, size == 16 && i == 0:
			return ErrCorrupt
		case size == 16:
			size, repeat = sizes[i-1], 3+r.take(2)
		case size == 17:
			size, repeat = 0, 3+r.take(3)
		case size == 18:
			size, repeat = 0, 11+r.take(7)
		}
		if i+repeat > total {
			return ErrCorrupt
		}
		for end := i + repeat; i < end; i++ {
			sizes[i] = size
		}
	}
	if !r.lengths.build(sizes[:lengths], lengthSymbols[:], rootBits) ||
		!r.distances.build(sizes[lengths:lengths+distances], distanceSymbols[:], rootBits) {
		return ErrCorrupt
	}
	return nil
}

func (r *Reader) copyStored() error {
	if r.stored > 0 && r.inPos >= r.inEnd {
		return io.ErrUnexpectedEOF
	}
	n := copy(r.out[r.outPos:], r.in[r.inPos:min(r.inEnd, r.inPos+r.stored)])
	r.inPos, r.outPos, r.stored = r.inPos+n, r.outPos+n, r.stored-n
	if r.stored == 0 {
		r.state = atHeader
	}
	return nil
}

// decode is the inner loop. One load of 56 bits covers a length and a distance with their extras.
func (r *Reader) decode() (err error) {
	in, inPos, inLimit := r.in, r.inPos, r.inEnd-8
	if r.drained {
		inLimit = r.inEnd + 8
	}
	out, outPos, outLimit := r.out, r.outPos, len(r.out)-outSlack
	bits, count := r.bits, r.bitCount
	lengths, distances := r.lengths, r.distances
	for inPos <= inLimit && outPos < outLimit {
		bits |= binary.LittleEndian.Uint64(in[inPos:inPos+8]) << (count & 63)
		inPos += int(63-count) >> 3
		count |= 56

		entry := uint(lengths[bits&(rootSize-1)])
		if entry&isSubtable != 0 {
			entry = uint(lengths[(entry>>16+uint(bits>>rootBits)&(1<<(entry>>8&15)-1))&(tableSize-1)])
		}
		bits >>= entry & 63
		count -= entry & 63
		if entry&isLiteral != 0 {
			out[outPos] = byte(entry >> 16)
			outPos++
			continue
		}
		if entry&isCopy == 0 {
			if r.state = atHeader; entry&isEnd == 0 {
				err = ErrCorrupt
			}
			break
		}
		extra := entry >> 8 & 15
		end := outPos + int(entry>>16+uint(bits)&(1<<extra-1))
		bits >>= extra
		count -= extra

		entry = uint(distances[bits&(rootSize-1)])
		if entry&isSubtable != 0 {
			entry = uint(distances[(entry>>16+uint(bits>>rootBits)&(1<<(entry>>8&15)-1))&(tableSize-1)])
		}
		bits >>= entry & 63
		extra = entry >> 8 & 15
		from := outPos - int(entry>>16+uint(bits)&(1<<extra-1))
		bits >>= extra
		count -= entry&63 + extra
		if entry&isCopy == 0 || from < 0 {
			err = ErrCorrupt
			break
		}
		// Of eight bytes copied from close behind, only the first `distance` are final.
		for stride := min(outPos-from, 8); outPos < end; outPos, from = outPos+stride, from+stride {
			binary.LittleEndian.PutUint64(out[outPos:outPos+8], binary.LittleEndian.Uint64(out[from:from+8]))
		}
		outPos = end
	}
	r.inPos, r.outPos, r.bits, r.bitCount = inPos, outPos, bits&(1<<count-1), count
	return err
}
