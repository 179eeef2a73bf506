package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/policy"
)

func configFlag() cli.Flag {
	return &cli.PathFlag{Name: "config", EnvVars: []string{"CORDON_CONFIG"}, Usage: "read settings from this TOML `FILE`"}
}

func jsonFlag() cli.Flag { return &cli.BoolFlag{Name: "json", Usage: "print the result as JSON"} }

func tierFlag() cli.Flag {
	return &cli.StringFlag{Name: "tier", Usage: "run on this `TIER` only, if the policy allows: wasm, container, gvisor or microvm"}
}

// rootFlags are read by openHost, for any command that has them.
func rootFlags(more ...cli.Flag) []cli.Flag {
	return append([]cli.Flag{
		&cli.StringSliceFlag{Name: "root", KeepSpace: true, Usage: "let tools read under `DIR`, whose files are external"},
		&cli.StringSliceFlag{Name: "internal-root", KeepSpace: true, Usage: "let tools read under `DIR`, whose files you trust"},
		&cli.StringSliceFlag{Name: "tools", KeepSpace: true, Usage: "also offer the tools whose manifests are in `DIR`"},
	}, more...)
}

func chosenTier(c *cli.Context) (runtime.Tier, error) {
	tier, err := policy.ParseTier(c.String("tier"))
	if err != nil {
		return 0, usageError(c, "%v", err)
	}
	return tier, nil
}

// chosenTiers reads a --tier that repeats. With none, it is every tier.
func chosenTiers(c *cli.Context) (tiers []runtime.Tier, _ error) {
	for _, name := range c.StringSlice("tier") {
		tier, err := policy.ParseTier(name)
		if err != nil {
			return nil, usageError(c, "%v", err)
		}
		tiers = append(tiers, tier)
	}
	if len(tiers) == 0 {
		return policy.Tiers(), nil
	}
	return tiers, nil
}

// hoistFlags rewrites a command line as command, flags, "--", operands, since the library stops
// reading flags at the first operand. What follows the user's own "--" is left alone.
func hoistFlags(app *cli.App, args []string) []string {
	path, known, subcommands := []string{args[0]}, app.Flags, app.Commands
	var flags, operands []string
	for rest := args[1:]; len(rest) > 0; rest = rest[1:] {
		switch arg := rest[0]; {
		case arg == "--":
			return slices.Concat(path, flags, []string{"--"}, operands, rest[1:])
		case len(arg) > 1 && arg[0] == '-':
			if flags = append(flags, arg); takesValue(known, strings.TrimLeft(arg, "-")) {
				if len(rest) == 1 {
					// With nothing after it, the library reports the missing value.
					return slices.Concat(path, flags)
				}
				rest = rest[1:]
				flags = append(flags, rest[0])
			}
		default:
			at := slices.IndexFunc(subcommands, func(command *cli.Command) bool { return command.HasName(arg) })
			if at < 0 || len(operands) > 0 {
				operands = append(operands, arg)
				continue
			}
			path, known, subcommands = append(path, arg), subcommands[at].Flags, subcommands[at].Subcommands
		}
	}
	if len(operands) == 0 || slices.Contains(flags, "--help") || slices.Contains(flags, "-h") {
		return slices.Concat(path, flags)
	}
	return slices.Concat(path, flags, []string{"--"}, operands)
}

func takesValue(flags []cli.Flag, name string) bool {
	return slices.ContainsFunc(flags, func(flag cli.Flag) bool {
		described, ok := flag.(cli.DocGenerationFlag)
		return ok && described.TakesValue() && slices.Contains(flag.Names(), name)
	})
}
