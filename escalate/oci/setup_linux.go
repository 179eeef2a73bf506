package oci

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/cordon/cordon/escalate/internal/remedy"
	"github.com/cordon/cordon/runtime"
)

// Setup prepares a private containerd if the host runs none, and proves the tier by starting a
// sandbox. If the host lacks something, the [runtime.ErrTierUnavailable] says how to get it.
func (s *Sandbox) Setup(ctx context.Context, progress io.Writer) error {
	config := s.driver.config
	if _, finding := config.findContainerd(); finding.Fix == runSetup {
		if err := config.allowPrivate(); err != nil {
			return err
		}
	}
	version, err := s.try(ctx)
	if err == nil && progress != nil {
		_, _ = fmt.Fprintf(progress, "%s: %s started a sandbox through containerd %s\n", s.tier, s.Backend(), version)
	}
	return err
}

func (c Config) allowPrivate() error {
	if err := os.MkdirAll(c.DataDir, 0o700); err != nil {
		return err
	}
	const note = "While this file exists, Cordon starts a containerd of its own where the host runs none.\n"
	return os.WriteFile(c.preparedPath(), []byte(note), 0o600)
}

// try starts and destroys an empty sandbox, and returns containerd's version.
func (s *Sandbox) try(ctx context.Context) (string, error) {
	k, err := s.kindOf(ctx, &runtime.Job{})
	if err != nil {
		return "", err
	}
	sandbox, discard, err := s.pool.Take(ctx, k)
	if err != nil {
		return "", runtime.Errorf(runtime.ErrTierUnavailable, "%s could not start a sandbox: %w", s.Backend(), err)
	}
	defer discard()
	version, err := sandbox.Machine.(*container).link.client.Version(ctx)
	return version.Version, err
}

// Doctor checks each of the tier's needs and, if the host meets them all, starts a sandbox.
func (s *Sandbox) Doctor(ctx context.Context) []runtime.Finding {
	findings := s.needs()
	if path, backend := s.findRuntime(); backend.Status == runtime.StatusOK {
		output, _ := exec.CommandContext(ctx, path, "--version").Output()
		if version, _, _ := strings.Cut(string(output), "\n"); version != "" {
			findings[0].Detail += " (" + version + ")"
		}
	}
	if slices.ContainsFunc(findings, func(f runtime.Finding) bool { return f.Status == runtime.StatusMissing }) {
		return findings
	}
	version, err := s.try(ctx)
	if err != nil {
		return append(findings, missing("sandbox", err.Error(), remedy.For(err,
			"check that containerd can create namespaces and cgroups here, and sees Cordon's data and state folders at the same paths")))
	}
	return append(findings, found("sandbox", "started through containerd "+version))
}
