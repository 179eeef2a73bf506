package wasm

import (
	"context"
	"slices"
	"time"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm/internal/memory"
)

// startingPoint is the state from which every call of a program begins. It has seen no input.
type startingPoint struct {
	// snapshots has one for each of the program's units.
	snapshots []snapshot
	// initialised says that the snapshots were taken after the modules' initialisation. Otherwise they
	// hold only the data segments, and each call initialises for itself.
	initialised bool
}

type snapshot struct {
	image   *memory.Image
	globals []uint64
	// generators are the addresses of Go's random generators, which each instance reseeds.
	generators []uint32
}

func (s *startingPoint) close() {
	for _, snapshot := range s.snapshots {
		snapshot.image.Close()
	}
}

func (p *program) blank() *startingPoint {
	return &startingPoint{snapshots: slices.Repeat([]snapshot{{image: memory.Blank(p.onHeap)}}, len(p.units))}
}

// startingPoint returns the program's snapshots. The first call to need them takes them, within its
// own limits; if it fails or is cancelled, the next one tries.
func (p *program) startingPoint(ctx context.Context, call *runtime.Job) (*startingPoint, error) {
	if start := p.start.Load(); start != nil {
		return start, nil
	}
	deadline := time.Now().Add(call.Limits.Timeout)
	select {
	case p.initialising <- struct{}{}:
		defer func() { <-p.initialising }()
	case <-ctx.Done():
		return nil, stopped(ctx, call)
	case <-time.After(call.Limits.Timeout):
		return nil, runtime.TimeoutError(call)
	}
	if start := p.start.Load(); start != nil {
		return start, nil
	}
	// The instance that is copied gets the call's limits, and none of its inputs or grants.
	bare := &runtime.Job{Call: runtime.Call{Tool: call.Tool, Limits: call.Limits}, Module: &runtime.Module{}}
	initialise := p.kind == Tool && !slices.ContainsFunc(p.units, func(u *unit) bool { return u.HiddenState })
	start, err := p.takeSnapshots(ctx, bare, deadline, initialise)
	if err == nil {
		p.start.Store(start)
	}
	return start, err
}

func (p *program) takeSnapshots(ctx context.Context, call *runtime.Job, deadline time.Time, initialise bool) (*startingPoint, error) {
	e := newExecution(ctx, call, p)
	defer e.close()
	if err := e.instantiate(p.blank()); err != nil {
		return nil, err
	}
	for i, u := range p.units {
		u.data.CopyTo(memoryOf(e.instances[i]))
	}
	start := &startingPoint{snapshots: make([]snapshot, len(p.units)), initialised: initialise}
	if initialise {
		e.deadline = deadline
		if err := e.initialise(); err != nil {
			return nil, e.explain(err)
		}
	}
	if draws := e.system.Draws; draws > 0 {
		// Go's runtime draws once. Whatever else was seeded cannot be found, and must not repeat in every call.
		last := len(p.units) - 1
		start.snapshots[last].generators = findGenerators(memoryOf(e.instances[last])[:p.main().Size])
		if draws > 1 || len(start.snapshots[last].generators) == 0 {
			return p.takeSnapshots(ctx, call, deadline, false)
		}
	}
	for i, u := range p.units {
		snapshot := &start.snapshots[i]
		snapshot.image = memory.NewImage(memoryOf(e.instances[i]), p.onHeap)
		for _, name := range u.Globals {
			snapshot.globals = append(snapshot.globals, e.instances[i].ExportedGlobal(name).Get())
		}
		u.data = nil
	}
	return start, nil
}
