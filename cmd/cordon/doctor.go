package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/runtime"
)

// diagnosis is what `cordon doctor` reports.
type diagnosis struct {
	Version string       `json:"version"`
	Tiers   []tierHealth `json:"tiers"`
	// Checks are about what the tiers share: the configuration, images, grants and the log.
	Checks []section `json:"checks"`
}

type section struct {
	Name     string            `json:"name"`
	Findings []runtime.Finding `json:"findings"`
}

type tierHealth struct {
	Tier      runtime.Tier `json:"tier"`
	Available bool         `json:"available"`
	Backend   string       `json:"backend,omitempty"`
	// Reason says why a tier is not available, and how to get it.
	Reason   string            `json:"reason,omitempty"`
	Findings []runtime.Finding `json:"findings"`
}

func doctorCommand() *cli.Command {
	return &cli.Command{
		Name: "doctor", Usage: "say which tiers work here, and how to get the others",
		Flags: rootFlags(jsonFlag(), &cli.BoolFlag{Name: "require-all", Usage: "exit with 1 unless every tier works"}),
		Action: withHost(func(c *cli.Context, h *host) (err error) {
			report := h.diagnose(c.Context)
			if c.Bool("json") {
				err = printJSON(os.Stdout, report)
			} else {
				fmt.Print(report)
			}
			if c.Bool("require-all") && slices.ContainsFunc(report.Tiers, func(t tierHealth) bool { return !t.Available }) {
				return &exitError{status: exitFailed}
			}
			return err
		}),
	}
}

func (h *host) diagnose(ctx context.Context) diagnosis {
	report := diagnosis{Version: version(), Checks: []section{{"configuration", h.configurationFindings()}}}
	for _, sandbox := range h.dispatch.Sandboxes {
		report.Tiers = append(report.Tiers, h.tierHealth(ctx, sandbox))
	}
	for _, check := range h.checks {
		findings := check.run(ctx)
		if at := slices.IndexFunc(report.Tiers, func(t tierHealth) bool { return t.Tier.String() == check.name }); at >= 0 {
			report.Tiers[at].add(findings)
		} else if len(findings) > 0 {
			report.Checks = append(report.Checks, section{check.name, findings})
		}
	}
	return report
}

// add takes in a tier's own checks. They go further than [runtime.Sandbox.Check], which starts nothing.
func (t *tierHealth) add(findings []runtime.Finding) {
	t.Findings = append(t.Findings, findings...)
	for _, finding := range findings {
		if t.Available && finding.Status == runtime.StatusMissing {
			t.Available, t.Backend, t.Reason = false, "", finding.Detail+": "+finding.Fix
		}
	}
}

// tierHealth asks a tier about the call that the built-in tools would give it.
func (h *host) tierHealth(ctx context.Context, sandbox runtime.Sandbox) tierHealth {
	call := &runtime.Job{Call: runtime.Call{Tool: "doctor", Limits: h.dispatcher.Limits()}}
	switch sandbox.Tier() {
	case runtime.Wasm:
		call.Module = h.tools.Parsers.Text
	case runtime.MicroVM:
		call.Command = &runtime.Command{Image: image.Default, Language: "python"}
	default:
		call.Command = &runtime.Command{Image: image.Tools, Argv: []string{"rg"}}
	}
	health := tierHealth{Tier: sandbox.Tier(), Findings: []runtime.Finding{}}
	if err := sandbox.Check(ctx, call); err != nil {
		health.Reason = err.Error()
		return health
	}
	health.Available, health.Backend = true, sandbox.Backend()
	return health
}

func (h *host) configurationFindings() []runtime.Finding {
	findings := []runtime.Finding{{Name: "file", Status: runtime.StatusOK, Detail: cmp.Or(h.config.Path(), "none, so the defaults hold")}}
	for _, root := range h.tools.Roots.List() {
		findings = append(findings, runtime.Finding{Name: "root", Status: runtime.StatusOK, Detail: fmt.Sprintf("%s (%s)", root.Path, root.Origin)})
	}
	for _, problem := range h.toolbox.Problems() {
		findings = append(findings, runtime.Finding{Name: "manifest", Status: runtime.StatusMissing, Detail: problem.Error(), Fix: "correct or remove the file"})
	}
	for _, name := range h.toolbox.IdleSettings() {
		findings = append(findings, runtime.Finding{Name: "tools." + name, Status: runtime.StatusWarning, Detail: "no tool has this name", Fix: "check its spelling"})
	}
	return findings
}

func (d diagnosis) String() string {
	var text strings.Builder
	list := func(heading string, findings []runtime.Finding) {
		fmt.Fprintf(&text, "\n%s\n", inert.Line(heading))
		for _, finding := range findings {
			fmt.Fprintf(&text, "  %-8s %s\n", finding.Status, inert.Line(strings.TrimSuffix(finding.Name+": "+finding.Detail, ": ")))
			if finding.Fix != "" {
				fmt.Fprintf(&text, "           fix: %s\n", inert.Line(finding.Fix))
			}
		}
	}
	fmt.Fprintf(&text, "cordon %s\n", d.Version)
	for _, tier := range d.Tiers {
		if tier.Available {
			list(fmt.Sprintf("%s: available, with %s", tier.Tier, tier.Backend), tier.Findings)
		} else {
			list(fmt.Sprintf("%s: not available: %s", tier.Tier, tier.Reason), tier.Findings)
		}
	}
	for _, check := range d.Checks {
		list(check.Name, check.Findings)
	}
	return text.String()
}
