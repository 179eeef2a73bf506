package manifest

import (
	"path"
	"regexp"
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
	awk gawk mawk nawk sed ed dc m4 make gmake gnuplot gdb vi vim nvim ex emacs osascript
	gs ghostscript`)

// launchers start a program that their arguments name or hold. They count only as the command itself, since
// their names are common words.
var launchers = strings.Fields(`
	r go cargo env xargs find parallel timeout time nice ionice nohup setsid stdbuf flock watch script
	sudo doas su runuser setpriv chroot unshare nsenter taskset chrt prlimit strace ltrace ssh
	exec eval command tini dumb ld tex latex pdftex pdflatex xetex xelatex luatex lualatex latexmk`)

// Database shells read text as commands, among them one that starts a shell. The embedded ones also
// read a file as data, and have a safe mode with no such command. The clients have neither.
var (
	embeddedShells = strings.Fields(`sqlite duckdb`)
	clientShells   = strings.Fields(`psql mysql mariadb`)
)

// interprets reports whether an argument names the program, or reaches a shell, an interpreter or a
// launcher. Nothing that a manifest says overrules it.
func (m *Manifest) interprets() bool {
	// A file reaches the program whether or not a template names it, so any argument counts.
	if len(m.Command) == 0 || len(m.Arguments) == 0 {
		return false
	}
	if len(parseTemplate(m.Command[0])) > 1 || named(launchers, m.Command[0]) {
		return true
	}
	safe := slices.Contains(m.Command, "-safe") || slices.Contains(m.Command, "--safe")
	if named(embeddedShells, m.Command[0]) && !safe && m.takesText(m.database()) || named(clientShells, m.Command[0]) && m.takesText("") {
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

// takesText reports whether words of the caller's own reach the program. Any file but the one named
// database may be a script.
func (m *Manifest) takesText(database string) bool {
	for name, argument := range m.Arguments {
		if argument.Type == File && name != database || argument.text() {
			return true
		}
	}
	return false
}

// scriptOption matches an option of an embedded shell whose value is a command, or a file of them.
var scriptOption = regexp.MustCompile(`^--?(init|cmd|f|c|s)$`)

// database names the file argument that an embedded shell opens as its database, and uses for nothing
// else. That is the first file in the command, as a path or a URI of its own.
func (m *Manifest) database() string {
	for i := 1; i < len(m.Command); i++ {
		parts := parseTemplate(m.Command[i])
		if len(parts) == 1 || m.Arguments[parts[1]].Type != File {
			continue
		}
		name := parts[1]
		again := slices.ContainsFunc(append([]string{m.Stdin}, m.Command[i+1:]...), func(item string) bool { return parseTemplate(item).names(name) })
		if again || m.Arguments[name].Flag != "" || scriptOption.MatchString(m.Command[i-1]) || parts[0] != "" && parts[0] != fileScheme {
			return ""
		}
		return name
	}
	return ""
}

func named(programs []string, word string) bool {
	base := strings.ToLower(path.Base(word))
	stem := base
	if end := strings.IndexFunc(base, func(r rune) bool { return !unicode.IsLetter(r) }); end >= 0 {
		stem = base[:end]
	}
	return slices.Contains(programs, base) || slices.Contains(programs, stem)
}

// hasExtension does not take the end of a version, as in php8.2-cgi, for one.
func hasExtension(word string) bool {
	extension := strings.TrimSuffix(path.Ext(word), ".exe")
	return len(extension) > 1 && unicode.IsLetter(rune(extension[1]))
}
