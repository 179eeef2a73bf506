package image

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cordon/cordon/internal/filelock"
)

const (
	suite = "bookworm"
	// baseRef stands in for debootstrap on a host that lacks it.
	baseRef = "debian:" + suite + "-slim"
	// baseLifetime is how long one base and its package lists serve further images.
	baseLifetime = 6 * time.Hour
	// buildDir holds the host's settings during a build. It is below a mount point, which seal empties.
	buildDir = "/run/cordon-build"
)

// dpkgSettings skip the flush after every file, and what nobody reads in a sandbox. Licences stay.
const dpkgSettings = `force-unsafe-io
path-exclude=/usr/share/doc/*
path-include=/usr/share/doc/*/copyright
path-exclude=/usr/share/man/*
path-include=/usr/share/man/man[1-9]
path-exclude=/usr/share/info/*
path-exclude=/usr/share/locale/*
`

var aptSettings = []string{
	`APT::Install-Recommends "false";`, `APT::Get::Assume-Yes "true";`, `APT::Sandbox::User "root";`,
	`APT::Update::Error-Mode "any";`, `Acquire::Languages "none";`, `Acquire::Retries "3";`, `Dpkg::Use-Pty "false";`,
}

// hostTraces are where a build leaves the host's name, mirror or proxy, and caches that only take room.
var hostTraces = []string{
	"etc/resolv.conf", "etc/hostname", "etc/hosts", "etc/apt/sources.list", "etc/apt/sources.list.d",
	"var/lib/apt/lists", "var/cache/apt", "var/log", "debootstrap", "root/.npm", "root/.wget-hsts",
	"usr/share/man", "usr/share/info", "usr/share/locale",
}

// installPackages fills the empty folder root with a Debian system, and returns its environment.
func (s *Store) installPackages(ctx context.Context, plan recipe, root string, report *reporter) ([]string, error) {
	host := findAptHost(ctx)
	if err := s.copyBase(ctx, host, root, report); err != nil {
		return nil, err
	}
	report.step("installing %s", strings.Join(plan.Packages, ", "))
	env := append([]string{defaultPath, "LANG=C.UTF-8"}, plan.Env...)
	if err := omit(root, plan.Omit); err != nil {
		return nil, err
	}
	if err := runApt(ctx, host, root, env, report, `apt-get install -- "$@"`+"\n"+plan.Script, plan.Packages...); err != nil {
		return nil, fmt.Errorf("installing the packages failed: check their names against Debian %s, and the free disk space: %w", suite, err)
	}
	return env, scrub(root)
}

// copyBase copies the minimal system that all package images start from, and makes it if need be.
func (s *Store) copyBase(ctx context.Context, host aptHost, root string, report *reporter) error {
	lock, err := filelock.Wait(ctx, filepath.Join(s.dir, "build", "base.lock"), func() { report.step("waiting for the Debian base") })
	if err != nil {
		return err
	}
	defer lock.Release()
	base, stamp := filepath.Join(s.dir, "build", "base"), filepath.Join(s.dir, "build", "base."+suite)
	if info, err := os.Stat(stamp); err != nil || time.Since(info.ModTime()).Abs() > baseLifetime {
		if err := errors.Join(os.RemoveAll(stamp), removeTree(base), os.Mkdir(base, 0o755)); err != nil {
			return err
		}
		if err := makeBase(ctx, host, base, baseRef, report); err != nil {
			return err
		}
		flush(base)
		if err := os.WriteFile(stamp, nil, 0o600); err != nil {
			return err
		}
	}
	report.step("copying the Debian base")
	return runAsRoot(ctx, nil, report, `cp -a "$1/." "$2"`, base, root)
}

// makeBase prefers debootstrap: the packages need Debian's mirror in any case, and a registry would
// be one more thing that has to answer.
func makeBase(ctx context.Context, host aptHost, base, ref string, report *reporter) error {
	if debootstrap := findDebootstrap(); debootstrap != "" {
		report.step("making a Debian %s base with debootstrap", suite)
		if err := writeFiles(base, map[string]string{"etc/dpkg/dpkg.cfg.d/cordon": dpkgSettings}); err != nil {
			return err
		}
		// Told that it is in a container, debootstrap accepts the devices that are already there.
		env := append([]string{"container=lxc", "DEBOOTSTRAP_DIR=" + os.Getenv("DEBOOTSTRAP_DIR")}, host.env...)
		script := bindDevices + `"$2" --variant=minbase --force-check-gpg --exclude=e2fsprogs,tzdata "$3" "$1" $4`
		if err := runAsRoot(ctx, env, report, script, base, debootstrap, suite, host.mirror); err != nil {
			return fmt.Errorf("debootstrap failed: check that Debian's mirror answers and that debian-archive-keyring is installed, "+
				"or give the image as `ref` or `archive` in the configuration: %w", err)
		}
	} else if _, err := pull(ctx, ref, base, report); err != nil {
		return fmt.Errorf("install debootstrap, since no registry gave a Debian base: %w", err)
	}
	report.step("applying Debian's updates")
	if err := runApt(ctx, host, base, []string{defaultPath}, report, "apt-get update\napt-get upgrade\napt-get clean"); err != nil {
		return fmt.Errorf("apt failed: check that Debian's mirror answers: %w", err)
	}
	return nil
}

// findDebootstrap also looks where Debian puts it, which is not on an ordinary user's PATH.
func findDebootstrap() string {
	for _, name := range []string{"debootstrap", "/usr/sbin/debootstrap"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

// runApt runs a shell script inside root, with apt set up to reach what the host's apt reaches.
func runApt(ctx context.Context, host aptHost, root string, env []string, report *reporter, script string, args ...string) error {
	settings := slices.Concat(aptSettings, host.settings)
	files := map[string]string{"etc/dpkg/dpkg.cfg.d/cordon": dpkgSettings, "usr/sbin/policy-rc.d": "#!/bin/sh\nexit 101\n"}
	for from, to := range map[string]string{
		"/etc/resolv.conf": "etc/resolv.conf", "/etc/hosts": "etc/hosts", "/etc/ssl/certs/ca-certificates.crt": buildDir[1:] + "/ca.crt",
	} {
		if data, err := os.ReadFile(from); err == nil {
			files[to] = string(data)
		}
	}
	if files[buildDir[1:]+"/ca.crt"] != "" {
		settings = append(settings, `Acquire::https::CaInfo "`+buildDir+`/ca.crt";`)
	}
	bootstrapped, _ := os.ReadFile(filepath.Join(root, "etc/apt/sources.list"))
	if list := host.sources(string(bootstrapped)); list != "" {
		files[buildDir[1:]+"/sources.list"] = list
		settings = append(settings, `Dir::Etc::SourceList "`+buildDir+`/sources.list";`, `Dir::Etc::SourceParts "-";`)
	}
	files[buildDir[1:]+"/apt.conf"] = strings.Join(settings, "\n") + "\n"
	if err := writeFiles(root, files); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(filepath.Join(root, buildDir)) }()
	env = slices.Concat(env, host.env, []string{"HOME=/root", "DEBIAN_FRONTEND=noninteractive", "APT_CONFIG=" + buildDir + "/apt.conf"})
	// Some packages do without /proc, and some hosts refuse to mount it.
	enter := bindDevices + `mount -t proc proc "$1/proc" || true; root=$1 script=$2; shift 2; chroot "$root" /bin/sh -ec "$script" sh "$@"`
	return runAsRoot(ctx, env, report, enter, append([]string{root, script}, args...)...)
}

// bindDevices gives the tree in $1 the harmless devices, for as long as the script runs.
const bindDevices = `mkdir -p "$1/dev" "$1/proc"
for name in null zero full random urandom; do touch "$1/dev/$name"; mount --bind "/dev/$name" "$1/dev/$name"; done
`

// omit records a package that provides each of names, in any version.
func omit(root string, names []string) error {
	if len(names) == 0 {
		return nil
	}
	status, err := os.ReadFile(filepath.Join(root, "var/lib/dpkg/status"))
	if err != nil {
		return err
	}
	entry := "Package: cordon-omitted\nStatus: install ok installed\nMaintainer: Cordon\nArchitecture: all\nMulti-Arch: foreign\nVersion: 1\n" +
		"Provides: " + strings.Join(names, " (= 99:0), ") + " (= 99:0)\nDescription: dependencies left out of this image\n\n"
	return writeFiles(root, map[string]string{"var/lib/dpkg/status": entry + string(status), "var/lib/dpkg/info/cordon-omitted.list": ""})
}

// scrub removes what the build knew of the host.
func scrub(root string) error {
	top, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer func() { _ = top.Close() }()
	for _, name := range hostTraces {
		if err := top.RemoveAll(name); err != nil {
			return err
		}
	}
	return writeFiles(root, map[string]string{
		"etc/hosts": "127.0.0.1 localhost cordon\n::1 localhost\n", "etc/hostname": "cordon\n", "etc/resolv.conf": "",
	})
}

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
		if err := errors.Join(top.MkdirAll(filepath.Dir(name), 0o755), top.RemoveAll(name),
			top.WriteFile(name, []byte(content), mode), top.Chmod(name, mode)); err != nil {
			return err
		}
	}
	// The caller's umask must not close /etc to the sandbox's user.
	return top.Chmod("etc", 0o755)
}
