package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/internal/credential"
	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/outputs"
	"github.com/cordon/cordon/runtime/roots"
	"github.com/cordon/cordon/runtime/toolbox"
)

// wireFiles adds the roots, what each principal gets, the output store and the folders of manifests.
func wireFiles(h *host) (err error) {
	if h.tools.Roots, err = h.openRoots(h.config.Roots, h.config.InternalRoots); err != nil {
		return err
	}
	quotas := map[string]runtime.Size{}
	h.tools.Principals = map[string]toolbox.Principal{}
	for name, p := range h.config.Principals {
		own := toolbox.Principal{Tools: p.Tools}
		if p.Roots != nil || p.InternalRoots != nil {
			if own.Roots, err = h.openRoots(p.Roots, p.InternalRoots); err != nil {
				return fmt.Errorf("principals.%s: %w", name, err)
			}
			own.Roots.Setting = "principals." + name + ".roots"
		}
		h.tools.Principals[name], h.dispatch.Quotas[name], quotas[name] = own, p.Quota, p.Outputs
	}
	h.tools.Outputs = outputs.New(outputs.Options{
		Dir: filepath.Join(xdg.State(), "outputs"), Quota: h.config.Outputs.Quota, Quotas: quotas, Expiry: h.config.Outputs.Expiry.Duration,
	})
	for _, folder := range h.config.ToolDirs {
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			return runtime.Errorf(runtime.ErrInvalidInput, "%s is not a folder: --tools and tool_dirs name folders of manifests", folder)
		}
	}
	h.tools.Folders = append([]string{filepath.Join(xdg.Config(), "tools"), installedTools()}, h.config.ToolDirs...)
	return nil
}

func (h *host) openRoots(external, internal []string) (*roots.Roots, error) {
	var list []roots.Root
	for _, path := range external {
		list = append(list, roots.Root{Path: path, Origin: runtime.External})
	}
	for _, path := range internal {
		list = append(list, roots.Root{Path: path, Origin: runtime.Internal})
	}
	opened, err := roots.Open(list...)
	if err == nil {
		h.closers = append(h.closers, opened.Close)
		opened.Withhold(credential.Except(h.config.CredentialExceptions).With(h.secretFiles()))
	}
	return opened, err
}

// secretFiles returns the files that hold Cordon's own secrets. Some may be empty.
func (h *host) secretFiles() []string {
	return slices.AppendSeq([]string{h.config.Server.TokenFile}, maps.Values(h.config.Network.SecretFiles()))
}
