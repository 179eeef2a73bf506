package oci

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"syscall"
	"time"
)

// daemonConfig leaves a private containerd with what running a task needs. In particular it listens
// on no port, and writes nothing outside its own folders.
const daemonConfig = `
version = 2
disabled_plugins = [
  "io.containerd.grpc.v1.cri",
  "io.containerd.cri.v1.images",
  "io.containerd.cri.v1.runtime",
  "io.containerd.podsandbox.controller.v1.podsandbox",
  "io.containerd.internal.v1.opt",
  "io.containerd.internal.v1.restart",
  "io.containerd.internal.v1.tracing",
  "io.containerd.nri.v1.nri",
  "io.containerd.snapshotter.v1.aufs",
  "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper",
  "io.containerd.snapshotter.v1.overlayfs",
  "io.containerd.snapshotter.v1.zfs",
]

[debug]
level = "warn"

[plugins."io.containerd.monitor.v1.cgroups"]
no_prometheus = true
`

// daemonPatience bounds a start or a stop. Either takes a fraction of a second on an idle host.
const daemonPatience = 30 * time.Second

// daemon is a containerd that this process started. It dies with this process.
type daemon struct {
	process *os.Process
	exited  chan struct{}
}

func daemonSocket(dir string) string { return filepath.Join(dir, "containerd.sock") }

// startDaemon runs containerd with all of its state in dir, and waits until it answers. On a folder
// that another has used, it takes over that one's containers.
func startDaemon(ctx context.Context, dir string) (*daemon, error) {
	binary, err := findProgram("", "containerd")
	if err != nil {
		return nil, err
	}
	config, logPath := filepath.Join(dir, "config.toml"), filepath.Join(dir, "containerd.log")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(config, []byte(daemonConfig), 0o600)); err != nil {
		return nil, err
	}
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(binary, "--config", config, "--address", daemonSocket(dir),
		"--root", filepath.Join(dir, "root"), "--state", filepath.Join(dir, "state"))
	cmd.Env = []string{"PATH=" + strings.Join(append([]string{filepath.Dir(binary)}, programDirs()...), ":")}
	cmd.Dir, cmd.Stdout, cmd.Stderr = "/", log, log
	// In a session of its own it misses the terminal's Ctrl-C, and is still there to clean up with.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}

	d, started := &daemon{exited: make(chan struct{})}, make(chan error)
	go func() {
		// The death signal comes when the starting thread ends, so this one stays.
		goruntime.LockOSThread()
		defer goruntime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
			close(d.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	d.process = cmd.Process

	ctx, cancel := context.WithTimeout(ctx, daemonPatience)
	defer cancel()
	for answers(daemonSocket(dir)) != nil {
		select {
		case <-d.exited:
			output, _ := os.ReadFile(logPath)
			return nil, fmt.Errorf("containerd exited as it started: %s", lastLine(output))
		case <-ctx.Done():
			d.stop()
			return nil, fmt.Errorf("waiting for containerd: %w", ctx.Err())
		case <-time.After(2 * time.Millisecond):
		}
	}
	return d, nil
}

// stop is safe on a nil or exited daemon.
func (d *daemon) stop() {
	if d == nil {
		return
	}
	// Its database survives this as it does a crash, and a containerd that has only just started
	// takes a while to notice SIGTERM.
	_ = d.process.Kill()
	<-d.exited
}

// answers reports whether something listens on the socket, and lets this user in.
func answers(socket string) error {
	conn, err := net.DialTimeout("unix", socket, time.Second)
	if err != nil {
		return err
	}
	return conn.Close()
}

func lastLine(output []byte) string {
	text := strings.TrimSpace(string(output))
	return fmt.Sprintf("%.500s", text[strings.LastIndexByte(text, '\n')+1:])
}
