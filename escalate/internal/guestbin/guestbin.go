// Package guestbin holds the static program that runs as process 1 in every container and VM. A
// build of cordon carries the one for its own processor, and only on Linux.
//
// `go generate` rebuilds it from the package cordon-guest. Every machine gives the same
// result, which `go run ./escalate/internal/guestbin/generate -check` verifies.
package guestbin

//go:generate go run ./generate

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/cordon/cordon/internal/atomicfile"
)

// Binary returns this host's program.
func Binary() ([]byte, error) {
	if Digest() == "" {
		return nil, fmt.Errorf("this build of cordon has no guest agent for %s: the heavy tiers need Linux on amd64 or arm64", runtime.GOARCH)
	}
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	return decoder.DecodeAll(compressed, nil)
}

// Digest returns the SHA-256 of the program in hex, or "" when there is none.
func Digest() string { return strings.TrimSpace(digest) }

// Install returns the path of this host's program in dir, which must exist, and writes it there if it is missing.
func Install(dir string) (string, error) {
	path := filepath.Join(dir, fmt.Sprintf("agent-%.16s", Digest()))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	binary, err := Binary()
	if err != nil {
		return "", err
	}
	return path, atomicfile.Write(path, binary, 0o755)
}
