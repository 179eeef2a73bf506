package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
)

func execCommand() *cli.Command {
	return &cli.Command{
		Name: "exec", Usage: "run a program in a microVM, and pass on its exit status", ArgsUsage: "FILE",
		Description: "FILE may be - for stdin. Otherwise a pipe or file on stdin is the program's input.\n" +
			"The status is 124 after a time-out, 125 when the program could not be run, and 1 when it succeeded but output was lost.",
		Flags: outDirFlags(copyOutputs,
			&cli.StringFlag{Name: "lang", Usage: "the `LANGUAGE`: python, sh or node; by default from the file's name or first line"},
			&cli.StringSliceFlag{Name: "file", KeepSpace: true, Usage: "bring in `FILE`, read-only, under /in"},
			&cli.DurationFlag{Name: "timeout", DefaultText: "limits.timeout", Usage: "stop the program after `TIME`, such as 30s"},
			&cli.StringFlag{Name: "image", Usage: "run in the image with this `NAME`"},
			jsonFlag(),
		),
		Action: func(c *cli.Context) error {
			err := withHost(execute)(c)
			if _, decided := errors.AsType[*exitError](err); err != nil && !decided {
				return &exitError{exitNotRun, err}
			}
			return err
		},
	}
}

func execute(c *cli.Context, h *host) error {
	if c.NArg() != 1 {
		return usageError(c, "name one file")
	}
	if c.IsSet("timeout") && c.Duration("timeout") < time.Millisecond {
		return usageError(c, "--timeout is at least 1ms")
	}
	request, err := h.codeRequest(c)
	if err != nil {
		return h.toolbox.Refuse(c.Context, request, err)
	}
	reply, err := h.deliver(c, request)
	switch {
	case err != nil:
		return err
	case reply.Error != nil && reply.Error.Code == runtime.ErrTimeout:
		return &exitError{status: exitTimedOut}
	case reply.ExitCode < 0 || reply.ExitCode > 255 || reply.ExitCode == 0 && reply.Error != nil:
		return &exitError{status: exitFailed}
	}
	return &exitError{status: reply.ExitCode}
}

// codeRequest reads the program and its files.
func (h *host) codeRequest(c *cli.Context) (toolbox.Request, error) {
	request := toolbox.Request{Tool: "run_code", Whole: true}
	path, limit := c.Args().First(), h.dispatcher.Limits().Input
	source, err := h.readOperand(c.Context, path, limit)
	if err != nil {
		return request, err
	}
	request.Program = toolbox.Program{Source: strings.TrimPrefix(string(source.Data), "\uFEFF"), Image: c.String("image"), Timeout: c.Duration("timeout")}
	if path != "-" && !isTerminal(os.Stdin) {
		request.Program.Stdin = os.Stdin
	}
	for _, name := range c.StringSlice("file") {
		file, err := h.readOperand(c.Context, name, limit)
		if err != nil {
			return request, err
		}
		request.Files = append(request.Files, file)
	}
	request.Args, err = json.Marshal(map[string]string{"language": cmp.Or(c.String("lang"), guessLanguage(path, request.Program.Source)), "code": ""})
	return request, err
}

func guessLanguage(path, source string) string {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".py":
		return "python"
	case ".sh", ".bash":
		return "sh"
	case ".js", ".cjs", ".mjs":
		return "node"
	}
	first, _, _ := strings.Cut(source, "\n")
	switch first = strings.TrimSpace(first); {
	case !strings.HasPrefix(first, "#!") || strings.Contains(first, "python"):
		return "python"
	case strings.Contains(first, "node"):
		return "node"
	}
	return "sh"
}
