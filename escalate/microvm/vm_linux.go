package microvm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/cordon/cordon/escalate/internal/guestbin"
	"github.com/cordon/cordon/escalate/internal/lease"
	"github.com/cordon/cordon/escalate/microvm/internal/cell"
	"github.com/cordon/cordon/escalate/microvm/internal/snapshot"
	"github.com/cordon/cordon/escalate/microvm/internal/vmm"
	"github.com/cordon/cordon/guest/agent/vm/handshake"
)

// These bound a guest that hangs. They allow for emulation on a busy host.
const (
	bootTimeout    = 15 * time.Minute
	restoreTimeout = 3 * time.Minute
)

// vm is a woken guest. It implements [lease.Machine].
type vm struct {
	cell  *cell.Cell
	woken time.Time
}

// Alive is false after the host has slept or had its clock set, since the guest's clock has not followed.
func (v *vm) Alive() bool {
	now := time.Now()
	skew := now.Round(0).Sub(v.woken.Round(0)) - now.Sub(v.woken)
	return skew.Abs() < time.Second
}

func (v *vm) PeakMemory() int64 { return v.cell.PrivateMemory() }

// MemoryKills leaves the counting to the guest, whose kernel does the killing.
func (v *vm) MemoryKills() int64 { return 0 }

// WhyLost only logs the console, which is the tool's to write on by now.
func (v *vm) WhyLost() error {
	slog.Debug("a microVM was lost", "error", v.cell.Explain(io.EOF))
	return nil
}

func (v *vm) Destroy() { release(v.cell) }

func release(c *cell.Cell) {
	if err := c.Close(); err != nil {
		slog.Warn("cannot remove a microVM; the next start of Cordon tries again", "error", err)
	}
}

// plan is everything that goes into one kind of VM.
type plan struct {
	*host
	kind
	spec     vmm.Spec
	cellsDir string
}

func (s *Sandbox) plan(ctx context.Context, k kind) (*plan, error) {
	host, err := s.findHost(ctx)
	if err != nil {
		return nil, err
	}
	spec := vmm.Spec{Kernel: host.kernel, Disk: k.root.Ext4, MemoryMiB: k.memoryMiB, CPUs: k.cpus}
	return &plan{host: host, kind: k, spec: spec, cellsDir: s.cellsDir()}, nil
}

// snapshotKey changes with anything that would make a saved machine stale.
func (p *plan) snapshotKey() (string, error) {
	identity, err := p.backend.Identity()
	return snapshot.Key(identity, vmm.HostIdentity(), p.kernel.Digest, guestbin.Digest(),
		p.root.Digest, p.memoryMiB, p.cpus), err
}

// start makes a VM. An early one is going to wait in the pool.
func (s *Sandbox) start(ctx context.Context, k kind, early bool) (machine *lease.Sandbox, err error) {
	s.sweep()
	defer func() {
		if err != nil && ctx.Err() == nil {
			s.host.Store(nil) // the next call finds out whether the host has changed
		}
	}()
	p, err := s.plan(ctx, k)
	if err != nil {
		return nil, err
	}
	if s.config.NoSnapshots {
		return p.launch(ctx, bootTimeout, early, func(ctx context.Context, c *cell.Cell) (vmm.Machine, error) {
			return p.boot(ctx, c, "")
		})
	}
	key, err := p.snapshotKey()
	if err != nil {
		return nil, err
	}
	save := func(dir string) error { return p.save(ctx, dir) }
	var failed *snapshot.Snapshot
	for attempt := 1; ; attempt++ {
		saved, err := s.snapshots.Get(ctx, key, save)
		// The first failure may be the clone's alone. The second is the snapshot's if the host can
		// still boot a guest and save it.
		if err == nil && attempt == 3 {
			saved, err = s.snapshots.Replace(ctx, failed, save)
		}
		if err != nil {
			return nil, fmt.Errorf("taking a snapshot: %w", err)
		}
		machine, err := p.launch(ctx, restoreTimeout, early, func(ctx context.Context, c *cell.Cell) (vmm.Machine, error) {
			return p.backend.Restore(ctx, c, p.spec, saved.Dir)
		})
		if err == nil || ctx.Err() != nil || attempt == 3 {
			return machine, err
		}
		if err := p.try(ctx); err != nil {
			return nil, err
		}
		slog.Warn("a snapshot did not restore", "error", err)
		failed = saved
	}
}

// try returns why the host cannot start the VMM at all, if it cannot.
func (p *plan) try(ctx context.Context) error {
	return p.inCell(ctx, restoreTimeout, func(ctx context.Context, c *cell.Cell) error { return p.backend.Try(ctx, c, p.spec) })
}

// inCell does some work with a VMM that no call gets, and then removes it.
func (p *plan) inCell(ctx context.Context, timeout time.Duration, work func(context.Context, *cell.Cell) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	c, err := cell.New(p.cellsDir)
	if err != nil {
		return err
	}
	defer release(c)
	if err := work(ctx, c); err != nil {
		return c.Explain(err)
	}
	return nil
}

// boot starts the kernel. With a folder to save to, the guest also starts its interpreters.
func (p *plan) boot(ctx context.Context, c *cell.Cell, saveTo string) (vmm.Machine, error) {
	init, err := guestbin.Binary()
	if err != nil {
		return nil, err
	}
	initramfs := filepath.Join(c.Dir, "initramfs")
	settings := handshake.Settings{Channel: p.backend.Channel(), Env: p.root.Env, Warm: saveTo != ""}
	if err := p.kernel.WriteInitramfs(initramfs, init, settings); err != nil {
		return nil, err
	}
	return p.backend.Boot(ctx, c, p.spec, initramfs, saveTo)
}

// save writes the snapshot of a guest that has booted, and has seen no input.
func (p *plan) save(ctx context.Context, dir string) error {
	return p.inCell(ctx, bootTimeout, func(ctx context.Context, c *cell.Cell) error {
		machine, err := p.boot(ctx, c, dir)
		if err == nil {
			_, err = machine.Connect(ctx)
		}
		if err == nil {
			err = machine.Save(ctx)
		}
		return err
	})
}

// launch starts a machine in a new cell, and wakes it.
func (p *plan) launch(ctx context.Context, timeout time.Duration, early bool, start func(context.Context, *cell.Cell) (vmm.Machine, error)) (_ *lease.Sandbox, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	c, err := cell.New(p.cellsDir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil && !errors.Is(err, context.Canceled) {
			err = c.Explain(err)
		}
		if err != nil {
			release(c)
		}
	}()
	machine, err := start(ctx, c)
	if err != nil {
		return nil, err
	}
	conn, err := machine.Connect(ctx)
	if err != nil {
		return nil, err
	}
	greeting := handshake.Greeting{Kind: handshake.Wake, CPUs: p.share}
	if early {
		greeting.Kind = handshake.WakeEarly
	}
	v := &vm{cell: c, woken: time.Now()}
	if err := vmm.Within(ctx, conn, func() error { return handshake.Greet(conn, greeting) }); err != nil {
		return nil, fmt.Errorf("waking the guest: %w", err)
	}
	return lease.Connect(ctx, v, conn, "")
}
