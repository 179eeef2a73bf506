package image

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

const (
	// buildDir holds the host's settings during a build. It is below a mount point, which seal empties.
	buildDir = "/run/cordon-build"
	// hostAuthorities is where Debian keeps the certificates that it trusts.
	hostAuthorities = "/etc/ssl/certs/ca-certificates.crt"
)

// chroot runs shell scripts on the host, inside an image that is being built.
type chroot struct {
	root string
	// env is the image's own. It is set only inside, so that it cannot steer a program of the host.
	env    []string
	report *reporter
}

// reach is what an installer needs to find its packages as the host does.
type reach struct {
	// files go into [buildDir].
	files map[string]string
	env   []string
}

// run takes the host's settings out of the image again before it returns.
func (c chroot) run(ctx context.Context, settings reach, script string, args ...string) error {
	files := map[string]string{}
	for name, content := range settings.files {
		files[path.Join(buildDir[1:], name)] = content
	}
	for name := range noNetwork {
		if data, err := os.ReadFile("/" + name); err == nil {
			files[name] = string(data)
		}
	}
	if err := errors.Join(emptyMountPoints(c.root), writeFiles(c.root, files)); err != nil {
		return err
	}
	// Some packages do without /proc, and some hosts refuse to mount it.
	enter := bindDevices + `mount -t proc proc "$1/proc" || true; chroot "$@"`
	inside := slices.Concat([]string{c.root, "/usr/bin/env", "--"}, c.env, []string{"/bin/sh", "-ec", script, "sh"}, args)
	err := runAsRoot(ctx, append([]string{"HOME=" + buildDir}, settings.env...), c.report, enter, inside...)
	return errors.Join(err, emptyMountPoints(c.root), writeFiles(c.root, noNetwork))
}

// noNetwork stands in the image for the files with which the host resolves names.
var noNetwork = map[string]string{"etc/hosts": "127.0.0.1 localhost cordon\n::1 localhost\n", "etc/resolv.conf": ""}

// bindDevices gives the tree in $1 the harmless devices, for as long as the script runs.
const bindDevices = `mkdir -p "$1/dev" "$1/proc"
for name in null zero full random urandom; do touch "$1/dev/$name"; mount --bind "/dev/$name" "$1/dev/$name"; done
`

// writeFiles replaces files below root. Those that start with "#!" are made executable.
func writeFiles(root string, files map[string]string) error {
	top, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer func() { _ = top.Close() }()
	for name, content := range files {
		mode := fs.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := errors.Join((&unpacker{root: top}).makeParents(path.Dir(name)), top.RemoveAll(name),
			top.WriteFile(name, []byte(content), mode), top.Chmod(name, mode)); err != nil {
			return err
		}
	}
	return nil
}
