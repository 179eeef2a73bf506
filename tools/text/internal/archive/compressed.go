package archive

import (
	"bytes"
	"cmp"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/internal/inflate"
	"github.com/cordon/cordon/tools/text/internal/source"
)

const gzipMagic = "\x1f\x8b\x08"

// IsGzip reports whether a file starts as gzip does.
func IsGzip(head []byte) bool { return bytes.HasPrefix(head, []byte(gzipMagic)) }

// IsBzip2 reports whether a file starts as bzip2 does.
func IsBzip2(head []byte) bool {
	return len(head) >= 10 && string(head[:3]) == "BZh" && string(head[4:10]) == "1AY&SY"
}

var (
	errTooLarge = errors.New("beyond the budget")
	errChecksum = errors.New("its checksum is wrong")
)

// expansion gathers decompressed bytes up to a limit.
type expansion struct {
	data  []byte
	limit int64
}

func (e *expansion) readFrom(r io.Reader) error {
	for {
		if len(e.data) == cap(e.data) {
			e.data = append(make([]byte, 0, min(max(4*int64(len(e.data)), 4096), e.limit+1)), e.data...)
		}
		n, err := r.Read(e.data[len(e.data):cap(e.data)])
		if e.data = e.data[:len(e.data)+n]; int64(len(e.data)) > e.limit {
			return errTooLarge
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// ConvertBzip2 writes what a bzip2 file holds.
func ConvertBzip2(f *source.File) error {
	e := expansion{limit: budget(f)}
	return e.write(f, "bzip2", "", e.readFrom(bzip2.NewReader(bytes.NewReader(f.Bytes()))))
}

// ConvertGzip writes what a gzip file holds.
func ConvertGzip(f *source.File) error {
	e := expansion{limit: budget(f)}
	name, err := e.gunzip(f.Bytes())
	return e.write(f, "gzip", name, err)
}

// gunzip expands every stream, and returns the file name that the first has.
func (e *expansion) gunzip(packed []byte) (name string, err error) {
	if len(packed) >= 18 { // The trailer has the size, unless the file is cut short or has several streams.
		stated := int64(binary.LittleEndian.Uint32(packed[len(packed)-4:]))
		e.data = make([]byte, 0, min(stated, e.limit, 1032*int64(len(packed)))+1)
	}
	var inflater inflate.Reader
	for IsGzip(packed) {
		stored, body := cutGzipHeader(packed)
		name = cmp.Or(name, stored)
		start, src := len(e.data), bytes.NewReader(body)
		inflater.Reset(src, int64(cap(e.data)))
		if err := e.readFrom(&inflater); err != nil {
			return name, err
		}
		trailer := body[len(body)-src.Len()-len(inflater.Unread()):]
		if len(trailer) < 8 {
			return name, io.ErrUnexpectedEOF
		}
		if binary.LittleEndian.Uint32(trailer) != crc32.ChecksumIEEE(e.data[start:]) {
			return name, errChecksum
		}
		packed = trailer[8:]
	}
	return name, nil
}

// cutGzipHeader follows RFC 1952. The body is empty if the header is cut short.
func cutGzipHeader(packed []byte) (name string, body []byte) {
	const hasChecksum, hasExtra, hasName, hasComment = 2, 4, 8, 16
	if len(packed) < 12 {
		return "", nil
	}
	flags, body := packed[3], packed[10:]
	if flags&hasExtra != 0 {
		body = body[min(2+int(binary.LittleEndian.Uint16(body)), len(body)):]
	}
	var stored []byte
	if flags&hasName != 0 {
		stored, body, _ = bytes.Cut(body, []byte{0})
	}
	if flags&hasComment != 0 {
		_, body, _ = bytes.Cut(body, []byte{0})
	}
	if flags&hasChecksum != 0 {
		body = body[min(2, len(body)):]
	}
	return string(stored), body
}

// write hands on the expanded bytes. fault is what stopped the expansion, if anything did.
func (e *expansion) write(f *source.File, format, name string, fault error) error {
	switch {
	case errors.Is(fault, errTooLarge):
		return overBudget(e.limit)
	case IsTar(e.data) && (fault == nil || errors.Is(fault, io.ErrUnexpectedEOF)):
		return convertTar(f, e.data, fault != nil)
	case errors.Is(fault, io.ErrUnexpectedEOF):
		return sdk.InvalidInput("the %s file is truncated; get a fresh copy of it", format)
	case fault != nil:
		return sdk.InvalidInput("the %s file is damaged (%v); get a fresh copy of it", format, fault)
	}
	unwrap(f, name, e.data)
	return nil
}

// unwrap has the host convert data in the file's place. stored is the name that came with it, if any.
func unwrap(f *source.File, stored string, data []byte) {
	name := f.Name
	if slices.Contains([]string{".gz", ".gzip", ".z", ".bz2", ".bz"}, f.Extension) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	if path.Ext(name) == "" {
		name = cmp.Or(stored, name)
	}
	f.Selects = true
	f.Call.Unwrap(name, data)
}
