// Package toolchain builds the programs that are committed in compiled form, so that every machine
// gives the same bytes.
package toolchain

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// Release is the Go that builds them. After changing it, run
// `go generate ./tools ./escalate/internal/guestbin`.
//
// It is not go.mod's toolchain, because `go install` would then download it for users of an older Go.
const Release = "go1.26.8"

// Build runs `go build` with these variables and arguments, and returns the program. It leaves out
// all that differs between machines: the installed Go, its user's settings, paths and the commit.
func Build(env []string, args ...string) ([]byte, error) { return build(Release, env, args) }

func build(release string, env, args []string) ([]byte, error) {
	// An empty variable would give way to the user's `go env -w`, so each has a value.
	env = slices.Concat(os.Environ(), []string{
		"GOTOOLCHAIN=" + release, "GOFLAGS=-mod=readonly", "GOWORK=off", "GOEXPERIMENT=,", "GOFIPS140=off", "CGO_ENABLED=0",
		"GOAMD64=v1", "GOARM64=v8.0", "GOWASM=,",
	}, env)
	run := func(args ...string) error {
		command := exec.Command("go", args...)
		command.Env = env
		if out, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("go %s: %w\n%s", args[0], err, out)
		}
		return nil
	}
	if err := run("version"); err != nil {
		return nil, fmt.Errorf("the committed programs need %s, which is neither installed nor to be downloaded: install it, and put it first in PATH: %w", release, err)
	}
	dir, err := os.MkdirTemp("", "cordon-generate")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "program")
	if err := run(append([]string{"build", "-trimpath", "-buildvcs=false", "-o", program}, args...)...); err != nil {
		return nil, err
	}
	return os.ReadFile(program)
}
