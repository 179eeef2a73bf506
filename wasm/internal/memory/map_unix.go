//go:build linux || darwin

package memory

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// store returns a file that holds content and that nothing else can open, or nil.
func store(content []byte) *os.File {
	file, err := unnamedFile()
	if err != nil {
		return nil
	}
	err = file.Truncate(int64(len(content)))
	// Pages of zeros stay holes.
	for start := 0; start < len(content) && err == nil; start += len(zeroPage) {
		end := start
		for end < len(content) && !isZero(content, end) {
			end += len(zeroPage)
		}
		_, err = file.WriteAt(content[start:end], int64(start))
		start = end
	}
	if err != nil || seal(file) != nil {
		_ = file.Close() // The heap stands in for the file.
		return nil
	}
	return file
}

// reserve maps size bytes that begin with the image, or returns nil. Pages cost nothing until touched.
func (i *Image) reserve(size int64) []byte {
	const access = unix.PROT_READ | unix.PROT_WRITE
	if int64(int(size)) != size {
		return nil
	}
	start, err := unix.MmapPtr(-1, 0, nil, uintptr(size), access, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil
	}
	mapping := unsafe.Slice((*byte)(start), size)
	if i.stored > 0 {
		if _, err := unix.MmapPtr(int(i.file.Fd()), 0, start, uintptr(i.stored), access, unix.MAP_PRIVATE|unix.MAP_FIXED); err != nil {
			release(mapping)
			return nil
		}
	}
	return mapping
}

func release(mapping []byte) {
	_ = unix.MunmapPtr(unsafe.Pointer(&mapping[0]), uintptr(len(mapping))) // It fails only on a range that is not a mapping.
}
