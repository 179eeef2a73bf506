// Package bounded holds data in memory up to a limit. What is longer is an error, and is never cut short.
package bounded

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// ErrTooLarge is wrapped by the error past a limit, which goes on to name that.
var ErrTooLarge = errors.New("it is larger")

func tooLarge(limit int64) error {
	return fmt.Errorf("%w than %.4g MiB", ErrTooLarge, float64(limit)/(1<<20))
}

// Buffer fails a write that would take it past Limit bytes.
type Buffer struct {
	Data  []byte
	Limit int64
}

func (b *Buffer) Write(data []byte) (int, error) {
	if int64(len(b.Data)+len(data)) > b.Limit {
		return 0, tooLarge(b.Limit)
	}
	b.Data = append(b.Data, data...)
	return len(data), nil
}

// ReadAll reads a stream of at most limit bytes.
func ReadAll(source io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(source, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLarge(limit)
	}
	return data, err
}

// ReadFile reads a file of at most limit bytes, which may be a pipe or a device. An error is an [os.PathError].
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := ReadAll(file, limit)
	if errors.Is(err, ErrTooLarge) {
		err = &os.PathError{Op: "read", Path: path, Err: err}
	}
	return data, err
}
