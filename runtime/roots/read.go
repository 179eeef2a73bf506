package roots

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/runtime"
)

// headSize is as much of a file as the host looks at, to choose its parser.
const headSize = 1024

// Unread returns an external file with only its size and first bytes. Its Read opens it again, so that a
// call that waits holds neither the content nor a descriptor.
func Unread(path string, open func() (*os.File, error), limit runtime.Size) (runtime.File, error) {
	file := runtime.File{Name: filepath.Base(path), Origin: runtime.External, Data: make([]byte, headSize)}
	opened, err := open()
	if err != nil {
		return file, err
	}
	defer func() { _ = opened.Close() }()
	info, err := opened.Stat()
	if err != nil {
		return file, pathError(path, err)
	}
	if file.Size = runtime.Size(info.Size()); file.Size > limit {
		return file, runtime.InputError(fmt.Sprintf("%s (%s)", path, file.Size), limit)
	}
	n, _ := io.ReadFull(opened, file.Data) // Read meets the same fault.
	file.Data = file.Data[:n]
	file.Read = func() ([]byte, error) {
		opened, err := open()
		if err != nil {
			return nil, err
		}
		defer func() { _ = opened.Close() }()
		return ReadAll(opened, info.Size(), path, limit)
	}
	return file, nil
}

// ReadAll reads an input of at most limit bytes. size is its expected length, or 0 if unknown.
func ReadAll(source io.Reader, size int64, name string, limit runtime.Size) ([]byte, error) {
	if size > int64(limit) {
		return nil, runtime.InputError(fmt.Sprintf("%s (%s)", name, runtime.Size(size)), limit)
	}
	// With room to spare, the end shows without a second allocation.
	buffer := bytes.NewBuffer(make([]byte, 0, max(size, 0)+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(source, int64(limit)+1)); err != nil {
		return nil, pathError(name, err)
	}
	if buffer.Len() > int(limit) {
		return nil, runtime.InputError(name, limit)
	}
	return buffer.Bytes(), nil
}
