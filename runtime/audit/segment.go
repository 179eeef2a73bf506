package audit

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Segments are never renamed, so a reader or another writer that has one open is never misled.
func segmentPath(dir string, number int) string {
	return filepath.Join(dir, fmt.Sprintf("audit-%06d.jsonl", number))
}

// segments returns the numbers of a log's segments, oldest first.
func segments(dir string) ([]int, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var numbers []int
	for _, entry := range entries {
		number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(entry.Name(), "audit-"), ".jsonl"))
		if err == nil && number > 0 && segmentPath("", number) == entry.Name() {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}

// tail is a writer's view of the newest segment. Its methods need the folder's lock.
type tail struct {
	file       *os.File
	info       fs.FileInfo
	number     int
	path, next string
	size       int64
	head       Head
}

// openTail opens the newest segment and finds the chain's head. It drops a line that a crash tore.
func openTail(dir string) (t *tail, torn bool, err error) {
	numbers, err := segments(dir)
	if err != nil {
		return nil, false, err
	}
	t = &tail{head: origin, number: 1}
	for i, number := range slices.Backward(numbers) {
		head, whole, size, err := lastLine(segmentPath(dir, number))
		if i == len(numbers)-1 && err == nil {
			if t.number, torn = number, whole < size; torn {
				err = os.Truncate(segmentPath(dir, number), whole)
			}
		}
		if err != nil {
			return nil, false, err
		}
		if head.Seq > 0 {
			t.head = head
			break
		}
	}
	if err := t.open(dir, t.number); err != nil {
		return nil, torn, err
	}
	return t, torn, nil
}

func (t *tail) open(dir string, number int) error {
	file, err := os.OpenFile(segmentPath(dir, number), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	*t = tail{file, info, number, file.Name(), segmentPath(dir, number+1), info.Size(), t.head}
	return nil
}

// lastLine returns a segment's last intact line, the length of its whole lines, and its size.
// It steps over damaged lines, which are left for Verify to report.
func lastLine(path string) (head Head, whole, size int64, err error) {
	file, err := os.Open(path)
	if err != nil {
		return head, 0, 0, err
	}
	defer file.Close()
	if size, err = file.Seek(0, io.SeekEnd); err != nil {
		return head, 0, 0, err
	}
	for window := int64(4 << 10); ; window *= 16 {
		data := make([]byte, min(window, size))
		start := size - int64(len(data))
		if _, err := file.ReadAt(data, start); err != nil {
			return head, 0, 0, err
		}
		data = data[:bytes.LastIndexByte(data, '\n')+1]
		whole = start + int64(len(data))
		for len(data) > 0 {
			at := bytes.LastIndexByte(data[:len(data)-1], '\n') + 1
			if line := data[at : len(data)-1]; intact(line) {
				if record, err := decode(line); err == nil {
					return Head{record.Seq, record.Hash}, whole, size, nil
				}
			}
			data = data[:at]
		}
		if start == 0 {
			return head, whole, size, nil
		}
	}
}

// current reports whether nobody else has appended, rotated, or taken the segment away.
func (t *tail) current() bool {
	info, err := os.Stat(t.path)
	if err != nil || info.Size() != t.size || !os.SameFile(info, t.info) {
		return false
	}
	_, err = os.Lstat(t.next)
	return err != nil
}

// rotate starts the next segment, and deletes the oldest beyond the limit.
func (t *tail) rotate(options Options) error {
	old := t.file
	if err := t.open(options.Dir, t.number+1); err != nil {
		return err
	}
	if err := old.Close(); err != nil {
		return err
	}
	numbers, err := segments(options.Dir)
	for _, number := range numbers[:max(0, len(numbers)-options.MaxFiles)] {
		if os.Remove(segmentPath(options.Dir, number)) != nil {
			break // Windows keeps a file that is being read. Deleting a later one would break the chain.
		}
	}
	if options.Sync {
		if folder, err := os.Open(options.Dir); err == nil {
			_ = folder.Sync() // Not every system can sync a folder.
			_ = folder.Close()
		}
	}
	return err
}
