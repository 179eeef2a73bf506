package guard

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	bin "github.com/cordon/cordon/wasm/internal/wasmbin"
)

var errStopped = errors.New("out of ticks")

// rig runs modules beside their rewritten forms. Its allowance of fuel is tiny, so that the paths
// through the host are taken all the time.
type rig struct {
	wazero.Runtime
	ticksLeft int
}

func newRig(t testing.TB, config wazero.RuntimeConfig) *rig {
	r := &rig{Runtime: wazero.NewRuntimeWithConfig(t.Context(), config.WithCoreFeatures(api.CoreFeaturesV2|
		experimental.CoreFeaturesTailCall|experimental.CoreFeaturesExtendedConst|experimental.CoreFeaturesExceptionHandling))}
	t.Cleanup(func() { _ = r.Close(context.Background()) })
	tick := func() uint32 {
		if r.ticksLeft--; r.ticksLeft < 0 {
			panic(errStopped)
		}
		return 2
	}
	if _, err := r.NewHostModuleBuilder(Module).NewFunctionBuilder().WithFunc(tick).Export(Tick).
		NewFunctionBuilder().WithFunc(func() {}).Export(Refused).Instantiate(t.Context()); err != nil {
		t.Fatal(err)
	}
	return r
}

func rewritten(binary []byte, options Options) ([]byte, *Info, error) {
	m, err := bin.Decode(binary)
	if err != nil {
		return nil, nil, err
	}
	info, err := Rewrite(m, options)
	if err != nil {
		return nil, nil, err
	}
	m.Globals[slices.IndexFunc(m.Globals, func(g bin.Global) bool { return g.Init[0].Value == Fuel })].Init[0].Value = 0
	return m.Encode(), info, nil
}

func (r *rig) plain(binary []byte) (api.Module, error) {
	return r.InstantiateWithConfig(context.Background(), binary, wazero.NewModuleConfig().WithName("").WithStartFunctions())
}

// guarded does the host's part of instantiation too.
func (r *rig) guarded(binary []byte, options Options) (api.Module, error) {
	binary, info, err := rewritten(binary, options)
	if err != nil {
		return nil, err
	}
	instance, err := r.plain(binary)
	if err != nil {
		return nil, err
	}
	if len(info.Data) > 0 {
		memory, _ := instance.Memory().Read(0, instance.Memory().Size())
		info.Data.CopyTo(memory)
	}
	if start := instance.ExportedFunction(Start); start != nil {
		_, err = start.Call(context.Background())
	}
	return instance, err
}

// sameCall reports whether a function gave both instances the same results, or trapped in both. It
// calls the original only once the guarded form has shown that the call ends.
func sameCall(t *testing.T, original, guarded api.Module, name string, args []uint64) (ended bool) {
	t.Helper()
	got, gotErr := guarded.ExportedFunction(name).Call(t.Context(), slices.Clone(args)...)
	if errors.Is(gotErr, errStopped) {
		return false
	}
	function := original.ExportedFunction(name)
	want, wantErr := function.Call(t.Context(), args...)
	at := 0
	for _, result := range function.Definition().ResultTypes() {
		if gotErr != nil || wantErr != nil {
			break
		}
		switch result {
		case bin.V128:
			at++
		case bin.I32, bin.F32:
			got[at], want[at] = uint64(uint32(got[at])), uint64(uint32(want[at]))
		case bin.FuncRef, bin.ExnRef:
			got[at], want[at] = min(got[at], 1), min(want[at], 1)
		}
		at++
	}
	if (gotErr == nil) != (wantErr == nil) || !slices.Equal(got, want) {
		t.Fatalf("%s%x gave %x, %v; the original gave %x, %v", name, args, got, gotErr, want, wantErr)
	}
	return true
}

func sameMemory(t *testing.T, binary []byte, original, guarded api.Module) {
	t.Helper()
	if m, _ := bin.Decode(binary); m.Memory == nil {
		return
	}
	want, _ := original.Memory().Read(0, original.Memory().Size())
	if got, _ := guarded.Memory().Read(0, guarded.Memory().Size()); !bytes.Equal(got, want) {
		t.Fatal("the memories differ")
	}
}
