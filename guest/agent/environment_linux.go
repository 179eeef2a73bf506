package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// environment is a tool's variables.
type environment map[string]string

func (a *Agent) baseEnvironment() environment {
	env := environment{
		"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
		"LANG": "C.UTF-8",
	}
	env.add(a.config.Env...)
	// A container cannot write to its image, and matplotlib would complain on stderr.
	if unix.Access(env["MPLCONFIGDIR"], unix.W_OK) != nil {
		env["MPLCONFIGDIR"] = supportDir + "/matplotlib"
	}
	env.add(
		"HOME="+workDir, "TMPDIR=/tmp",
		// pip puts the programs that it installs here.
		"PATH="+env["PATH"]+":"+workDir+"/.local/bin",
		// What Python has buffered is lost when a limit kills it.
		"PYTHONUNBUFFERED=1",
		"MPLBACKEND=Agg",
	)
	return env
}

func (e environment) add(pairs ...string) {
	for _, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); ok && name != "" {
			e[name] = value
		}
	}
}

func (e environment) list() []string {
	pairs := make([]string, 0, len(e))
	for name, value := range e {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}

// field returns the variables as an interpreter's order holds them.
func (e environment) field() []byte { return []byte(strings.Join(e.list(), "\x00")) }

// find returns the path of the first of the programs that exists.
func (e environment) find(programs ...string) (string, bool) {
	for _, program := range programs {
		dirs := filepath.SplitList(e["PATH"])
		if strings.Contains(program, "/") {
			dirs = []string{""}
		}
		for _, dir := range dirs {
			path := filepath.Join(dir, program)
			if !filepath.IsAbs(path) {
				path = filepath.Join(workDir, path)
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
				return path, true
			}
		}
	}
	return "", false
}
