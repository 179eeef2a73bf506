// Package unzip reads ZIP archives under a budget, so that a bomb is refused before it is expanded.
// Its errors are sdk errors, fit to show to the user.
package unzip

import (
	"bytes"
	"encoding/binary"
	"io"
	"strconv"
	"strings"

	"github.com/cordon/cordon/guest/sdk"
)

const (
	// MaxFiles bounds the members of an archive.
	MaxFiles = 200_000
	// An archive may expand to BaseBudget plus BudgetRatio times its own size, up to MaxBudget.
	BaseBudget  = 128 << 20
	BudgetRatio = 100
	MaxBudget   = 4 << 30
	// MaxWhole bounds a member that is read into memory at once.
	MaxWhole = 256 << 20
)

const (
	localSignature     = "PK\x03\x04"
	centralSignature   = "PK\x01\x02"
	endSignature       = "PK\x05\x06"
	end64Signature     = "PK\x06\x06"
	locator64Signature = "PK\x06\x07"

	localSize, centralSize, endSize, end64Size, locator64Size = 30, 46, 22, 56, 20
)

var le = binary.LittleEndian

// Archive is an open ZIP file.
type Archive struct {
	// Files lists the members in the directory's order. Folders have names that end in "/".
	Files []File
	// Budget bounds the bytes that all reads of members may expand to, and may be lowered.
	Budget int64

	src    io.ReaderAt
	size   int64
	spent  int64
	byName map[string]*File
	idle   []*Reader
}

// File is one member of an archive.
type File struct {
	// Name has forward slashes. Unless UTF8 is set, it may be in a legacy code page.
	Name      string
	UTF8      bool
	Encrypted bool
	// Size is the declared size after expansion. A member that yields more or less is an error.
	Size int64

	archive        *Archive
	offset, packed int64
	method         uint16
	checksum       uint32
}

// HasSignature reports whether a file's first bytes are those of a ZIP archive.
func HasSignature(head []byte) bool {
	return bytes.HasPrefix(head, []byte(localSignature)) || bytes.HasPrefix(head, []byte(endSignature)) ||
		bytes.HasPrefix(head, []byte("PK\x07\x08"+localSignature))
}

// Open reads an archive's directory.
func Open(src io.ReaderAt, size int64) (*Archive, error) {
	a := &Archive{src: src, size: size, Budget: min(BaseBudget+BudgetRatio*size, MaxBudget)}
	directory, shift, err := a.readDirectory()
	if err != nil {
		return nil, err
	}
	names := string(directory)
	a.Files = make([]File, 0, min(len(directory)/(centralSize+16), MaxFiles))
	for at := 0; strings.HasPrefix(names[at:], centralSignature); {
		header := directory[at:]
		if len(header) < centralSize {
			return nil, damaged("its directory is cut short")
		}
		nameEnd := centralSize + int(le.Uint16(header[28:]))
		extraEnd := nameEnd + int(le.Uint16(header[30:]))
		end := extraEnd + int(le.Uint16(header[32:]))
		if end > len(header) {
			return nil, damaged("its directory is cut short")
		}
		if len(a.Files) == MaxFiles {
			return nil, sdk.LimitExceeded("the ZIP container has more than %d members, the fixed limit; split it", MaxFiles)
		}
		flags := le.Uint16(header[8:])
		file := File{
			Name:      strings.ReplaceAll(names[at+centralSize:at+nameEnd], `\`, "/"),
			UTF8:      flags&0x800 != 0,
			Encrypted: flags&1 != 0,
			Size:      int64(le.Uint32(header[24:])),
			archive:   a,
			offset:    int64(le.Uint32(header[42:])),
			packed:    int64(le.Uint32(header[20:])),
			method:    le.Uint16(header[10:]),
			checksum:  le.Uint32(header[16:]),
		}
		file.widen(header[nameEnd:extraEnd])
		file.offset += shift
		a.Files = append(a.Files, file)
		at += end
	}
	if len(a.Files) == 0 && len(directory) > 0 {
		return nil, damaged("its directory is not where the file says")
	}
	return a, nil
}

// widen takes the 64-bit sizes and offset from a Zip64 extra field.
func (f *File) widen(extra []byte) {
	for len(extra) >= 4 {
		id, data := le.Uint16(extra), extra[4:min(4+int(le.Uint16(extra[2:])), len(extra))]
		extra = extra[4+len(data):]
		for _, field := range []*int64{&f.Size, &f.packed, &f.offset} {
			if id == 1 && *field == 0xffffffff && len(data) >= 8 {
				*field, data = int64(min(le.Uint64(data), 1<<60)), data[8:]
			}
		}
	}
}

// readDirectory also returns how many bytes precede the archive, which its offsets do not count.
func (a *Archive) readDirectory() (directory []byte, shift int64, err error) {
	end := int64(-1)
	var record []byte
	for _, reach := range []int64{256, 128 << 10} {
		from := max(a.size-reach, 0)
		tail := a.read(from, a.size-from)
		if at := bytes.LastIndex(tail[:max(len(tail)-endSize+4, 0)], []byte(endSignature)); at >= 0 {
			end, record = from+int64(at), tail[at:]
			break
		}
	}
	if end < 0 {
		return nil, 0, damaged("it has no directory at its end, so it is probably truncated")
	}
	size, offset := int64(le.Uint32(record[12:])), int64(le.Uint32(record[16:]))
	if locator := a.read(end-locator64Size, locator64Size); bytes.HasPrefix(locator, []byte(locator64Signature)) {
		at := int64(le.Uint64(locator[8:]))
		if record = a.read(at, end64Size); bytes.HasPrefix(record, []byte(end64Signature)) {
			end, size, offset = at, int64(le.Uint64(record[40:])), int64(le.Uint64(record[48:]))
		}
	}
	if size < 0 || offset < 0 || size > end || offset > end-size {
		return nil, 0, damaged("its directory lies outside the file")
	}
	if string(a.read(offset, 4)) != centralSignature {
		shift = end - size - offset
	}
	return a.read(offset+shift, size), shift, nil
}

// read returns nil unless the whole range is in the file.
func (a *Archive) read(offset, size int64) []byte {
	if offset < 0 || offset > a.size-size {
		return nil
	}
	data := make([]byte, size)
	if n, _ := a.src.ReadAt(data, offset); n < len(data) {
		return nil
	}
	return data
}

// Find returns the member with a name, or nil. Case and a leading slash do not matter.
func (a *Archive) Find(name string) *File {
	if a.byName == nil {
		a.byName = make(map[string]*File, len(a.Files))
		for i := range a.Files {
			a.byName[foldName(a.Files[i].Name)] = &a.Files[i]
		}
	}
	return a.byName[foldName(name)]
}

// Unescape returns the name that a reference with percent escapes stands for.
func Unescape(name string) string {
	var plain []byte
	for i := 0; i < len(name); i++ {
		c := name[i]
		if c == '%' && i+2 < len(name) {
			if code, err := strconv.ParseUint(name[i+1:i+3], 16, 8); err == nil {
				c, i = byte(code), i+2
			}
		}
		plain = append(plain, c)
	}
	return string(plain)
}

func foldName(name string) string { return strings.ToLower(strings.TrimPrefix(name, "/")) }

func damaged(format string, args ...any) error {
	return sdk.InvalidInput("the ZIP container is damaged: "+format+"; get a fresh copy of the file", args...)
}
