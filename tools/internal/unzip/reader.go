package unzip

import (
	"errors"
	"hash/crc32"
	"io"

	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/tools/internal/inflate"
)

const methodStore, methodDeflate = 0, 8

// The checksum's tables are built on first use. Using them here puts them in the module's snapshot.
func init() { crc32.ChecksumIEEE(nil) }

// Reader streams one member, and checks its size and checksum at the end.
type Reader struct {
	file     *File
	src      io.Reader
	left     int64
	checksum uint32
	inflater inflate.Reader
}

// Open starts to read the member, and charges its size to the archive's budget.
// Several members may be open at once.
func (f *File) Open() (*Reader, error) {
	a := f.archive
	switch {
	case f.Encrypted:
		return nil, sdk.Unsupported("%q is password-protected in its ZIP container; save a copy without the password", f.Name)
	case f.method != methodStore && f.method != methodDeflate:
		return nil, sdk.Unsupported("%q uses ZIP compression method %d; zip it again with Deflate", f.Name, f.method)
	case f.Size > a.Budget-a.spent:
		return nil, sdk.LimitExceeded("%q expands to %d MiB, which takes this ZIP container past its fixed limit of %d MiB, "+
			"as a zip bomb does; if the file is sound, split it", f.Name, f.Size>>20, a.Budget>>20)
	}
	header := a.read(f.offset, localSize)
	if header == nil || string(header[:4]) != localSignature {
		return nil, damaged("%q is not where the directory says", f.Name)
	}
	a.spent += f.Size

	var r *Reader
	if last := len(a.idle) - 1; last >= 0 {
		r, a.idle = a.idle[last], a.idle[:last]
	} else {
		r = new(Reader)
	}
	start := f.offset + localSize + int64(le.Uint16(header[26:])) + int64(le.Uint16(header[28:]))
	r.file, r.left, r.checksum, r.src = f, f.Size, 0, io.NewSectionReader(a.src, start, f.packed)
	if f.method == methodDeflate && f.packed > 0 {
		r.inflater.Reset(r.src, max(f.Size, 1))
		r.src = &r.inflater
	}
	return r, nil
}

// Size returns the member's expanded size.
func (r *Reader) Size() int64 { return r.file.Size }

// Read implements io.Reader. The read that yields the last bytes also reports a bad checksum.
func (r *Reader) Read(into []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	n, err := r.src.Read(into[:min(int64(len(into)), r.left)])
	r.left -= int64(n)
	r.checksum = crc32.Update(r.checksum, crc32.IEEETable, into[:n])
	switch {
	case r.left == 0 && r.checksum != r.file.checksum:
		return 0, damaged("%q does not match its declared size and checksum", r.file.Name)
	case r.left == 0 || err == nil:
		return n, nil
	case errors.Is(err, inflate.ErrCorrupt):
		return 0, damaged("the compressed data of %q is corrupt", r.file.Name)
	}
	return 0, damaged("%q is cut short", r.file.Name)
}

// Release lends the reader's buffers to the next Open. The reader must not be used afterwards.
func (r *Reader) Release() { r.file.archive.idle = append(r.file.archive.idle, r) }

// Bytes returns the whole member.
func (f *File) Bytes() ([]byte, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Release()
	if f.Size > MaxWhole {
		return nil, sdk.LimitExceeded("%q expands to %d MiB, and the fixed limit for one member is %d MiB; extract it first",
			f.Name, f.Size>>20, MaxWhole>>20)
	}
	data := make([]byte, f.Size)
	if _, err := io.ReadFull(r, data); err != nil {
		return nil, err
	}
	return data, nil
}
