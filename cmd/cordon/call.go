package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
)

func argsFlag() cli.Flag {
	return &cli.StringFlag{Name: "args", Usage: "the tool's arguments as a `JSON` object; - reads them from stdin"}
}

const copyOutputs = "copy the files that the call writes to `DIR`"

func callCommand() *cli.Command {
	return &cli.Command{
		Name: "call", Usage: "call any tool, as an MCP client would", ArgsUsage: "TOOL",
		Flags: outDirFlags(copyOutputs, rootFlags(argsFlag(), tierFlag(), jsonFlag())...),
		Action: withHost(func(c *cli.Context, h *host) error {
			request, err := h.request(c)
			if err != nil {
				return err
			}
			if name, wrapped := h.serverBehind(request.Tool); wrapped {
				if err := h.mount(nil, name); err != nil {
					return h.toolbox.Refuse(c.Context, request, err)
				}
			}
			request.Whole = !c.Bool("json")
			reply, err := h.deliver(c, request)
			switch {
			case err != nil:
				return err
			case reply.Error != nil:
				return &exitError{status: exitFailed}
			case reply.Process != nil && reply.ExitCode != 0 && !c.Bool("json"):
				// As over MCP, a program's own failure is a result, and not a failed call.
				note("%s exited with status %d", request.Tool, reply.ExitCode)
			}
			return nil
		}),
	}
}

// request reads the tool, its arguments and the tier from the command line.
func (h *host) request(c *cli.Context) (toolbox.Request, error) {
	if c.NArg() != 1 {
		return toolbox.Request{}, usageError(c, "name one tool")
	}
	tier, err := chosenTier(c)
	request := toolbox.Request{Tool: c.Args().First(), Tier: tier}
	if err == nil {
		request.Args, err = h.arguments(c)
	}
	return request, err
}

// arguments returns the value of --args.
func (h *host) arguments(c *cli.Context) ([]byte, error) {
	if c.String("args") != "-" {
		return []byte(c.String("args")), nil
	}
	file, err := h.readOperand(c.Context, "-", 2*h.toolbox.InputLimit())
	return file.Data, err
}

// deliver makes a call, saves its files and prints its reply. A file that cannot be saved is the
// reply's Error, and costs neither the other files nor the output.
func (h *host) deliver(c *cli.Context, request toolbox.Request) (*toolbox.Reply, error) {
	dir, err := openOutDir(c)
	if err != nil {
		return nil, err
	}
	defer dir.close()
	request.TakesBytes, request.TakesFiles = !c.Bool("json"), dir != nil
	ctx, cancel := context.WithCancel(c.Context)
	defer cancel()
	live := echo{failed: cancel}
	if request.Tool == "run_code" && !c.Bool("json") {
		// When the reader has gone, the call is cancelled. The signal would end Cordon before its clean-up.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		request.Echo = live.take
	}
	ask, release := terminalAsker()
	defer release()
	request.Ask = ask
	reply, err := h.toolbox.Call(ctx, request)
	if failed := live.wait(); errors.Is(failed, syscall.EPIPE) {
		return nil, &exitError{status: 128 + int(syscall.SIGPIPE)}
	} else if err = cmp.Or(failed, err); err != nil {
		return nil, err
	}
	if request.Echo != nil {
		reply.Stdout, reply.Stderr = reply.Stdout[live.taken[runtime.Stdout]:], reply.Stderr[live.taken[runtime.Stderr]:]
	}
	if reply.Session != "" {
		reply.Session, reply.Warnings = "", append(reply.Warnings, "the session ends with this command: only `cordon serve` keeps one between calls")
	}
	if dir != nil {
		for _, file := range reply.Files {
			reply.Fail(dir.save(file.Name, file.Data))
		}
	}
	if c.Bool("json") {
		return reply, printJSON(os.Stdout, reply)
	}
	return reply, printReply(reply)
}
