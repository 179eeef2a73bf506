package oci

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containerd/containerd/api/types/runc/options"
	"github.com/containerd/containerd/v2/core/containers"
	"github.com/containerd/containerd/v2/defaults"
	"github.com/containerd/typeurl/v2"

	"github.com/cordon/cordon/internal/atomicfile"
	"github.com/cordon/cordon/runtime"
)

// shim runs both runtimes. It comes with containerd, and gVisor's own shim does not.
const shim = "io.containerd.runc.v2"

// hostSocket is where [Auto] looks. It is a variable so that the linker can point the binary under
// test away from the host's containerd.
var hostSocket = defaults.DefaultAddress

// programDirs is PATH and then the system's folders, since some MCP clients start servers with no
// environment. Relative folders are left out: what is found here runs as root.
func programDirs() []string {
	dirs := append(filepath.SplitList(os.Getenv("PATH")), "/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
	return slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) })
}

// findProgram returns the configured path if there is one, and else searches for name.
func findProgram(configured, name string) (string, error) {
	if name = cmp.Or(configured, name); filepath.IsAbs(name) {
		return exec.LookPath(name)
	}
	for _, dir := range programDirs() {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed", name)
}

func found(name, detail string) runtime.Finding {
	return runtime.Finding{Name: name, Status: runtime.StatusOK, Detail: detail}
}

func missing(name, detail, fix string) runtime.Finding {
	return runtime.Finding{Name: name, Status: runtime.StatusMissing, Detail: detail, Fix: fix}
}

// preparedPath is the file by which setup allows a private containerd.
func (c Config) preparedPath() string { return filepath.Join(c.DataDir, "private-containerd") }

// findContainerd returns the socket to use, which is empty for a private containerd.
func (c Config) findContainerd() (string, runtime.Finding) {
	const name = "containerd"
	var why string
	if c.Containerd != Private {
		socket := c.Containerd
		if socket == Auto {
			socket = hostSocket
		}
		err := answers(socket)
		if err == nil {
			return socket, found(name, "the host's, on "+socket)
		}
		why = "nothing answers on " + socket
		fix := "start containerd, or change containers.containerd"
		if errors.Is(err, fs.ErrPermission) {
			if exists(socket) {
				return "", missing(name, "this user may not open "+socket, "run Cordon as root, or as a user who may")
			}
			// A closed folder gives the same error whether or not it holds a socket.
			why, fix = "this user cannot look for a socket in "+filepath.Dir(socket), "run Cordon as root, or change containers.containerd"
		}
		if c.Containerd != Auto {
			return "", missing(name, why, fix)
		}
		why = " (" + why + ")"
	}
	binary, err := findProgram("", name)
	switch {
	case err != nil:
		return "", missing(name, err.Error(), "install it (on Debian, `apt-get install containerd`) and run `cordon setup`")
	case os.Geteuid() != 0:
		return "", missing(name, "only root can start a private containerd"+why, "run `cordon setup` and Cordon as root")
	case !exists(c.preparedPath()):
		return "", missing(name, "no private containerd is prepared"+why, runSetup)
	}
	return "", found(name, "private, from "+binary+why)
}

const runSetup = "run `cordon setup`"

// findRuntime returns the path of the tier's OCI runtime.
func (s *Sandbox) findRuntime() (string, runtime.Finding) {
	configured := s.driver.config.Runc
	if s.tier == runtime.GVisor {
		configured = s.driver.config.Runsc
	}
	path, err := findProgram(configured, s.Backend())
	if err != nil {
		return "", missing(s.Backend(), err.Error(), fmt.Sprintf("install it (on Debian, `apt-get install %s`), or set containers.%[1]s", s.Backend()))
	}
	return path, found(s.Backend(), path)
}

// checkCgroups fails on a host where a limit would silently not apply.
func checkCgroups() runtime.Finding {
	const name = "cgroups"
	if lacking := missingControllers(); len(lacking) > 0 {
		return missing(name, "the kernel offers no cgroup controller for "+strings.Join(lacking, ", "),
			"enable the controllers (`cgroup_enable=memory` on the kernel's command line), or delegate them to the container that Cordon runs in")
	}
	finding := found(name, "v1")
	if cgroupV2() {
		finding.Detail = "v2"
	}
	if !swapAccounted() {
		finding.Status, finding.Fix = runtime.StatusWarning, "add `swapaccount=1` to the kernel's command line"
		finding.Detail += ", without swap accounting: a sandbox may use swap beyond limits.memory"
	}
	return finding
}

// runtimeInfo tells containerd how to run the tier's runtime, which is at path.
func (s *Sandbox) runtimeInfo(path string, in *instance) (containers.RuntimeInfo, error) {
	// A start that is cut off can leave the runtime's own records. Here they go with the instance.
	var root string
	if os.Geteuid() == 0 {
		root = filepath.Join(in.runDir(), s.Backend())
	}
	if s.tier == runtime.GVisor {
		var err error
		if path, err = s.driver.config.installWrapper(path); err != nil {
			return containers.RuntimeInfo{}, err
		}
	}
	encoded, err := typeurl.MarshalAny(&options.Options{BinaryName: path, Root: root})
	return containers.RuntimeInfo{Name: shim, Options: encoded}, err
}

// installWrapper keeps the script for the runsc at binary in DataDir, under a name that depends on its
// content. The file outlives the process, since a sweep needs the one that the dead one's containers name.
func (c Config) installWrapper(binary string) (string, error) {
	// runc's shim knows no flags of runsc.
	script := "#!/bin/sh\nexec '" + strings.ReplaceAll(binary, "'", `'\''`) + "' " + runscFlags + " \"$@\"\n"
	sum := sha256.Sum256([]byte(script))
	path := filepath.Join(c.DataDir, fmt.Sprintf("%x-runsc", sum[:6]))
	if old, err := os.ReadFile(path); err == nil && string(old) == script {
		return path, nil
	}
	if err := os.MkdirAll(c.DataDir, 0o700); err != nil {
		return "", err
	}
	return path, atomicfile.Write(path, []byte(script), 0o700)
}
