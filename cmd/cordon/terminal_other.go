//go:build !linux && !windows

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

const keyboard = "/dev/tty"

func dropTyped(keys *os.File) error {
	const input = 1 // FREAD
	return unix.IoctlSetPointerInt(int(keys.Fd()), unix.TIOCFLUSH, input)
}
