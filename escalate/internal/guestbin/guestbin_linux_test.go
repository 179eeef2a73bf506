package guestbin

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestInstalledProgram(t *testing.T) {
	path, err := Install(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	binary, err := os.ReadFile(path)
	if got := fmt.Sprintf("%x", sha256.Sum256(binary)); err != nil || got != Digest() {
		t.Errorf("the digest is %s, and %s is recorded: %v", got, Digest(), err)
	}
	program, err := elf.NewFile(bytes.NewReader(binary))
	if err != nil || program.Section(".interp") != nil {
		t.Errorf("the program is not a static executable: %v", err)
	}
	if output, err := exec.Command(path, "serve").CombinedOutput(); err == nil || !strings.Contains(string(output), "process 1") {
		t.Errorf("outside a sandbox the agent must refuse to run, and said %q: %v", output, err)
	}
}
