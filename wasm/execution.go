package wasm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/guard"
	"github.com/cordon/cordon/wasm/internal/memory"
	"github.com/cordon/cordon/wasm/internal/wasi"
	"github.com/cordon/cordon/wasm/internal/wasmbin"
)

// maxLog is how much is kept of a tool's stdout and stderr, which are only for its author.
const maxLog = 64 << 10

// instanceConfig grants nothing, because no module imports wazero's WASI. Naming a source of
// randomness only saves wazero the time to seed its own.
var instanceConfig = wazero.NewModuleConfig().WithName("").WithStartFunctions().WithRandSource(rand.Reader)

// execution is one call's instances, and all the state that host functions have.
type execution struct {
	// ctx leads host functions back to the execution.
	ctx      context.Context
	call     *runtime.Job
	program  *program
	deadline time.Time

	instances []api.Module
	memories  []*memory.Memory
	budget    memory.Budget
	// starved says that a memory could not grow.
	starved bool

	system  wasi.System
	inputs  inputs
	decoder *wire.Decoder
	profile *profiler
}

type executionKey struct{}

func executionOf(ctx context.Context) *execution { return ctx.Value(executionKey{}).(*execution) }

func newExecution(ctx context.Context, call *runtime.Job, p *program) *execution {
	e := &execution{call: call, program: p, budget: memory.Budget{Limit: int64(call.Limits.Memory)}, inputs: inputs{call: call}}
	e.ctx = context.WithValue(ctx, executionKey{}, e)
	e.system = wasi.System{Caller: e, Args: []string{"tool"}, Stdout: wasi.Stream{Limit: maxLog}, Stderr: wasi.Stream{Limit: maxLog}}
	return e
}

// instantiate makes an instance of each unit. None of their code runs.
func (e *execution) instantiate(start *startingPoint) error {
	ctx := experimental.WithMemoryAllocator(e.ctx, e)
	for i, u := range e.program.units {
		snapshot := &start.snapshots[i]
		size := max(u.Size, int64(snapshot.image.Size()))
		if size > min(e.budget.Limit-e.budget.Used, memory.MaxSize) {
			return runtime.MemoryError(e.call)
		}
		linear, err := snapshot.image.NewMemory(&e.budget)
		if err != nil {
			return err
		}
		if e.memories = append(e.memories, linear); i > 0 && u == e.program.main() {
			ctx = experimental.WithImportResolver(ctx, e.library)
		}
		instance, err := e.program.engine.InstantiateModule(ctx, u.compiled, instanceConfig)
		if err != nil {
			return refusal(u.name, err)
		}
		e.instances = append(e.instances, instance)
		if _, ok := instance.Memory().Grow(uint32((size - u.Size) / wasmbin.PageSize)); !ok {
			return runtime.MemoryError(e.call)
		}
		for j, value := range snapshot.globals {
			instance.ExportedGlobal(u.Globals[j]).(api.MutableGlobal).Set(value)
		}
		reseed(memoryOf(instance), snapshot.generators)
	}
	return nil
}

// Allocate hands wazero the memory of the unit that is being instantiated.
func (e *execution) Allocate(_, _ uint64) experimental.LinearMemory {
	return e.memories[len(e.memories)-1]
}

// library returns the call's instance of a library, or nil.
func (e *execution) library(name string) api.Module {
	for i, u := range e.program.units[:len(e.program.units)-1] {
		if u.name == name {
			return e.instances[i]
		}
	}
	return nil
}

func memoryOf(instance api.Module) wasi.Memory {
	linear := instance.Memory()
	content, _ := linear.Read(0, linear.Size()) // The whole memory is in range.
	return content
}

// initialise runs the start function and _initialize of each unit.
func (e *execution) initialise() error {
	for i, u := range e.program.units {
		for _, entry := range []string{guard.Start, initializeExport} {
			if !slices.Contains(u.Entries, entry) {
				continue
			}
			if err := e.instances[i].ExportedFunction(entry).CallWithStack(e.ctx, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// serve runs the call, whose time began at ready.
func (e *execution) serve(start *startingPoint, ready time.Time) (*runtime.Result, error) {
	e.deadline = e.call.Clock.Now().Add(e.call.Limits.Timeout - time.Since(ready))
	if e.ctx.Err() != nil {
		return nil, stopped(e.ctx, e.call)
	}
	if e.program.kind == Command {
		return e.serveCommand()
	}
	if len(e.call.WASI.Env) > 0 {
		return nil, runtime.Errorf(runtime.ErrUnsupported, "%s is not a WASI command, and so gets no variables: take env out of its manifest", e.call.Tool)
	}
	if !start.initialised {
		if err := e.initialise(); err != nil {
			return nil, e.explain(err)
		}
	}
	e.decoder = runtime.NewDecoder(e.call)
	if err := e.enter(callExport); err != nil && !errors.Is(err, wasi.Exit(0)) {
		return nil, e.explain(err)
	}
	if e.starved && e.decoder.Reply.Failure != nil {
		return nil, runtime.MemoryError(e.call) // The tool saw only a failed allocation, and cannot know the setting.
	}
	result, err := runtime.ReplyResult(&e.decoder.Reply)
	if err == nil {
		result.Stdout, result.Stderr = e.system.Stdout.Bytes, e.system.Stderr.Bytes
	}
	return result, err
}

func (e *execution) enter(export string) error {
	return e.instances[len(e.instances)-1].ExportedFunction(export).CallWithStack(e.ctx, nil)
}

// Poll ends the call, by a panic that wazero turns into an error, if its time is up or its caller has gone.
func (e *execution) Poll() {
	if e.ctx.Err() != nil {
		panic(halt{stopped(e.ctx, e.call)})
	}
	if e.left() <= 0 {
		panic(halt{runtime.TimeoutError(e.call)})
	}
}

func (e *execution) left() time.Duration {
	if clock := e.call.Clock; clock != nil {
		return e.deadline.Sub(clock.Now())
	}
	return time.Until(e.deadline) // It reads one of the system's clocks, where Now reads two.
}

// Sleep waits for as much of a duration as the call has left.
func (e *execution) Sleep(duration time.Duration) {
	select {
	case <-time.After(min(duration, e.left())):
	case <-e.ctx.Done():
	}
	e.Poll()
}

// halt is the panic with which the host ends a call. It holds the call's error.
type halt struct{ error }

func stopped(ctx context.Context, call *runtime.Job) error {
	return runtime.AsError(fmt.Errorf("%s was stopped: %w", call.Tool, ctx.Err()))
}

// close may be called twice.
func (e *execution) close() {
	for _, instance := range slices.Backward(e.instances) {
		_ = instance.Close(e.ctx) // An instance holds nothing but memory.
	}
	for _, linear := range e.memories {
		linear.Free()
	}
	e.instances, e.memories = nil, nil
}
