package oci

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/containerd/containerd/v2/defaults"
	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/escalate/internal/claim"
)

const (
	// instanceLabel marks each container with the instance that it belongs to.
	instanceLabel = "cordon.instance"
	// runDir holds private containerds, and the runtimes' records. It is short enough for a socket's
	// path, and empty after a boot.
	runDir = "/run/cordon"
	// restartTime is what the host's containerd gets to come back.
	restartTime = 10 * time.Second
)

var instances = claim.Scheme{Prefix: "cordon-", Random: 12, LockFile: "lock"}

// instance is one process's share of containerd: a claimed folder, and the containers and cgroups
// whose names start with the folder's.
type instance struct {
	claim.Claim `json:"-"`
	// Socket is empty for a private containerd.
	Socket    string `json:"socket,omitempty"`
	Namespace string `json:"namespace"`

	mu     sync.Mutex
	link   *link
	daemon *daemon
}

func newInstance(stateDir, socket, namespace string) (*instance, error) {
	folder, err := instances.New(stateDir)
	if err != nil {
		return nil, err
	}
	in := &instance{Claim: folder, Socket: socket, Namespace: namespace}
	record, _ := json.Marshal(in) // Strings always encode.
	if err := os.WriteFile(filepath.Join(in.Dir, "instance.json"), record, 0o600); err != nil {
		in.Release()
		return nil, err
	}
	return in, nil
}

// sweep removes what dead processes have left. What it cannot remove waits for the next sweep.
func sweep(ctx context.Context, stateDir string) error {
	abandoned, err := instances.Abandoned(stateDir)
	for _, folder := range abandoned {
		// Without a record, the process died before it started anything.
		in := &instance{Claim: folder}
		record, _ := os.ReadFile(filepath.Join(in.Dir, "instance.json"))
		_ = json.Unmarshal(record, in)
		err = errors.Join(err, in.close(ctx, true))
	}
	return err
}

// containerID ends in a letter so that no id starts with another: runsc takes an id for a prefix.
func (in *instance) containerID(serial int64) string { return fmt.Sprintf("%s-%dc", in.ID, serial) }

func (in *instance) runDir() string { return filepath.Join(runDir, in.ID) }

// connect returns a working link. It starts a private containerd, or starts it again, as needed.
func (in *instance) connect(ctx context.Context) (*link, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.link.up() {
		return in.link, nil
	}
	socket, deadline := in.Socket, time.Now()
	if socket == "" {
		in.daemon.stop()
		var err error
		if in.daemon, err = startDaemon(ctx, in.runDir()); err != nil {
			return nil, err
		}
		socket = daemonSocket(in.runDir())
	} else if in.link != nil {
		deadline = deadline.Add(restartTime)
	}
	// A containerd that is going down may still accept a connection, so only an answer counts.
	for ; ; time.Sleep(50 * time.Millisecond) {
		next, err := dial(ctx, socket, in.Namespace)
		if err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			in.link = next
			return next, err
		}
	}
}

// close removes all that the instance has on the host. Unless it is dirty, its containers are known
// to be gone. If containerd cannot be asked, the sandboxes are killed and the folder stays for a sweep.
func (in *instance) close(ctx context.Context, dirty bool) error {
	defer in.Release()
	var err error
	if dirty && (in.Socket != "" || exists(in.runDir())) {
		var l *link
		if l, err = in.connect(ctx); err == nil {
			err = l.removeAll(ctx, in.ID)
		}
	}
	in.link.close()
	in.daemon.stop()
	if dirty && !in.reap(ctx) {
		return errors.Join(err, fmt.Errorf("processes of %s outlive SIGKILL", in.ID))
	}
	sandboxes, _ := os.ReadDir(in.Dir)
	for _, entry := range sandboxes {
		if entry.IsDir() {
			_ = os.Remove(in.shimSocket(entry.Name()))
			if err := removeSandboxDir(filepath.Join(in.Dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	// A private containerd's records go with its folder, whether or not it answered.
	if in.Socket != "" && err != nil {
		return err
	}
	if exists(in.runDir()) {
		if err := os.RemoveAll(in.runDir()); err != nil {
			return err
		}
	}
	return os.RemoveAll(in.Dir)
}

func removeSandboxDir(dir string) error {
	if err := unstageViews(dir); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// reap kills what containerd has lost track of, as it can when it dies in the middle of a start.
func (in *instance) reap(ctx context.Context) bool {
	for attempt := 0; attempt < 250 && ctx.Err() == nil; attempt++ {
		shims := shimsOf(in.ID)
		if removeCgroups(in.ID+"-*") && len(shims) == 0 {
			return true
		}
		// A shim that containerd has just dismissed gets a moment to exit by itself.
		if attempt >= 25 {
			for pid, id := range shims {
				_, _ = unix.Kill(pid, unix.SIGKILL), os.Remove(in.shimSocket(id))
			}
		}
		time.Sleep(20 * time.Millisecond)
	}
	return false
}

// shimSocket is where a container's shim listens. One that is killed leaves the file.
func (in *instance) shimSocket(id string) string {
	address := cmp.Or(in.Socket, daemonSocket(in.runDir()))
	return fmt.Sprintf("%s/s/%x", defaults.DefaultStateDir, sha256.Sum256([]byte(filepath.Join(address, in.Namespace, id))))
}

// shimsOf returns the containers of an instance that have a shim, by the shim's process id.
func shimsOf(instance string) map[int]string {
	shims := map[int]string{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		cmdline, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "cmdline"))
		args := strings.Split(string(cmdline), "\x00")
		id := slices.Index(args, "-id") + 1
		if strings.HasPrefix(filepath.Base(args[0]), "containerd-shim") && id < len(args) && strings.HasPrefix(args[id], instance+"-") {
			shims[pid] = args[id]
		}
	}
	return shims
}
