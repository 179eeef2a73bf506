package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// Each script finds the command that has been typed so far, and offers its words. Anything else falls
// to the shell's own completion of file names.
const (
	bashCompletion = `_cordon() {
	local current=${COMP_WORDS[COMP_CWORD]} typed="${COMP_WORDS[*]:1:COMP_CWORD-1} " flags commands
	case $typed in
%s	esac
	if [[ ${COMP_WORDS[COMP_CWORD-1]} == --tier ]]; then commands="wasm container gvisor microvm"; fi
	if [[ $current == -* ]]; then commands=$flags; fi
	COMPREPLY=($(compgen -W "$commands" -- "$current"))
}
complete -o default -F _cordon cordon
`
	zshPrelude = "autoload -U +X compinit bashcompinit\n(( $+functions[compdef] )) || compinit\nbashcompinit\n"

	powershellCompletion = `Register-ArgumentCompleter -Native -CommandName cordon -ScriptBlock {
	param($current, $ast)
	$typed = (($ast.CommandElements | Select-Object -Skip 1) -join ' ') + ' '
	$words = switch -Wildcard ($typed) {
%s	}
	$words -split ' ' | Where-Object { $_ -and $_ -like "$current*" }
}
`
)

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print a completion script for a shell", ArgsUsage: "bash|zsh|fish|powershell",
		Description: "In bash or zsh, load it with: source <(cordon completion bash)",
		Action: func(c *cli.Context) (err error) {
			app, script := newApp(), ""
			switch shell := c.Args().First(); shell {
			case "bash", "zsh":
				if shell == "zsh" {
					script = zshPrelude
				}
				script += fmt.Sprintf(bashCompletion, completionCases("\t'%s'*) flags='%s' commands='%s' ;;\n", "", app.Flags, app.Commands))
			case "powershell":
				script = fmt.Sprintf(powershellCompletion, completionCases("\t\t'%s*' { '%s %s'; break }\n", "", app.Flags, app.Commands))
			case "fish":
				script, err = app.ToFishCompletion()
			default:
				return usageError(c, "name a shell: bash, zsh, fish or powershell")
			}
			fmt.Print(script)
			return err
		},
	}
}

// completionCases formats a command's path, flags and subcommands, after those of its subcommands.
func completionCases(format, path string, flags []cli.Flag, commands []*cli.Command) string {
	var cases string
	flagNames, commandNames := []string{"--help"}, []string{}
	for _, flag := range flags {
		flagNames = append(flagNames, "--"+flag.Names()[0])
	}
	for _, command := range commands {
		if !command.Hidden {
			cases += completionCases(format, path+command.Name+" ", command.Flags, command.Subcommands)
			commandNames = append(commandNames, command.Name)
		}
	}
	return cases + fmt.Sprintf(format, path, strings.Join(flagNames, " "), strings.Join(commandNames, " "))
}
