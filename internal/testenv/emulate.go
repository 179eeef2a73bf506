package testenv

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"
)

// emulator runs a Linux program for arm64 on another processor.
const emulator = "qemu-aarch64-static"

// NeedEmulator returns the path of the emulator of arm64, or calls [Missing].
func NeedEmulator(t testing.TB) string {
	t.Helper()
	path, err := exec.LookPath(emulator)
	if err != nil {
		Missing(t, "install qemu-user-static: %v", err)
	}
	return path
}

// Emulate makes a command, whose program is for arm64, start under the emulator.
func Emulate(t testing.TB, command *exec.Cmd) {
	t.Helper()
	command.Path, command.Args = NeedEmulator(t), append([]string{emulator, command.Path}, command.Args[1:]...)
}

// Emulated reports whether the test runs under the emulator. The go command, as a child, does not.
func Emulated(t testing.TB) bool {
	t.Helper()
	host, err := exec.Command("go", "env", "GOHOSTARCH").Output()
	if err != nil {
		t.Fatal(err)
	}
	return runtime.GOOS == "linux" && runtime.GOARCH == "arm64" && strings.TrimSpace(string(host)) != "arm64"
}
