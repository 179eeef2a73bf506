package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cordon/cordon/internal/filelock"
)

// baseLifetime is how long one base and its package lists serve further images.
const baseLifetime = 6 * time.Hour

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
	"etc/apt/sources.list", "etc/apt/sources.list.d",
	"var/lib/apt/lists", "var/cache/apt", "var/log", "debootstrap", "root/.wget-hsts",
	"usr/share/man", "usr/share/info", "usr/share/locale",
}

// installPackages fills the empty folder root with a Debian system and what the recipe pins, and
// returns its environment.
func (s *Store) installPackages(ctx context.Context, plan recipe, root string, report *reporter) ([]string, error) {
	host := findAptHost(ctx, cmp.Or(plan.Suite, packagesSuite))
	if err := s.copyBase(ctx, host, root, report); err != nil {
		return nil, err
	}
	if err := errors.Join(omit(root, plan.Omit), unpackConda(ctx, plan.Conda, root, report)); err != nil {
		return nil, err
	}
	report.step("installing %s", strings.Join(plan.Packages, ", "))
	inside := chroot{root, append([]string{defaultPath, "LANG=C.UTF-8"}, plan.Env...), report}
	if err := runApt(ctx, host, inside, `apt-get install -- "$@"`, plan.Packages...); err != nil {
		return nil, fmt.Errorf("installing the packages failed: check their names against Debian %s, and the free disk space: %w", host.suite, err)
	}
	if err := installWheels(ctx, inside, plan.Wheels); err != nil {
		return nil, err
	}
	if plan.Script != "" {
		report.step("finishing the installation")
		if err := inside.run(ctx, reach{}, plan.Script); err != nil {
			return nil, fmt.Errorf("finishing the installation failed: check the free disk space: %w", err)
		}
	}
	return inside.env, scrub(root)
}

// copyBase copies the minimal system that all package images of a release start from, and makes it if need be.
func (s *Store) copyBase(ctx context.Context, host aptHost, root string, report *reporter) error {
	base := filepath.Join(s.dir, "build", baseName(host.suite))
	lock, err := filelock.Wait(ctx, base+".lock", func() { report.step("waiting for the Debian base") })
	if err != nil {
		return err
	}
	defer lock.Release()
	stamp := base + "." + host.suite
	if info, err := os.Stat(stamp); err != nil || time.Since(info.ModTime()).Abs() > baseLifetime {
		if err := errors.Join(os.RemoveAll(stamp), removeTree(base), os.Mkdir(base, 0o755)); err != nil {
			return err
		}
		if err := makeBase(ctx, host, base, "debian:"+host.suite+"-slim", report); err != nil {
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

func baseName(suite string) string {
	if suite == packagesSuite {
		return "base"
	}
	return "base-" + suite
}

// makeBase prefers debootstrap: the packages need Debian's mirror in any case, and a registry would
// be one more thing that has to answer.
func makeBase(ctx context.Context, host aptHost, base, ref string, report *reporter) error {
	if debootstrap := findDebootstrap(); debootstrap != "" {
		report.step("making a Debian %s base with debootstrap", host.suite)
		if err := writeFiles(base, map[string]string{"etc/dpkg/dpkg.cfg.d/cordon": dpkgSettings}); err != nil {
			return err
		}
		// Told that it is in a container, debootstrap accepts the devices that are already there.
		env := append([]string{"container=lxc", "DEBOOTSTRAP_DIR=" + os.Getenv("DEBOOTSTRAP_DIR")}, host.env...)
		script := bindDevices + `"$2" --variant=minbase --force-check-gpg --exclude=e2fsprogs,tzdata "$3" "$1" $4`
		if err := runAsRoot(ctx, env, report, script, base, debootstrap, host.suite, host.mirror); err != nil {
			return fmt.Errorf("debootstrap failed: check that Debian's mirror answers and that debian-archive-keyring is installed, "+
				"or give the image as `ref` or `archive` in the configuration: %w", err)
		}
	} else if _, err := pull(ctx, ref, base, report); err != nil {
		return fmt.Errorf("install debootstrap, since no registry gave a Debian base: %w", err)
	}
	report.step("applying Debian's updates")
	if err := runApt(ctx, host, chroot{root: base, report: report}, "apt-get update\napt-get upgrade\napt-get clean"); err != nil {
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

// runApt runs a shell script with apt set up to reach what the host's apt reaches.
func runApt(ctx context.Context, host aptHost, inside chroot, script string, args ...string) error {
	settings, files := slices.Concat(aptSettings, host.settings), map[string]string{}
	if authorities, _ := os.ReadFile(hostAuthorities); len(authorities) > 0 {
		files["ca.crt"] = string(authorities)
		settings = append(settings, `Acquire::https::CaInfo "`+buildDir+`/ca.crt";`)
	}
	bootstrapped, _ := os.ReadFile(filepath.Join(inside.root, "etc/apt/sources.list"))
	if list := host.sources(string(bootstrapped)); list != "" {
		files["sources.list"] = list
		settings = append(settings, `Dir::Etc::SourceList "`+buildDir+`/sources.list";`, `Dir::Etc::SourceParts "-";`)
	}
	files["apt.conf"] = strings.Join(settings, "\n") + "\n"
	if err := writeFiles(inside.root, map[string]string{"etc/dpkg/dpkg.cfg.d/cordon": dpkgSettings, "usr/sbin/policy-rc.d": "#!/bin/sh\nexit 101\n"}); err != nil {
		return err
	}
	env := slices.Concat(host.env, []string{"DEBIAN_FRONTEND=noninteractive", "APT_CONFIG=" + buildDir + "/apt.conf"})
	return inside.run(ctx, reach{files, env}, script, args...)
}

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
	return writeFiles(root, map[string]string{"etc/hostname": "cordon\n"})
}
