package image

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const (
	// detailInterval spaces the lines that show a long step is alive.
	detailInterval = 10 * time.Second
	// tailSize is how much of a failed program's output its error quotes.
	tailSize = 2000
)

// reporter prints one image's progress as whole lines, so that builds can share a terminal or a log.
// As a writer it takes the output of the programs that the build runs.
type reporter struct {
	name string
	out  io.Writer

	mu      sync.Mutex
	printed time.Time
	tail    []byte
}

func (r *reporter) step(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tail = nil
	r.print(fmt.Sprintf(format, args...))
}

// detail prints a line only if there has been none for a while.
func (r *reporter) detail(format string, args ...any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.printed) > detailInterval {
		r.print("  " + fmt.Sprintf(format, args...))
	}
}

func (r *reporter) print(line string) {
	r.printed = time.Now()
	if r.out != nil {
		_, _ = fmt.Fprintf(r.out, "image %s: %s\n", r.name, line)
	}
}

func (r *reporter) Write(p []byte) (int, error) {
	r.mu.Lock()
	r.tail = append(r.tail, p...)
	r.tail = r.tail[max(0, len(r.tail)-tailSize):]
	r.mu.Unlock()
	if lines := strings.Split(string(p), "\n"); len(lines) > 1 {
		r.detail("%.100s", strings.TrimSpace(lines[len(lines)-2]))
	}
	return len(p), nil
}

// output returns the end of what the current step's programs wrote.
func (r *reporter) output() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.TrimSpace(string(r.tail))
}
