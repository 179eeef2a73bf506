// Command peers measures Cordon beside other sandboxes and servers, in one run, and prints Markdown
// tables. It is a module of its own so that none of them reaches the cordon binary.
//
//	go run -C bench/peers . [wasm] [native] [mcp]
//
// A peer that is not installed is listed as such. docs/benchmarks.md says how to get each.
package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"
)

func main() {
	log.SetFlags(0)
	scratch := must(os.MkdirTemp("", "cordon-peers-"))
	defer os.RemoveAll(scratch)
	for _, group := range []struct {
		name string
		run  func(scratch string)
	}{{"wasm", compareInstances}, {"native", compareNative}, {"mcp", compareServers}} {
		if len(os.Args) == 1 || slices.Contains(os.Args[1:], group.name) {
			group.run(scratch)
		}
	}
}

// must panics, so that what was started is still cleaned up.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// output runs a program to its end.
func output(command *exec.Cmd) []byte {
	var complaint bytes.Buffer
	command.Stderr = &complaint
	out, err := command.Output()
	if err != nil {
		panic(fmt.Errorf("%s: %w: %s", command, err, &complaint))
	}
	return out
}

// contender is one way to make a call.
type contender struct {
	name string
	// call is nil for a peer that is missing.
	call func() []byte
	// ready, when set, runs before each call and is not timed.
	ready func()
	// burst is the number of calls in a turn, at least one.
	burst int
}

// race gives each contender a turn in each round, so that a slow spell of the machine falls on them
// all. It checks that they give the same output, and prints their medians against the first one's.
func race(title string, rounds int, contenders ...contender) {
	times, want := make([][]time.Duration, len(contenders)), contenders[0].call()
	for round := range rounds + 1 {
		for i, c := range contenders {
			for range max(c.burst, 1) {
				if c.call == nil {
					break
				}
				if c.ready != nil {
					c.ready()
				}
				began := time.Now()
				got := c.call()
				if took := time.Since(began); round > 0 {
					times[i] = append(times[i], took)
				}
				if !bytes.Equal(got, want) {
					panic(fmt.Errorf("%s gave %.200q, and %s gave %.200q", c.name, got, contenders[0].name, want))
				}
			}
		}
	}
	fmt.Printf("\n| %s | median, ms | times the first |\n|---|--:|--:|\n", title)
	for i, c := range contenders {
		if c.call == nil {
			fmt.Printf("| %s | not installed | |\n", c.name)
		} else {
			fmt.Printf("| %s | %.3f | %.1f |\n", c.name, milliseconds(median(times[i])), float64(median(times[i]))/float64(median(times[0])))
		}
	}
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
