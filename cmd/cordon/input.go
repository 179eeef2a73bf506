package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/roots"
)

// readOperand reads a file that the user named, which needs no root; "-" is stdin. It is external
// unless it lies under an internal root.
func (h *host) readOperand(ctx context.Context, path string, limit runtime.Size) (runtime.File, error) {
	type outcome struct {
		file runtime.File
		err  error
	}
	// A pipe or a terminal may never end, and an interrupt must still be heard.
	read := make(chan outcome, 1)
	go func() {
		file, err := h.readNamed(path, limit)
		read <- outcome{file, err}
	}()
	select {
	case done := <-read:
		return done.file, done.err
	case <-ctx.Done():
		return runtime.File{}, ctx.Err()
	}
}

func (h *host) readNamed(path string, limit runtime.Size) (file runtime.File, err error) {
	file = runtime.File{Name: filepath.Base(path), Origin: runtime.External}
	if path == "-" {
		file.Name = "stdin"
		file.Data, err = roots.ReadAll(os.Stdin, 0, "stdin", limit)
		return file, err
	}
	if absolute, err := filepath.Abs(path); err == nil {
		if place, err := h.tools.Roots.Find(absolute); err == nil && !place.IsDir() {
			if file, err = place.File(limit); err != nil {
				return file, err
			}
			return file.Load()
		}
	}
	opened, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file, runtime.Errorf(runtime.ErrInvalidInput, "%s does not exist", path)
	} else if err != nil {
		return file, runtime.Errorf(runtime.ErrInvalidInput, "%w", err)
	}
	defer func() { _ = opened.Close() }()
	info, err := opened.Stat()
	if err != nil {
		return file, err
	}
	if info.IsDir() {
		return file, runtime.Errorf(runtime.ErrInvalidInput, "%s is a folder: name the files in it, as in %s", path, filepath.Join(path, "*"))
	}
	file.Data, err = roots.ReadAll(opened, info.Size(), path, limit)
	return file, err
}
