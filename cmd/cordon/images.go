package main

import (
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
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
	err := h.config.CheckImages(func(name string, given config.Image) error {
		sources[name] = sourceOf(given)
		return errors.Join(image.CheckName(name), sources[name].Check())
	})
	if err != nil {
		return runtime.Errorf(runtime.ErrInvalidInput, "%w", err)
	}
	h.images = image.NewStore(image.DefaultDir(), sources)
	h.closers = append(h.closers, h.images.Close)
	h.tools.Images = []toolbox.Image{{Name: image.Default, Holds: holds(h.config.Images, image.Default)}}
	if _, own := sources[image.Default]; !own && h.images.Behind(image.Default) {
		h.tools.Images[0].Holds = "an earlier release's Python and Node, and may lack libraries until the operator runs `cordon setup`"
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if name != image.Default && name != image.Tools {
			h.tools.Images = append(h.tools.Images, toolbox.Image{Name: name, Holds: holds(h.config.Images, name)})
		}
	}
	h.checks = append(h.checks, check{"images", func(context.Context) []runtime.Finding { return h.images.Doctor(h.imagesInUse()...) }})
	h.steps = append(h.steps, step{"images", []runtime.Tier{runtime.Container, runtime.GVisor, runtime.MicroVM}, h.prepareImages})
	return nil
}

func sourceOf(given config.Image) image.Source {
	return image.Source{Ref: given.Ref, Archive: given.Archive, Packages: given.Packages, Pip: given.Pip, Npm: given.Npm}
}

// holds tells the model what is in an image. The text follows "The default image has", or another's name.
func holds(images config.Images, name string) string {
	given := images[name]
	_, changed := images[image.Default]
	var parts []string
	switch {
	case given.Ref != "":
		parts = append(parts, "the contents of "+given.Ref)
	case given.Archive != "":
		parts = append(parts, "the contents of "+filepath.Base(given.Archive))
	case len(given.Packages) > 0:
		parts = append(parts, "Debian 12 with "+strings.Join(given.Packages, ", "))
	case name == image.Default || changed:
		parts = append(parts, image.DefaultHolds)
	default:
		parts = append(parts, "all that the default image has")
	}
	if len(given.Pip) > 0 {
		parts = append(parts, "from pip, "+strings.Join(given.Pip, ", "))
	}
	if len(given.Npm) > 0 {
		parts = append(parts, "from npm, "+strings.Join(given.Npm, ", "))
	}
	return strings.TrimSuffix(strings.Join(parts, "; ")+". "+given.Description, ". ")
}

// codeImages returns the images beside the default in which microVMs run code: those that run_code
// offers, and the one that the stored third-party servers need.
func (h *host) codeImages() (names []string) {
	for _, offered := range h.tools.Images {
		if offered.Name != image.Default {
			names = append(names, offered.Name)
		}
	}
	// An operator's own default image is the one that the servers were installed in.
	if !sourceOf(h.config.Images[image.Default]).Standalone() && h.thirdParty().HasPython311Servers() {
		names = append(names, image.Python311)
	}
	return names
}

// python311Image is where the servers run that were installed under that Python. Until setup has run,
// the default image is still the one that they were installed in, as an operator's own always is.
func (h *host) python311Image() string {
	_, absent := h.images.Get(image.Python311)
	if absent != nil && (h.images.Behind(image.Default) || sourceOf(h.config.Images[image.Default]).Standalone()) {
		return ""
	}
	return image.Python311
}

// imagesInUse returns the images of the built-in tools, the configuration and the manifests. The
// image of run_code is the microVM tier's to prepare, unless a manifest names it.
func (h *host) imagesInUse() []string {
	names := slices.Concat([]string{image.Tools}, h.toolbox.Images(), h.codeImages())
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
