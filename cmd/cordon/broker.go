package main

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/audit"
	"github.com/cordon/cordon/runtime/broker"
)

// wireBroker follows wireAudit: whatever observes calls observes their requests too.
func wireBroker(h *host) (err error) {
	options := broker.Options{Settings: h.config.Network}
	for _, observer := range h.dispatch.Observers {
		if both, ok := observer.(broker.Observer); ok {
			options.Observers = append(options.Observers, both)
		}
		if log, ok := observer.(*audit.Log); ok {
			options.Admit = log.Admit
		}
	}
	if h.tools.Broker, err = broker.New(options); err != nil {
		return err
	}
	h.closers = append(h.closers, h.tools.Broker.Close)
	h.checks = append(h.checks, check{"network", func(context.Context) []runtime.Finding { return h.networkFindings() }})
	return nil
}

func (h *host) networkFindings() []runtime.Finding {
	grants := map[string][]broker.Grant{}
	for _, tool := range h.toolbox.Tools() {
		grants[tool.Name] = tool.Grants
	}
	findings := h.tools.Broker.Findings(grants)
	for _, exposed := range h.exposedCredentials() {
		findings = append(findings, runtime.Finding{Name: "credential", Status: runtime.StatusMissing, Detail: exposed, Fix: "move it outside every root"})
	}
	if len(findings) == 0 {
		return []runtime.Finding{{Name: "grants", Status: runtime.StatusOK, Detail: "none: no tool reaches the network"}}
	}
	return findings
}

// secretFiles returns the files that hold Cordon's own secrets. Some may be empty.
func (h *host) secretFiles() []string {
	files := []string{h.config.Server.TokenFile}
	for _, secret := range h.config.Network.Secrets {
		files = append(files, secret.File)
	}
	return files
}

// exposedCredentials describes each file of credentials that lies under a root.
func (h *host) exposedCredentials() (exposed []string) {
	files := map[string]string{"server.token_file": h.config.Server.TokenFile}
	for name, secret := range h.config.Network.Secrets {
		files["network.secrets."+name+".file"] = secret.File
	}
	for _, setting := range slices.Sorted(maps.Keys(files)) {
		if files[setting] == "" {
			continue
		}
		// The folder counts too, for a file that is written later.
		for _, path := range []string{files[setting], filepath.Dir(files[setting])} {
			if place, err := h.tools.Roots.Find(path); err == nil {
				exposed = append(exposed, fmt.Sprintf("%s, %s, is under the root %s, where tools can read it", setting, files[setting], place.Root))
				break
			}
		}
	}
	return exposed
}
