package audit

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cordon/cordon/internal/filelock"
	"github.com/cordon/cordon/runtime"
)

// Options is the [audit] table of the configuration.
type Options struct {
	// Dir holds the log. It is made when first needed, private to the user.
	Dir string `toml:"dir" json:"dir,omitempty"`
	// MaxSize starts a new segment (default 32 MiB). MaxFiles segments are kept (default 32).
	MaxSize  runtime.Size `toml:"max_size" json:"max_size,omitempty"`
	MaxFiles int          `toml:"max_files" json:"max_files,omitempty"`
	// Required writes a line before each call and request too, and refuses one whose line cannot be written.
	Required bool `toml:"required" json:"required,omitempty"`
	// Sync waits for each line to reach the disk, so that it survives a power cut as well as a crash.
	Sync bool `toml:"sync" json:"sync,omitempty"`
}

// Log appends to an audit log. It is safe for concurrent use.
type Log struct {
	options Options
	pid     int
	// write is (*os.File).Write, unless a test fills the disk.
	write func(*os.File, []byte) (int, error)

	mu sync.Mutex
	// tail is nil until the first write, and after a failure.
	tail *tail
	// gap stands for the lines lost since the last one that was written.
	gap Record
	// waiting holds the records that the next commit writes first.
	waiting []Record
	buffer  []byte
}

// A request's line waits this long for others, up to this many, to share its lock and its write.
// That also keeps its encoding out of the request's time.
const (
	batchDelay = 5 * time.Millisecond
	batchLines = 64
)

// headroom is the free space that counts as room: enough for the last lines of many calls under way.
const headroom = 32 << 10

// New returns a Log. It touches no file before its first line.
func New(options Options) *Log {
	options.MaxSize = cmp.Or(options.MaxSize, 32*runtime.MiB)
	// The newest segment may be empty, and the chain's head is then in the one before.
	options.MaxFiles = max(cmp.Or(options.MaxFiles, 32), 2)
	return &Log{options: options, pid: os.Getpid(), write: (*os.File).Write}
}

// Append adds a record. One that cannot be written is counted, in a gap line, once the log works again.
func (l *Log) Append(record Record) error {
	fields, err := l.marshal(record)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		l.warnAndLose(1, err)
		return err
	}
	return l.commit(fields)
}

// appendSoon leaves a small record to the next write, at most batchDelay away. commit accounts for a loss.
func (l *Log) appendSoon(record Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch l.waiting = append(l.waiting, record); {
	case len(l.waiting) == batchLines || l.options.Sync || l.options.Required:
		_ = l.commit()
	case len(l.waiting) == 1:
		time.AfterFunc(batchDelay, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			if len(l.waiting) > 0 {
				_ = l.commit()
			}
		})
	}
}

func (l *Log) marshal(record Record) ([]byte, error) {
	record.Version, record.Seq, record.Prev, record.Hash = 0, 0, "", ""
	record.Time, record.PID = record.Time.UTC().Truncate(time.Microsecond), l.pid
	fields, err := json.Marshal(record)
	if len(fields) > maxLine/2 {
		return nil, fmt.Errorf("a record has %d bytes, and the limit is %d", len(fields), maxLine/2)
	}
	return fields, err
}

func (l *Log) warnAndLose(lines int, cause error) {
	if l.gap.Lost == 0 {
		slog.Warn("the audit log cannot be written: lines are lost until it can", "error", cause)
	}
	l.lose(lines, cause.Error())
}

func (l *Log) lose(lines int, reason string) {
	if l.gap.Lost == 0 {
		l.gap = Record{Type: TypeGap, Time: time.Now(), Reason: reason}
	}
	l.gap.Lost += lines
}

// admit writes the start line of a call or a request. It refuses unless that line is written, and
// the one for the end has room too.
func (l *Log) admit(record Record) error {
	record.Type = TypeStart
	err := l.Check()
	if err == nil {
		err = l.Append(record)
	}
	if err != nil {
		return runtime.Errorf(runtime.ErrDenied, "the audit log cannot be written (%w): make room for it, or turn off audit.required", err)
	}
	return nil
}

// Check opens the log, records any gap that is still owed, and sees that the disk has room.
func (l *Log) Check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.commit(); err != nil {
		return err
	}
	// Only a write can tell: a quota, or the blocks kept for root, do not show in the free space.
	probe := filepath.Join(l.options.Dir, "room")
	return cmp.Or(os.WriteFile(probe, make([]byte, headroom), 0o600), os.Truncate(probe, 0))
}

// Close writes the lines and the gap that are still owed, and releases the files. The Log may be used again.
func (l *Log) Close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.gap.Lost+len(l.waiting) > 0 {
		_ = l.commit() // It reports a loss.
	}
	return l.release()
}

func (l *Log) release() (err error) {
	if l.tail != nil {
		err = l.tail.file.Close()
	}
	l.tail = nil
	return err
}

// commit writes the gap that is owed, the waiting records and then the encoded ones, with one write
// under the folder's lock. If it fails, they all join the gap.
func (l *Log) commit(encoded ...[]byte) error {
	count, err := len(l.waiting)+len(encoded), l.writeLines(encoded)
	if l.waiting = l.waiting[:0]; err != nil {
		_ = l.release() // The next try starts afresh.
		if count > 0 {
			l.warnAndLose(count, err)
		}
	}
	return err
}

func (l *Log) writeLines(encoded [][]byte) (err error) {
	lock, err := l.lock()
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := l.catchUp(); err != nil {
		return err
	}
	lines, head, records := l.buffer[:0], l.tail.head, l.waiting
	if l.gap.Lost > 0 {
		records = append([]Record{l.gap}, records...)
	}
	for _, record := range records {
		fields, err := l.marshal(record)
		if err != nil {
			return err
		}
		lines, head = chain(lines, fields, head)
	}
	for _, fields := range encoded {
		lines, head = chain(lines, fields, head)
	}
	l.buffer = lines
	if _, err = l.write(l.tail.file, lines); err == nil && l.options.Sync {
		err = l.tail.file.Sync()
	}
	if err != nil {
		_ = os.Truncate(l.tail.path, l.tail.size) // Failing that, the next writer drops the torn line.
		return err
	}
	l.tail.size, l.tail.head, l.gap = l.tail.size+int64(len(lines)), head, Record{}
	return nil
}

// lock takes the folder's lock. Every release of Cordon takes the same one, so that they can share a log.
func (l *Log) lock() (*filelock.Lock, error) {
	path := filepath.Join(l.options.Dir, "lock")
	if lock, err := filelock.Block(path); !errors.Is(err, fs.ErrNotExist) {
		return lock, err
	}
	if err := os.MkdirAll(l.options.Dir, 0o700); err != nil {
		return nil, err
	}
	return filelock.Block(path)
}

// catchUp brings l.tail up to what other processes have written.
func (l *Log) catchUp() (err error) {
	if l.tail == nil || !l.tail.current() {
		if err := l.release(); err != nil {
			return err
		}
		var torn bool
		if l.tail, torn, err = openTail(l.options.Dir); torn {
			l.lose(1, "a writer stopped in the middle of a line")
		}
	}
	if err != nil || l.tail.size < int64(l.options.MaxSize) {
		return err
	}
	return l.tail.rotate(l.options)
}
