package oci

import (
	"fmt"
	"sync"
	"syscall"

	"github.com/cordon/cordon/escalate/internal/remedy"
	"github.com/cordon/cordon/runtime"
)

const (
	// usualOpenFiles is a tool's limit on open files.
	usualOpenFiles = 1024
	// runscOpenFiles is the least that runsc starts with: it moves its standard streams to 256 and up.
	runscOpenFiles = 260
)

// openFiles returns the limit on open files for a sandbox under the containerd on socket. A private
// one, whose socket is "", inherits Cordon's.
func openFiles(socket string) uint64 {
	if socket == "" {
		return ownOpenFiles()
	}
	return usualOpenFiles
}

// ownOpenFiles raises a low hard limit if it can. That needs CAP_SYS_RESOURCE, which root often lacks
// in a container or a service.
var ownOpenFiles = sync.OnceValue(func() uint64 {
	var own syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &own) != nil || own.Max >= usualOpenFiles ||
		syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: usualOpenFiles, Max: usualOpenFiles}) == nil {
		return usualOpenFiles
	}
	return own.Max
})

// checkOpenFiles has a finding only where Cordon's own limit narrows its sandboxes'.
func (s *Sandbox) checkOpenFiles(socket string) []runtime.Finding {
	limit := openFiles(socket)
	if limit == usualOpenFiles {
		return nil
	}
	finding := runtime.Finding{Name: "open files", Status: runtime.StatusWarning, Fix: remedy.OpenFiles,
		Detail: fmt.Sprintf("Cordon may open only %d files, so a tool gets that many and not %d", limit, usualOpenFiles)}
	if s.tier == runtime.GVisor && limit < runscOpenFiles {
		finding.Status = runtime.StatusMissing
		finding.Detail = fmt.Sprintf("Cordon may open only %d files, and runsc needs at least %d", limit, runscOpenFiles)
	}
	return []runtime.Finding{finding}
}
