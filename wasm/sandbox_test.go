package wasm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	goruntime "runtime"
	"slices"
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/wasmbin"
	"github.com/cordon/cordon/wasm/testdata/probe/work"
)

func table(size int) []byte {
	var out []byte
	for i := 0; len(out) < size; i++ {
		out = fmt.Appendf(out, "%d,\"Pier %d, north\",%d.%02d,low|high,tide at the %dth hour\n", i, i*7%113, i%9, i%97, i%24)
	}
	return out
}

func TestEveryCallStartsFromTheSnapshot(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *Sandbox) {
		started := text(t, s, newCall(probe(), "do", "started"))
		drawn := map[string]bool{}
		for range 3 {
			if count := text(t, s, newCall(probe(), "do", "count")); count != "1" {
				t.Errorf("the instance has served %s calls", count)
			}
			for number := range strings.FieldsSeq(text(t, s, newCall(probe(), "do", "random"))) {
				drawn[number] = true
			}
		}
		if again := text(t, s, newCall(probe(), "do", "started")); again != started {
			t.Errorf("the module was initialised at %s, and again at %s", started, again)
		}
		if len(drawn) != 6 {
			t.Errorf("random numbers repeat: %v", drawn)
		}
	})
}

func TestAnEarlierCallsBytesAreGone(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *Sandbox) {
		secret := []byte("the harbour master's code")
		reversed := slices.Clone(secret)
		slices.Reverse(reversed)
		search := func() *runtime.Job { return newCall(probe(), "do", "search", "reversed", string(reversed)) }
		if found := text(t, s, withDocument(search(), "a", secret)); found == "0" {
			t.Fatal("the search misses even its own call's input")
		}
		text(t, s, withDocument(newCall(probe(), "do", "keep"), "a", secret))
		if found := text(t, s, search()); found != "0" {
			t.Errorf("%s copies are left", found)
		}
	})
}

func TestNoFilesAndNoEnvironment(t *testing.T) {
	if seen := text(t, Shared(), newCall(probe(), "do", "look")); seen != "true true true []" {
		t.Errorf("failed to read, list and write, and the environment: %s", seen)
	}
}

func TestAGoModulesFailures(t *testing.T) {
	onBothPaths(t, func(t *testing.T, s *Sandbox) {
		for _, size := range []string{"4000", "100000000"} {
			call := newCall(probe(), "do", "allocate", "size", size)
			call.Limits.Memory = 32 * runtime.MiB
			_, err := runtime.Once(t.Context(), s, call)
			wantError(t, err, runtime.ErrOutOfMemory, "32 MiB", "limits.memory")
		}
		_, err := runtime.Once(t.Context(), s, newCall(probe(), "do", "panic"))
		wantError(t, err, runtime.ErrToolFailed, "index out of range", "main.outOfRange")
	})
}

// The collector stops every thread, so it would wait for ever on a module that never yields.
func TestASpinningModuleStallsNobody(t *testing.T) {
	const emit = `(import "cordon_v1" "emit" (func $emit (param i32 i32 i32))) (memory 1)
		(func (export "cordon_call_v1") (call $emit (i32.const 80) (i32.const 0) (i32.const 0)) (call $spin (i32.const 100)))`
	for _, spin := range []string{
		`(func $spin (param i32) (loop (br 0)))`,
		`(func $spin (param i32) (if (local.get 0) (then (call $spin (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))) (call $spin (local.get 0)))))`,
	} {
		ctx, cancel := context.WithCancel(t.Context())
		call, running, ended := newCall(NewModule("spin", testenv.Assemble(t, emit+spin))), make(chan struct{}), make(chan error)
		call.Progress = func(int64, int64, string) { close(running) }
		go func() {
			_, err := runtime.Once(ctx, Shared(), call)
			ended <- err
		}()
		<-running
		goruntime.GC()
		text(t, Shared(), newCall(probe(), "do", "count"))
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestTablesStopGrowing(t *testing.T) {
	_, err := runtime.Once(t.Context(), Shared(), newCall(NewModule("tables", testenv.Assemble(t, `(table 1 funcref) (func (export "cordon_call_v1")
		(if (i32.lt_s (table.grow 0 (ref.null func) (i32.const 1000)) (i32.const 0)) (then unreachable))
		(if (i32.ge_s (table.grow 0 (ref.null func) (i32.const 2000000)) (i32.const 0)) (then unreachable)))`))))
	if err != nil {
		t.Error(err)
	}
}

func TestHostFunctionsCheckTheirAddresses(t *testing.T) {
	for _, call := range []string{
		`(call $emit (i32.const 84) (i32.const 65535) (i32.const 2))`,
		`(call $emit (i32.const 84) (i32.const -1) (i32.const 2))`,
		`(drop (call $read (i32.const 0) (i32.const 4) (i64.const 0) (i32.const 65536) (i32.const -1)))`,
	} {
		_, err := runtime.Once(t.Context(), Shared(), newCall(NewModule("stray", testenv.Assemble(t, `
			(import "cordon_v1" "emit" (func $emit (param i32 i32 i32)))
			(import "cordon_v1" "read" (func $read (param i32 i32 i64 i32 i32) (result i32)))
			(memory 1) (func (export "cordon_call_v1") `+call+`)`))))
		wantError(t, err, runtime.ErrToolFailed, "outside its memory")
	}
}

// pairs counts the places in a module's code where one instruction follows another.
func pairs(binary []byte, first, second wasmbin.Op) (count int) {
	m := must(wasmbin.Decode(binary))
	var instrs []wasmbin.Instr
	for i := range m.Funcs {
		instrs = must(m.Instrs(instrs[:0], &m.Funcs[i]))
		for j, in := range instrs[1:] {
			if instrs[j].Op == first && in.Op == second {
				count++
			}
		}
	}
	return count
}

// The tuner passes over code that it does not know, so a new Go could otherwise turn it off unnoticed.
func TestTheTunerReachesNearlyAllOfGosCode(t *testing.T) {
	for name, pair := range map[string][2]wasmbin.Op{
		"branch tables":        {wasmbin.LocalGet, wasmbin.BrTable},
		"needless conversions": {wasmbin.I64ExtendI32U, wasmbin.I32WrapI64},
	} {
		before, after := pairs(plainProbe(), pair[0], pair[1]), pairs(must(probe().Load()), pair[0], pair[1])
		if after >= before/10 {
			t.Errorf("of %d %s, %d are left", before, name, after)
		}
	}
}

func TestTunedGoGivesWhatNativeGoDoes(t *testing.T) {
	document := table(200_000)
	for _, name := range slices.Sorted(maps.Keys(work.Jobs)) {
		if got := text(t, Shared(), withDocument(newCall(probe(), "do", name), "a.csv", document)); got != string(work.Jobs[name](document)) {
			t.Errorf("%s gives %.200q", name, got)
		}
	}
}

func TestOnlySoManyModulesStayCompiled(t *testing.T) {
	s := New(Options{})
	defer s.Close()
	for i := range 2 * maxPrograms {
		binary := must(WithSection(saying(t), "serial", []byte{byte(i)}))
		if got := text(t, s, newCall(NewModule("say", binary))); got != "ahoy" {
			t.Fatal(got)
		}
	}
	if len(s.programs) > maxPrograms {
		t.Errorf("%d are kept", len(s.programs))
	}
}
