package image

import (
	"archive/tar"
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/Microsoft/hcsshim/ext4/tar2ext4"
	"golang.org/x/sys/unix"
)

// mountPoints are empty folders in every image. A tier mounts over them, and cannot make them in a
// read-only root. An image that had a link here could steer a mount elsewhere.
var mountPoints = []string{"proc", "sys", "dev", "run", "tmp", "in", "out", "work", "mnt", ".cordon"}

func emptyMountPoints(root string) error {
	for _, name := range mountPoints {
		dir := filepath.Join(root, name)
		if err := errors.Join(removeTree(dir), os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
			return err
		}
	}
	return nil
}

// seal makes the tree in root harmless, writes it to disk as ext4, and returns its digest.
func seal(ctx context.Context, root, disk string, env []string) (string, error) {
	if err := emptyMountPoints(root); err != nil {
		return "", err
	}
	file, err := os.Create(disk)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%q\n", env)
	reader, writer := io.Pipe()
	walked := make(chan error, 1)
	go func() {
		buffered := bufio.NewWriterSize(io.MultiWriter(sum, writer), 1<<20)
		err := errors.Join(sealTree(ctx, root, tar.NewWriter(buffered)), buffered.Flush())
		_ = writer.CloseWithError(err)
		walked <- err
	}()
	err = tar2ext4.Convert(reader, file, tar2ext4.MaximumDiskSize(int64(2*maxImageSize)))
	if err == nil {
		_, err = io.Copy(io.Discard, reader)
	}
	_ = reader.CloseWithError(err)
	if walkErr := <-walked; err == nil {
		err = walkErr
	}
	if err := errors.Join(err, file.Chmod(0o644), file.Close(), os.Chmod(root, 0o755)); err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
}

// sealTree leaves only folders, regular files and links, none of them setuid, and lists them in out.
// Only the disk keeps write permission for others: in the folder it would be for the host's users.
func sealTree(ctx context.Context, root string, out *tar.Writer) error {
	firstNames := map[uint64]string{}
	uid, gid := os.Geteuid(), os.Getegid()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err := errors.Join(err, ctx.Err()); err != nil || path == root {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		if info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return os.Remove(path)
		}
		stat := info.Sys().(*syscall.Stat_t)
		if int(stat.Uid) != uid || int(stat.Gid) != gid {
			if err := os.Lchown(path, uid, gid); err != nil {
				return err
			}
		}
		header := &tar.Header{Name: path[len(root)+1:], Mode: int64(stat.Mode & 0o777), ModTime: time.Unix(0, 0)}
		switch {
		case info.Mode()&fs.ModeSymlink != 0:
			header.Typeflag = tar.TypeSymlink
			if header.Linkname, err = os.Readlink(path); err != nil {
				return err
			}
			return out.WriteHeader(header)
		case info.IsDir():
			header.Typeflag, header.Mode = tar.TypeDir, int64(stat.Mode&0o1777)
			return errors.Join(os.Chmod(path, info.Mode().Perm()&^0o022|0o700), out.WriteHeader(header))
		case firstNames[stat.Ino] != "":
			header.Typeflag, header.Linkname = tar.TypeLink, firstNames[stat.Ino]
			return out.WriteHeader(header)
		}
		if stat.Nlink > 1 {
			firstNames[stat.Ino] = header.Name
		}
		header.Typeflag, header.Size, header.ModTime = tar.TypeReg, info.Size(), info.ModTime().Truncate(time.Second)
		return sealFile(path, info.Mode(), header, out)
	})
	return errors.Join(err, out.Close())
}

func sealFile(path string, mode fs.FileMode, header *tar.Header, out *tar.Writer) error {
	if safe := mode.Perm()&^0o022 | 0o400; safe != mode {
		if err := os.Chmod(path, safe); err != nil {
			return err
		}
	}
	if _, err := unix.Lgetxattr(path, "security.capability", nil); err == nil {
		if err := unix.Lremovexattr(path, "security.capability"); err != nil {
			return fmt.Errorf("dropping the capabilities of %s: %w", header.Name, err)
		}
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	if err = out.WriteHeader(header); err == nil {
		_, err = io.Copy(out, file)
	}
	return errors.Join(err, file.Close())
}

// flush writes dir's file system to its disk, so that no record outlives its content in a power cut.
func flush(dir string) {
	if folder, err := os.Open(dir); err == nil {
		_ = unix.Syncfs(int(folder.Fd()))
		_ = folder.Close()
	}
}
