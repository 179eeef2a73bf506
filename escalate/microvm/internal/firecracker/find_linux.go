package firecracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/cordon/cordon/escalate/microvm/internal/cell"
	"github.com/cordon/cordon/escalate/microvm/internal/vmm"
	"github.com/cordon/cordon/runtime"
)

// Options are the operator's settings.
type Options struct {
	// Program and Jailer are paths. Empty means PATH, and then what [Download] left in Downloads.
	Program, Jailer string
	// Downloads is the folder of downloaded releases.
	Downloads string
	// NoJailer runs Firecracker as the user who runs Cordon, with no jail, uid or cgroup of its own.
	NoJailer bool
	// ForceKVM opens /dev/kvm on a processor without the flags for it.
	ForceKVM bool
}

// oldest is the first release whose vsock device survives a restore: earlier ones can break or stall
// a clone's connection.
var oldest = []int{1, 16, 1}

// Find examines the host. The Backend is usable if no finding is missing. The first is that of KVM.
func Find(ctx context.Context, options Options) (*Backend, []runtime.Finding) {
	b := &Backend{}
	var program runtime.Finding
	b.program, b.version, program = findProgram(ctx, "firecracker", options.Program, options.releaseFolder())
	findings := []runtime.Finding{vmm.CheckKVM(options.ForceKVM), program}
	if options.NoJailer {
		return b, append(findings, withoutJailer())
	}
	// The two programs come as a pair, so the jailer beside Firecracker goes before any other.
	if beside := filepath.Join(filepath.Dir(b.program), "jailer"); options.Jailer == "" && b.program != "" {
		options.Jailer, _ = exec.LookPath(beside)
	}
	b.jailer, _, program = findProgram(ctx, "jailer", options.Jailer, options.releaseFolder())
	return b, append(findings, program, b.checkJail())
}

// findProgram returns a program's path and version.
func findProgram(ctx context.Context, name, configured, downloads string) (string, string, runtime.Finding) {
	candidates := []string{configured}
	fix := "correct microvm." + name
	if configured == "" {
		candidates, fix = []string{name, filepath.Join(downloads, name)}, "run `cordon setup`, or set microvm."+name+" to its path"
	}
	var first error
	for _, candidate := range candidates {
		path, version, err := examine(ctx, candidate)
		if err == nil {
			return path, version, runtime.Finding{Name: name, Status: runtime.StatusOK, Detail: version + " at " + path}
		}
		first = cmp.Or(first, err)
	}
	return "", "", runtime.Finding{Name: name, Status: runtime.StatusMissing, Detail: first.Error(), Fix: fix}
}

var versionPattern = regexp.MustCompile(`v(\d+)\.(\d+)\.(\d+)\S*`)

func examine(ctx context.Context, candidate string) (path, version string, err error) {
	if path, err = exec.LookPath(candidate); err != nil {
		return "", "", err
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", "", err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	output, err := exec.CommandContext(ctx, path, "--version").Output()
	match := versionPattern.FindStringSubmatch(string(output))
	if err != nil || match == nil {
		return "", "", fmt.Errorf("%s --version gives no version: %w", path, cmp.Or(err, errors.ErrUnsupported))
	}
	numbers := make([]int, 3)
	for i := range numbers {
		numbers[i], _ = strconv.Atoi(match[i+1])
	}
	if slices.Compare(numbers, oldest) < 0 {
		return "", "", fmt.Errorf("%s is %s, and Cordon needs v%d.%d.%d or later", path, match[0], oldest[0], oldest[1], oldest[2])
	}
	return path, match[0], nil
}

func withoutJailer() runtime.Finding {
	detail := "off (microvm.no_jailer): KVM and seccomp remain, but Firecracker has your uid, and no chroot, namespaces or cgroup, so code that breaks into it "
	if cell.CanHideFiles() {
		detail += "is kept from your files by Landlock alone"
	} else {
		detail += "can reach your files"
	}
	return runtime.Finding{Name: "jail", Status: runtime.StatusWarning, Detail: detail, Fix: "run Cordon as root, without microvm.no_jailer"}
}

func (b *Backend) checkJail() runtime.Finding {
	missing := func(detail, fix string) runtime.Finding {
		return runtime.Finding{Name: "jail", Status: runtime.StatusMissing, Detail: detail,
			Fix: fix + ", or set microvm.no_jailer = true to go without the jail, the uid and the cgroup of each VM"}
	}
	if os.Geteuid() != 0 {
		return missing("the jailer needs root", "run Cordon as root")
	}
	if !cell.HasOwnUIDs() {
		return missing("this user namespace has too few uids", "run Cordon outside it")
	}
	var err error
	if b.cgroups, err = cell.HostCgroups(); err == nil {
		err = b.cgroups.Writable()
	}
	if err != nil {
		return missing(err.Error(), "give Cordon writable cgroups")
	}
	return runtime.Finding{Name: "jail", Status: runtime.StatusOK,
		Detail: fmt.Sprintf("seccomp, and a chroot, a uid and a v%d cgroup for each VM", b.cgroups.Version)}
}
