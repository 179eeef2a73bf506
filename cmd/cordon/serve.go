package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/internal/xdg"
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
	s, err := server.New(server.Options{Toolbox: h.toolbox, TokenFile: h.config.Server.TokenFile, Version: version()})
	if err != nil {
		return err
	}
	protocol := server.ClaimStdout()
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

func (h *host) serveHTTP(ctx context.Context, s *server.Server, address string) (err error) {
	settings, file := h.config.Server, filepath.Join(xdg.State(), "http-token")
	options := server.HTTPOptions{Token: os.Getenv("CORDON_TOKEN"), AllowedHosts: settings.AllowedHosts, AllowedOrigins: settings.AllowedOrigins, Metrics: h.metrics}
	// That file's name is on the list of credentials, so it may lie under a root.
	own := settings.TokenFile == "" && options.Token == ""
	if own {
		if options.Token, err = server.OwnToken(ctx, file); err != nil {
			return runtime.Errorf(runtime.ErrDenied, "Cordon cannot keep a token (%w): mend that, or set CORDON_TOKEN", err)
		}
	}
	listener, err := s.Listen(address, options)
	if err != nil {
		return err
	}
	url := fmt.Sprintf("http://%s/mcp", listener.Addr())
	note("serving MCP at %s", url)
	if own {
		// A log outlasts the process, and others may read it.
		token, hint := "TOKEN", ", with that file's content as TOKEN"
		if isTerminal(os.Stderr) {
			token, hint = options.Token, ""
		}
		note("clients need the bearer token in %s", file)
		note("a client's configuration%s:", hint)
		fmt.Fprintf(os.Stderr, `{"mcpServers": {"cordon": {"type": "http", "url": %q, "headers": {"Authorization": %q}}}}`+"\n", url, "Bearer "+token)
	}
	return listener.Serve(ctx)
}
