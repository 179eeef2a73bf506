package main

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime"
)

func TestNoTestLooksForTheHostsContainerd(t *testing.T) {
	if _, err := exec.LookPath("containerd"); err != nil {
		testenv.Missing(t, "%v", err)
	}
	mustHave(t, wasmOnly(t).Run("doctor").OK(), "nothing answers on "+cordontest.HostSocket)
}

func TestAHangUpStopsAServerUnlessItIsUnderNohup(t *testing.T) {
	for under, want := range map[string]int{"env --default-signal=HUP": exitHungUp, "nohup": 0} {
		u := wasmOnly(t)
		u.Under, u.Env = strings.Fields(under), append(u.Env, "CORDON_TOKEN="+testToken)
		server := u.Command("serve", "--http", "0")
		stderr, _ := server.StderrPipe()
		if err := server.Start(); err != nil {
			t.Fatal(err)
		}
		var url string
		for lines := bufio.NewScanner(stderr); url == "" && lines.Scan(); {
			_, url, _ = strings.Cut(lines.Text(), "serving MCP at ")
		}
		_ = server.Process.Signal(syscall.SIGHUP)
		if under == "nohup" {
			time.Sleep(time.Second)
			response, err := http.Get(url)
			if err != nil {
				t.Fatalf("the server is gone: %v", err)
			}
			_, _ = response.Body.Close(), server.Process.Signal(syscall.SIGTERM)
		}
		_, _ = io.Copy(io.Discard, stderr)
		if _ = server.Wait(); server.ProcessState.ExitCode() != want {
			t.Errorf("under %s: %v, want %d", under, server.ProcessState, want)
		}
	}
}

// inBothTiers returns what a command of the image "tools" prints in each container tier.
func inBothTiers(t *testing.T, u *cordontest.User, argv ...string) string {
	t.Helper()
	u.Write("tools/probe.toml", "name = 'probe'\ndescription = 'x'\nimage = 'tools'\narguments.in.type = 'file'\ncommand = "+encode(argv))
	args := map[string]any{"in": u.Write("ours/file", "")}
	var printed []string
	for _, tier := range []runtime.Tier{runtime.Container, runtime.GVisor} {
		printed = append(printed, strings.TrimSpace(ranIn(t, tier, callTool(u, "probe", args, "--tier", tier.String())).Stdout))
	}
	return strings.Join(printed, " ")
}

func TestGVisorsOwnShimIsNotUsed(t *testing.T) {
	u := withTiers(t, "", runtime.Container, runtime.GVisor)
	shim := u.Write("bin/containerd-shim-runsc-v1", "#!/bin/sh\nexit 1\n")
	if err := os.Chmod(shim, 0o755); err != nil {
		t.Fatal(err)
	}
	u.Env = append(u.Env, "PATH="+filepath.Dir(shim)+":"+os.Getenv("PATH"))
	if got := inBothTiers(t, u, "echo", "ran"); got != "ran ran" {
		t.Errorf("got %s", got)
	}
}

func TestALimitOnOpenFilesThatRootCannotRaise(t *testing.T) {
	u := withTiers(t, "", runtime.Container, runtime.GVisor)
	u.Under = strings.Fields("prlimit --nofile=260 setpriv --bounding-set=-sys_resource")
	if got := inBothTiers(t, u, "getconf", "OPEN_MAX"); got != "260 260" {
		t.Errorf("the limits are %s", got)
	}
	u.Under[1] = "--nofile=256"
	mustHave(t, u.Run("doctor").OK(), "container: available", "gvisor: not available: Cordon may open only 256 files", "ulimit -Hn")
}

func TestDoctorBlamesOnlyASocketThatIsThere(t *testing.T) {
	if os.Geteuid() != 0 {
		testenv.Missing(t, "acting as another user needs root")
	}
	// The folder is closed to a root who has no capabilities, and its path is short enough for a socket.
	dir, err := os.MkdirTemp("", "ctd")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	listener, err := net.Listen("unix", dir+"/there.sock")
	if err = errors.Join(err, os.Chmod(dir+"/there.sock", 0), os.Mkdir(dir+"/closed", 0o600)); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	for socket, want := range map[string]string{"there.sock": "may not open", "closed/absent.sock": "cannot look for a socket in", "absent.sock": "nothing answers on"} {
		u := wasmOnly(t)
		u.Under = []string{"setpriv", "--bounding-set=-all"}
		u.Configure(fmt.Sprintf("containers.containerd = '%s/%s'", dir, socket))
		mustHave(t, u.Run("doctor").OK(), want+" "+dir)
	}
}

// withOwnImage has run setup in a data folder of its own. Its image "tools" has a shell, and a
// program in root's closed home folder.
func withOwnImage(t *testing.T) *cordontest.User {
	u := withTiers(t, "", runtime.Container, runtime.GVisor)
	busybox, err := os.ReadFile("/bin/busybox")
	if err != nil {
		testenv.Missing(t, "busybox-static: %v", err)
	}
	var layer bytes.Buffer
	files := tar.NewWriter(&layer)
	_ = files.WriteHeader(&tar.Header{Name: "root/", Mode: 0o700})
	for name, content := range map[string][]byte{"bin/sh": busybox, "root/.local/bin/greet": []byte("#!/bin/sh\necho hello")} {
		_ = files.WriteHeader(&tar.Header{Name: name, Mode: 0o700, Size: int64(len(content))})
		_, _ = files.Write(content)
	}
	_ = files.Close()
	archive := filepath.Join(u.Home, "image.tar")
	built, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: goruntime.GOARCH})
	if err == nil {
		built, err = mutate.AppendLayers(built, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer))
	}
	if err == nil {
		err = tarball.WriteToFile(archive, nil, built)
	}
	if err != nil {
		t.Fatal(err)
	}
	u.Env = append(u.Env, "XDG_DATA_HOME="+filepath.Join(u.Home, "data"))
	u.Configure(ownTiers + fmt.Sprintf("internal_roots = ['%s/ours']\ntool_dirs = ['%[1]s/tools']\nimages.tools.archive = %q", u.Dir, archive))
	u.Run("setup", "--tier", "container", "--tier", "gvisor").OK()
	return u
}

func TestAProgramInRootsHomeRuns(t *testing.T) {
	if got := inBothTiers(t, withOwnImage(t), "/root/.local/bin/greet"); got != "hello hello" {
		t.Errorf("got %s", got)
	}
}

func TestDoctorFindsACutImageAndSetupMendsIt(t *testing.T) {
	u := withOwnImage(t)
	inBothTiers(t, u, "/root/.local/bin/greet")
	mustLack(t, u.Run("doctor").OK(), "damaged")
	disks, _ := filepath.Glob(u.Home + "/data/cordon/images/*/content/*/root.ext4")
	for _, disk := range disks {
		if info, err := os.Stat(disk); err != nil || os.Truncate(disk, info.Size()/2) != nil {
			t.Fatal("cannot cut ", disk)
		}
	}
	mustHave(t, u.Run("doctor").OK(), "gvisor: not available", "its disk is damaged")
	u.Run("setup", "--tier", "gvisor").OK()
	mustLack(t, u.Run("doctor").OK(), "damaged")
}

func TestAReadOnlyStateFolderSparesTheSnapshot(t *testing.T) {
	u := withTiers(t, "", runtime.MicroVM)
	u.Run("setup", "--tier", "microvm").OK()
	state, _ := smallDisk(t)
	if err := syscall.Mount("", state, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""); err != nil {
		t.Fatal(err)
	}
	writable := u.Env
	u.Env = append(u.Env, "XDG_STATE_HOME="+state)
	output := u.Run("exec", u.Write("a.sh", "echo ran"))
	mustHave(t, output.Stderr, "read-only file system", "XDG_STATE_HOME")
	mustLack(t, output.Stderr, "snapshot")
	mustHave(t, u.Run("doctor").OK(), "microvm: not available", "gvisor: not available", "make that folder writable")
	u.Env = writable
	mustHave(t, u.Run("doctor").OK(), "microvm: available", "snapshot: up to date")
}

func TestDoctorFindsACacheThatTakesNothing(t *testing.T) {
	u := wasmOnly(t)
	mustHave(t, u.Run("doctor").OK(), "ok       compile cache")
	cache, _ := smallDisk(t)
	u.Env = append(u.Env, "XDG_CACHE_HOME="+cache)
	mustHave(t, u.Run("doctor").OK(), "warning  compile cache", "no space left")
	if left, _ := filepath.Glob(cache + "/cordon/wasm/*"); len(left) > 0 {
		t.Errorf("doctor leaves %v", left)
	}
	if err := syscall.Mount("", cache, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""); err != nil {
		t.Fatal(err)
	}
	mustHave(t, u.Run("doctor").OK(), "warning  compile cache", "read-only file system")
}
