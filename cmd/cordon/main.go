// Command cordon runs an AI agent's tool calls, each in a fresh sandbox.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/internal/inert"
	"github.com/cordon/cordon/runtime"
)

// Cordon's own exit statuses. Those from 124 are as in timeout(1), for commands that pass on another
// program's status.
const (
	exitFailed      = 1
	exitUsage       = 2
	exitTimedOut    = 124
	exitNotRun      = 125
	exitHungUp      = 129
	exitInterrupted = 130
)

// exitError ends the process with a status. With no cause, the command has said all there is to say.
type exitError struct {
	status int
	cause  error
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit status %d", e.status)
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }

func usageError(c *cli.Context, format string, args ...any) error {
	return &exitError{exitUsage, runtime.Errorf(runtime.ErrInvalidInput, "%s: see `%s --help`", fmt.Sprintf(format, args...), c.Command.HelpName)}
}

func main() { os.Exit(run(os.Args)) }

func run(args []string) int {
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	ctx := untilSignalled()

	app := newApp()
	args = hoistFlags(app, args)
	err := app.RunContext(ctx, args)
	if errors.Is(context.Cause(ctx), errHungUp) {
		note("stopped by SIGHUP")
		return exitHungUp
	}
	if err == nil {
		return 0
	}
	status := exitFailed
	if exit, ok := errors.AsType[*exitError](err); ok {
		if status, err = exit.status, exit.cause; err == nil {
			return status
		}
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	failure := runtime.AsError(err)
	if end := slices.Index(append(args, "--"), "--"); slices.Contains(args[:end], "--json") {
		_ = printJSON(os.Stdout, map[string]any{"error": failure})
	}
	fmt.Fprintf(os.Stderr, "cordon: %s: %s\n", failure.Code, inert.Text(failure.Message))
	return status
}

var errHungUp = fmt.Errorf("hung up: %w", context.Canceled)

// untilSignalled returns a context that the first signal to stop ends, which begins the clean-up. A
// second ends the process at once.
func untilSignalled() context.Context {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// nohup starts a program with SIGHUP ignored, and asking for the signal would undo that.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		var cause error
		if <-signals == syscall.SIGHUP {
			cause = errHungUp
		}
		signal.Stop(signals)
		cancel(cause)
	}()
	return ctx
}

func newApp() *cli.App {
	app := &cli.App{
		Name: "cordon", HelpName: "cordon", Usage: "run an AI agent's tool calls, each in a fresh sandbox", Version: version(),
		Commands: commands(), Flags: []cli.Flag{configFlag()},
		// A comma belongs to the path that holds it.
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              onUsageError,
		Action:                    helpOrUnknown,
	}
	complete(app.Commands)
	return app
}

// complete gives every command what they all share.
func complete(commands []*cli.Command) {
	for _, command := range commands {
		command.OnUsageError, command.HideHelpCommand = onUsageError, true
		command.Flags = append(command.Flags, configFlag())
		if command.Action == nil {
			command.Action = helpOrUnknown
		}
		complete(command.Subcommands)
	}
}

func onUsageError(c *cli.Context, err error, _ bool) error { return usageError(c, "%v", err) }

func helpOrUnknown(c *cli.Context) error {
	switch {
	case c.Args().Present():
		return usageError(c, "there is no command %q", c.Args().First())
	case c.Command.Name == c.App.Name:
		return cli.ShowAppHelp(c)
	}
	return cli.ShowSubcommandHelp(c)
}

// version is the module's when `go install` knows it.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "v0.1.0-dev"
}
