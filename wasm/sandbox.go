// Package wasm is the tier that runs each call in a fresh WebAssembly instance, under wazero.
//
// A module is rewritten so that it can be stopped, compiled once, and initialised once. Every call
// then starts from a private copy of the memory that the initialisation left. The only ways out are
// the functions in host.go, and a WASI that touches nothing of the host's.
package wasm

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/codecache"
	"github.com/cordon/cordon/wasm/internal/guard"
	"github.com/cordon/cordon/wasm/internal/memory"
)

const backend = "wazero"

// maxPrograms bounds the compiled modules that stay in memory while no call uses them.
const maxPrograms = 32

// Options configures a [Sandbox].
type Options struct {
	// CacheDir keeps compiled modules between processes. It is made if need be. When it is empty, or
	// unusable, or open to other users, each process compiles for itself; [Sandbox.Doctor] says why.
	CacheDir string
}

// Sandbox is the Wasm tier. It implements [runtime.Sandbox].
type Sandbox struct {
	cache func() (*codecache.Cache, error)
	// onHeap and rewrite let tests and benchmarks take the paths that other hosts take, or none should.
	onHeap  bool
	rewrite guard.Options
	// exporting keeps calls that arrive together from each compiling the same module.
	exporting singleflight.Group

	mu       sync.Mutex
	programs map[programKey]*program
	uses     uint64
	closed   bool
}

var errNoCache = errors.New("no cache folder is set")

// New returns the tier. It compiles nothing until a call needs it.
func New(options Options) *Sandbox {
	return &Sandbox{programs: map[programKey]*program{}, cache: sync.OnceValues(func() (*codecache.Cache, error) {
		if options.CacheDir == "" {
			return nil, errNoCache
		}
		return codecache.Open(options.CacheDir)
	})}
}

// Tier returns [runtime.Wasm].
func (*Sandbox) Tier() runtime.Tier { return runtime.Wasm }

// Backend names the engine.
func (*Sandbox) Backend() string { return backend }

// Check accepts every call but one that has only a native form.
func (*Sandbox) Check(_ context.Context, call *runtime.Job) error {
	if call.Module == nil && call.Command != nil {
		return runtime.Errorf(runtime.ErrTierUnavailable, "%s has no Wasm form: it needs a higher tier", call.Tool)
	}
	return nil
}

// Acquire implements [runtime.Sandbox]. Each execution of the lease gets a fresh instance.
func (s *Sandbox) Acquire(context.Context, *runtime.Job) (runtime.Lease, error) {
	l := &lease{sandbox: s}
	l.closed, l.close = context.WithCancel(context.Background())
	return l, nil
}

func (s *Sandbox) run(ctx context.Context, call *runtime.Job, profile *profiler) (*runtime.Result, error) {
	began := time.Now()
	p, err := s.acquire(ctx, call, profile != nil)
	if err != nil {
		return nil, err
	}
	defer s.release(p)
	start, err := p.startingPoint(ctx, call)
	if err != nil {
		return nil, err
	}
	e := newExecution(ctx, call, p)
	defer e.close()
	if err := e.instantiate(start); err != nil {
		return nil, err
	}
	ready := time.Now()
	defer profile.watch(e)()
	result, err := e.serve(start, ready)
	if err != nil {
		return nil, err
	}
	ran := time.Now()
	e.close()
	result.Sandbox.Backend = backend
	result.Usage = runtime.Usage{Acquire: ready.Sub(began), Run: ran.Sub(ready), Teardown: time.Since(ran), PeakMemory: e.budget.Used}
	return result, nil
}

// Compile compiles a module, or loads it from the cache, and runs none of it.
func (s *Sandbox) Compile(ctx context.Context, module *runtime.Module) error {
	p, err := s.acquire(ctx, &runtime.Job{Call: runtime.Call{Tool: module.Name}, Module: module}, false)
	if err == nil {
		s.release(p)
	}
	return err
}

// acquire returns the call's compiled program, which stays open until it is released.
func (s *Sandbox) acquire(ctx context.Context, call *runtime.Job, profiled bool) (*program, error) {
	if call.Module == nil {
		return nil, runtime.Errorf(runtime.ErrUnsupported, "%s has no Wasm form: it needs a higher tier", call.Tool)
	}
	key, err := keyOf(call.Module, profiled)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return nil, runtime.Errorf(runtime.ErrTierUnavailable, "the Wasm tier is closed")
	}
	p := s.programs[key]
	if p == nil {
		p = s.compile(key, call.Module)
	}
	s.uses++
	p.users, p.lastUse = p.users+1, s.uses
	s.mu.Unlock()

	select {
	case <-p.compiled:
		err = p.err
	case <-ctx.Done():
		err = stopped(ctx, call)
	}
	if err != nil {
		s.release(p)
		return nil, err
	}
	return p, nil
}

// compile starts on a program that outlives the call that asked for it, so that a client that gives
// up and tries again finds the work done. The caller holds the lock.
func (s *Sandbox) compile(key programKey, module *runtime.Module) *program {
	if len(s.programs) >= maxPrograms {
		var oldest *program
		for _, p := range s.programs {
			if oldest == nil || p.lastUse < oldest.lastUse {
				oldest = p
			}
		}
		s.retire(oldest)
	}
	p := &program{key: key, onHeap: s.onHeap, rewrite: s.rewrite, users: 1, compiled: make(chan struct{}), initialising: make(chan struct{}, 1)}
	p.rewrite.Profile = key.profiled
	s.programs[key] = p
	go func() {
		defer s.release(p)
		defer close(p.compiled)
		cache, _ := s.cache() // Doctor reports the error.
		if err := p.compile(cache, module); err != nil {
			p.err = refusal(module.Name, err)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.retire(p)
		}
	}()
	return p
}

// retire has a program closed once nothing uses it. The caller holds the lock.
func (s *Sandbox) retire(p *program) {
	if !p.retired {
		delete(s.programs, p.key)
		if p.retired = true; p.users == 0 {
			p.close()
		}
	}
}

func (s *Sandbox) release(p *program) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.users--; p.users == 0 && p.retired {
		p.close()
	}
}

// Close frees the compiled modules and their snapshots. One that a call still uses goes when that call ends.
func (s *Sandbox) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, p := range s.programs {
		s.retire(p)
	}
	return nil
}

// Doctor says what the tier has on this host. It works without any of it, but more slowly.
func (s *Sandbox) Doctor() []runtime.Finding {
	cache := runtime.Finding{Name: "compile cache", Status: runtime.StatusOK}
	if folder, err := s.cache(); err != nil {
		cache.Status, cache.Detail = runtime.StatusWarning, "every start compiles the parsers again: "+err.Error()
		cache.Fix = "set XDG_CACHE_HOME to a folder that only you can write to"
	} else if err := folder.CheckRoom(); err != nil {
		cache.Status, cache.Detail = runtime.StatusWarning, "every start compiles again what is not yet in it: "+err.Error()
		cache.Fix = "make room there, or set XDG_CACHE_HOME to a folder that you can write to"
	}
	snapshots := runtime.Finding{Name: "snapshots", Status: runtime.StatusOK, Detail: "mapped copy-on-write"}
	image := memory.NewImage(nil, s.onHeap)
	defer image.Close()
	if !image.Mapped() {
		snapshots.Detail = "copied for each call, since this system cannot map them"
	}
	return []runtime.Finding{cache, snapshots}
}
