package main

import (
	"context"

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
	for _, exposed := range h.toolbox.Exposed(h.config.Server.TokenFile) {
		findings = append(findings, runtime.Finding{Name: "credential", Status: runtime.StatusMissing, Detail: exposed, Fix: "move it outside every root"})
	}
	if len(findings) == 0 {
		return []runtime.Finding{{Name: "grants", Status: runtime.StatusOK, Detail: "none: no tool reaches the network"}}
	}
	return findings
}
