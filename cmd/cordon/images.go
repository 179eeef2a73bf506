package main

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/config"
	"github.com/cordon/cordon/runtime/toolbox"
)

// parallelBuilds is how many images setup builds at once. A build waits for the mirror, the disk
// and one core in turn.
const parallelBuilds = 3

func wireImages(h *host) error {
	sources := map[string]image.Source{}
	err := h.config.CheckImages(func(name string, source config.Image) error {
		sources[name] = image.Source(source)
		return errors.Join(image.CheckName(name), sources[name].Check())
	})
	if err != nil {
		return runtime.Errorf(runtime.ErrInvalidInput, "%w", err)
	}
	h.images = image.NewStore(image.DefaultDir(), sources)
	h.closers = append(h.closers, h.images.Close)
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if name != image.Default && name != image.Tools {
			h.tools.Images = append(h.tools.Images, toolbox.Image{Name: name})
		}
	}
	h.checks = append(h.checks, check{"images", func(context.Context) []runtime.Finding { return h.images.Doctor(h.imagesInUse()...) }})
	h.steps = append(h.steps, step{"images", []runtime.Tier{runtime.Container, runtime.GVisor, runtime.MicroVM}, h.prepareImages})
	return nil
}

// imagesInUse returns the images of the built-in tools, the configuration and the manifests. The
// image of run_code is the microVM tier's to prepare, unless a manifest names it.
func (h *host) imagesInUse() []string {
	names := append([]string{image.Tools}, h.toolbox.Images()...)
	for _, offered := range h.tools.Images {
		if offered.Name != image.Default {
			names = append(names, offered.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (h *host) prepareImages(ctx context.Context, progress io.Writer) error {
	for _, problem := range h.toolbox.Problems() {
		note("skipping a manifest: %v", problem)
	}
	names := h.imagesInUse()
	errs, turns := make([]error, len(names)), make(chan struct{}, parallelBuilds)
	var builds sync.WaitGroup
	for i, name := range names {
		turns <- struct{}{}
		builds.Go(func() {
			defer func() { <-turns }()
			_, errs[i] = h.images.Prepare(ctx, name, progress)
		})
	}
	builds.Wait()
	return errors.Join(errs...)
}
