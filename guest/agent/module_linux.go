package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"syscall"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/wire"
)

// ModuleRunner runs a Wasm tool in this process. The binary's main package supplies it, since the
// Wasm tier belongs to the host side.
type ModuleRunner func(*ModuleCall) ModuleResult

// ModuleCall is a request for a Wasm tool, with its inputs in memory.
type ModuleCall struct {
	*channel.Request
	// InTime ends when the host says that the time is up.
	InTime context.Context
	// Started is called once the module is compiled. The host starts the tool's clock then.
	Started  func()
	Progress func(done, total int64, message string)
	// Transport reaches the broker, if the request has a Network. Its errors may be a [*channel.Fault].
	Transport http.RoundTripper
}

// ModuleResult is how a Wasm tool ended.
type ModuleResult struct {
	Exit channel.Exit
	// Reply is a tool's whole answer, or a WASI command's files and warnings. It may be nil.
	Reply          *wire.Reply
	Stdout, Stderr []byte
	// Lost says why some output files were left out.
	Lost string
}

func (a *Agent) runModule(c *call) {
	if err := a.becomeTool(); err != nil {
		c.finish(channel.Exit{Fault: faultOf(err)}, nil)
		return
	}
	result := a.config.Modules(&ModuleCall{
		Request:   c.Request,
		InTime:    c.inTime,
		Transport: c.dialer,
		Started:   func() { _ = c.send(channel.Started, nil) },
		Progress: func(done, total int64, message string) {
			_ = c.send(wire.Progress, fmt.Appendf(nil, "%d\x00%d\x00%s", done, total, message))
		},
	})
	c.finish(result.Exit, func() {
		_, _ = frameWriter{c, channel.Stdout}.Write(result.Stdout)
		_, _ = frameWriter{c, channel.Stderr}.Write(result.Stderr)
		if result.Reply != nil {
			encodeReply(result.Reply, func(kind wire.Kind, payload []byte) { _ = c.send(kind, payload) })
		}
		c.reportLost(result.Lost)
	})
}

// becomeTool gives up root, which a lease for modules has no more use for.
func (a *Agent) becomeTool() error {
	if a.config.Modules == nil {
		return errors.New("this agent runs no Wasm modules")
	}
	if os.Geteuid() != 0 {
		return nil
	}
	return errors.Join(syscall.Setgroups(nil), syscall.Setgid(a.config.GID), syscall.Setuid(a.config.UID))
}
