package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/policy"
	"github.com/cordon/cordon/runtime/thirdparty"
	"github.com/cordon/cordon/runtime/toolbox"
)

func explainCommand() *cli.Command {
	return &cli.Command{
		Name: "explain", Usage: "show where a call would run, why, and with what authority", ArgsUsage: "TOOL",
		Description: "TOOL may also be a third-party server's: its prefixed name, or the path of its lock file.",
		Flags:       rootFlags(argsFlag(), tierFlag(), jsonFlag()),
		Action:      withHost(explain),
	}
}

// explanation is a tool's whole authority. Only a third-party server may ask things of the client, and
// only its tools have a verdict on the call itself.
type explanation struct {
	toolbox.Explanation
	mayAsk []string
	calls  []judgedCall
}

type judgedCall struct {
	Tool string `json:"tool"`
	policy.Verdict
	Destinations map[string][]string `json:"destinations,omitempty"`
	Unchecked    []string            `json:"unchecked,omitempty"`
}

type judgedGrant struct {
	broker.Grant
	Verdicts []policy.Verdict `json:"verdicts"`
}

func explain(c *cli.Context, h *host) error {
	request, err := h.request(c)
	if err != nil {
		return err
	}
	e, err := h.explain(c.Context, request)
	switch {
	case e == nil || err != nil && c.Bool("json"):
		return err
	case c.Bool("json"):
		var grants []judgedGrant
		for _, grant := range e.Grants {
			grants = append(grants, judgedGrant{grant, grant.Verdicts()})
		}
		return printJSON(os.Stdout, struct {
			runtime.Report
			Grants []judgedGrant `json:"grants,omitempty"`
			Calls  []judgedCall  `json:"calls,omitempty"`
			MayAsk []string      `json:"may_ask,omitempty"`
		}{e.Sandbox, grants, e.calls, e.mayAsk})
	}
	fmt.Print(e)
	return err
}

// explain may return both an explanation and the error with which the call would be refused.
func (h *host) explain(ctx context.Context, request toolbox.Request) (*explanation, error) {
	lock, err := h.lockBehind(request.Tool)
	if err != nil {
		return nil, err
	}
	if lock == nil {
		tool, err := h.toolbox.Explain(ctx, request)
		if tool == nil {
			return nil, err
		}
		return &explanation{Explanation: *tool}, err
	}
	e := &explanation{Explanation: toolbox.Explanation{Grants: lock.EnabledGrants()}, mayAsk: lock.Allow.Names()}
	server, _ := h.serverBehind(request.Tool)
	only, _ := lock.ToolBehind(server, request.Tool)
	for _, d := range lock.Definitions {
		if d.Kind == thirdparty.Tool && d.Approved && (d.Name == only || strings.HasSuffix(request.Tool, ".json")) {
			verdict, err := lock.Judge(d, request.Args)
			if err != nil {
				return nil, err
			}
			e.calls = append(e.calls, judgedCall{d.Name, verdict, lock.AcceptedLabel(d.Name).Destinations, lock.Unchecked(d)})
		}
	}
	for _, dir := range lock.Shares {
		e.Inputs = append(e.Inputs, dir+" (a read-only copy)")
	}
	e.Sandbox, e.Limits, err = h.thirdParty().Explain(ctx, lock)
	return e, err
}

func (e *explanation) String() string {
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
		for _, verdict := range grant.Verdicts() {
			grants = append(grants, fmt.Sprintf("  %s: %s", verdict.Ruling, verdict.Reason))
		}
	}
	row("network", grants...)
	var calls []string
	for _, call := range e.calls {
		calls = append(calls, fmt.Sprintf("%+.100q  %s: %s", call.Tool, call.Ruling, call.Reason))
		if len(call.Destinations) > 0 {
			calls = append(calls, "  allow: a call with no link, to these destinations only")
		}
		for _, name := range slices.Sorted(maps.Keys(call.Destinations)) {
			calls = append(calls, fmt.Sprintf("    %+q: %+q", name, call.Destinations[name]))
		}
		if len(call.Unchecked) > 0 {
			calls = append(calls, fmt.Sprintf("  warning: %+.100q may be destinations too, and the label does not check them", call.Unchecked))
		}
	}
	if len(calls) > 0 {
		row("calls", calls...)
	}
	if len(e.mayAsk) > 0 {
		row("may ask", "the client for "+strings.Join(e.mayAsk, ", "))
	}
	l := e.Limits
	row("limits", fmt.Sprintf("timeout %s, memory %s, input %s, output %s, disk %s, files %d, processes %d, cpus %g",
		l.Timeout, l.Memory, l.Input, l.Output, l.Disk, l.Files, l.Processes, l.CPUs))
	return text.String()
}
