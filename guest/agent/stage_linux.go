package agent

import (
	"archive/tar"
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/watch"
	"github.com/cordon/cordon/guest/wire"
)

// lingerTime is how long a watched program may outlast its standard input.
const lingerTime = 2 * time.Second

// stage is the setting of a watched command.
type stage struct {
	watch.Plan
	observer *observer
}

// startWatched carries out the plan in the command's source.
func (a *Agent) startWatched(c *call, env environment) (*process, error) {
	s := &stage{}
	if err := json.Unmarshal(c.Command.Source, &s.Plan); err != nil || len(s.Argv) == 0 {
		return nil, &channel.Fault{Code: wire.CodeInvalidInput, Message: "the source of a watched command is not a plan"}
	}
	if err := a.setStage(s); err != nil {
		return nil, err
	}
	c.stage = s
	env["PATH"] = strings.Join(append(s.Path, env["PATH"]), ":")
	child, err := a.startArgv(c.Command.Image, s.Dir, s.Argv, env)
	if err != nil {
		return nil, err
	}
	// The end of the input shows only once all before it is in the pipe, which the program may not be reading.
	if pipe, err := child.stdin.SyscallConn(); err == nil {
		_ = pipe.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
	return child, nil
}

// linger ends a watched program soon after the host has ended its input. No other call follows one.
func (c *call) linger() {
	_, _ = io.Copy(io.Discard, c.stdio)
	time.Sleep(lingerTime)
	killAll()
}

func (a *Agent) setStage(s *stage) (err error) {
	for _, archive := range append(s.Archives, watch.Archive{Dir: s.Dir}) {
		if err := os.MkdirAll(archive.Dir, 0o755); err != nil {
			return err
		}
		if os.Geteuid() == 0 {
			if err := errors.Join(os.Lchown(archive.Dir, a.config.UID, a.config.GID), openWayTo(archive.Dir)); err != nil {
				return err
			}
		}
	}
	if err := a.asTool(s.furnish); err != nil {
		return err
	}
	var shares []string
	for _, archive := range s.Archives {
		_ = os.Remove(filepath.Join(inputDir, archive.File)) // It only takes up memory now.
		// Any other folder is a copy of the host's, where a write would be lost.
		if archive.Dir != s.Dir {
			shares = append(shares, archive.Dir)
		}
	}
	if err := seal(shares); err != nil {
		return err
	}
	if s.Observe {
		s.observer, err = observe(s.Plan)
	}
	return err
}

// seal makes folders read-only. Those above them become mount points, which cannot be renamed, so
// that the tool cannot put a writable folder at the same path.
func seal(dirs []string) error {
	var points []string
	for _, dir := range dirs {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			points = append(points, dir)
		}
	}
	slices.Sort(points)
	for _, dir := range slices.Compact(points) {
		err := unix.Mount(dir, dir, "", unix.MS_BIND|unix.MS_REC, "")
		if err == nil && slices.Contains(dirs, dir) {
			err = unix.Mount("", dir, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV, "")
		}
		if err != nil {
			return fmt.Errorf("sealing %s: %w", dir, err)
		}
	}
	return nil
}

// openWayTo lets anyone pass through the folders above dir. A shared folder may lie under /root.
func openWayTo(dir string) error {
	for dir = filepath.Dir(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		info, err := os.Stat(dir)
		if err == nil && info.Mode()&0o001 == 0 {
			err = os.Chmod(dir, info.Mode()|0o011)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// asTool runs work with the tool's rights to files, so that no archive can write where the tool cannot.
func (a *Agent) asTool(work func() error) error {
	if os.Geteuid() != 0 {
		return work()
	}
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := errors.Join(unix.Setfsgid(a.config.GID), unix.Setfsuid(a.config.UID))
		if err == nil {
			err = work()
		}
		done <- errors.Join(err, unix.Setfsuid(0), unix.Setfsgid(0))
	}()
	return <-done
}

func (s *stage) furnish() error {
	for _, archive := range s.Archives {
		if err := unpack(archive); err != nil {
			return fmt.Errorf("unpacking into %s: %w", archive.Dir, err)
		}
	}
	for path, content := range s.Decoys {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

func unpack(archive watch.Archive) error {
	file, err := os.Open(filepath.Join(inputDir, archive.File))
	if err != nil {
		return err
	}
	defer file.Close()
	entries, buffer := tar.NewReader(bufio.NewReaderSize(file, 256<<10)), make([]byte, 256<<10)
	for {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch path := filepath.Join(archive.Dir, header.Name); header.Typeflag {
		case tar.TypeDir:
			err = os.MkdirAll(path, 0o755)
		case tar.TypeSymlink:
			err = os.Symlink(header.Linkname, path)
		case tar.TypeReg:
			err = unpackFile(path, fs.FileMode(header.Mode).Perm(), entries, buffer)
		}
		if err != nil {
			return err
		}
	}
}

func unpackFile(path string, mode fs.FileMode, content io.Reader, buffer []byte) error {
	// Going round os.OpenFile saves the poller's five system calls, for each of thousands of files.
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC|unix.O_CLOEXEC, uint32(mode))
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(fd), path)
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, buffer)
	return errors.Join(err, file.Close())
}

// report sends the output files of a watched command whose processes are gone.
func (s *stage) report(c *call, succeeded bool) {
	if s.observer != nil {
		_ = c.send(wire.File, []byte(watch.RecordFile))
		_ = json.NewEncoder(frameWriter{c, wire.Data}).Encode(s.observer.record())
	}
	if s.Pack && succeeded {
		_ = c.send(wire.File, []byte(watch.PackageFile))
		buffered := bufio.NewWriterSize(frameWriter{c, wire.Data}, 256<<10)
		if err := errors.Join(watch.Pack(buffered, s.Dir, nil), buffered.Flush()); err != nil {
			c.warn("packing %s: %v", s.Dir, err)
		}
	}
}
