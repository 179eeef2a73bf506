package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/approval"
	"github.com/cordon/cordon/runtime/config"
	"github.com/cordon/cordon/runtime/toolbox"
	"github.com/cordon/cordon/wasm"
)

// host is Cordon put together. Each part adds itself in a wire function, which starts nothing: a
// command pays only for the parts that it uses.
type host struct {
	config *config.Config
	images *image.Store
	wasm   *wasm.Sandbox
	// dispatch and tools gather the options of the dispatcher and the toolbox.
	dispatch runtime.Options
	tools    toolbox.Options
	// metrics, when set, is served over HTTP.
	metrics http.Handler
	// recordQuestion writes a question, or its answer, to the audit log.
	recordQuestion func(approval.Event)
	// checks are the sections of `cordon doctor`, and steps those of `cordon setup`.
	checks []check
	steps  []step
	// closers run last to first, after the dispatcher has closed its tiers.
	closers []func() error

	dispatcher *runtime.Dispatcher
	toolbox    *toolbox.Toolbox
}

// check reports on one part. Its name is a tier's where it is about one.
type check struct {
	name string
	run  func(context.Context) []runtime.Finding
}

// step makes one part work, for the named tiers. It is safe to repeat.
type step struct {
	name  string
	tiers []runtime.Tier
	run   func(ctx context.Context, progress io.Writer) error
}

// withHost makes a command's action from one that needs the host.
func withHost(action func(*cli.Context, *host) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		h, err := openHost(c)
		if err != nil {
			return err
		}
		defer h.close()
		return action(c, h)
	}
}

// openHost wires the parts, and then has each of adjust change what they have gathered.
func openHost(c *cli.Context, adjust ...func(*host)) (*host, error) {
	settings, err := config.Load(c.Path("config"))
	if err != nil {
		return nil, err
	}
	for flag, folders := range map[string]*[]string{"root": &settings.Roots, "internal-root": &settings.InternalRoots, "tools": &settings.ToolDirs} {
		for _, folder := range c.StringSlice(flag) {
			*folders = append(*folders, xdg.ExpandHome(folder))
		}
	}
	h := &host{config: settings, dispatch: runtime.Options{
		Limits: settings.Limits.Runtime(), Floor: settings.Floor, Quota: settings.Server.Quota, Quotas: map[string]runtime.Quota{},
	}}
	for _, wire := range []func(*host) error{wireFiles, wireWasm, wireImages, wireContainers, wireMicroVM, wireAudit, wireApproval, wireBroker, wireServers} {
		if err := wire(h); err != nil {
			h.close()
			return nil, err
		}
	}
	for _, change := range adjust {
		change(h)
	}
	h.dispatcher = runtime.NewDispatcher(h.dispatch)
	h.closers = append(h.closers, h.dispatcher.Close)
	h.tools.Dispatcher, h.tools.Settings, h.tools.Documents, h.tools.Sessions = h.dispatcher, settings.Tools, settings.Documents, settings.Sessions
	h.toolbox = toolbox.New(h.tools)
	return h, nil
}

func (h *host) close() {
	var errs []error
	for _, closer := range slices.Backward(h.closers) {
		errs = append(errs, closer())
	}
	if err := errors.Join(errs...); err != nil {
		slog.Warn("clean-up failed", "error", err)
	}
}

// installedTools is where `cordon tool add` puts manifests.
func installedTools() string { return filepath.Join(xdg.Data(), "tools") }
