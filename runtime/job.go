package runtime

import (
	"context"
	"io"
	"net"
	"net/http"
	"slices"
)

// Job is a [Call] with what it draws on at this machine. The dispatcher sets the Call's Digest, Inputs
// and Networked from the other fields. Sandboxes do not change a Job.
type Job struct {
	Call

	// Module is the code of the Wasm form.
	Module *Module
	// Files are the read-only inputs.
	Files []File
	// Mounts are host folders that a Command sees read-only. Only [Container] and [GVisor] offer them.
	Mounts []Mount
	// Stdin is the standard input of a Command or a WASI command; nil is an empty one. A Command may have
	// a Stream in its place, which may outlast the program.
	Stdin  *File
	Stream io.Reader
	// Stdout, when set, receives a Command's output as it comes, in place of [Result.Stdout] and its limit.
	Stdout io.Writer
	// Echo, when set, receives the start of what [Result.Stdout] and [Result.Stderr] will hold, in whole
	// characters, as it comes. It must not block.
	Echo func(Stream, string)
	// Progress, when set, receives the tool's reports. The message is untrusted text.
	Progress func(done, total int64, message string)

	// Gateway sets Network once the call is admitted. Network is the sandbox's only way out; nil means none.
	Gateway Gateway
	Network Network
	// Clock, when set, is the one by which [Limits.Timeout] runs out.
	Clock *Clock
}

// Stream is one of a Command's two outputs.
type Stream int

// The streams.
const (
	Stdout Stream = iota
	Stderr
)

// File is a file that enters or leaves a sandbox.
type File struct {
	// Key is how a Module asks for an input: the argument's name, or "name.N" for an item of a list.
	Key string
	// Name is a relative, slash-separated path. A Command finds the file at [InputDir]/Name.
	Name   string
	Origin Origin
	Data   []byte
	// Read, when set, replaces Data once the call is admitted, so that a call that waits holds no file.
	// Until then Data has at most the first bytes, and Size is what to expect.
	Read func() ([]byte, error)
	Size Size
}

// Len returns the size of the content, whether or not it has been read.
func (f File) Len() Size {
	if f.Read != nil {
		return f.Size
	}
	return Size(len(f.Data))
}

// Load returns the file with its content in Data.
func (f File) Load() (_ File, err error) {
	if read := f.Read; read != nil {
		f.Read = nil
		f.Data, err = read()
	}
	return f, err
}

// Module is a WebAssembly program that follows the tool ABI, or a WASI preview 1 command.
type Module struct {
	// Name identifies the module in messages.
	Name string
	// Digest identifies the bytes that Load returns, so that a compiled module is found without them.
	Digest string
	// Load returns the Wasm binary.
	Load func() ([]byte, error)
	// Compiled, when set, returns the host's native code for the module, which a higher tier hands
	// to its guest. Otherwise the guest compiles the module for every call.
	Compiled func(context.Context) ([]byte, error)
	// Libraries are modules whose exports this one imports, each under its Name. Every call gets a
	// fresh instance of each, with a memory of its own.
	Libraries []*Module
}

// Mount shows a host folder to a Command, read-only.
type Mount struct {
	// Source is the folder's absolute path on the host; Target is its path in the sandbox.
	Source, Target string
	Origin         Origin
}

// Gateway gives a job its Network. The outcome then goes through end, which closes the Network and
// keeps secrets out of what it returns.
type Gateway func(*Job) (end func(*Result, error) (*Result, error), err error)

// Network is one call's view of the broker: the requests that its grants allow, and no others.
type Network interface {
	// RoundTripper carries one request from a Module.
	http.RoundTripper
	// ServeProxy speaks the HTTP proxy protocol on a connection from a Command, until either side
	// or ctx ends. It closes conn.
	ServeProxy(ctx context.Context, conn net.Conn)
	// CACert returns the PEM certificate that the sandbox must trust for HTTPS through the proxy.
	CACert() []byte
	// Env returns NAME=placeholder pairs that stand for the call's secrets.
	Env() []string
}

// describe brings the Call in line with the rest of the job.
func (j *Job) describe() {
	j.Digest, j.Networked, j.Inputs = "", j.Gateway != nil || j.Network != nil, nil
	if j.Module != nil {
		j.Digest = j.Module.Digest
	}
	for _, file := range j.Files {
		j.Inputs = append(j.Inputs, Input{FileInput, file.Key, file.Name, file.Origin, file.Len()})
	}
	for _, mount := range j.Mounts {
		j.Inputs = append(j.Inputs, Input{Kind: FolderInput, Name: mount.Target, Origin: mount.Origin})
	}
	if j.Stdin != nil {
		j.Inputs = append(j.Inputs, Input{Kind: StdinInput, Origin: External, Size: j.Stdin.Len()})
	} else if j.Stream != nil {
		j.Inputs = append(j.Inputs, Input{Kind: StdinInput, Origin: External})
	}
}

// load reads the files, and checks them again, since they may have grown while the call waited.
func (j *Job) load() (err error) {
	j.Files = slices.Clone(j.Files)
	for i, file := range j.Files {
		if j.Files[i], err = file.Load(); err != nil {
			return err
		}
		if j.Files[i].Len() > file.Len() {
			if j.describe(); j.check() != nil {
				return j.check()
			}
		}
	}
	if j.Stdin != nil {
		stdin, err := j.Stdin.Load()
		j.Stdin = &stdin
		return err
	}
	return nil
}

// inMemory returns the bytes that the job holds while it waits.
func (j *Job) inMemory() Size {
	size := len(j.Args)
	for _, file := range j.Files {
		size += len(file.Data)
	}
	if j.Stdin != nil {
		size += len(j.Stdin.Data)
	}
	if j.Command != nil {
		size += len(j.Command.Source)
	}
	return Size(size)
}
