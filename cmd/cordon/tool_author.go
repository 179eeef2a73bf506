package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/kit"
	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/runtime"
)

func toolCommand() *cli.Command {
	quick := &cli.BoolFlag{Name: "quick", Usage: "build without wasm-opt"}
	return &cli.Command{Name: "tool", Usage: "write, test, install and publish tools", Subcommands: append([]*cli.Command{
		{
			Name: "new", Usage: "start a tool in the folder NAME", ArgsUsage: "NAME", Action: newTool,
			Flags: []cli.Flag{&cli.StringFlag{Name: "lang", Value: "go", Usage: "write it in `LANGUAGE`: go, rust or c"}},
		},
		{
			Name: "build", Usage: "compile a tool into one file, with its manifest inside", ArgsUsage: "[DIR]",
			Flags: []cli.Flag{quick}, Action: withHost(buildTool),
		},
		{
			Name: "test", Usage: "run the cases under tests/ in the real sandbox, after building if need be", ArgsUsage: "[DIR]",
			Action: withHost(testTool), Flags: []cli.Flag{
				quick, tierFlag(),
				&cli.StringFlag{Name: "run", Usage: "run only the cases whose names hold `TEXT`"},
				&cli.BoolFlag{Name: "update", Usage: "write what each case gives to its golden file"},
				&cli.PathFlag{Name: "profile", Usage: "write a pprof profile of the slowest case to `FILE`"},
			},
		},
	}, installCommands()...)}
}

func newTool(c *cli.Context) error {
	if c.NArg() != 1 {
		return usageError(c, "give the tool a name")
	}
	dir := c.Args().First()
	if err := kit.New(dir, c.String("lang")); err != nil {
		return err
	}
	note("made %s: next, `cordon tool test %[1]s` and `cordon tool add %[1]s`", dir)
	return nil
}

func (h *host) builder(c *cli.Context) kit.Builder {
	return kit.Builder{Sandbox: h.wasm, Log: os.Stderr, Quick: c.Bool("quick")}
}

// onlyOperand returns a command's one operand, which is the working folder when it has none.
func onlyOperand(c *cli.Context) (string, error) {
	if c.NArg() > 1 {
		return "", usageError(c, "name one tool")
	}
	return cmp.Or(c.Args().First(), "."), nil
}

func buildTool(c *cli.Context, h *host) error {
	dir, err := onlyOperand(c)
	if err != nil {
		return err
	}
	tool, path, err := h.builder(c).Build(c.Context, dir)
	if err != nil {
		return err
	}
	note("built %s, of %s", tool.Name, runtime.Size(len(tool.Binary)))
	_, err = fmt.Println(path)
	return err
}

func testTool(c *cli.Context, h *host) error {
	path, err := onlyOperand(c)
	tier, tierErr := chosenTier(c)
	if err = cmp.Or(err, tierErr, checkTarget("the profile", c.Path("profile"))); err != nil {
		return err
	}
	tool, err := h.builder(c).Open(c.Context, path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		path = filepath.Dir(path)
	}
	cases, err := kit.Cases(path)
	if err != nil {
		return err
	}
	if cases = slices.DeleteFunc(cases, func(one kit.Case) bool { return !strings.Contains(one.Name, c.String("run")) }); len(cases) == 0 {
		return usageError(c, "no case's name holds %q", c.String("run"))
	}
	failed, slowest, longest := 0, cases[0], time.Duration(0)
	for _, one := range cases {
		outcome, err := one.Check(c.Context, tool, h.dispatcher, tier, c.Bool("update"))
		if err != nil {
			return err
		}
		if printOutcome(one.Name, outcome); outcome.Mismatch != "" {
			failed++
		}
		if outcome.Usage.Run > longest {
			slowest, longest = one, outcome.Usage.Run
		}
	}
	if file := c.Path("profile"); file != "" {
		if err := h.profile(c, tool, slowest, file); err != nil {
			return err
		}
	}
	if failed > 0 {
		note("%d of %d cases failed", failed, len(cases))
		return &exitError{status: exitFailed}
	}
	return nil
}

func printOutcome(name string, outcome kit.Outcome) {
	var report strings.Builder
	switch {
	case outcome.Mismatch != "":
		fmt.Fprintf(&report, "FAIL  %s", name)
	case outcome.Written:
		fmt.Fprintf(&report, "wrote %s", name)
	default:
		fmt.Fprintf(&report, "ok    %s", name)
	}
	if usage := outcome.Usage; usage.Run > 0 {
		fmt.Fprintf(&report, "  %.2f ms, %s of memory", runtime.Milliseconds(usage.Run), runtime.Size(usage.PeakMemory))
	}
	if outcome.Failure != "" {
		fmt.Fprintf(&report, "\nthe case now expects a failure: %s", outcome.Failure)
	}
	if outcome.Mismatch != "" {
		fmt.Fprintf(&report, "\n%s", outcome.Mismatch)
		if outcome.Trap != nil {
			for _, function := range outcome.Trap.Stack {
				fmt.Fprintf(&report, "\n  at %s", function)
			}
		}
		if outcome.Log != "" {
			fmt.Fprintf(&report, "\nit printed:\n%s", strings.TrimSpace(outcome.Log))
		}
	}
	fmt.Println(strings.ReplaceAll(inert.Text(report.String()), "\n", "\n      "))
}

// profile runs a case once more, on the Wasm tier, which the policy must allow.
func (h *host) profile(c *cli.Context, tool *kit.Tool, one kit.Case, path string) error {
	call, err := one.Call(tool, h.dispatcher.Limits())
	if err != nil {
		return err
	}
	call.Tier = runtime.Wasm
	if _, err := h.dispatcher.Explain(c.Context, call); err != nil {
		return fmt.Errorf("a profile needs the wasm tier: %w", err)
	}
	var profile bytes.Buffer
	if _, err = h.wasm.Profile(c.Context, call, &profile); errors.As(err, new(*runtime.Error)) {
		note("the profile is of a call that failed: %v", err)
	} else if err != nil {
		return err
	}
	if err = atomicfile.Write(path, profile.Bytes(), 0o644); err == nil {
		note("profiled %s: see `go tool pprof -top %s`", one.Name, path)
	}
	return err
}
