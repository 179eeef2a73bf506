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
	h.tools.Images = slices.DeleteFunc(slices.Sorted(maps.Keys(sources)), func(name string) bool { return name == image.Default || name == image.Tools })
	h.checks = append(h.checks, check{"images", func(context.Context) []runtime.Finding { return h.images.Doctor(h.imagesInUse()...) }})
	h.steps = append(h.steps, step{"images", []runtime.Tier{runtime.Container, runtime.GVisor, runtime.MicroVM}, h.prepareImages})
	return nil
}

// imagesInUse returns the images of the built-in tools, the configuration and the manifests. The
// image of run_code is the microVM tier's to prepare, unless a manifest names it.
func (h *host) imagesInUse() []string {
	names := slices.Concat([]string{image.Tools}, h.tools.Images, h.toolbox.Images())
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
