package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime"
)

// smallDisk returns a folder that is a file system of its own, and a function that fills it.
func smallDisk(t *testing.T) (dir string, fill func() (filler string)) {
	dir = t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=256k"); err != nil {
		testenv.Missing(t, "a tmpfs: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return dir, func() string {
		filler := filepath.Join(dir, "filler")
		if err := os.WriteFile(filler, make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("the disk is not full: %v", err)
		}
		return filler
	}
}

func TestAFullDiskLeavesTheOldFileAndNoFragment(t *testing.T) {
	u := wasmOnly(t)
	dir, _ := smallDisk(t)
	old := u.Write(dir+"/a.md", "the old text")
	output := u.Run("parse", "--force", "--out-dir", dir, u.Write("a.csv", longTable(20_000)), u.Write("b.csv", longTable(20_000)))
	wantFailure(t, output, "a.md is not written", "b.md is not written", "no space left")
	expectFile(t, old, "the old text")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestNothingRunsWhileARequiredLogsDiskIsFull(t *testing.T) {
	u := wasmOnly(t)
	dir, fill := smallDisk(t)
	u.Configure(fmt.Sprintf("audit = {dir = %q, required = true}", dir+"/log"))
	file := u.Write("a.txt", "the text")
	u.Run("parse", file).OK()
	if lines := records(t, u); len(lines) != 2 || lines[0].Type != "start" || lines[1].Type != "call" || lines[0].Call != lines[1].Call {
		t.Fatalf("the log: %+v", lines)
	}
	mustLack(t, u.Run("doctor").Stdout, "make room")

	filler := fill()
	output := u.Run("parse", file)
	if wantFailure(t, output, "audit log cannot be written"); output.Stdout != "" {
		t.Errorf("the parse ran: %q", output.Stdout)
	}
	failedWith(t, runtime.ErrDenied, "audit log", callTool(u, "parse_document", map[string]any{"path": file}, "--root", "."))
	mustHave(t, u.Run("doctor").Stdout, "no space left", "make room")

	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	mustHave(t, u.Run("parse", file).OK(), "the text")
	u.Run("audit", "verify").OK()
}
