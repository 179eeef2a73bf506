package manifest

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// interpreters run what they are handed. A name is matched without its folder, and without the
// version or variant after it: python3.11, php8.2-cgi.
var interpreters = strings.Fields(`
	sh ash bash bsh csh dash fish hush ksh mksh oksh posh rbash rc sash tcsh yash zsh nu elvish xonsh
	pwsh powershell cmd busybox toybox
	python pythonw pypy ipython micropython jython jupyter uv uvx pipx pip
	node nodejs deno bun qjs js d8 jsc tsx ts npx npm yarn pnpm
	perl raku ruby irb jruby mruby php lua luajit tclsh wish expect rscript julia octave
	guile racket sbcl clisp clojure bb elixir erl escript ghci runghc runhaskell ocaml swipl
	java jshell groovy kotlin scala dotnet mono csi wasmtime wasmer wazero wine qemu
	awk gawk mawk nawk sed ed dc m4 make gmake gnuplot gdb vi vim nvim ex emacs osascript`)

// launchers start a program that their arguments name. They count only as the command itself, since
// their names are common words.
var launchers = strings.Fields(`
	r go cargo env xargs find parallel timeout time nice ionice nohup setsid stdbuf flock watch script
	sudo doas su runuser setpriv chroot unshare nsenter taskset chrt prlimit strace ltrace ssh
	exec eval command tini dumb ld`)

// databaseShells read a file as data, and text as commands, among them one that starts a shell. In
// their safe mode they have no such command.
var databaseShells = strings.Fields(`sqlite duckdb psql mysql mariadb`)

// RunsCode reports whether a caller can choose what the tool executes: an argument is declared as
// code, names the program, or reaches a shell, an interpreter or a launcher.
func (m *Manifest) RunsCode() bool {
	for _, argument := range m.Arguments {
		if argument.Type == Code {
			return true
		}
	}
	// A file reaches the program whether or not a template names it, so any argument counts.
	if len(m.Command) == 0 || len(m.Arguments) == 0 {
		return false
	}
	if len(parseTemplate(m.Command[0])) > 1 || named(launchers, m.Command[0]) {
		return true
	}
	if named(databaseShells, m.Command[0]) && m.takesText() && !slices.Contains(m.Command, "-safe") && !slices.Contains(m.Command, "--safe") {
		return true
	}
	items := slices.Clone(m.Command)
	for _, argument := range m.Arguments {
		items = append(items, argument.Flag)
	}
	for i, item := range items {
		for _, word := range strings.FieldsFunc(item, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`=;|&'"`, r) }) {
			// Past the program, sh.lua is a file and --pre=sh is a shell.
			if named(interpreters, word) && (i == 0 || !hasExtension(word)) {
				return true
			}
		}
	}
	return false
}

// takesText reports whether words of the caller's own reach the command line or the standard input.
func (m *Manifest) takesText() bool {
	stdin := parseTemplate(m.Stdin)
	for name, argument := range m.Arguments {
		if argument.free() && (argument.Type == String || argument.Type == JSON || argument.Type == File && stdin.names(name)) {
			return true
		}
	}
	return false
}

func named(programs []string, word string) bool {
	base := strings.ToLower(path.Base(word))
	stem := base
	if end := strings.IndexFunc(base, func(r rune) bool { return !unicode.IsLetter(r) }); end >= 0 {
		stem = base[:end]
	}
	return slices.Contains(programs, base) || slices.Contains(programs, stem)
}

func hasExtension(word string) bool {
	return strings.ContainsFunc(strings.TrimSuffix(path.Ext(word), ".exe"), unicode.IsLetter)
}
