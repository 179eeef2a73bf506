package main

import (
	"os"
	"syscall"
)

// peakMemory returns the peak resident size of a process that has ended, in MB.
func peakMemory(state *os.ProcessState) (float64, error) {
	return float64(state.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6, nil
}
