// Package ole reads OLE compound files (MS-CFB), the container of .xls, .doc, .ppt and .msg files.
// Its errors are sdk errors, fit to show to the user.
package ole

import (
	"encoding/binary"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/cordon/cordon/guest/sdk"
)

// Signature starts every compound file.
const Signature = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

const (
	headerSize = 512
	entrySize  = 128
	miniShift  = 6
	// miniCutoff is the size below which a stream lives in the mini stream.
	miniCutoff = 4096
	// lastSector is the highest number of a sector. Higher values end a chain.
	lastSector = 0xfffffffa
	// readFactor bounds all reads, as a multiple of the file's size. Only streams that share
	// sectors, which no sound file has, can reach it.
	readFactor = 4

	typeStorage, typeStream = 1, 2
)

var le = binary.LittleEndian

// Entry is a storage, which holds entries, or a stream.
type Entry struct {
	Name     string
	Children []*Entry

	file  *file
	start uint32
	size  int64
}

type file struct {
	src          io.ReaderAt
	size, budget int64
	shift        uint
	fat, miniFAT []byte
	root         *Entry
	mini         []byte
}

// Open reads a compound file's directory, and returns its root storage.
func Open(src io.ReaderAt, size int64) (*Entry, error) {
	header := make([]byte, headerSize)
	if n, _ := src.ReadAt(header, 0); n < headerSize || string(header[:8]) != Signature {
		return nil, damaged("its header is cut short")
	}
	f := &file{src: src, size: size, budget: readFactor*size + 1<<20, shift: uint(le.Uint16(header[30:]))}
	if f.shift != 9 && f.shift != 12 {
		return nil, damaged("its sector size is not one that the format has")
	}
	if err := f.readFAT(header); err != nil {
		return nil, err
	}
	directory, err := f.readChain(le.Uint32(header[48:]), -1)
	if err != nil {
		return nil, err
	}
	if len(directory) < entrySize {
		return nil, damaged("it has no directory")
	}
	if le.Uint32(header[64:]) > 0 {
		// Without it only the short streams are lost, and reading one of them says so.
		f.miniFAT, _ = f.readChain(le.Uint32(header[60:]), -1)
	}
	f.link(directory)
	return f.root, nil
}

func (f *file) readFAT(header []byte) error {
	count, sectorSize := int64(le.Uint32(header[44:])), int64(1)<<f.shift
	if count*sectorSize > f.size {
		return errTruncated()
	}
	f.fat = make([]byte, count*sectorSize)
	list, next := header[76:], le.Uint32(header[68:])
	for i := range count {
		if len(list) == 0 {
			more := make([]byte, sectorSize)
			if !f.readSectors(more, next) {
				return errTruncated()
			}
			list, next = more[:sectorSize-4], le.Uint32(more[sectorSize-4:])
		}
		sector := le.Uint32(list)
		if sector > lastSector {
			f.fat = f.fat[:i*sectorSize]
			break
		}
		if !f.readSectors(f.fat[i*sectorSize:][:sectorSize], sector) {
			return errTruncated()
		}
		list = list[4:]
	}
	return nil
}

// readSectors reads consecutive sectors. Some writers do not pad the file's last one.
func (f *file) readSectors(into []byte, first uint32) bool {
	offset := (int64(first) + 1) << f.shift
	if offset >= f.size {
		return false
	}
	n, _ := f.src.ReadAt(into, offset)
	return len(into)-n < 1<<f.shift
}

// readChain reads size bytes from a chain of sectors, or all of it if size is negative.
func (f *file) readChain(sector uint32, size int64) ([]byte, error) {
	if size < 0 {
		size = 0
		for at := sector; at <= lastSector && size <= f.size; at = follow(f.fat, at) {
			size += 1 << f.shift
		}
	}
	if size > f.size {
		return nil, errTruncated()
	}
	data := make([]byte, size)
	for done := int64(0); done < size; {
		first, run := sector, int64(1)<<f.shift
		for sector = follow(f.fat, sector); done+run < size && int64(sector) == int64(first)+run>>f.shift; sector = follow(f.fat, sector) {
			run += 1 << f.shift
		}
		if !f.readSectors(data[done:min(done+run, size)], first) {
			return nil, errTruncated()
		}
		done += run
	}
	return data, nil
}

func follow(fat []byte, sector uint32) uint32 {
	if int64(sector) >= int64(len(fat)/4) {
		return lastSector + 1
	}
	return le.Uint32(fat[4*int(sector):])
}

// link builds the tree. It takes each entry once, so cycles end.
func (f *file) link(directory []byte) {
	type visit struct {
		id     uint32
		parent *Entry
	}
	seen := make([]bool, len(directory)/entrySize)
	f.root, seen[0] = f.entry(directory), true
	for queue := []visit{{le.Uint32(directory[76:]), f.root}}; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		if int64(v.id) >= int64(len(seen)) || seen[v.id] {
			continue
		}
		seen[v.id] = true
		raw := directory[int(v.id)*entrySize:]
		queue = append(queue, visit{le.Uint32(raw[68:]), v.parent}, visit{le.Uint32(raw[72:]), v.parent})
		e := f.entry(raw)
		switch raw[66] {
		case typeStorage:
			e.size = 0
			queue = append(queue, visit{le.Uint32(raw[76:]), e})
		case typeStream:
		default:
			continue
		}
		v.parent.Children = append(v.parent.Children, e)
	}
}

func (f *file) entry(raw []byte) *Entry {
	var units [32]uint16
	n := 0
	for ; n < len(units) && le.Uint16(raw[2*n:]) != 0; n++ {
		units[n] = le.Uint16(raw[2*n:])
	}
	// Old writers leave junk in the size's upper half, and no input is large enough to need it.
	return &Entry{Name: string(utf16.Decode(units[:n])), file: f, start: le.Uint32(raw[116:]), size: int64(le.Uint32(raw[120:]))}
}

// Child returns the entry with a name, in any case, or nil. e may be nil.
func (e *Entry) Child(name string) *Entry {
	if e != nil {
		for _, child := range e.Children {
			if len(child.Name) == len(name) && strings.EqualFold(child.Name, name) {
				return child
			}
		}
	}
	return nil
}

// Bytes returns a stream's content. A nil entry is empty.
func (e *Entry) Bytes() ([]byte, error) {
	if e == nil || e.size == 0 {
		return nil, nil
	}
	f := e.file
	if f.budget -= min(e.size, f.size); f.budget < 0 {
		return nil, damaged("its streams overlap")
	}
	if e.size >= miniCutoff {
		return f.readChain(e.start, e.size)
	}
	if f.mini == nil {
		var err error
		if f.mini, err = f.readChain(f.root.start, f.root.size); err != nil {
			f.root.size = 0
			return nil, err
		}
	}
	data := make([]byte, e.size)
	for done, sector := 0, e.start; done < len(data); sector = follow(f.miniFAT, sector) {
		offset := int64(sector) << miniShift
		if offset >= int64(len(f.mini)) {
			return nil, damaged("a short stream leaves its bounds")
		}
		done += copy(data[done:min(done+1<<miniShift, len(data))], f.mini[offset:])
	}
	return data, nil
}

func errTruncated() error {
	return damaged("it refers to data past its end, so it is probably truncated")
}

func damaged(cause string) error {
	return sdk.InvalidInput("the OLE container is damaged: %s; get a fresh copy of the file", cause)
}
