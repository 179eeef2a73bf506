package main

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/cmd/cordon/internal/kit"
	"github.com/cordon/cordon/internal/inert"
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
				&cli.BoolFlag{Name: "grant", Usage: "give the tool what it asks for (grants, packages, limits above yours), and the grants configured for its name"},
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
	builder := h.builder(c)
	builder.Guarded = true
	if _, missing := os.Lstat(source); missing != nil && filepath.Ext(source) != ".wasm" && filepath.Ext(source) != ".toml" {
		tool, err = kit.Pull(c.Context, strings.TrimPrefix(source, "oci://"))
	} else if tool, err = builder.Open(c.Context, source); err == nil {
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
		tool.Restrict(h.dispatcher.Limits())
		withheld := describeWithheld(&asked, tool.Manifest)
		// A module picks its own name, and the operator's grants go by name.
		if len(configured) > 0 {
			withheld = append(withheld, fmt.Sprintf("the grants that its name has under tools.%s in %s: %q", tool.Name, h.config.Path(), configured))
		}
		if len(configured) > 0 || len(tool.Command) == 0 && tool.Binary == nil {
			return runtime.Errorf(runtime.ErrDenied, "%s calls itself %s, and asks for %s. Nothing was installed: to allow all of that, add it again with %s",
				source, tool.Name, strings.Join(withheld, "; "), consent(tool))
		}
	}
	if tool.Binary != nil {
		// This is the last check of the module, and its first call finds the code in the cache.
		if err := h.wasm.Compile(c.Context, wasm.NewModule(tool.Name, tool.Binary)); err != nil {
			return err
		}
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
	for _, name := range slices.Sorted(maps.Keys(tool.Env)) {
		row("variable", name+"="+tool.Env[name])
	}
	if tool.RunsCode() {
		row("runs in", "microvm only: "+tool.WhyCode(kit.Store(installedTools()).Path(tool.Name)))
	} else {
		for _, name := range tool.CommandText() {
			row("allows", describeData(name, tool.Arguments[name]))
		}
	}
	row("claims", strings.TrimSpace(strings.Join(tool.Claims.Extensions, " ")+" "+strings.Join(tool.Claims.Magic, " ")))
	row("limits", describeLimits(tool.Limits))
	for _, grant := range slices.Concat(tool.Grants, configured) {
		row("granted", grant.String())
	}
	if len(tool.Grants)+len(configured) == 0 {
		row("network", "none")
	}
	withheld := describeWithheld(asked, tool.Manifest)
	for _, one := range withheld {
		row("asks for", one)
	}
	if len(withheld) > 0 {
		note("to allow what it asks for, add it again with %s", consent(tool))
	}
}

// describeWithheld lists what a manifest asked for and was not given.
func describeWithheld(asked, given *manifest.Manifest) (withheld []string) {
	for _, grant := range asked.Grants[len(given.Grants):] {
		withheld = append(withheld, grant.String())
	}
	if len(asked.Packages) > len(given.Packages) {
		withheld = append(withheld, fmt.Sprintf("the Debian packages %q, which `cordon setup` would install, to run %q", asked.Packages, asked.Command))
	}
	if asked.Limits != given.Limits {
		withheld = append(withheld, describeLimits(asked.Limits))
	}
	return withheld
}

func describeData(name string, argument manifest.Argument) string {
	text := "any text"
	if !argument.Data {
		text = "text that matches " + argument.Pattern
	}
	return fmt.Sprintf("%s in the argument %s to reach the command outside a microVM", text, name)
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
