package main

import (
	"os"

	"golang.org/x/sys/unix"
)

const keyboard = "/dev/tty"

func dropTyped(keys *os.File) error {
	return unix.IoctlSetInt(int(keys.Fd()), unix.TCFLSH, unix.TCIFLUSH)
}
