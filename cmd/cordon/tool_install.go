package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/internal/kit"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/manifest"
	"github.com/cordon/cordon/wasm"
)

func installCommands() []*cli.Command {
	return []*cli.Command{
		{
			Name: "add", Usage: "install a tool from a module, a manifest, its folder or an OCI reference", ArgsUsage: "[SOURCE]",
			Action: withHost(addTool), Flags: []cli.Flag{
				&cli.BoolFlag{Name: "grant", Usage: "give the tool the grants that it asks for or that are configured for its name, and limits above yours"},
				&cli.StringFlag{Name: "digest", Usage: "refuse a module that is not `sha256:HEX`"},
			},
		},
		{Name: "push", Usage: "publish a tool to an OCI registry", ArgsUsage: "[SOURCE] REFERENCE", Action: withHost(pushTool)},
		{Name: "list", Usage: "show the tools on offer, and where each is from", Flags: rootFlags(jsonFlag()), Action: withHost(listTools)},
		{Name: "remove", Usage: "uninstall tools", ArgsUsage: "NAME...", Action: removeTools},
	}
}

func addTool(c *cli.Context, h *host) error {
	source, err := onlyOperand(c)
	if err != nil {
		return err
	}
	var tool *kit.Tool
	if _, missing := os.Lstat(source); missing != nil && filepath.Ext(source) != ".wasm" && filepath.Ext(source) != ".toml" {
		tool, err = kit.Pull(c.Context, strings.TrimPrefix(source, "oci://"))
	} else if tool, err = h.builder(c).Open(c.Context, source); err == nil {
		tool.InstalledFrom, err = filepath.Abs(source)
	}
	if err != nil {
		return err
	}
	digest := wasm.Digest(tool.Binary)
	if want := c.String("digest"); want != "" && (want != digest || tool.Binary == nil) {
		return runtime.Errorf(runtime.ErrDenied, "the module of %s is not %s: nothing was installed", source, want)
	}
	store := kit.Store(installedTools())
	other := h.toolbox.Owner(tool.Name)
	if other != nil && other.Source != store.Path(tool.Name) {
		return runtime.Errorf(runtime.ErrInvalidInput, "there is a tool named %s already (%s): rename one", tool.Name, cmp.Or(other.Source, "built in"))
	}
	asked, configured := *tool.Manifest, h.config.Tools[tool.Name].Grants
	if !c.Bool("grant") {
		// A module picks its own name, and the operator's grants go by name.
		if len(configured) > 0 {
			return runtime.Errorf(runtime.ErrDenied, "%s calls itself %s, so it would get the grants under tools.%[2]s in %s: %q. It also asks for %q. "+
				"Nothing was installed: to allow all of that, add it again with %s", source, tool.Name, h.config.Path(), configured, asked.Grants, consent(tool))
		}
		tool.Restrict(h.dispatcher.Limits())
	}
	if err := store.Add(c.Context, tool); err != nil {
		return err
	}
	printInstalled(tool, &asked, configured, other != nil)
	return nil
}

// consent is the flags that grant what this very module asks for, and not what its tag names by then.
func consent(tool *kit.Tool) string {
	if tool.Binary == nil {
		return "--grant"
	}
	return "--grant --digest " + wasm.Digest(tool.Binary)
}

// printInstalled shows all that a tool can now do.
func printInstalled(tool *kit.Tool, asked *manifest.Manifest, configured []broker.Grant, replaced bool) {
	row := func(name, value string) {
		if value != "" {
			fmt.Printf("%-12s %s\n", name, inert.Line(value))
		}
	}
	if replaced {
		row("installed", tool.Name+", in place of the earlier tool of that name")
	} else {
		row("installed", tool.Name)
	}
	row("from", tool.InstalledFrom)
	row("description", tool.Description)
	if tool.Binary != nil {
		row("module", wasm.Digest(tool.Binary))
	}
	if len(tool.Command) > 0 {
		row("command", fmt.Sprintf("%q in %s, which `cordon setup` prepares", tool.Command, tool.ImageName()))
	}
	row("claims", strings.TrimSpace(strings.Join(tool.Claims.Extensions, " ")+" "+strings.Join(tool.Claims.Magic, " ")))
	row("limits", describeLimits(tool.Limits))
	for _, grant := range slices.Concat(tool.Grants, configured) {
		row("granted", grant.String())
	}
	if len(tool.Grants)+len(configured) == 0 {
		row("network", "none")
	}
	withheld := asked.Grants[len(tool.Grants):]
	for _, grant := range withheld {
		row("asks for", grant.String())
	}
	if asked.Limits != tool.Limits {
		row("asks for", describeLimits(asked.Limits))
	}
	if len(withheld) > 0 || asked.Limits != tool.Limits {
		note("to allow what it asks for, add it again with %s", consent(tool))
	}
}

// describeLimits lists the limits that are set.
func describeLimits(l manifest.Limits) string {
	var parts []string
	for name, value := range map[string]any{
		"timeout": l.Timeout.Duration, "memory": l.Memory, "input": l.Input, "output": l.Output,
		"disk": l.Disk, "files": l.Files, "processes": l.Processes, "cpus": l.CPUs,
	} {
		if !reflect.ValueOf(value).IsZero() {
			parts = append(parts, fmt.Sprintf("%s %v", name, value))
		}
	}
	slices.Sort(parts)
	return strings.Join(parts, ", ")
}

func pushTool(c *cli.Context, h *host) error {
	operands := append([]string{"."}, c.Args().Slice()...)
	if c.NArg() < 1 || c.NArg() > 2 {
		return usageError(c, "name a tool, and the reference to push it to")
	}
	tool, err := h.builder(c).Open(c.Context, operands[c.NArg()-1])
	if err != nil {
		return err
	}
	pinned, err := kit.Push(c.Context, tool, strings.TrimPrefix(operands[c.NArg()], "oci://"))
	if err == nil {
		_, err = fmt.Println(pinned)
	}
	return err
}

func listTools(c *cli.Context, h *host) error {
	type entry struct {
		Name        string         `json:"name"`
		Description string         `json:"description"`
		From        string         `json:"from"`
		Manifest    string         `json:"manifest,omitempty"`
		Digest      string         `json:"digest,omitempty"`
		Grants      []broker.Grant `json:"grants,omitempty"`
	}
	var entries []entry
	for _, tool := range h.toolbox.Tools() {
		e := entry{Name: tool.Name, Description: tool.Description, From: cmp.Or(tool.Source, "built in"), Manifest: tool.Source, Grants: tool.Grants}
		if m, err := manifest.Load(tool.Source); err == nil {
			e.From, e.Digest = cmp.Or(m.InstalledFrom, e.From), m.ModuleDigest
		}
		entries = append(entries, e)
	}
	for _, problem := range h.toolbox.Problems() {
		note("not loaded: %v", problem)
	}
	if c.Bool("json") {
		return printJSON(os.Stdout, map[string]any{"tools": entries})
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tMODULE\tGRANTS\tFROM")
	for _, e := range entries {
		fmt.Fprintf(table, "%s\t%.19s\t%d\t%s\n", e.Name, cmp.Or(e.Digest, "-"), len(e.Grants), inert.Line(e.From))
	}
	return table.Flush()
}

func removeTools(c *cli.Context) error {
	if c.NArg() == 0 {
		return usageError(c, "name a tool")
	}
	for _, name := range c.Args().Slice() {
		if err := kit.Store(installedTools()).Remove(c.Context, name); err != nil {
			return err
		}
		note("removed %s", name)
	}
	return nil
}
