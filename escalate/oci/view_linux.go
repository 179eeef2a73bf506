package oci

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/containerd/containerd/v2/core/mount"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/runtime"
)

const (
	// viewsDir holds every [runtime.Mount], since the rest of the root is read-only.
	viewsDir = "/mnt"
	maxViews = 64
)

// view is a host folder as a sandbox gets it.
type view struct {
	source, target string
	// staged marks a source that is Cordon's own copy of the folder's mounts, all read-only.
	staged bool
}

// viewsKey checks the mounts and encodes them as part of a pool's key. It includes each folder's
// identity, so that a waiting sandbox does not serve a folder that has since been replaced.
func viewsKey(mounts []runtime.Mount) (string, error) {
	if len(mounts) > maxViews {
		return "", runtime.Errorf(runtime.ErrLimitExceeded, "a call can read %d folders, not %d: name one of them, or use fewer roots", maxViews, len(mounts))
	}
	var key strings.Builder
	for i, m := range mounts {
		if !strings.HasPrefix(m.Target, viewsDir+"/") || path.Clean(m.Target) != m.Target || strings.ContainsRune(m.Target, 0) {
			return "", runtime.Errorf(runtime.ErrInvalidInput, "cannot mount a folder at %q: choose a path below %s", m.Target, viewsDir)
		}
		for _, other := range mounts[:i] {
			if strings.HasPrefix(m.Target+"/", other.Target+"/") || strings.HasPrefix(other.Target, m.Target+"/") {
				return "", runtime.Errorf(runtime.ErrInvalidInput, "the mounts at %s and %s overlap: give each a path of its own", other.Target, m.Target)
			}
		}
		var stat unix.Stat_t
		if !filepath.IsAbs(m.Source) || unix.Stat(m.Source, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFDIR {
			return "", runtime.Errorf(runtime.ErrInvalidInput, "cannot mount %q: give the absolute path of a folder that exists", m.Source)
		}
		if err := holdsNoKernelFiles(m.Source); err != nil {
			return "", err
		}
		fmt.Fprintf(&key, "%s\x00%s\x00%d:%d:%d\x00", m.Source, m.Target, stat.Dev, stat.Ino, stat.Uid)
	}
	return key.String(), nil
}

// holdsNoKernelFiles refuses a folder that would show the host's processes and devices.
func holdsNoKernelFiles(folder string) error {
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("proc", "sysfs"))
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return err
	}
	within := func(inner, outer string) bool {
		return strings.HasPrefix(inner+"/", strings.TrimSuffix(outer, "/")+"/")
	}
	for _, m := range mounts {
		if within(m.Mountpoint, folder) || within(folder, m.Mountpoint) {
			return runtime.Errorf(runtime.ErrDenied, "%s would show the kernel's files at %s: name a narrower folder", folder, m.Mountpoint)
		}
	}
	return nil
}

// stageViews makes the views of a key, with their mount points in dir. Where the kernel or the user
// cannot stage a folder, its view has only the folder's own file system, and only what all may read.
func stageViews(key, dir string) []view {
	var views []view
	for fields := strings.Split(key, "\x00"); len(fields) > 3; fields = fields[3:] {
		v := view{source: fields[0], target: fields[1]}
		if point := filepath.Join(dir, fmt.Sprint("view-", len(views))); stage(v.source, point) == nil {
			v.source, v.staged = point, true
		}
		views = append(views, v)
	}
	return views
}

// stage mounts a read-only copy of source, and of the mounts below it, at point. In the copy, the
// files of the folder's owner belong to the sandbox's user, who can thus read what the owner can.
func stage(source, point string) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(tree) }()
	// Being private keeps the host's later mounts, which are writable, out of the copy.
	err = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{
		Attr_set:    unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_NOEXEC,
		Propagation: unix.MS_PRIVATE,
	})
	if err != nil {
		return err
	}
	mapOwner(tree)
	// A containerd that cannot see this mount then shows a closed folder, not an empty one.
	if err := os.Mkdir(point, 0); err != nil {
		return err
	}
	return unix.MoveMount(tree, "", unix.AT_FDCWD, point, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// mapOwner does what it can: some file systems, such as NFS, have no id-mapped mounts.
func mapOwner(tree int) {
	var stat unix.Stat_t
	if unix.Fstat(tree, &stat) != nil {
		return
	}
	users, err := mount.GetUsernsFD(swapWithNobody(stat.Uid), swapWithNobody(nobody))
	if err != nil {
		return
	}
	defer func() { _ = users.Close() }()
	attr := &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_IDMAP, Userns_fd: uint64(users.Fd())}
	if unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, attr) != nil {
		_ = unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, attr)
	}
}

// swapWithNobody returns the mapping, as from:to:count, that swaps id with nobody and keeps the rest.
func swapWithNobody(id uint32) string {
	const ids = 1 << 31
	if id == nobody || id >= ids {
		return fmt.Sprintf("%d:%d:1,0:0:%d", id, nobody, nobody)
	}
	low, high := min(id, nobody), max(id, nobody)
	ranges := []string{fmt.Sprintf("%d:%d:1,%[2]d:%[1]d:1", low, high)}
	for _, span := range [][2]uint32{{0, low}, {low + 1, high}, {high + 1, ids}} {
		if span[1] > span[0] {
			ranges = append(ranges, fmt.Sprintf("%d:%[1]d:%d", span[0], span[1]-span[0]))
		}
	}
	return strings.Join(ranges, ",")
}

// unstageViews detaches the copies in dir. A running sandbox keeps its own.
func unstageViews(dir string) error {
	entries, _ := os.ReadDir(dir)
	var failures error
	for _, entry := range entries {
		if point := filepath.Join(dir, entry.Name()); strings.HasPrefix(entry.Name(), "view-") {
			_ = unix.Unmount(point, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW)
			// This fails if the mount is still there, and the caller must then delete nothing below dir.
			failures = errors.Join(failures, os.Remove(point))
		}
	}
	return failures
}
