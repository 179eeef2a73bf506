package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bytecodealliance/wasmtime-go/v44"
	extism "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"

	"github.com/cordon/cordon/bench"
	"github.com/cordon/cordon/bench/peers/exchange"
	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/tools"
	"github.com/cordon/cordon/wasm"
)

var ctx = context.Background()

// compareInstances parses a 1 KB table in a fresh instance. Every peer has its module compiled
// already, tuned as Cordon's is, and with no interrupt checks.
func compareInstances(scratch string) {
	table, binary := bench.Table(1000), must(tools.Text().Load())
	tiers := openTiers()
	defer tiers.Close()
	parse := &runtime.Job{
		Call:   runtime.Call{Tool: "parse", Args: []byte(`{"document": "document"}`)},
		Module: tools.Text(), Files: []runtime.File{{Key: "document", Name: exchange.Name, Data: table}},
	}
	cordon := func() []byte { return must(tiers.Run(ctx, parse)).Reply.Text }
	container, want := tiers.native("a cold container that only runs `true`", runtime.Container, false), cordon()
	if start := container.call; start != nil {
		container.call = func() []byte { return append(start(), want...) } // It parses nothing, so there is nothing to compare.
	}
	race("a 1 KB table, in a fresh instance", 20,
		contender{name: "Cordon", call: cordon, burst: 200, ready: tiers.settle},
		contender{name: "plain wazero", call: plainWazero(binary, table), burst: 10},
		contender{name: "Wasmtime", call: withWasmtime(binary, table), burst: 10},
		contender{name: "Extism", call: withExtism(scratch, table), burst: 10},
		container,
	)
	tiers.settle()
	var one, two []float64
	for range 5 {
		one, two = append(one, sustain(1, cordon)), append(two, sustain(2, cordon))
	}
	fmt.Printf("\nOne core sustains %.0f of those calls a second, and two cores %.0f: %.2f times as many.\n", median(one), median(two), median(two)/median(one))
}

// sustain has one caller for each core that Go may use.
func sustain(cores int, call func() []byte) float64 {
	defer goruntime.GOMAXPROCS(goruntime.GOMAXPROCS(cores))
	var calls atomic.Int64
	var group sync.WaitGroup
	began := time.Now()
	for range cores {
		group.Go(func() {
			for ; time.Since(began) < time.Second; calls.Add(1) {
				call()
			}
		})
	}
	group.Wait()
	return float64(calls.Load()) / time.Since(began).Seconds()
}

func plainWazero(binary, table []byte) func() []byte {
	engine := wazero.NewRuntime(ctx)
	wasi_snapshot_preview1.MustInstantiate(ctx, engine)
	var call *exchange.Call
	view := func(m api.Module, at, size uint32) []byte {
		data, _ := m.Memory().Read(at, size)
		return data
	}
	host := engine.NewHostModuleBuilder("cordon_v1")
	for name, function := range map[string]any{
		"size": func(_ context.Context, m api.Module, name, n uint32) int64 {
			return call.Size(string(view(m, name, n)))
		},
		"read": func(_ context.Context, m api.Module, name, n uint32, offset int64, into, size uint32) int32 {
			return int32(call.Read(string(view(m, name, n)), offset, view(m, into, size)))
		},
		"emit": func(_ context.Context, m api.Module, kind, at, size uint32) {
			call.Emit(wire.Kind(kind), view(m, at, size))
		},
		"fetch": func(_, _, _, _ uint32) {},
	} {
		host.NewFunctionBuilder().WithFunc(function).Export(name)
	}
	must(host.Instantiate(ctx))
	compiled := must(engine.CompileModule(ctx, binary))
	return func() []byte {
		call = exchange.New(table)
		instance := must(engine.InstantiateModule(ctx, compiled, wazero.NewModuleConfig().WithName("").WithStartFunctions("_initialize")))
		defer instance.Close(ctx)
		must(instance.ExportedFunction("cordon_call_v1").Call(ctx))
		return call.Text
	}
}

func withWasmtime(binary, table []byte) func() []byte {
	engine := wasmtime.NewEngine()
	module, linker := must(wasmtime.NewModule(engine, binary)), wasmtime.NewLinker(engine)
	check(linker.DefineWasi())
	var call *exchange.Call
	view := func(c *wasmtime.Caller, at, size int32) []byte {
		return c.GetExport("memory").Memory().UnsafeData(c)[at:][:size]
	}
	for name, function := range map[string]any{
		"size": func(c *wasmtime.Caller, name, n int32) int64 { return call.Size(string(view(c, name, n))) },
		"read": func(c *wasmtime.Caller, name, n int32, offset int64, into, size int32) int32 {
			return int32(call.Read(string(view(c, name, n)), offset, view(c, into, size)))
		},
		"emit":  func(c *wasmtime.Caller, kind, at, size int32) { call.Emit(wire.Kind(kind), view(c, at, size)) },
		"fetch": func(_, _, _, _ int32) {},
	} {
		check(linker.FuncWrap("cordon_v1", name, function))
	}
	return func() []byte {
		call = exchange.New(table)
		store := wasmtime.NewStore(engine)
		defer store.Close()
		store.SetWasi(wasmtime.NewWasiConfig())
		instance := must(linker.Instantiate(store, module))
		must(instance.GetFunc(store, "_initialize").Call(store))
		must(instance.GetFunc(store, "cordon_call_v1").Call(store))
		return call.Text
	}
}

func withExtism(scratch string, table []byte) func() []byte {
	const i32, i64 = extism.ValueTypeI32, extism.ValueTypeI64
	path := filepath.Join(scratch, "plugin.wasm")
	build := exec.Command("go", "build", "-buildmode=c-shared", "-o", path, "./plugin")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	output(build)
	manifest := extism.Manifest{Wasm: []extism.Wasm{extism.WasmData{Data: must(wasm.Optimize(must(os.ReadFile(path))))}}}
	// The SDK's own entry point brings its imports along. The plug-in never calls them.
	var unused []extism.HostFunction
	for name, signature := range map[string][2][]extism.ValueType{
		"size": {{i32, i32}, {i64}}, "read": {{i32, i32, i64, i32, i32}, {i32}}, "emit": {{i32, i32, i32}}, "fetch": {{i32, i32, i32, i32}},
	} {
		function := extism.NewHostFunctionWithStack(name, func(context.Context, *extism.CurrentPlugin, []uint64) { panic(name) }, signature[0], signature[1])
		function.SetNamespace("cordon_v1")
		unused = append(unused, function)
	}
	compiled := must(extism.NewCompiledPlugin(ctx, manifest, extism.PluginConfig{EnableWasi: true}, unused))
	return func() []byte {
		instance := must(compiled.Instance(ctx, extism.PluginInstanceConfig{}))
		defer instance.Close(ctx)
		_, text, err := instance.Call("parse", table)
		return must(text, err)
	}
}
