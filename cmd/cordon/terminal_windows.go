package main

import (
	"os"

	"golang.org/x/sys/windows"
)

const keyboard = "CONIN$"

func dropTyped(keys *os.File) error {
	return windows.FlushConsoleInputBuffer(windows.Handle(keys.Fd()))
}
