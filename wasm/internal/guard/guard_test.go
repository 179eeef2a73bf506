package guard

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tetratelabs/wazero"

	"github.com/cordon/cordon/internal/testenv"
	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

func TestLongCopiesAndFillsAreUnchanged(t *testing.T) {
	binary := testenv.Assemble(t, `(memory 8)
		(func (export "copy") (param i32 i32 i32) (memory.copy (local.get 0) (local.get 1) (local.get 2)))
		(func (export "fill") (param i32 i32 i32) (memory.fill (local.get 0) (local.get 1) (local.get 2)))`)
	r := newRig(t, wazero.NewRuntimeConfig())
	r.ticksLeft = math.MaxInt
	original, _ := r.plain(binary)
	guarded, err := r.guarded(binary, Options{})
	if err != nil {
		t.Fatal(err)
	}
	source := rand.NewChaCha8([32]byte{1})
	random, noise := rand.New(source), make([]byte, 8*bin.PageSize)
	nearAnEdge := func() uint64 {
		edges := []int{0, smallBulk, bulkChunk, 2 * bulkChunk, 5 * bulkChunk, len(noise), random.IntN(len(noise))}
		return uint64(uint32(edges[random.IntN(len(edges))] + random.IntN(3) - 1))
	}
	for i := range 600 {
		_, _ = source.Read(noise)
		original.Memory().Write(0, noise)
		guarded.Memory().Write(0, noise)
		sameCall(t, original, guarded, []string{"copy", "copy", "fill"}[i%3], []uint64{nearAnEdge(), nearAnEdge(), nearAnEdge()})
		sameMemory(t, binary, original, guarded)
	}
}

// endless has each way of running without end, or for long between loops. None would stop by itself.
var endless = map[string]string{
	"a loop":                 `(func (export "f") (loop (br 0)))`,
	"a loop with parameters": `(func (export "f") (i32.const 1) (loop (param i32) (br 0)))`,
	"a branch table":         `(func (export "f") (loop (block (br_table 0 1 (i32.const 5)))))`,
	"a tail call":            `(func $f (export "f") (return_call $f))`,
	"an indirect tail call":  `(table funcref (elem $f)) (func $f (export "f") (return_call_indirect (i32.const 0)))`,
	"indirect recursion": `(table funcref (elem $g)) (func (export "f") (call $g (i32.const 99)))
		(func $g (param i32) (if (local.get 0) (then
			(call_indirect (param i32) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0))
			(call_indirect (param i32) (i32.sub (local.get 0) (i32.const 1)) (i32.const 0)))))`,
	"one long fill":    `(memory 16000) (func (export "f") (memory.fill (i32.const 0) (i32.const 0) (i32.const 1000000000)))`,
	"one long copy":    `(memory 16000) (func (export "f") (memory.copy (i32.const 1) (i32.const 0) (i32.const 1000000000)))`,
	"one long run":     `(global (mut i32) (i32.const 0)) (func (export "f")` + strings.Repeat(" (global.set 0 (global.get 0))", 200*maxRun) + `)`,
	"a start function": `(func $s (loop (br 0))) (start $s)`,
}

func TestTheHostCanStopAnything(t *testing.T) {
	for name, text := range endless {
		t.Run(name, func(t *testing.T) {
			// The interpreter can be preempted, so a missing check ends at the test's time-out.
			r := newRig(t, wazero.NewRuntimeConfigInterpreter())
			r.ticksLeft = 100
			instance, err := r.guarded(testenv.Assemble(t, text), Options{})
			if err == nil {
				_, err = instance.ExportedFunction("f").Call(t.Context())
			}
			if r.ticksLeft >= 0 {
				t.Errorf("it ended with %v, and %d ticks to spare", err, r.ticksLeft)
			}
		})
	}
}

func TestAModuleCannotReachTheGuard(t *testing.T) {
	for text, want := range map[string]string{
		`(func (global.set 0 (i32.const 99)))`:                              "global 0",
		`(func (call 1))`:                                                   "function 1",
		`(memory 1) (func (local.set 0 (i32.const 0)))`:                     "local 0",
		`(import "cordon:guard" "tick" (func (result i32)))`:                "keeps for itself",
		`(func (export "cordon:start"))`:                                    "keeps for itself",
		`(table 2000000 funcref)`:                                           "entries",
		`(memory 1) (data (i32.const 65535) "ab")`:                          "does not fit",
		`(memory 1 1 shared) (func (drop (i32.atomic.load (i32.const 0))))`: "threads",
	} {
		if _, _, err := rewritten(testenv.Assemble(t, text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, and lacks %q", text, err, want)
		}
	}
}

// FuzzRewrite checks that a valid module that the rewriter accepts stays valid, and either ends as the
// original does or can be stopped.
func FuzzRewrite(f *testing.F) {
	for _, script := range specScripts(f) {
		if seed, err := os.ReadFile(strings.TrimSuffix(script, "json") + "0.wasm"); err == nil && len(seed) < 6000 && !strings.HasPrefix(filepath.Base(script), "simd_") {
			f.Add(seed)
		}
	}
	f.Fuzz(func(t *testing.T, binary []byte) {
		options := Options{everyProcessor: len(binary)%2 == 0}
		changed, _, err := rewritten(binary, options)
		if err != nil {
			return
		}
		m, _ := bin.Decode(binary)
		binary = m.Encode() // wazero's own decoder trusts the sizes in custom sections.
		r := newRig(t, wazero.NewRuntimeConfig().WithMemoryLimitPages(64).WithDebugInfoEnabled(false))
		if _, err := r.CompileModule(t.Context(), binary); err != nil {
			return
		}
		if _, err := r.CompileModule(t.Context(), changed); err != nil {
			t.Fatalf("the rewrite made a valid module invalid: %v", err)
		}
		r.ticksLeft = 2000
		guarded, guardedErr := r.guarded(binary, options)
		if errors.Is(guardedErr, errStopped) {
			return // The original's start function may never end.
		}
		original, err := r.plain(binary)
		if (err == nil) != (guardedErr == nil) {
			t.Fatalf("starting it gave %v; the original gave %v", guardedErr, err)
		} else if err != nil {
			return
		}
		for _, export := range m.Exports {
			if export.Kind != bin.KindFunc {
				continue
			}
			var args []uint64
			for _, param := range m.Signature(export.Index).Params {
				if param == bin.V128 {
					args = append(args, 0)
				}
				// Zero is the only safe reference.
				args = append(args, map[bin.Type]uint64{bin.I32: 3, bin.I64: 5}[param])
			}
			if !sameCall(t, original, guarded, export.Name, args) {
				return
			}
		}
		sameMemory(t, binary, original, guarded)
	})
}
