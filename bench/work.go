package bench

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/guest/sdk"
	"github.com/cordon/cordon/guest/sdk/sdktest"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
	"github.com/cordon/cordon/tools/text/parser"
	"github.com/cordon/cordon/wasm"
)

//go:generate wat2wasm -o work.wasm work.wat

//go:embed work.wasm
var workBinary []byte

// Output is what a call gave, in pieces that every tier must repeat.
type Output [][]byte

// Work is one thing to measure.
type Work struct {
	Name string
	// Do makes one call.
	Do func(context.Context, *Host, runtime.Tier) (Output, error)
	// Bare does the same with no sandbox. It is nil for the user's own work, which is untrusted.
	Bare func() (Output, error)
}

// Standard returns the built-in work. All its input is generated, and so internal.
func Standard() []Work {
	module := wasm.NewModule("work", workBinary)
	const rounds = 20_000_000
	noOp := runtime.Job{Module: module, Files: []runtime.File{internal("empty", nil)}}
	cpu := runtime.Job{Module: module, Files: []runtime.File{internal("rounds", binary.LittleEndian.AppendUint64(nil, rounds))}}
	return []Work{
		{"no-op", dispatch(func(*Host, runtime.Tier) runtime.Job { return noOp }), func() (Output, error) { return Output{nil}, nil }},
		parse("small-parse", Table(1000)),
		{"cpu", dispatch(func(*Host, runtime.Tier) runtime.Job { return cpu }), func() (Output, error) { return Output{shuffle(rounds)}, nil }},
		copyFiles(module),
		parse("large-parse", Table(4<<20)),
	}
}

func internal(name string, data []byte) runtime.File {
	return runtime.File{Key: name, Name: name, Origin: runtime.Internal, Data: data}
}

func dispatch(plan func(*Host, runtime.Tier) runtime.Job) func(context.Context, *Host, runtime.Tier) (Output, error) {
	return func(ctx context.Context, host *Host, tier runtime.Tier) (Output, error) {
		call := plan(host, tier)
		call.Tool, call.Tier = "bench", tier
		result, err := host.Dispatcher.Run(ctx, &call)
		if err != nil {
			return nil, err
		}
		if result.ExitCode != 0 {
			return nil, fmt.Errorf("the command exited with status %d: %.200s", result.ExitCode, result.Stderr)
		}
		output := Output{result.Stdout}
		if result.Reply != nil {
			output[0] = result.Reply.Text
		}
		slices.SortFunc(result.Files, func(a, b runtime.File) int { return strings.Compare(a.Name, b.Name) })
		for _, file := range result.Files {
			output = append(output, []byte(file.Name), file.Data)
		}
		return output, nil
	}
}

// Table returns a CSV file of just over size bytes.
func Table(size int) []byte {
	out := []byte("id,pier,depth,tide,note\n")
	for i := 0; len(out) < size; i++ {
		out = fmt.Appendf(out, "%d,\"Pier %d, north\",%d.%02d,low|high,sounded at hour %d\n", i, i*7%113, i%9, i%97, i%24)
	}
	return out
}

func parse(name string, table []byte) Work {
	file, args := internal("table.csv", table), json.RawMessage(`{"document": "document"}`)
	file.Key = string(sdk.DocumentKey)
	return Work{
		Name: name,
		Do: dispatch(func(host *Host, _ runtime.Tier) runtime.Job {
			return runtime.Job{Call: runtime.Call{Args: args}, Module: host.Parser, Files: []runtime.File{file}}
		}),
		Bare: func() (Output, error) {
			reply, err := sdktest.Parse(parser.Parse, file.Name, table, nil)
			if err != nil {
				return nil, err
			}
			return Output{reply.Text}, nil
		},
	}
}

// shuffle steps a xorshift generator.
func shuffle(rounds uint64) []byte {
	x := rounds
	for range rounds {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return binary.LittleEndian.AppendUint64(nil, x)
}

// copyFiles takes 128 files of 64 KiB in and out again, with system calls where the tier has them.
func copyFiles(module *runtime.Module) Work {
	noise, files := rand.NewChaCha8([32]byte{}), make([]runtime.File, 128)
	for i := range files {
		files[i] = internal(fmt.Sprintf("%c%c", 'a'+i/16, 'a'+i%16), make([]byte, 64<<10))
		_, _ = noise.Read(files[i].Data) // It never fails.
	}
	return Work{
		Name: "io",
		Do: dispatch(func(_ *Host, tier runtime.Tier) runtime.Job {
			if tier == runtime.Wasm {
				return runtime.Job{Module: module, Files: files}
			}
			return runtime.Job{Call: runtime.Call{Command: &runtime.Command{Image: image.Tools, Argv: []string{"cp", "-r", runtime.InputDir + "/.", runtime.OutputDir}}}, Files: files}
		}),
		Bare: func() (Output, error) {
			output := Output{nil}
			for _, file := range files {
				output = append(output, []byte(file.Name), bytes.Clone(file.Data))
			}
			return output, nil
		},
	}
}

// Own returns the user's work: whatever call makes of a host's toolbox.
func Own(name string, call func(context.Context, *toolbox.Toolbox, toolbox.Request) (*toolbox.Reply, error)) Work {
	return Work{Name: name, Do: func(ctx context.Context, host *Host, tier runtime.Tier) (Output, error) {
		reply, err := call(ctx, host.Toolbox, toolbox.Request{Tier: tier, Whole: true})
		if err != nil {
			return nil, err
		}
		if reply.Error != nil {
			return nil, reply.Error
		}
		output := Output{reply.Value}
		if reply.Text != nil {
			output = append(output, []byte(*reply.Text))
		}
		if reply.Process != nil {
			output = append(output, fmt.Append(nil, reply.ExitCode), []byte(reply.Stdout))
		}
		for _, file := range reply.Files {
			output = append(output, []byte(file.Name), file.Data)
		}
		return output, nil
	}}
}
