package sandboxtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/cordon/cordon/runtime"
)

var isolationCases = []contractCase{
	{"NothingOfTheHost", nothingOfTheHost},
	{"NothingOfAnEarlierCall", nothingOfAnEarlierCall},
	{"Unprivileged", unprivileged},
	{"NoNetworkDevice", noNetworkDevice},
	{"Kernel", kernel},
}

// everyProcess prints the command line and the environment of each process in sight.
const everyProcess = `cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null | tr '\0' ' '; `

func nothingOfTheHost(s *suite) {
	marker := "marker" + runtime.NewID()
	file := filepath.Join(s.TempDir(), "host-file")
	if err := os.WriteFile(file, []byte(marker), 0o644); err != nil {
		s.Fatal(err)
	}
	process := exec.CommandContext(s.Context(), "sh", "-c", "read -r line; : "+marker)
	stdin, err := process.StdinPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		s.Fatal(err)
	}
	defer func() { _, _ = stdin.Close(), process.Wait() }()

	call := s.shell(everyProcess + fmt.Sprintf("cat '%s'; echo; env", file))
	call.Command.Env = []string{"GIVEN=by the call"}
	seen := s.output(call)
	s.contains("what the tool sees", seen, "/bin/sh -c cat /proc", "\nGIVEN=by the call\n", "\nHOME=/work\n")
	if strings.Contains(seen, marker) {
		s.Errorf("the tool sees a file or a process of the host:\n%s", seen)
	}
	// A pooled sandbox is older than any variable that the test could set, so look for those it began with.
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if !anyImageSets[name] && strings.Contains(seen, "\n"+pair+"\n") {
			s.Errorf("the tool has the host's variable %s", name)
		}
	}
}

var anyImageSets = map[string]bool{"LANG": true, "PATH": true, "TMPDIR": true, "PYTHONUNBUFFERED": true, "SHLVL": true, "PWD": true, "HOME": true}

func nothingOfAnEarlierCall(s *suite) {
	marker := "marker" + runtime.NewID()
	const draw = `head -c 16 /dev/urandom | od -An -tx1 >&2; `
	first := s.shell(draw + `for dir in /work /out /tmp /dev/shm /var/tmp; do echo $SECRET >$dir/$SECRET; done 2>/dev/null
		setsid sh -c "sleep 3600; : $SECRET" & find /tmp`)
	first.Command.Env = []string{"SECRET=" + marker}
	first.Files = []runtime.File{{Name: marker, Data: []byte(marker)}}
	earlier := s.run(first)
	s.contains("the first call's /tmp", string(earlier.Stdout), marker)

	later := s.run(s.shell(draw + everyProcess + "find /in /work /out /tmp /dev/shm /var/tmp; env"))
	s.contains("the later call's files", string(later.Stdout), "\n/tmp\n")
	if strings.Contains(string(later.Stdout), marker) || len(later.Files) > 0 {
		s.Errorf("the later call sees the earlier one:\n%s", later.Stdout)
	}
	if len(later.Stderr) < 48 || len(earlier.Stderr) < 48 || string(earlier.Stderr[:48]) == string(later.Stderr[:48]) {
		s.Errorf("the kernel's random numbers were %q and then %q", earlier.Stderr, later.Stderr)
	}
}

func unprivileged(s *suite) {
	call := s.shell(`[ "$(id -u)" != 0 ] && [ "$(id -g)" != 0 ] || echo root
		for attempt in 'echo x >/in/input' 'chmod 666 /in/input' 'rm -f /in/input' 'touch /in/new' \
			'touch /usr/bin/new' 'touch /etc/new' 'touch /new'; do
			(eval "$attempt") 2>/dev/null && echo "allowed: $attempt"
		done
		for signal in TERM INT QUIT; do kill -$signal 1 2>/dev/null; done
		cat /in/input`)
	call.Files = []runtime.File{{Name: "input", Data: []byte("unchanged")}}
	s.equal("stdout", s.output(call), "unchanged")

	// gVisor does not shield process 1 from SIGKILL, so there a tool can end its own sandbox.
	result, err := s.try(s.shell("kill -KILL 1; sleep 1; echo alive"))
	if err == nil {
		s.equal("stdout after killing the agent", string(result.Stdout), "alive\n")
	} else if s.sandbox.Tier() != runtime.GVisor || !errors.Is(err, runtime.ErrToolFailed) {
		s.Errorf("killing the agent: %v", err)
	}
	s.stillServes()
}

func noNetworkDevice(s *suite) {
	s.equal("the devices and proxy variables", s.output(s.shell(`sed -n 's/^ *\([^ :]*\):.*/\1/p' /proc/net/dev; env | grep -i proxy; true`)), "lo\n")
}

// kernel compares the boot ids, since a guest may well run the same release as its host.
func kernel(s *suite) {
	const bootID = "/proc/sys/kernel/random/boot_id"
	host, err := os.ReadFile(bootID)
	if err != nil {
		s.Fatal(err)
	}
	seen := s.output(s.shell("cat /proc/version " + bootID + "; true"))
	s.contains("the kernel's version", seen, "Linux version")
	s.equal("shares the host's kernel", strings.Contains(seen, string(host)), s.sandbox.Tier() == runtime.Container)
}
