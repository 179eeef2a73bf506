// Command formats measures the document parsers. docs/formats.md has the method.
//
//	go run ./bench/formats [flags] speed [FILE or FOLDER...]
//	go run ./bench/formats [flags] scale
//	go run ./bench/formats [flags] start
//	go run ./bench/formats profile text|office|pdf FILE > cpu.pprof
//
// It exits with status 1 when a target is missed.
package main

import (
	"bytes"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

//go:embed generate.py
var generateScript string

// bench is what the measurements share.
type bench struct {
	python string
	// folder holds the generated documents, and scratch all that a run throws away.
	folder, scratch string
}

func main() {
	var b bench
	flag.StringVar(&b.python, "python", "python3", "a Python `program` with the packages of requirements.txt")
	flag.StringVar(&b.folder, "keep", "", "keep the generated documents in this `folder`, for the next run")
	flag.Parse()
	if err := b.run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "formats:", err)
		os.Exit(1)
	}
}

func (b *bench) run(args []string) (err error) {
	if b.scratch, err = os.MkdirTemp("", "cordon-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	if b.folder == "" {
		b.folder = b.scratch
	}
	switch {
	case len(args) >= 1 && args[0] == "speed":
		return b.speed(args[1:])
	case len(args) == 1 && args[0] == "scale":
		return b.scale()
	case len(args) == 1 && args[0] == "start":
		return b.start()
	case len(args) == 3 && args[0] == "profile":
		return profile(args[1], args[2])
	}
	return errors.New("name a measurement: speed [FILE...], scale, start, or profile MODULE FILE")
}

// sample is a generated document: a format, and its rows, pages, slides or sections.
type sample struct {
	format string
	count  int
}

// generate returns the paths of the samples.
func (b *bench) generate(samples ...sample) ([]string, error) {
	if err := os.MkdirAll(b.folder, 0o777); err != nil {
		return nil, err
	}
	var paths []string
	args := []string{"-c", generateScript, b.folder}
	for _, s := range samples {
		name := fmt.Sprintf("generated-%d.%s", s.count, s.format)
		paths, args = append(paths, filepath.Join(b.folder, name)), append(args, fmt.Sprintf("%s=%d", name, s.count))
	}
	_, err := timed(exec.Command(b.python, args...))
	return paths, err
}

// timed runs a command to its end.
func timed(command *exec.Cmd) (time.Duration, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	start := time.Now()
	if err := command.Run(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", command.Path, err, &stderr)
	}
	return time.Since(start), nil
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[(len(times)-1)/2]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
