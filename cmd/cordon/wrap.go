package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/internal/xdg"
	"github.com/cordon/cordon/runtime/server"
	"github.com/cordon/cordon/runtime/thirdparty"
)

func wrapCommand() *cli.Command {
	return &cli.Command{
		Name: "wrap", Usage: "serve an inspected MCP server from a microVM, under its lock file", ArgsUsage: "LOCK",
		Flags: []cli.Flag{
			&cli.PathFlag{Name: "lock", Usage: "name the lock `FILE` as inspect does, in place of LOCK"},
			&cli.BoolFlag{Name: "per-call", Usage: "give each request a fresh VM, in place of one for the session"},
			&cli.BoolFlag{Name: "review", Usage: "do not serve, but show what is withheld until it is approved"},
			&cli.StringSliceFlag{Name: "approve", Usage: "do not serve, but approve the definition with this `ID`, which --review shows"},
			&cli.BoolFlag{Name: "accept-labels", Usage: "do not serve, but accept the labels that --review shows"},
			jsonFlag(),
		},
		Action: withHost(wrap),
	}
}

func wrap(c *cli.Context, h *host) error {
	paths := slices.DeleteFunc(append(c.Args().Slice(), c.Path("lock")), func(path string) bool { return path == "" })
	if len(paths) != 1 {
		return usageError(c, "wrap takes one lock file, which `cordon inspect -- COMMAND` writes")
	}
	lock, err := thirdparty.ReadLock(xdg.ExpandHome(paths[0]))
	if err != nil {
		return err
	}
	servers := h.thirdParty()
	switch {
	case c.IsSet("approve") && c.Bool("accept-labels"):
		return usageError(c, "approve first, and then see --review for the labels")
	case c.IsSet("approve"):
		return approve(c, servers, lock)
	case c.Bool("accept-labels"):
		return acceptLabels(c, servers, lock)
	case c.Bool("review"):
		return review(c, servers, lock)
	}

	protocol := server.ClaimStdout()
	lock.PerCall = lock.PerCall || c.Bool("per-call")
	mount, err := servers.Wrap(c.Context, lock)
	if err != nil {
		return err
	}
	h.closers = append(h.closers, mount.Close)
	if isTerminal(os.Stdin) {
		note("serving %s on stdio: an MCP client is meant to start this command", lock.Name)
	}
	return server.Stdio(c.Context, mount.Server(), h.dispatcher, os.Stdin, protocol, h.dispatcher.Limits().Input)
}

func review(c *cli.Context, servers *thirdparty.Host, lock *thirdparty.Lock) error {
	pending, err := servers.Review(lock)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return pending.WriteJSON(os.Stdout, lock.Proposals())
	}
	if proposals := lock.Proposals(); len(proposals) > 0 && lock.WritesUnasked() {
		fmt.Println("Proposed labels, from what the server says of itself. Edit them in the lock file, or pass --accept-labels:")
		for _, label := range proposals {
			fmt.Println(" ", label)
		}
		if len(pending) == 0 {
			return nil
		}
		fmt.Println()
	}
	return pending.WriteText(os.Stdout)
}

func acceptLabels(c *cli.Context, servers *thirdparty.Host, lock *thirdparty.Lock) error {
	accepted, err := servers.AcceptLabels(lock)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return review(c, servers, lock)
	}
	for _, label := range accepted {
		fmt.Println("accepted:", label)
	}
	note("labels accepted: %d. They count from a client's next start of Cordon", len(accepted))
	return nil
}

func approve(c *cli.Context, servers *thirdparty.Host, lock *thirdparty.Lock) error {
	approved, err := servers.Approve(lock, c.StringSlice("approve")...)
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return review(c, servers, lock)
	}
	for _, definition := range approved {
		fmt.Printf("approved %s, id %s\n", definition, definition.ID())
	}
	note("clients get this from their next start of Cordon")
	return nil
}
