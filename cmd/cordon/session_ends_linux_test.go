package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

// crowd is a server with many sessions, and all that they have had on the host.
type crowd struct {
	*testing.T
	u      *cordontest.User
	server *exec.Cmd
	tokens string
	client *mcp.ClientSession

	mu    sync.Mutex
	ids   []string
	paths map[string]bool
	pids  map[int]bool
}

// look notes the VMs' folders, cgroups and processes.
func (c *crowd) look() {
	c.mu.Lock()
	defer c.mu.Unlock()
	cells, _ := filepath.Glob(c.u.Home + "/state/cordon/vms/*")
	for _, cell := range cells {
		v1, _ := filepath.Glob("/sys/fs/cgroup/*/" + filepath.Base(cell))
		v2, _ := filepath.Glob("/sys/fs/cgroup/" + filepath.Base(cell))
		for _, path := range append(append(v1, v2...), cell) {
			c.paths[path] = true
		}
	}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, stat := range stats {
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(stat)))
		if _, parent := stateOf(pid); parent == c.server.Process.Pid {
			c.pids[pid] = true
		}
	}
}

func stateOf(pid int) (state string, parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, _ = fmt.Sscan(string(stat[strings.LastIndexByte(string(stat), ')')+1:]), &state, &parent)
	return state, parent
}

func (c *crowd) left() (traces []string) {
	c.look()
	for path := range c.paths {
		if _, err := os.Stat(path); err == nil {
			traces = append(traces, path)
		}
	}
	for pid := range c.pids {
		// Nobody may be left to reap an orphan.
		if state, parent := stateOf(pid); state != "" && (state != "Z" || parent == c.server.Process.Pid) {
			traces = append(traces, fmt.Sprint("process ", pid))
		}
	}
	return traces
}

// open starts a session with a process in the background. With cancelled, it gives up once that call runs.
func (c *crowd) open(cancelled bool) {
	ctx, cancel := context.WithCancel(c.Context())
	defer cancel()
	id := runtime.NewID()
	params := &mcp.CallToolParams{Name: "run_code", Arguments: map[string]any{"language": "sh", "session": "new", "code": "sleep 3600 & echo " + id}}
	if cancelled {
		params.Arguments.(map[string]any)["code"] = "echo " + id + "; sleep 3600"
		params.SetProgressToken(id)
		whenHeard.Store(id+"\n", func() { c.look(); cancel() })
	}
	result, err := c.client.CallTool(ctx, params)
	if c.look(); cancelled && ctx.Err() != nil {
		return
	} else if err != nil || result.IsError {
		c.Errorf("%v: %s", err, encode(result))
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ids = append(c.ids, fmt.Sprint(result.StructuredContent.(map[string]any)["session"]))
}

// whenHeard holds what to do when a text comes as progress.
var whenHeard sync.Map

func (c *crowd) connect() {
	c.server = c.u.Command("serve", "--http", "0")
	url := urlOf(c, c.server)
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
			if then, ok := whenHeard.LoadAndDelete(r.Params.Message); ok {
				then.(func())()
			}
		},
	})
	var err error
	if c.client, err = client.Connect(c.Context(), cordontest.Bearer(anaToken).To(url), &mcp.ClientSessionOptions{ProtocolVersion: sessionless}); err != nil {
		c.Fatal(err)
	}
}

func (c *crowd) callEach(more ...any) {
	for _, id := range c.ids {
		runCode(c.T, c.client, "sh", "", append(more, "session", id)...)
	}
}

func (c *crowd) stop(signal syscall.Signal) {
	_ = c.server.Process.Signal(signal)
	_, _ = c.server.Process.Wait()
}

func TestSessionsThatEndInEveryWayLeaveNothing(t *testing.T) {
	t.Parallel()
	const each = 25
	for _, way := range []struct {
		name, settings, why string
		end                 func(*crowd)
	}{
		{"asked", "", "end_session", func(c *crowd) { c.callEach("end_session", true) }},
		{"idle", "sessions.idle = '2s'", "no call for 2s (sessions.idle)", nil},
		{"old", "sessions.age = '1m'", "age of 1m0s (sessions.age)", nil},
		{"cancelled", "", "", nil},
		{"dead VM", "", "its VM stopped", func(c *crowd) {
			for pid := range c.pids {
				if _, parent := stateOf(pid); parent == c.server.Process.Pid {
					_ = syscall.Kill(pid, syscall.SIGKILL)
				}
			}
			c.callEach()
		}},
		{"no token", "", "no token left", func(c *crowd) { c.u.Write(c.tokens, "ben "+benToken) }},
		{"stopped", "", "when Cordon stopped", func(c *crowd) { c.stop(syscall.SIGTERM) }},
		{"killed", "", "when Cordon stopped", func(c *crowd) { c.stop(syscall.SIGKILL); c.connect() }},
	} {
		t.Run(way.name, func(t *testing.T) {
			c := &crowd{T: t, u: withTiers(t, "", runtime.MicroVM), paths: map[string]bool{}, pids: map[int]bool{}}
			c.tokens = team(c.u, "microvm = {vmm = 'qemu', pool = 0}\ncontainers.containerd = 'private'\ncontainers.pool = 0\nserver.memory = '128GiB'\nsessions.count = 25\n"+way.settings)
			c.connect()
			for range each {
				c.open(way.name == "cancelled")
			}
			if len(c.pids) < each || len(c.paths) < each || os.Geteuid() == 0 && len(c.paths) < 2*each {
				t.Fatalf("the sessions showed only %d processes, and %d folders and cgroups", len(c.pids), len(c.paths))
			}
			if way.end != nil {
				way.end(c)
			}
			for deadline := time.Now().Add(3 * time.Minute); len(c.left()) > 0; time.Sleep(100 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("left on the host: %q", c.left())
				}
			}
			if c.u.Write(c.tokens, "ana "+anaToken); way.name == "stopped" {
				c.connect()
			}
			for _, id := range c.ids {
				reply, _ := runCode(t, c.client, "sh", "true", "session", id)
				failedWith(t, runtime.ErrInvalidInput, way.why, reply)
			}
		})
	}
}
