package main

import (
	"cmp"

	"github.com/cordon/cordon/escalate/oci"
	"github.com/cordon/cordon/runtime"
)

func wireContainers(h *host) error {
	c := h.config.Containers
	settings := oci.Config{Containerd: c.Containerd, Namespace: c.Namespace, Runc: c.Runc, Runsc: c.Runsc, Limits: h.config.Limits.Runtime()}
	if c.Pool != nil {
		settings.Pool = cmp.Or(*c.Pool, -1)
	}
	driver := oci.New(settings, h.images)
	for _, sandbox := range []*oci.Sandbox{driver.Container(), driver.GVisor()} {
		name := sandbox.Tier().String()
		h.dispatch.Sandboxes = append(h.dispatch.Sandboxes, sandbox)
		h.checks = append(h.checks, check{name, sandbox.Doctor})
		h.steps = append(h.steps, step{name, []runtime.Tier{sandbox.Tier()}, sandbox.Setup})
	}
	return nil
}
