package testenv

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
)

// Assemble returns the binary of a module's fields in the text format. It does not validate them.
func Assemble(t testing.TB, fields string) []byte {
	t.Helper()
	if _, err := exec.LookPath("wat2wasm"); err != nil {
		Missing(t, "install wabt: %v", err)
	}
	var complaint bytes.Buffer
	command := exec.Command("wat2wasm", "--no-check", "--debug-names", "--enable-tail-call", "--enable-extended-const", "--enable-exceptions", "--enable-threads", "-", "--output=-")
	command.Stdin, command.Stderr = strings.NewReader("(module "+fields+")"), &complaint
	binary, err := command.Output()
	if err != nil {
		t.Fatalf("wat2wasm: %v\n%s", err, &complaint)
	}
	return binary
}
