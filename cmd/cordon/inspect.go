package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/thirdparty"
)

// exitFindings is the status of `inspect --strict` when the report has findings.
const exitFindings = 3

func inspectCommand() *cli.Command {
	return &cli.Command{
		Name: "inspect", Usage: "examine a third-party MCP server in a microVM, and write its lock file", ArgsUsage: "-- COMMAND...",
		Description: "COMMAND starts the server on stdio. One that begins with npx, uvx or `pipx run` names a package, which is installed in a microVM too.",
		Flags: []cli.Flag{
			&cli.PathFlag{Name: "dir", Usage: "copy `DIR` into the VM, install its dependencies, and run the command there"},
			&cli.StringFlag{Name: "image", Usage: "run in `IMAGE`: an OCI reference, or a name from [images] in the configuration"},
			&cli.StringFlag{Name: "name", Usage: "call the server `NAME`", DefaultText: "after its package or folder"},
			&cli.PathFlag{Name: "lock", Usage: "write the lock to `FILE`, and keep the grants and approvals that it has", DefaultText: "NAME" + thirdparty.LockSuffix},
			&cli.StringSliceFlag{Name: "env", KeepSpace: true, Usage: "give the server `NAME=VALUE`, which is stored in the lock and must be no credential; a NAME alone gets a decoy"},
			&cli.StringSliceFlag{Name: "not-credential", Usage: "accept the value of the variable or option `NAME`, which only looks like a credential"},
			&cli.StringSliceFlag{Name: "share", KeepSpace: true, Usage: "give each of the server's VMs a read-only copy of `DIR`, at the same path and without credentials"},
			&cli.StringSliceFlag{Name: "call", KeepSpace: true, Usage: "call `TOOL` once the server is up"},
			&cli.StringSliceFlag{Name: "args", KeepSpace: true, Usage: "the arguments of each --call in turn, as a `JSON` object"},
			&cli.DurationFlag{Name: "wait", Value: time.Second, Usage: "go on watching for this `TIME` after the calls"},
			&cli.PathFlag{Name: "html", Usage: "also write the report to `FILE`, as one page"},
			&cli.BoolFlag{Name: "strict", Usage: "exit with status 3 if there are findings"},
			jsonFlag(),
		},
		Action: withHost(inspect),
	}
}

func inspect(c *cli.Context, h *host) error {
	if !c.Args().Present() {
		return usageError(c, "name the command that starts the server, as in `cordon inspect -- npx PACKAGE`")
	}
	calls, err := inspectionCalls(c)
	if err != nil {
		return err
	}
	page := c.Path("html")
	if err := checkTarget("the HTML report", page); err != nil {
		return err
	}
	report, failure := h.thirdParty().Inspect(c.Context, thirdparty.Subject{
		Command: c.Args().Slice(), Dir: c.Path("dir"), Image: c.String("image"), Name: c.String("name"), Lock: c.Path("lock"),
		Env: c.StringSlice("env"), NotCredentials: c.StringSlice("not-credential"),
		Shares: c.StringSlice("share"), Calls: calls, Wait: c.Duration("wait"),
		Progress: func(step string) { note("%s", step) },
	})
	if report == nil {
		return failure
	}
	write := report.WriteText
	if c.Bool("json") {
		write = report.WriteJSON
	}
	err = errors.Join(write(os.Stdout), writePage(page, report))
	// The report is all that goes to stdout, so no failure is returned for run to print there.
	if failure = errors.Join(failure, err); failure != nil {
		// A server's own lines are indented, so that none can pass for Cordon's.
		fmt.Fprintf(os.Stderr, "cordon: %s: %s\n", runtime.AsError(failure).Code, strings.ReplaceAll(inert.Text(failure.Error()), "\n", "\n    "))
		return &exitError{status: exitFailed}
	}
	if c.Bool("strict") && len(report.Findings) > 0 {
		return &exitError{status: exitFindings}
	}
	return nil
}

func inspectionCalls(c *cli.Context) (calls []thirdparty.Call, _ error) {
	tools, args := c.StringSlice("call"), c.StringSlice("args")
	if len(args) > 0 && len(args) != len(tools) {
		return nil, usageError(c, "there are %d of --call and %d of --args: give each call its own, with {} for none", len(tools), len(args))
	}
	for i, tool := range tools {
		call := thirdparty.Call{Tool: tool}
		if len(args) > 0 {
			var object map[string]json.RawMessage
			if call.Args = json.RawMessage(args[i]); json.Unmarshal(call.Args, &object) != nil || object == nil {
				return nil, usageError(c, "the --args of %s are not a JSON object", tool)
			}
		}
		calls = append(calls, call)
	}
	return calls, nil
}

func writePage(path string, report *thirdparty.Report) error {
	if path == "" {
		return nil
	}
	var page bytes.Buffer
	if err := report.WriteHTML(&page); err != nil {
		return err
	}
	// The page quotes what the server said, which may be the content of a share.
	return atomicfile.Write(path, page.Bytes(), 0o600)
}

// checkTarget refuses, before the work is done, a path where no whole file can be put. That would
// replace a link or a device, such as /dev/stdout.
func checkTarget(what, path string) error {
	_, err := os.Stat(filepath.Dir(path))
	if info, missing := os.Lstat(path); missing == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a plain file: name one", path)
	}
	if err != nil {
		return runtime.Errorf(runtime.ErrInvalidInput, "%s cannot be written: %w", what, err)
	}
	return nil
}
