package main

import (
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/runtime"
)

func setupCommand() *cli.Command {
	return &cli.Command{
		Name: "setup", Usage: "prepare the images, the kernel and the snapshot that the heavier tiers need",
		Description: "It is safe to repeat or interrupt. A step that fails does not stop the others.",
		Flags: rootFlags(
			&cli.StringSliceFlag{Name: "tier", Usage: "prepare only this `TIER`"},
			&cli.BoolFlag{Name: "refresh", Usage: "build the images again, to pick up moved tags and updated packages"},
		),
		Action: withHost(setup),
	}
}

func setup(c *cli.Context, h *host) error {
	wanted, err := chosenTiers(c)
	if err != nil {
		return err
	}
	isWanted := func(tier runtime.Tier) bool { return slices.Contains(wanted, tier) }
	if c.Bool("refresh") {
		h.images.Refresh()
	}
	failed := false
	for _, step := range h.steps {
		if !slices.ContainsFunc(step.tiers, isWanted) {
			continue
		}
		note("setting up %s", step.name)
		if err := step.run(c.Context, os.Stderr); c.Err() != nil {
			return c.Err()
		} else if err != nil {
			note("%s failed: %v", step.name, err)
			failed = true
		}
	}
	for _, sandbox := range h.dispatch.Sandboxes {
		if !isWanted(sandbox.Tier()) {
			continue
		}
		if health := h.tierHealth(c.Context, sandbox); health.Available {
			note("%s is ready, with %s", health.Tier, health.Backend)
		} else {
			note("%s is not available: %s", health.Tier, health.Reason)
			failed = true
		}
	}
	if failed {
		return &exitError{status: exitFailed}
	}
	return nil
}
