package oci

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/runtime"
)

// cleanupPatience bounds a start or a removal. Neither is cancelled with its call, because a request
// to containerd that is cut off halfway can leave a shim behind.
const cleanupPatience = time.Minute

// Driver holds what the two tiers share: the connection to containerd, and containerd itself if it
// is private.
type Driver struct {
	config            Config
	store             *image.Store
	container, gvisor *Sandbox

	// serial numbers the containers.
	serial atomic.Int64
	// dirty is set once something may have been left behind.
	dirty atomic.Bool

	sweepOnce sync.Once
	sweeping  sync.WaitGroup

	mu       sync.Mutex
	instance *instance
	// open counts the tiers that are not closed yet.
	open int
}

// New returns a driver for the images in store. It starts nothing.
func New(config Config, store *image.Store) *Driver {
	d := &Driver{config: config.withDefaults(), store: store, open: 2}
	d.container, d.gvisor = newSandbox(d, runtime.Container), newSandbox(d, runtime.GVisor)
	return d
}

// Close closes both tiers. Closing each of them does the same.
func (d *Driver) Close() error { return errors.Join(d.container.Close(), d.gvisor.Close()) }

// attach returns this process's instance, and makes it on the first call.
func (d *Driver) attach() (*instance, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.instance != nil {
		return d.instance, nil
	}
	socket, finding := d.config.findContainerd()
	if finding.Status == runtime.StatusMissing {
		return nil, errors.New(finding.Detail)
	}
	in, err := newInstance(d.config.StateDir, socket, d.config.Namespace)
	if err != nil {
		return nil, err
	}
	d.instance = in
	d.startSweep()
	return in, nil
}

// startSweep cleans up after dead processes, once and off the path of any call.
func (d *Driver) startSweep() {
	d.sweepOnce.Do(func() {
		d.sweeping.Go(func() {
			ctx, cancel := context.WithTimeout(context.Background(), cleanupPatience)
			defer cancel()
			// What this cannot remove is not this process's failure, and the next start tries again.
			_ = sweep(ctx, d.config.StateDir)
		})
	})
}

// release is called by each tier once its sandboxes are gone. The last one stops containerd.
func (d *Driver) release() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.open--; d.open > 0 {
		return nil
	}
	d.sweepOnce.Do(func() {})
	d.sweeping.Wait()
	if d.instance == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), cleanupPatience)
	defer cancel()
	return d.instance.close(ctx, d.dirty.Load())
}
