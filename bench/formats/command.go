package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const (
	// startTarget is the least ratio of the two commands' times, and scaleTarget the most growth at
	// ten times the size.
	startTarget, scaleTarget = 10, 12
)

// build compiles the cordon command. The function that it returns makes a `cordon parse` with the
// default configuration, and with folders of its own.
func (b *bench) build() (func(path string) *exec.Cmd, error) {
	binary := filepath.Join(b.scratch, "cordon")
	_, err := timed(exec.Command("go", "build", "-o", binary, "github.com/cordon/cordon/cmd/cordon"))
	return func(path string) *exec.Cmd {
		command := exec.Command(binary, "parse", path)
		for _, kind := range [...]string{"CACHE", "CONFIG", "DATA", "STATE"} {
			command.Env = append(command.Env, "XDG_"+kind+"_HOME="+filepath.Join(b.scratch, kind))
		}
		return command
	}, err
}

// start compares the two commands on a small DOCX, from the start of each process to its end.
func (b *bench) start() error {
	paths, err := b.generate(sample{"docx", 2})
	if err != nil {
		return err
	}
	parse, err := b.build()
	if err != nil {
		return err
	}
	times, err := race(paths[0], 5,
		func(path string) (time.Duration, error) { return timed(parse(path)) },
		func(path string) (time.Duration, error) {
			return timed(exec.Command(b.python, "-m", "markitdown", path))
		})
	if err != nil {
		return err
	}
	ratio := times[1].Seconds() / times[0].Seconds()
	fmt.Printf("| cordon parse, ms | markitdown, ms | ratio |\n| --- | --- | --- |\n| %.1f | %.1f | %.1f |\n",
		milliseconds(times[0]), milliseconds(times[1]), ratio)
	if ratio < startTarget {
		return fmt.Errorf("the ratio is %.1f, and the target %d", ratio, startTarget)
	}
	return nil
}

// cost is what a process took.
type cost struct {
	time time.Duration
	// memory is its peak resident size, in MB.
	memory float64
}

// scale measures `cordon parse` on a document and on one ten times its size.
func (b *bench) scale() error {
	parse, err := b.build()
	if err != nil {
		return err
	}
	var missed []error
	fmt.Println("| file | MB | ms | peak MB | growth of time | of memory | of time above the floor | of memory above the floor |")
	fmt.Println("| --- | --- | --- | --- | --- | --- | --- | --- |")
	for _, full := range []sample{{"pdf", 1000}, {"xlsx", 500_000}, {"csv", 1_400_000}} {
		paths, err := b.generate(sample{full.format, 1}, sample{full.format, full.count / 10}, full)
		if err != nil {
			return err
		}
		costs, err := measure(parse, paths)
		info, errStat := os.Stat(paths[2])
		if err = errors.Join(err, errStat); err != nil {
			return err
		}
		floor, tenth, whole := costs[0], costs[1], costs[2]
		slower, larger := whole.time.Seconds()/tenth.time.Seconds(), whole.memory/tenth.memory
		fmt.Printf("| %s | %.1f | %.0f | %.0f | %.1f | %.1f | %.1f | %.1f |\n",
			info.Name(), float64(info.Size())/1e6, milliseconds(whole.time), whole.memory, slower, larger,
			(whole.time-floor.time).Seconds()/(tenth.time-floor.time).Seconds(), (whole.memory-floor.memory)/(tenth.memory-floor.memory))
		if !(slower <= scaleTarget && larger <= scaleTarget) {
			missed = append(missed, fmt.Errorf("%s: time grows %.1f times and memory %.1f, and the target is %d", full.format, slower, larger, scaleTarget))
		}
	}
	return errors.Join(missed...)
}

// measure returns the median time and the latest peak memory of parsing each file.
func measure(parse func(string) *exec.Cmd, paths []string) ([]cost, error) {
	costs := make([]cost, len(paths))
	var runs []converter
	for i, path := range paths {
		runs = append(runs, func(string) (time.Duration, error) {
			command := parse(path)
			took, err := timed(command)
			if err == nil {
				costs[i].memory, err = peakMemory(command.ProcessState)
			}
			return took, err
		})
	}
	times, err := race("", 3, runs...)
	for i := range times {
		costs[i].time = times[i]
	}
	return costs, err
}
