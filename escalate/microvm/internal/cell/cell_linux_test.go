package cell

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

const probeArgument = "probe"

// TestMain doubles as the confined program: it reports what it can do in the folder that it is given.
func TestMain(m *testing.M) {
	if len(os.Args) == 3 && roles[os.Args[1]] != nil {
		log.Fatal(roles[os.Args[1]](os.Args[2]))
	}
	if len(os.Args) != 3 || os.Args[1] != probeArgument {
		os.Exit(m.Run())
	}
	shown, hidden := filepath.Join(os.Args[2], "shown"), filepath.Join(os.Args[2], "hidden")
	_, readShown := os.ReadFile(shown)
	_, readHidden := os.ReadFile(hidden)
	_, listen := net.Listen("tcp", "127.0.0.1:0")
	fmt.Printf("read=%t write=%t other=%t socket=%t env=%d", readShown == nil, os.WriteFile(shown, nil, 0) == nil,
		readHidden == nil, listen == nil, len(os.Environ()))
}

func newCell(t *testing.T, parent string) *Cell {
	t.Helper()
	c, err := New(parent)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestRestrictionsHoldTheChildAlone(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the filter is for x86-64")
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	probe := func(restrict func() error) string {
		for _, name := range []string{"shown", "hidden"} {
			if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		c := newCell(t, t.TempDir())
		if err := c.Start(func(int) (*exec.Cmd, error) { return exec.Command(self, probeArgument, dir), restrict() }); err != nil {
			t.Fatal(err)
		}
		<-c.process.exited
		return c.process.console.String()
	}
	got := probe(func() error {
		return errors.Join(HideFiles([]string{self, filepath.Join(dir, "shown")}, nil), ForbidSockets())
	})
	if want := fmt.Sprintf("read=true write=%t other=%[1]t socket=false env=0", !CanHideFiles()); !strings.HasPrefix(got, want) {
		t.Errorf("restricted: %s, want %s", got, want)
	}
	if got, want := probe(func() error { return nil }), "read=true write=true other=true socket=true env=0"; !strings.HasPrefix(got, want) {
		t.Errorf("afterwards, unrestricted: %s, want %s", got, want)
	}
}

func TestFilterRefusesOtherCallingConventions(t *testing.T) {
	machine, err := bpf.NewVM(filter())
	if err != nil {
		t.Fatal(err)
	}
	expect := func(arch, number uint32, want int) {
		t.Helper()
		// This machine loads words as big-endian, where the kernel loads them as they are.
		call := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, number), arch)
		if got, err := machine.Run(call); got != want || err != nil {
			t.Errorf("call %#x on architecture %#x: %#x, %v; want %#x", number, arch, got, err, want)
		}
	}
	const refused, x32 = unix.SECCOMP_RET_ERRNO | int(unix.EPERM), 0x4000_0000
	for number := range uint32(512) {
		if slices.Contains(forbidden, number) {
			expect(unix.AUDIT_ARCH_X86_64, number, refused)
		} else {
			expect(unix.AUDIT_ARCH_X86_64, number, unix.SECCOMP_RET_ALLOW)
		}
		expect(unix.AUDIT_ARCH_X86_64, number|x32, refused)
		expect(unix.AUDIT_ARCH_I386, number, refused)
	}
}

func TestSweepSparesLiveCellsAndOtherFiles(t *testing.T) {
	parent := t.TempDir()
	live, dead := newCell(t, parent), newCell(t, parent)
	dead.Release() // as the kernel does for a killed owner
	other := filepath.Join(parent, "notes")
	if err := errors.Join(os.Mkdir(other, 0o700), Sweep(parent)); err != nil {
		t.Fatal(err)
	}
	if left, _ := filepath.Glob(parent + "/*"); !slices.Equal(left, []string{live.Dir, other}) {
		t.Errorf("the sweep left %v", left)
	}
}

func TestSocketUnderALongPath(t *testing.T) {
	c := newCell(t, filepath.Join(t.TempDir(), strings.Repeat("long", 50)))
	listener, err := net.Listen("unix", c.SocketPath("api.sock"))
	if err != nil {
		t.Fatal(err)
	}
	c.Own(listener)
	if _, err := os.Stat(filepath.Join(c.Dir, "api.sock")); err != nil {
		t.Error(err)
	}
}

func TestConsoleIsCapped(t *testing.T) {
	var console tail
	for range 1000 {
		_, _ = console.Write([]byte(strings.Repeat("flood", 1000)))
	}
	_, _ = console.Write([]byte("\x1b[2Jlast\r\n"))
	if text := console.String(); cap(console.data) > 4*tailSize || !strings.HasSuffix(text, "flood | [2Jlast") {
		t.Errorf("it holds %d bytes, and ends in %q", cap(console.data), text[len(text)-20:])
	}
}

func TestFindCgroups(t *testing.T) {
	const v1 = "cgroup /cg/memory cgroup rw,memory 0 0\ncgroup /cg/pids cgroup rw,pids 0 0\n" +
		"cgroup /cg/cpuset cgroup rw,cpuset 0 0\ncgroup /cg/cpu,cpuacct cgroup rw,cpu,cpuacct 0 0\n"
	const v2 = "cgroup2 /cg cgroup2 rw 0 0\n"
	for _, c := range []struct{ mounts, unified, want string }{
		{v2, "cpuset cpu io memory pids", "2 [/cg/vm] [memory.max=1024 pids.max=256 cpu.max=200000]"},
		{v2 + v1, "hugetlb", "1 [/cg/memory/vm /cg/pids/vm /cg/cpu,cpuacct/vm] [memory.limit_in_bytes=1024 pids.max=256 cpu.cfs_quota_us=200000]"},
		{v2, "cpu pids", ""},
		{"", "", ""},
	} {
		got := ""
		if g, err := findCgroups(c.mounts, func(string) string { return c.unified }); err == nil {
			got = fmt.Sprint(g.Version, g.folders("vm"), g.settings(Quota{Memory: 1024, CPUs: 2}))
		}
		if got != c.want {
			t.Errorf("%q with %q: got %q, want %q", c.mounts, c.unified, got, c.want)
		}
	}
}
