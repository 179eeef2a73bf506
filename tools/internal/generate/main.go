// Generate builds the modules that package tools embeds. The same sources give the same bytes on
// every machine.
//
//	go run ./tools/internal/generate [-check] [-o FILE] [NAME...]
//
// With no name it builds them all.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/cordon/cordon/internal/toolchain"
	"github.com/cordon/cordon/wasm"
)

const parsers = "github.com/cordon/cordon/tools/"

var names = []string{"text", "office", "pdf", "pdfium"}

// PDFium is not built here. It is the binary that go-pdfium ships, unchanged.
const (
	pdfiumSource = "github.com/klippa-app/go-pdfium@v1.21.5"
	pdfiumPath   = "internal/pdfium_wasm/pdfium.wasm"
	pdfiumDigest = "sha256:9113dda8d1a981133d2042837fe4692420ab362c1aa633a9a09c76c9b3f6820a"
)

func main() {
	check := flag.Bool("check", false, "write nothing, and fail if an embedded module does not match its source")
	out := flag.String("o", "", "write the one named module to this `file`, uncompressed, and leave the embedded one alone")
	flag.Parse()
	if err := run(flag.Args(), *check, *out); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run(wanted []string, check bool, out string) error {
	if out != "" && len(wanted) != 1 {
		return errors.New("-o takes the name of one module")
	}
	if len(wanted) == 0 {
		wanted = names
	}
	goMod, err := goCommand("", nil, "env", "GOMOD")
	if err != nil {
		return err
	}
	root := filepath.Dir(goMod)
	var failures []error
	for _, name := range wanted {
		binary, origin, err := build(name)
		base := filepath.Join(root, "tools", "modules", name)
		switch {
		case err != nil:
		case out != "":
			err = os.WriteFile(out, binary, 0o644)
		case check:
			err = compare(base, binary, origin)
		case compare(base, binary, origin) != nil:
			err = store(base, binary, origin)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
		}
	}
	return errors.Join(failures...)
}

// build returns a module, and what made it.
func build(name string) (binary []byte, origin string, err error) {
	if !slices.Contains(names, name) {
		return nil, "", fmt.Errorf("there is no such module: name one of %s", strings.Join(names, ", "))
	}
	if name == "pdfium" {
		binary, err = fetchPDFium()
		return binary, pdfiumSource, err
	}
	if binary, err = toolchain.Build([]string{"GOOS=wasip1", "GOARCH=wasm"}, "-buildmode=c-shared", "-ldflags=-buildid=", parsers+name); err != nil {
		return nil, "", err
	}
	binary, err = wasm.Optimize(binary)
	return binary, toolchain.Release, err
}

// fetchPDFium works outside the repository, so that go.mod and go.sum need not name go-pdfium.
func fetchPDFium() ([]byte, error) {
	dir, err := os.MkdirTemp("", "cordon-generate")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	answer, err := goCommand(dir, []string{"GOWORK=off"}, "mod", "download", "-json", pdfiumSource)
	if err != nil {
		return nil, err
	}
	var module struct{ Dir string }
	if err := json.Unmarshal([]byte(answer), &module); err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(filepath.Join(module.Dir, pdfiumPath))
	if err == nil && wasm.Digest(binary) != pdfiumDigest {
		return nil, fmt.Errorf("%s has the digest %s, not %s", pdfiumPath, wasm.Digest(binary), pdfiumDigest)
	}
	return binary, err
}

func goCommand(dir string, env []string, args ...string) (string, error) {
	command := exec.Command("go", args...)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), os.Stderr
	out, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

func store(base string, binary []byte, origin string) error {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(base+".wasm.zst", encoder.EncodeAll(binary, nil), 0o644),
		os.WriteFile(base+".digest", []byte(wasm.Digest(binary)+" "+origin+"\n"), 0o644),
	)
}

// compare checks both files of an embedded module against a fresh build.
func compare(base string, binary []byte, origin string) error {
	line, err := os.ReadFile(base + ".digest")
	if err != nil {
		return err
	}
	compressed, err := os.ReadFile(base + ".wasm.zst")
	if err != nil {
		return err
	}
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		return err
	}
	defer decoder.Close()
	stored, err := decoder.DecodeAll(compressed, nil)
	if err != nil {
		return err
	}
	digest, builtWith, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
	switch {
	case bytes.Equal(stored, binary) && digest == wasm.Digest(binary):
		return nil
	case builtWith != origin:
		return fmt.Errorf("the embedded module is from %s, and must be from %s: run `go generate ./tools`", builtWith, origin)
	}
	return errors.New("the embedded module does not match its source: run `go generate ./tools`")
}
