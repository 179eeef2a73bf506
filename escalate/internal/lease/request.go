package lease

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
)

// newRequest describes the call, and places a Command's files when the tier shows them by a mount.
func (l *lease) newRequest(ctx context.Context, call *runtime.Job) (request *channel.Request, err error) {
	request = &channel.Request{Tool: call.Tool}
	limits := call.Limits
	if call.Clock != nil {
		limits.Timeout = untilTimeUp
	}
	if request.Limits, err = json.Marshal(limits); err != nil {
		return nil, err
	}
	if call.Network != nil {
		request.Network = &channel.Network{CACert: call.Network.CACert(), Env: call.Network.Env()}
	}
	for _, file := range call.Files {
		request.Files = append(request.Files, channel.File{Key: file.Key, Name: file.Name, Data: file.Data})
	}
	if call.Module != nil {
		request.Args, request.Argv, request.Env = call.Args, channel.Bytes(call.WASI.Argv), channel.Bytes(call.WASI.Env)
		if call.Stdin != nil {
			request.Stdin = call.Stdin.Data
		}
		request.Module, err = describeModule(ctx, call.Module)
		return request, err
	}
	if request.Command, err = describeCommand(call); err != nil {
		return nil, err
	}
	request.Command.Unheard = l.unheard
	request.Argv, request.Env = channel.Bytes(call.Command.Argv), channel.Bytes(call.Command.Env)
	taken := names{}
	for _, file := range call.Files {
		if err := errors.Join(wire.CheckName(file.Name), taken.claim(file.Name)); err != nil {
			return nil, runtime.Errorf(runtime.ErrInvalidInput, "%w: rename one of the inputs", err)
		}
	}
	if l.inputDir != "" {
		request.Files = nil
		if err := writeInputs(l.inputDir, call.Files); err != nil {
			return nil, runtime.Errorf(runtime.ErrToolFailed, "handing the input files to the sandbox: %w", err)
		}
	}
	return request, nil
}

func describeCommand(call *runtime.Job) (*channel.Command, error) {
	command := call.Command
	if command == nil || command.Language == "" && len(command.Argv) == 0 {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "%s names no program to run", call.Tool)
	}
	if slices.ContainsFunc(slices.Concat(command.Argv, command.Env), func(s string) bool { return strings.Contains(s, "\x00") }) {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "an argument of %s holds a NUL character, which no program can receive: remove it", call.Tool)
	}
	return &channel.Command{
		Image: cmp.Or(command.Image, "default"), Language: command.Language, Source: []byte(command.Source),
		Stdin: call.Stdin != nil || call.Stream != nil, Stdout: call.Stdout != nil, Session: call.Session != "",
	}, nil
}

func describeModule(ctx context.Context, module *runtime.Module) (*channel.Module, error) {
	binary, err := module.Load()
	if err != nil {
		return nil, runtime.Errorf(runtime.ErrToolFailed, "loading the module %s: %w", module.Name, err)
	}
	described := &channel.Module{Name: module.Name, Digest: module.Digest, Binary: binary}
	if module.Compiled != nil {
		described.Compiled, _ = module.Compiled(ctx) // Without it the guest compiles, and reports any fault.
	}
	for _, library := range module.Libraries {
		next, err := describeModule(ctx, library)
		if err != nil {
			return nil, err
		}
		described.Libraries = append(described.Libraries, next)
	}
	return described, nil
}

// writeInputs replaces the previous execution's files. It sets each mode outright: the sandbox's user
// is not this one, whatever the umask is.
func writeInputs(dir string, files []runtime.File) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	old, err := os.ReadDir(dir)
	for _, entry := range old {
		err = errors.Join(err, root.RemoveAll(entry.Name()))
	}
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := root.MkdirAll(path.Dir(file.Name), 0o755); err != nil {
			return err
		}
		err := errors.Join(root.WriteFile(file.Name, file.Data, 0o444), root.Chmod(file.Name, 0o444))
		for parent := path.Dir(file.Name); parent != "." && err == nil; parent = path.Dir(parent) {
			err = root.Chmod(parent, 0o755)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sendRequest(conn io.Writer, request *channel.Request) error {
	buffered := bufio.NewWriterSize(conn, 16<<10)
	if err := channel.WriteJSON(buffered, request); err != nil {
		return err
	}
	for _, blob := range request.Blobs() {
		if err := channel.WriteBlob(buffered, *blob); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// names holds the paths of a folder's content, and says for each whether it is a file.
type names map[string]bool

// claim adds a file, unless it could not be in one folder with those before it.
func (n names) claim(name string) error {
	_, clash := n[name]
	n[name] = true
	for parent := path.Dir(name); parent != "." && parent != "/" && !clash; parent = path.Dir(parent) {
		clash, n[parent] = n[parent], false
	}
	if clash {
		return runtime.Errorf(runtime.ErrInvalidInput, "the file name %q clashes with another", name)
	}
	return nil
}
