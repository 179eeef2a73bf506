package wasm

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cordon/cordon/runtime"
)

// scratch holds what the tests share: built modules, and one compile cache.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "cordon-wasm-test"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func cached() *Sandbox { return New(Options{CacheDir: filepath.Join(scratch, "cache")}) }

// Shared and SharedOnHeap return sandboxes that last for all the tests.
var (
	Shared       = sync.OnceValue(cached)
	SharedOnHeap = sync.OnceValue(func() *Sandbox {
		s := cached()
		s.onHeap = true
		return s
	})
)

// onBothPaths runs a test with mapped memory, and with the copies that other systems use.
func onBothPaths(t *testing.T, test func(*testing.T, *Sandbox)) {
	t.Run("Mapped", func(t *testing.T) { test(t, Shared()) })
	t.Run("OnHeap", func(t *testing.T) { test(t, SharedOnHeap()) })
}

// goModule builds a package under testdata once, when it is first needed.
func goModule(name string, flags ...string) func() []byte {
	return sync.OnceValue(func() []byte {
		file := filepath.Join(scratch, name+".wasm")
		build := exec.Command("go", append(append([]string{"build", "-o", file}, flags...), "./testdata/"+name)...)
		build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
		if out, err := build.CombinedOutput(); err != nil {
			panic(fmt.Sprintf("%v\n%s", err, out))
		}
		return must(os.ReadFile(file))
	})
}

var (
	plainProbe = goModule("probe", "-buildmode=c-shared")
	probe      = sync.OnceValue(func() *runtime.Module { return NewModule("probe", must(Optimize(plainProbe()))) })
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newCall takes arguments as names and values in turn.
func newCall(module *runtime.Module, args ...string) *runtime.Job {
	object := map[string]string{}
	for i := 0; i < len(args); i += 2 {
		object[args[i]] = args[i+1]
	}
	limits := runtime.Limits{Timeout: time.Minute, Memory: 256 * runtime.MiB}
	return &runtime.Job{Call: runtime.Call{Tool: module.Name, Args: must(json.Marshal(object)), Limits: limits.Or(runtime.DefaultLimits())}, Module: module}
}

func withDocument(call *runtime.Job, name string, data []byte) *runtime.Job {
	call.Files = []runtime.File{{Key: "document", Name: name, Data: data}}
	return call
}

func text(t testing.TB, s *Sandbox, call *runtime.Job) string {
	t.Helper()
	result, err := runtime.Once(t.Context(), s, call)
	if err != nil {
		t.Fatal(err)
	}
	return string(result.Reply.Text)
}

func wantError(t testing.TB, err, want error, parts ...string) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("the error is %v, want %v", err, want)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("the error lacks %q: %v", part, err)
		}
	}
}
