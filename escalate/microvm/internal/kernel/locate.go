package kernel

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// metaPackages depend on the current kernel for virtual machines: Debian's, then Ubuntu's.
var metaPackages = []string{"linux-image-cloud-amd64", "linux-image-virtual"}

// locate turns a source into one whose File is a kernel on this disk, unpacking under work.
func locate(ctx context.Context, source Source, work string, progress io.Writer) (Source, error) {
	if strings.HasSuffix(source.File, ".deb") {
		found, err := unpack(ctx, work, source.File)
		found.Modules = source.Modules
		return found, err
	}
	if source.File != "" {
		return source, nil
	}
	found, aptErr := download(ctx, work, progress)
	if aptErr == nil || ctx.Err() != nil {
		return found, aptErr
	}
	if file := installed(); file != "" {
		_, _ = fmt.Fprintf(progress, "Using the installed kernel %s\n", file)
		return Source{File: file}, nil
	}
	return Source{}, fmt.Errorf("found no guest kernel: none is installed in a readable place, and apt gave none (%w); "+
		"set microvm.kernel to a vmlinux, a bzImage or a kernel's .deb package", aptErr)
}

// download fetches the distribution's kernel without installing it. apt checks the signatures.
func download(ctx context.Context, work string, progress io.Writer) (Source, error) {
	// The system's package lists may be absent or out of date. A private copy needs no root.
	lists := filepath.Join(work, "lists")
	options := []string{"-o", "Dir::State::Lists=" + lists, "-o", "Dir::Cache=" + work}
	if err := os.MkdirAll(filepath.Join(lists, "partial"), 0o700); err != nil {
		return Source{}, err
	}
	_, _ = fmt.Fprintln(progress, "Fetching the package lists")
	// One source that fails, such as a vendor's, leaves the lists of the others.
	_, updateErr := run(ctx, work, "apt-get", append(options, "-qq", "update")...)
	for _, meta := range metaPackages {
		packages := kernelDependencies(ctx, options, meta)
		if len(packages) == 0 {
			continue
		}
		// Some releases keep the modules, or the kernel itself, one package further down.
		packages = append(packages[:1], kernelDependencies(ctx, options, packages[0])...)
		_, _ = fmt.Fprintf(progress, "Downloading %s\n", strings.Join(packages, ", "))
		if _, err := run(ctx, work, "apt-get", append(append(options, "-qq", "download"), packages...)...); err != nil {
			return Source{}, err
		}
		debs, _ := filepath.Glob(filepath.Join(work, "*.deb")) // unpack reports a lack of them.
		return unpack(ctx, work, debs...)
	}
	return Source{}, cmp.Or(updateErr, fmt.Errorf("apt knows neither %s", strings.Join(metaPackages, " nor ")))
}

var kernelDependency = regexp.MustCompile(`(?m)^\s*(?:Pre)?Depends: (linux-(?:image|modules|binary|base)-\d\S+)$`)

func kernelDependencies(ctx context.Context, options []string, name string) (packages []string) {
	output, _ := run(ctx, "", "apt-cache", append(options, "depends", name)...)
	for _, match := range kernelDependency.FindAllStringSubmatch(output, -1) {
		if strings.HasPrefix(match[1], "linux-image-") {
			packages = append([]string{match[1]}, packages...)
		} else {
			packages = append(packages, match[1])
		}
	}
	return packages
}

func unpack(ctx context.Context, work string, debs ...string) (Source, error) {
	tree := filepath.Join(work, "tree")
	for _, deb := range debs {
		if _, err := run(ctx, "", "dpkg-deb", "--extract", deb, tree); err != nil {
			return Source{}, err
		}
	}
	kernels, _ := filepath.Glob(filepath.Join(tree, "boot", "vmlinuz-*"))
	if len(kernels) == 0 {
		return Source{}, errors.New("the package holds no boot/vmlinuz-* file")
	}
	return Source{File: kernels[0]}, nil
}

// installed returns the file of the running kernel, where its package left one that can be read.
func installed() string {
	data, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	release := strings.TrimSpace(string(data))
	for _, path := range []string{"/lib/modules/" + release + "/vmlinuz", "/boot/vmlinuz-" + release} {
		if file, err := os.Open(path); err == nil {
			_ = file.Close()
			return path
		}
	}
	return ""
}

func run(ctx context.Context, dir, program string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, program, args...)
	command.Dir, command.Env = dir, append(os.Environ(), "LC_ALL=C")
	var complaints bytes.Buffer
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, bytes.TrimSpace(complaints.Bytes()))
	}
	return string(output), nil
}
