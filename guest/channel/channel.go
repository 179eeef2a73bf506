// Package channel is the protocol between the host and the agent in a container or a VM. Both ends
// come from one cordon binary, so the protocol is private and may change with any release.
//
// One connection serves one lease, and carries yamux streams that the host opens. On the first:
//
//  1. The host sends an empty [Request], and the agent answers with a [Ready] frame of package wire.
//     That brings the code which reads one into memory, while no call waits for it.
//  2. The host sends a [Request], then each input, as blobs (see [WriteBlob]).
//  3. The agent sends [Started], [Exited], the reply's frames and [Done], in that order. The next
//     Request may follow. Before that, the host may send one that only has Interrupt or TimeUp.
//
// Every other stream belongs to one execution: one for a Command that streams its standard input or
// output, and one for each [Connect].
package channel

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/cordon/cordon/guest/wire"
)

// Version is the payload of a [Ready] frame.
const Version = "cordon-agent/4"

// The agent's frames. They are lower case, and those of a tool's reply upper case.
const (
	// Ready says that the agent waits for its first request.
	Ready wire.Kind = 'r'
	// Started says that the tool's own time begins.
	Started wire.Kind = 's'
	// Stdout and Stderr hold the next piece of the tool's output.
	Stdout wire.Kind = 'o'
	Stderr wire.Kind = 'e'
	// Connect asks for a stream to the broker: a Command's to the HTTP proxy, or a Module's for one [FetchRequest].
	Connect wire.Kind = 'c'
	// Exited holds an [Exit] as JSON.
	Exited wire.Kind = 'x'
	// Lost says why some output files were left out. It follows those that were not.
	Lost wire.Kind = 'l'
	// Done ends the execution, and its streams.
	Done wire.Kind = 'z'
)

// AgentThreads is how many threads the agent may hold, on top of the tool's.
const AgentThreads = 24

// MaxValue bounds the bytes of a Command's last expression.
const MaxValue = 64 << 10

// Request describes one execution. Exactly one of Command and Module is set.
type Request struct {
	// Interrupt asks to stop the execution under way, if there still is one. It has no answer of its own.
	// TimeUp likewise says that the execution has reached its time limit, by the host's clock.
	Interrupt, TimeUp bool `json:",omitempty"`

	Tool string
	// Limits are the host's runtime.Limits.
	Limits  json.RawMessage
	Command *Command `json:",omitempty"`
	Module  *Module  `json:",omitempty"`
	// Argv and Env are those of a Command or a WASI command. Byte slices hold what need not be UTF-8.
	Argv, Env [][]byte
	// Args is a Module's JSON object, and Stdin a WASI command's input.
	Args    []byte   `json:",omitempty"`
	Stdin   []byte   `json:"-"`
	Files   []File   `json:",omitempty"`
	Network *Network `json:",omitempty"`
}

// Command is a program to run.
type Command struct {
	Image, Language string
	Source          []byte
	// Stdin says that the host feeds the standard input through the Command's stream. Stdout says that
	// the output goes there too, without a limit, and not in frames.
	Stdin, Stdout bool
	// Session keeps the interpreter, the processes and the files for the lease's next Command.
	// Unheard says that the previous one's result reached nobody.
	Session, Unheard bool
}

// Module is a Wasm program to run.
type Module struct {
	Name, Digest string
	Libraries    []*Module
	// Compiled is the host's native code for the module. It may be empty.
	Binary, Compiled []byte `json:"-"`
}

// Blobs lists the fields that follow the request as blobs.
func (r *Request) Blobs() []*[]byte {
	blobs := r.Module.Blobs()
	if r.Module != nil {
		blobs = append(blobs, &r.Stdin)
	}
	for i := range r.Files {
		blobs = append(blobs, &r.Files[i].Data)
	}
	return blobs
}

// Blobs lists the code of the module and of its libraries.
func (m *Module) Blobs() []*[]byte {
	if m == nil {
		return nil
	}
	blobs := []*[]byte{&m.Binary, &m.Compiled}
	for _, library := range m.Libraries {
		blobs = append(blobs, library.Blobs()...)
	}
	return blobs
}

// File is an input.
type File struct {
	Key, Name string
	Data      []byte `json:"-"`
}

// Network says that the host answers [Connect].
type Network struct {
	CACert []byte
	Env    []string
}

// Exit is how the tool ended.
type Exit struct {
	Code                  int
	TimedOut, OutOfMemory bool
	// Reply says that the frames that follow are a Module's reply, not only files and warnings.
	Reply bool
	// Truncated says that a WASI command's output was cut.
	Truncated  bool
	PeakMemory int64
	// Took is a session's running time. Its frames may come together, so the host cannot tell.
	Took time.Duration `json:",omitempty"`
	// Fault is set when there is no result.
	Fault *Fault `json:",omitempty"`
}

// Fault is an error on its way across the channel.
type Fault struct{ Code, Message, Cause string }

func (f *Fault) Error() string { return f.Message }

// FetchRequest starts a Module's stream. Length bytes of body follow it.
type FetchRequest struct {
	Method, URL string
	Header      http.Header
	Length      int64
}

// FetchResponse answers a [FetchRequest]. Unless it has a Fault, the body follows as blobs, up to an
// empty one, and then another FetchResponse, whose Fault says why the body broke off.
type FetchResponse struct {
	Status int
	Header http.Header
	Length int64
	Fault  *Fault
}

// WriteBlob writes data after its length, a little-endian uint64.
func WriteBlob(w io.Writer, data []byte) error {
	if _, err := w.Write(binary.LittleEndian.AppendUint64(nil, uint64(len(data)))); err != nil {
		return err
	}
	// yamux copies as much of one write as the peer claims to have room for.
	for piece := range slices.Chunk(data, 128<<10) {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// OpenBlob returns the content of the next blob, which must not be longer than limit.
func OpenBlob(r io.Reader, limit int64) (*io.LimitedReader, error) {
	var header [8]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint64(header[:])
	if size > uint64(limit) {
		return nil, fmt.Errorf("%w: a blob of %d bytes, and the limit is %d", wire.ErrMalformed, size, limit)
	}
	return &io.LimitedReader{R: r, N: int64(size)}, nil
}

// ReadBlob reads the whole of the next blob.
func ReadBlob(r io.Reader, limit int64) ([]byte, error) {
	blob, err := OpenBlob(r, limit)
	if err != nil {
		return nil, err
	}
	data := make([]byte, blob.N)
	_, err = io.ReadFull(blob, data)
	return data, err
}

// WriteJSON writes value as a blob.
func WriteJSON(w io.Writer, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WriteBlob(w, data)
}

// ReadJSON reads a blob into value.
func ReadJSON(r io.Reader, limit int64, value any) error {
	data, err := ReadBlob(r, limit)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// Bytes converts strings for a [Request].
func Bytes(texts []string) [][]byte {
	all := make([][]byte, len(texts))
	for i, text := range texts {
		all[i] = []byte(text)
	}
	return all
}

// Strings undoes [Bytes].
func Strings(all [][]byte) []string {
	texts := make([]string, len(all))
	for i, text := range all {
		texts[i] = string(text)
	}
	return texts
}
