package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/bench"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/manifest"
	"github.com/cordon/cordon/runtime/toolbox"
)

func benchCommand() *cli.Command {
	return &cli.Command{
		Name: "bench", Usage: "measure the same work on every tier that this host offers", Action: withHost(runBench),
		Flags: rootFlags(
			&cli.StringFlag{Name: "tool", Usage: "measure this `TOOL`, in place of the built-in work"}, argsFlag(),
			&cli.PathFlag{Name: "file", Usage: "measure parsing this `FILE`, or hand it to --tool"},
			&cli.StringSliceFlag{Name: "tier", Usage: "measure only this `TIER`"},
			&cli.BoolFlag{Name: "quick", Usage: "take few samples, and end within a minute"},
			jsonFlag(), &cli.BoolFlag{Name: "benchstat", Usage: "print the result in benchstat's format"},
			&cli.PathFlag{Name: "svg", Usage: "also draw a chart in `FILE`"},
		),
	}
}

func runBench(c *cli.Context, h *host) error {
	if c.Args().Present() || c.Bool("json") && c.Bool("benchstat") || c.IsSet("args") && !c.IsSet("tool") {
		return usageError(c, "bench takes no operand, one of --json and --benchstat, and --args only with --tool")
	}
	work, err := h.benchWork(c)
	if err != nil {
		return err
	}
	tiers, err := h.benchTiers(c)
	if err != nil {
		return err
	}
	report, err := bench.Run(c.Context, bench.Options{
		Work: work, Tiers: tiers, Quick: c.Bool("quick"),
		Open:     func(observer runtime.Observer) (*bench.Host, error) { return openBenchHost(c, observer) },
		Progress: func(work, tier string) { note("measuring %s on %s", work, tier) },
	})
	if report == nil {
		return err
	}
	var printed error
	switch {
	case c.Bool("json"):
		printed = printJSON(os.Stdout, report)
	case c.Bool("benchstat"):
		_, printed = fmt.Print(report.Benchstat())
	default:
		_, printed = fmt.Print(report.Table())
	}
	if path := c.Path("svg"); path != "" {
		printed = errors.Join(printed, os.WriteFile(path, []byte(report.SVG()), 0o666))
	}
	if err == nil && len(report.Differing) > 0 {
		err = errors.New("the output was not the same in every call")
	}
	if err = errors.Join(err, printed); err != nil {
		note("%v", err)
		return &exitError{status: exitFailed}
	}
	return nil
}

// openBenchHost stores no outputs and logs no calls: thousands of each would push out the real ones.
func openBenchHost(c *cli.Context, observer runtime.Observer) (*bench.Host, error) {
	h, err := openHost(c, func(h *host) { h.tools.Outputs, h.dispatch.Observers = nil, []runtime.Observer{observer} })
	if err != nil {
		return nil, err
	}
	return &bench.Host{Dispatcher: h.dispatcher, Sandboxes: h.dispatch.Sandboxes, Toolbox: h.toolbox, Parser: h.tools.Parsers.Text, Close: h.close}, nil
}

func (h *host) benchTiers(c *cli.Context) (tiers []bench.Tier, _ error) {
	wanted, err := chosenTiers(c)
	if err != nil {
		return nil, err
	}
	for _, sandbox := range h.dispatch.Sandboxes {
		if !slices.Contains(wanted, sandbox.Tier()) {
			continue
		}
		health := h.tierHealth(c.Context, sandbox)
		tier := bench.Tier{Tier: health.Tier, Backend: health.Backend, Missing: health.Reason}
		for _, check := range h.checks {
			if check.name != tier.Tier.String() || !health.Available {
				continue
			}
			for _, finding := range check.run(c.Context) {
				tier.Emulated = tier.Emulated || finding.Name == "KVM" && finding.Status != runtime.StatusOK
				tier.Parts = append(tier.Parts, finding.Name+": "+cmp.Or(finding.Detail, string(finding.Status)))
			}
		}
		tiers = append(tiers, tier)
	}
	return tiers, nil
}

func (h *host) benchWork(c *cli.Context) ([]bench.Work, error) {
	path, name := c.Path("file"), c.String("tool")
	if name == "" && path == "" {
		return bench.Standard(), nil
	}
	if name == "" {
		file, err := h.readOperand(c.Context, path, h.toolbox.InputLimit())
		return []bench.Work{bench.Own(file.Name, func(ctx context.Context, box *toolbox.Toolbox, request toolbox.Request) (*toolbox.Reply, error) {
			return box.Parse(ctx, file, request)
		})}, err
	}
	tool, err := h.toolbox.Find(runtime.Local, name)
	if err != nil {
		return nil, err
	}
	if tool.Writes || len(tool.Grants) > 0 {
		return nil, runtime.Errorf(runtime.ErrDenied, "%s writes or has network grants, and a benchmark would repeat that many times: measure a copy without", name)
	}
	args, err := h.arguments(c)
	if err == nil && path != "" {
		args, err = withFile(c, tool, args, path)
	}
	return []bench.Work{bench.Own(name, func(ctx context.Context, box *toolbox.Toolbox, request toolbox.Request) (*toolbox.Reply, error) {
		request.Tool, request.Args = name, args
		return box.Call(ctx, request)
	})}, err
}

// withFile makes a file the value of a tool's file argument, and its folder a root if the command names none.
func withFile(c *cli.Context, tool *toolbox.Tool, args []byte, path string) ([]byte, error) {
	values := manifest.Values{}
	if len(args) > 0 && (json.Unmarshal(args, &values) != nil || values == nil) {
		return nil, usageError(c, "--args is not a JSON object")
	}
	name, list := tool.FileArgument()
	path, err := filepath.Abs(path)
	if err != nil || name == "" {
		return nil, cmp.Or(err, usageError(c, "%s has no single file argument: name its files in --args", tool.Name))
	}
	if values[name], _ = json.Marshal(path); list {
		values[name], _ = json.Marshal([]string{path})
	}
	if !c.IsSet("root") && !c.IsSet("internal-root") {
		err = c.Set("root", filepath.Dir(path))
	}
	args, _ = json.Marshal(values) // It holds only JSON.
	return args, err
}
