package main

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/credential"
	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/thirdparty"
)

// thirdParty returns what third-party servers run on.
func (h *host) thirdParty() *thirdparty.Host {
	return &thirdparty.Host{
		Credentials: credential.Except(h.config.CredentialExceptions), SecretFiles: h.secretFiles(),
		ConfigFile: cmp.Or(h.config.Path(), filepath.Join(xdg.Config(), "config.toml")),
		Dispatcher: h.dispatcher, Broker: h.tools.Broker, Desk: h.tools.Desk, Version: version(),
		Packages: filepath.Join(xdg.Data(), "servers"), State: filepath.Join(xdg.State(), "servers"),
		Python311Image: h.python311Image,
		PrepareImage: func(ctx context.Context, name string) error {
			_, err := h.images.Prepare(ctx, name, os.Stderr)
			return err
		},
		ImageDigest: func(name string) (string, error) {
			prepared, err := h.images.Get(name)
			if err != nil {
				return "", err
			}
			return prepared.Digest, nil
		},
	}
}

// wireServers adds the configured servers to `cordon doctor`.
func wireServers(h *host) error {
	if len(h.config.Servers) > 0 {
		h.checks = append(h.checks, check{"servers", func(context.Context) []runtime.Finding { return h.serverFindings() }})
	}
	return nil
}

func (h *host) serverFindings() (findings []runtime.Finding) {
	servers := h.thirdParty()
	for _, name := range slices.Sorted(maps.Keys(h.config.Servers)) {
		lock, err := h.configuredLock(name)
		if err != nil {
			findings = append(findings, runtime.Finding{Name: name, Status: runtime.StatusMissing, Detail: err.Error(), Fix: "correct servers." + name})
			continue
		}
		findings = append(findings, servers.Doctor(name, lock))
		for _, finding := range h.tools.Broker.Findings(map[string][]broker.Grant{name: lock.EnabledGrants()}) {
			// The rest is about the broker's own settings, which the network section has.
			if finding.Name == "grant of "+name {
				findings = append(findings, finding)
			}
		}
	}
	return findings
}

// configuredLock reads the lock of a server in [servers].
func (h *host) configuredLock(name string) (*thirdparty.Lock, error) {
	if err := thirdparty.CheckPrefix(h.toolbox, name); err != nil {
		return nil, err
	}
	settings := h.config.Servers[name]
	lock, err := thirdparty.ReadLock(settings.Lock)
	if err == nil && settings.PerCall {
		lock.PerCall = true
	}
	return lock, err
}

// lockBehind returns the lock of the server that offers a tool, or the lock file of that name. It is
// nil for any other name.
func (h *host) lockBehind(tool string) (*thirdparty.Lock, error) {
	if strings.HasSuffix(tool, ".json") {
		return thirdparty.ReadLock(tool)
	}
	server, mounted := h.serverBehind(tool)
	if !mounted {
		return nil, nil
	}
	lock, err := h.configuredLock(server)
	if err != nil {
		return nil, err
	}
	if name, _ := lock.ToolBehind(server, tool); !lock.Approves(thirdparty.Tool, name) {
		return nil, runtime.Errorf(runtime.ErrInvalidInput, "the lock of the server %s approves no tool %.80q", server, name)
	}
	return lock, nil
}

// mount adds a configured server to the toolbox, and to an MCP server unless that is nil.
func (h *host) mount(on *mcp.Server, name string) error {
	lock, err := h.configuredLock(name)
	if err != nil {
		return err
	}
	mount, err := h.thirdParty().Mount(h.toolbox, on, name, lock)
	if err == nil {
		h.closers = append(h.closers, mount.Close)
	}
	return err
}

// mountServers leaves out, with a warning, a server that cannot be mounted. It takes neither the others
// nor Cordon's own tools with it.
func (h *host) mountServers(on *mcp.Server) {
	for _, name := range slices.Sorted(maps.Keys(h.config.Servers)) {
		if err := h.mount(on, name); err != nil {
			slog.Warn("a server is not being served", "server", name, "problem", err)
		}
	}
}

// serverBehind names the configured server that a tool's name points to, if there is one.
func (h *host) serverBehind(tool string) (string, bool) {
	name, _, _ := strings.Cut(tool, "_")
	_, configured := h.config.Servers[name]
	return name, configured && h.toolbox.Owner(tool) == nil
}
