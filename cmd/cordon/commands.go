package main

import "github.com/urfave/cli/v2"

// commands returns the commands in the order of the help text.
func commands() []*cli.Command {
	return []*cli.Command{
		serveCommand(),
		parseCommand(),
		execCommand(),
		callCommand(),
		explainCommand(),
		approveCommand(),
		inspectCommand(),
		wrapCommand(),
		toolCommand(),
		auditCommand(),
		benchCommand(),
		doctorCommand(),
		setupCommand(),
		completionCommand(),
	}
}
