package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/server"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name: "serve", Usage: "serve the tools over MCP, on stdio or HTTP",
		Flags:  rootFlags(&cli.StringFlag{Name: "http", Usage: "serve on `ADDR`; a port alone is on loopback. Clients need a token: CORDON_TOKEN, or one that Cordon makes"}),
		Action: withHost(serve),
	}
}

func serve(c *cli.Context, h *host) error {
	if c.Args().Present() {
		return usageError(c, "serve takes no %q: name a folder with --root", c.Args().First())
	}
	if exposed := h.exposedCredentials(); len(exposed) > 0 {
		return runtime.Errorf(runtime.ErrDenied, "%s: move the file, or name a narrower root", exposed[0])
	}
	for _, name := range h.idleSettings() {
		note("warning: no tool is named %q, so its settings do nothing: check its spelling", name)
	}
	protocol := claimStdout()
	s := server.New(server.Options{Toolbox: h.toolbox, Outputs: h.tools.Outputs, Version: version()})
	h.mountServers(s.MCP())

	ctx, cancel := context.WithCancel(c.Context)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	background.Go(func() { s.Maintain(ctx) })
	for _, sandbox := range h.dispatch.Sandboxes {
		if pooled, ok := sandbox.(interface{ Warm(context.Context) }); ok {
			background.Go(func() { pooled.Warm(ctx) })
		}
	}

	address := cmp.Or(c.String("http"), h.config.Server.HTTP)
	if address == "" {
		if isTerminal(os.Stdin) {
			note("serving MCP on stdio: an MCP client is meant to start this command")
		}
		return s.ServeStdio(ctx, os.Stdin, protocol)
	}
	return h.serveHTTP(ctx, s, address)
}

// claimStdout returns stdout for the protocol alone: whatever else prints there goes to stderr. A
// client that has gone then fails a write, and does not kill the process before its clean-up.
func claimStdout() *os.File {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	protocol := os.Stdout
	os.Stdout = os.Stderr
	return protocol
}
