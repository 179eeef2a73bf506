package wasi

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

type patient struct{}

func (patient) Poll()               {}
func (patient) Sleep(time.Duration) {}

const space = 300

// paths are at multiples of 16 in the memory of a script.
var paths = []string{"out/a", "out/d", "out/d/e", "in/x", "in/y", "../x", "out/../in/x", "out", "/out/b", "a", ".", "out/d/../c"}

// play makes the calls that script encodes, with arguments that are mostly plausible. It returns the
// bytes that they left in /out.
func play(t *testing.T, script []byte) (written int) {
	names, input := slices.Sorted(maps.Keys(Funcs)), []byte("input")
	tree := NewTree(space)
	tree.AddFolder("in", false)
	tree.AddFolder("out", true)
	if err := tree.AddFile("in/x", input); err != nil {
		t.Fatal(err)
	}
	system, memory := &System{Caller: patient{}, Stdout: Stream{Limit: 10}}, make(Memory, 1024)
	system.Mount(tree)
	next := func() (b uint64) {
		if len(script) > 0 {
			b, script = uint64(script[0]), script[1:]
		}
		return b
	}
	for len(script) > 0 {
		for i, path := range paths {
			copy(memory[16*i:], path)
		}
		memory.put64(512, 100<<32) // A vector of 100 bytes.
		name := names[next()%uint64(len(names))]
		params, _, _ := strings.Cut(Funcs[name].Signature, ":")
		args := make([]uint64, len(params))
		for i := range args {
			b := next()
			args[i] = []uint64{b / 8 % 8, b / 8 % 8, 3, 1, 512, 600 + b, 1<<32 - 1, 1<<64 - 1 - b/8}[b%8]
			if params[i] == 'i' {
				args[i] = uint64(uint32(args[i]))
			}
		}
		for _, at := range map[string][]int{"path_open": {2}, "path_rename": {1, 4}, "path_create_directory": {1}, "path_unlink_file": {1}, "path_remove_directory": {1}}[name] {
			pick := next() % uint64(len(paths))
			args[0], args[at], args[at+1] = 3, 16*pick, uint64(len(paths[pick]))
		}
		func() {
			defer func() {
				if err, _ := recover().(error); err != nil && !errors.Is(err, ErrAddress) && !errors.As(err, new(Exit)) {
					t.Fatalf("%s%v: %v", name, args, err)
				}
			}()
			Funcs[name].Call(system, memory, args)
		}()
	}
	for _, data := range tree.Files("out", 4096) {
		written += len(data)
	}
	inputs := maps.Collect(tree.Files("in", 4096))
	if written > space || len(system.Stdout.Bytes) > 10 || len(tree.root.children) != 2 || len(inputs) != 1 || string(inputs["x"])+string(input) != "inputinput" {
		t.Fatalf("%d bytes written, %d printed, %d folders, and the inputs %q", written, len(system.Stdout.Bytes), len(tree.root.children), inputs)
	}
	return written
}

func TestAnyCallsKeepToTheTreesRules(t *testing.T) {
	source, script, written := rand.NewChaCha8([32]byte{3}), make([]byte, 20_000), 0
	for range 100 {
		_, _ = source.Read(script)
		written += play(t, script)
	}
	if written == 0 {
		t.Error("no script wrote a file, so they show little")
	}
}

func FuzzCalls(f *testing.F) {
	script := make([]byte, 2000)
	_, _ = rand.NewChaCha8([32]byte{4}).Read(script)
	f.Add(script)
	f.Fuzz(func(t *testing.T, script []byte) { play(t, script) })
}
