// Package oletest builds small OLE compound files for tests.
package oletest

import (
	"encoding/binary"
	"maps"
	"path"
	"slices"
	"unicode/utf16"
)

const sectorSize, endOfChain, none = 512, 0xfffffffe, 0xffffffff

var le = binary.LittleEndian

// allocator lays out chains of sectors of one size.
type allocator struct {
	size      int
	data, fat []byte
}

func (a *allocator) add(data []byte) uint32 {
	if len(data) == 0 {
		return endOfChain
	}
	first := uint32(len(a.data) / a.size)
	for piece := range slices.Chunk(data, a.size) {
		a.data = append(append(a.data, piece...), make([]byte, a.size-len(piece))...)
		a.fat = le.AppendUint32(a.fat, uint32(len(a.data)/a.size))
	}
	le.PutUint32(a.fat[len(a.fat)-4:], endOfChain)
	return first
}

// Build returns a compound file of up to 6 MB. The keys are paths, with slashes after storages.
func Build(streams map[string][]byte) []byte {
	big, mini := allocator{size: sectorSize}, allocator{size: 64}
	var directory []byte
	ids := map[string]int{}
	var add func(name string, kind byte) []byte
	add = func(name string, kind byte) []byte {
		if _, ok := ids[name]; !ok {
			entry := make([]byte, 128)
			entry[66] = kind
			for _, at := range []int{68, 72, 76} {
				le.PutUint32(entry[at:], none)
			}
			units := utf16.Encode([]rune(path.Base(name)))
			_, _ = binary.Encode(entry, le, units)
			le.PutUint16(entry[64:], uint16(2*len(units)+2))
			if name != "." {
				parent := add(path.Dir(name), 1)
				copy(entry[72:76], parent[76:])
				le.PutUint32(parent[76:], uint32(len(ids)))
			}
			ids[name], directory = len(ids), append(directory, entry...)
		}
		return directory[128*ids[name]:]
	}
	place := func(entry []byte, in *allocator, data []byte) {
		le.PutUint32(entry[116:], in.add(data))
		le.PutUint32(entry[120:], uint32(len(data)))
	}
	add(".", 5)
	for _, name := range slices.Sorted(maps.Keys(streams)) {
		in := &big
		if len(streams[name]) < 4096 {
			in = &mini
		}
		place(add(name, 2), in, streams[name])
	}
	place(directory, &big, mini.data)

	header := make([]byte, sectorSize)
	copy(header, "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
	copy(header[24:], "\x3e\x00\x03\x00\xfe\xff\x09\x00\x06\x00")
	le.PutUint32(header[48:], big.add(directory))
	le.PutUint32(header[56:], 4096)
	le.PutUint32(header[60:], big.add(mini.fat))
	le.PutUint32(header[64:], uint32((len(mini.fat)+sectorSize-1)/sectorSize))
	le.PutUint32(header[68:], endOfChain)
	count := (len(big.fat) + sectorSize - 1) / sectorSize
	first := big.add(slices.Clone(big.fat))
	le.PutUint32(header[44:], uint32(count))
	for i := range count {
		le.PutUint32(header[76+4*i:], first+uint32(i))
	}
	return append(header, big.data...)
}
