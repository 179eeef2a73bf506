package main

import (
	"cmp"
	"os"
	"sync"

	"github.com/cordon/cordon/runtime"
)

// echo prints a program's output as it comes. A slow reader holds up neither the program nor its time
// limit: what waits here is within limits.output.
type echo struct {
	// failed is called when a stream cannot be written.
	failed func()
	// taken counts each stream's bytes.
	taken    [2]int
	printing sync.WaitGroup

	mutex   sync.Mutex
	waiting []piece
	err     error
}

type piece struct {
	stream runtime.Stream
	text   string
}

func (e *echo) take(stream runtime.Stream, text string) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.taken[stream] += len(text)
	if e.waiting = append(e.waiting, piece{stream, text}); len(e.waiting) == 1 {
		first := e.waiting[0]
		e.printing.Go(func() { e.print(first) })
	}
}

// print goes on until no piece waits.
func (e *echo) print(next piece) {
	for {
		screen.Lock()
		err := printStream([]*os.File{runtime.Stdout: os.Stdout, runtime.Stderr: os.Stderr}[next.stream], next.text)
		screen.Unlock()
		if err != nil {
			e.failed()
		}
		e.mutex.Lock()
		if e.err, e.waiting = cmp.Or(e.err, err), e.waiting[1:]; len(e.waiting) == 0 {
			e.mutex.Unlock()
			return
		}
		next = e.waiting[0]
		e.mutex.Unlock()
	}
}

// wait returns once all is printed.
func (e *echo) wait() error {
	e.printing.Wait()
	return e.err
}
