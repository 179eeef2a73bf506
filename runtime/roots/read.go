package roots

import (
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
	source = io.LimitReader(source, int64(limit)+1)
	// One byte more than expected shows the end without a second allocation.
	data := make([]byte, max(size, 0)+1)
	n, err := 0, error(nil)
	for more := 0; n < len(data) && err == nil; n += more {
		more, err = source.Read(data[n:])
	}
	if data = data[:n]; err == nil {
		var rest []byte
		rest, err = io.ReadAll(source)
		data = append(data, rest...)
	}
	if err != nil && err != io.EOF { //nolint:errorlint // Only a bare EOF is a clean end.
		return nil, pathError(name, err)
	}
	if len(data) > int(limit) {
		return nil, runtime.InputError(name, limit)
	}
	return data, nil
}
