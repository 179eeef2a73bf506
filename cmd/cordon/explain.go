package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/toolbox"
)

func explainCommand() *cli.Command {
	return &cli.Command{
		Name: "explain", Usage: "show where a call would run, why, and with what authority", ArgsUsage: "TOOL",
		Flags: rootFlags(argsFlag(), tierFlag(), jsonFlag()),
		Action: withHost(func(c *cli.Context, h *host) error {
			request, err := h.request(c)
			if err != nil {
				return err
			}
			explanation, err := h.toolbox.Explain(c.Context, request)
			switch {
			case explanation == nil || err != nil && c.Bool("json"):
				return err
			case c.Bool("json"):
				return printJSON(os.Stdout, struct {
					runtime.Report
					Grants []broker.Grant `json:"grants,omitempty"`
				}{explanation.Sandbox, explanation.Grants})
			}
			fmt.Print(explanationText(explanation))
			return err
		}),
	}
}

func explanationText(e *toolbox.Explanation) string {
	var text strings.Builder
	row := func(name string, values ...string) {
		if len(values) == 0 {
			values = []string{"none"}
		}
		for _, value := range values {
			fmt.Fprintf(&text, "%-8s %s\n", name, inert.Line(value))
			name = ""
		}
	}
	row("tier", cmp.Or(e.Sandbox.Tier.String(), "none"))
	if e.Sandbox.Backend != "" {
		row("backend", e.Sandbox.Backend)
	}
	row("origin", e.Sandbox.Origin.String())
	row("reason", e.Sandbox.Reason)
	row("reads", e.Inputs...)
	var grants []string
	for _, grant := range e.Grants {
		grants = append(grants, grant.String())
	}
	row("network", grants...)
	l := e.Limits
	row("limits", fmt.Sprintf("timeout %s, memory %s, input %s, output %s, disk %s, files %d, processes %d, cpus %g",
		l.Timeout, l.Memory, l.Input, l.Output, l.Disk, l.Files, l.Processes, l.CPUs))
	return text.String()
}
