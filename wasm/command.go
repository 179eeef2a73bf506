package wasm

import (
	"errors"
	"fmt"
	"path"

	"github.com/cordon/cordon/guest/omitted"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/wasi"
)

// serveCommand runs a WASI command over a tree of files in memory.
func (e *execution) serveCommand() (*runtime.Result, error) {
	call, system := e.call, &e.system
	tree, err := newTree(call)
	if err != nil {
		return nil, err
	}
	system.Mount(tree)
	system.Args, system.Env = append([]string{call.Module.Name}, call.WASI.Argv...), call.WASI.Env
	if call.Stdin != nil {
		system.Stdin = call.Stdin.Data
	}
	system.Stdout.Limit, system.Stderr.Limit = int64(call.Limits.Output), int64(call.Limits.Output)

	if err = e.initialise(); err == nil {
		err = e.enter(startExport)
	}
	status, exited := errors.AsType[wasi.Exit](err)
	if err != nil && (!exited || status != 0 && e.starved) {
		return nil, e.explain(err)
	}
	result := &runtime.Result{
		Stdout: system.Stdout.Bytes, Stderr: system.Stderr.Bytes, Truncated: system.Stdout.Truncated || system.Stderr.Truncated,
		ExitCode: int(int32(status)),
	}
	if tree.Full {
		result.Warnings = append(result.Warnings, fmt.Sprintf("%s filled its %s of disk, or made %d files: write less, or raise limits.disk",
			call.Tool, call.Limits.Disk, wasi.MaxEntries))
	}
	var left omitted.Files
	for name, data := range tree.Files(path.Base(runtime.OutputDir), wire.MaxName) {
		switch {
		case wire.CheckName(name) != nil:
			left.BadName(name)
		case len(result.Files) == call.Limits.Files:
			left.TooMany(name, call.Limits.Files)
		default:
			result.Files = append(result.Files, runtime.File{Name: name, Origin: runtime.External, Data: data})
		}
	}
	result.Lost = left.Lost()
	var leftovers []string
	for name := range tree.Files(path.Base(runtime.WorkDir), wire.MaxName) {
		leftovers = append(leftovers, name)
	}
	if warning := omitted.Leftovers(leftovers); warning != "" {
		result.Warnings = append(result.Warnings, warning)
	}
	return result, nil
}

func newTree(call *runtime.Job) (*wasi.Tree, error) {
	tree, inputs := wasi.NewTree(int64(call.Limits.Disk)), path.Base(runtime.InputDir)
	tree.AddFolder(inputs, false)
	for _, folder := range []string{runtime.OutputDir, runtime.WorkDir, "/tmp"} {
		tree.AddFolder(path.Base(folder), true)
	}
	for _, file := range call.Files {
		err := wire.CheckName(file.Name)
		if err == nil {
			err = tree.AddFile(inputs+"/"+file.Name, file.Data)
		}
		if err != nil {
			return nil, runtime.Errorf(runtime.ErrInvalidInput, "%w: rename the file", err)
		}
	}
	return tree, nil
}
