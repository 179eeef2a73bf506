// Command generate builds the guest programs that package guestbin embeds. With -check it writes
// nothing, and fails when the embedded ones differ from what the source gives.
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/cordon/cordon/internal/toolchain"
)

const guestbin = "github.com/cordon/cordon/escalate/internal/guestbin"

func main() {
	log.SetFlags(0)
	check := flag.Bool("check", false, "compare, and write nothing")
	arches := flag.String("arch", "amd64,arm64", "the processors to build for")
	flag.Parse()
	dir, err := exec.Command("go", "list", "-e", "-f", "{{.Dir}}", guestbin).Output()
	if err != nil {
		log.Fatalf("finding package guestbin: %v", err)
	}
	for arch := range strings.SplitSeq(*arches, ",") {
		if err := generate(filepath.Join(strings.TrimSpace(string(dir)), "bin", arch), arch, *check); err != nil {
			log.Fatalf("guest agent for %s: %v", arch, err)
		}
	}
}

func generate(stem, arch string, check bool) error {
	binary, err := toolchain.Build([]string{"GOOS=linux", "GOARCH=" + arch}, "-ldflags=-s -w -buildid=", guestbin+"/cordon-guest")
	if err != nil {
		return err
	}
	digest := fmt.Appendf(nil, "%x\n", sha256.Sum256(binary))
	if recorded, _ := os.ReadFile(stem + ".sha256"); bytes.Equal(recorded, digest) && bytes.Equal(unpack(stem+".zst"), binary) {
		return nil
	}
	if check {
		return errors.New("the embedded program is stale: run `go generate ./escalate/internal/guestbin`")
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	return errors.Join(
		os.MkdirAll(filepath.Dir(stem), 0o755),
		os.WriteFile(stem+".zst", encoder.EncodeAll(binary, nil), 0o644),
		os.WriteFile(stem+".sha256", digest, 0o644),
	)
}

// unpack returns nil for a file that is missing or damaged.
func unpack(path string) []byte {
	compressed, _ := os.ReadFile(path)
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		return nil
	}
	defer decoder.Close()
	binary, _ := decoder.DecodeAll(compressed, nil)
	return binary
}
