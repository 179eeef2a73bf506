package guard

import (
	"encoding/json"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

// script is one file of the WebAssembly specification's tests, as wazero's source carries them.
type script struct {
	Commands []struct {
		Type, Filename string
		Action         struct {
			Type, Module, Field string
			Args                []struct {
				Type     string
				LaneType string `json:"lane_type"`
				Value    json.RawMessage
			}
		}
	}
}

func specScripts(t testing.TB) (scripts []string) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/tetratelabs/wazero").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, suite := range []string{"v2", "tail-call", "extended-const", "exception-handling"} {
		found, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "internal/integration_test/spectest", suite, "testdata/*.json"))
		if scripts = append(scripts, found...); len(found) == 0 {
			t.Fatalf("wazero's source has no %s suite", suite)
		}
	}
	return scripts
}

// words returns an argument as wazero takes it.
func words(kind, laneType string, value json.RawMessage) []uint64 {
	var lanes []string
	if json.Unmarshal(value, &lanes) != nil {
		number, err := strconv.ParseUint(strings.Trim(string(value), `"`), 10, 64)
		if kind == "externref" && err == nil {
			number++ // Zero is null.
		}
		return []uint64{number}
	}
	vector := make([]uint64, 2)
	width, _ := strconv.Atoi(laneType[1:])
	for i, lane := range lanes {
		number, _ := strconv.ParseUint(lane, 10, 64)
		vector[i*width/64] |= number << (i * width % 64)
	}
	return vector
}

func TestEveryInstructionGivesTheSameResults(t *testing.T) {
	seen, calls := map[bin.Op]bool{}, 0
	for _, path := range specScripts(t) {
		t.Run(filepath.Base(path), func(t *testing.T) { calls += runScript(t, path, seen) })
	}
	t.Logf("%d calls, over %d instructions", calls, len(seen))
	r := newRig(t, wazero.NewRuntimeConfigInterpreter())
	for _, page := range []bin.Op{0, 0xfc00, 0xfd00} {
		for op := page; op <= page|0xff; op++ {
			if seen[op] || !op.Known() {
				continue
			}
			// The vector page has gaps. After unreachable, any real instruction finds its operands.
			m := &bin.Module{Names: map[uint32]string{}}
			m.AddFunc("f", bin.FuncType{}, nil, []bin.Instr{bin.Do(bin.Unreachable), bin.Do(op), bin.Do(bin.Unreachable)})
			if _, err := r.plain(m.Encode()); page != 0xfd00 || err == nil {
				t.Errorf("no module that ran has the instruction %#x", op)
			}
		}
	}
}

func runScript(t *testing.T, path string, seen map[bin.Op]bool) (calls int) {
	var s script
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &s) != nil {
		t.Fatalf("cannot read the script: %v", err)
	}
	r := newRig(t, wazero.NewRuntimeConfig())
	r.ticksLeft = math.MaxInt
	for i, command := range s.Commands {
		if command.Type != "module" {
			continue
		}
		binary, _ := os.ReadFile(filepath.Join(filepath.Dir(path), command.Filename))
		original, err := r.plain(binary)
		if err != nil {
			continue // It imports from the suite's other modules.
		}
		guarded, err := r.guarded(binary, Options{Profile: i%2 == 1, everyProcessor: true})
		if err != nil {
			// wazero reads a group of types, as the one piece of that proposal.
			if !strings.Contains(err.Error(), "garbage collection is off") {
				t.Errorf("%s: %v", command.Filename, err)
			}
			continue
		}
		for _, next := range s.Commands[i+1:] {
			if next.Type == "module" {
				break
			}
			if action := next.Action; action.Type == "invoke" && action.Module == "" && next.Type != "assert_exhaustion" {
				var args []uint64
				for _, arg := range action.Args {
					args = append(args, words(arg.Type, arg.LaneType, arg.Value)...)
				}
				sameCall(t, original, guarded, action.Field, args)
				calls++
			}
		}
		sameMemory(t, binary, original, guarded)
		m, _ := bin.Decode(binary)
		for i := range m.Funcs {
			instrs, _ := m.Instrs(nil, &m.Funcs[i])
			for _, in := range instrs {
				seen[in.Op] = true
			}
		}
		_, _ = original.Close(t.Context()), guarded.Close(t.Context())
	}
	return calls
}
