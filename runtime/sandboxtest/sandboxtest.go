// Package sandboxtest is the contract that every [runtime.Sandbox] keeps, as one suite of tests.
//
// The Module cases run on every tier. The Command cases run on the tiers that have an image.
package sandboxtest

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cordon/cordon/runtime"
)

// Options describes the sandbox under test.
type Options struct {
	// Image names an image with a shell and the usual utilities. Without one only Module cases run.
	Image string
	// Python says that the image has Python, with numpy, pandas, matplotlib, pip, and curl. Node says
	// that it has Node.
	Python, Node bool
	// Sessions says that the tier holds them. Their cases need both of those.
	Sessions bool
	// Limits replaces fields of [Limits]. All cases share the memory, disk and process limits, so
	// that one pool serves them.
	Limits runtime.Limits
	// Another, for a tier whose sandboxes have something on the host, returns a second Sandbox that keeps
	// no pool, and a function that lists the processes, files and cgroups of that one's sandboxes.
	Another func(*testing.T) (_ runtime.Sandbox, traces func() []string)
}

// Limits returns limits that are small enough to reach quickly, with time for an emulated guest.
func Limits() runtime.Limits {
	return runtime.Limits{
		Timeout: 3 * time.Minute, Memory: 256 * runtime.MiB, Input: 16 * runtime.MiB, Output: 8 * runtime.MiB,
		Disk: 16 * runtime.MiB, Files: 16, Processes: 64, CPUs: 1,
	}
}

// Shell returns a call that runs script with the image's /bin/sh, under [Limits].
func Shell(image, script string) *runtime.Job {
	return &runtime.Job{
		Call: runtime.Call{ID: runtime.NewID(), Tool: "contract", Limits: Limits(), Command: &runtime.Command{Image: image, Argv: []string{"/bin/sh", "-c", script}}},
	}
}

// Run tests sandbox against the contract. It does not close it.
func Run(t *testing.T, sandbox runtime.Sandbox, options Options) {
	options.Limits = options.Limits.Or(Limits())
	group := func(name string, cases []contractCase) {
		t.Run(name, func(t *testing.T) {
			for _, c := range cases {
				t.Run(c.name, func(t *testing.T) { c.run(&suite{T: t, sandbox: sandbox, Options: options}) })
			}
		})
	}
	group("Module", moduleCases)
	group("ModuleLease", moduleLeaseCases)
	if options.Image == "" {
		return
	}
	group("Command", commandCases)
	group("Lease", leaseCases)
	if options.Another != nil {
		group("LeaseTraces", traceCases)
	}
	group("Isolation", isolationCases)
	group("Limits", limitCases)
	if options.Python {
		group("Python", slices.Concat(pythonCases, pythonNotebookCases))
	}
	if options.Node {
		group("Node", slices.Concat(nodeCases, nodeNotebookCases))
	}
	if options.Sessions {
		group("Session", sessionCases)
	}
}

type contractCase struct {
	name string
	run  func(*suite)
}

// suite is one case's view of the sandbox.
type suite struct {
	*testing.T
	Options
	sandbox runtime.Sandbox
	// lease, when set, executes the jobs that would each get a sandbox of their own.
	lease runtime.Lease
	// session, when set, is that of the code.
	session string
}

func (s *suite) shell(script string) *runtime.Job {
	call := Shell(s.Image, script)
	call.Limits = s.Limits
	return call
}

func (s *suite) code(language, source string) *runtime.Job {
	call := s.shell("")
	call.Session, call.Command = s.session, &runtime.Command{Image: s.Image, Language: language, Source: source}
	return call
}

// try runs a call as the dispatcher does.
func (s *suite) try(call *runtime.Job) (*runtime.Result, error) {
	s.Helper()
	if err := s.sandbox.Check(s.Context(), call); err != nil {
		s.Fatalf("Check: %v", err)
	}
	return s.execute(s.Context(), call)
}

func (s *suite) execute(ctx context.Context, call *runtime.Job) (*runtime.Result, error) {
	if s.lease != nil {
		return s.lease.Execute(ctx, call)
	}
	return runtime.Once(ctx, s.sandbox, call)
}

// run expects a result.
func (s *suite) run(call *runtime.Job) *runtime.Result {
	s.Helper()
	result, err := s.try(call)
	if err != nil {
		s.Fatalf("Run: %v", err)
	}
	return result
}

// output expects a clean exit, and returns stdout.
func (s *suite) output(call *runtime.Job) string {
	s.Helper()
	result := s.run(call)
	if result.ExitCode != 0 || result.Killed != "" {
		s.Fatalf("exit code %d, killed %q\nstdout: %.2000s\nstderr: %.2000s", result.ExitCode, result.Killed, result.Stdout, result.Stderr)
	}
	return string(result.Stdout)
}

func (s *suite) equal(what string, got, want any) {
	s.Helper()
	if got != want {
		s.Errorf("%s = %#v, want %#v", what, got, want)
	}
}

func (s *suite) contains(what, text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("%s lacks %q:\n%.3000s", what, part, text)
		}
	}
}

// stillServes checks that the tier outlived a hostile call.
func (s *suite) stillServes() {
	s.Helper()
	s.equal("the next call's output", s.output(s.shell("echo fine")), "fine\n")
}
