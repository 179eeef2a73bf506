// Package cordontest runs the built cordon binary as a user, or a real MCP client, would.
package cordontest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
)

var (
	building  sync.Once
	buildDir  string
	buildFail error
)

// Main is the TestMain of a package that uses this one.
func Main(m *testing.M) {
	status := m.Run()
	if buildDir != "" {
		_ = os.RemoveAll(buildDir)
	}
	os.Exit(status)
}

// HostSocket is where [Binary] looks for the host's containerd. Nothing listens there.
const HostSocket = "/dev/null/containerd.sock"

// Binary returns the path of cordon, installed once from this tree. However a test starts it,
// `containerd = "auto"` finds no containerd of the host's, and so starts a private one.
func Binary(t testing.TB) string {
	t.Helper()
	repo := testenv.Repo(t)
	building.Do(func() {
		if buildDir, buildFail = os.MkdirTemp("", "cordon-test-"); buildFail != nil {
			return
		}
		install := exec.Command("go", "install", "-ldflags=-X=github.com/cordon/cordon/escalate/oci.hostSocket="+HostSocket, "./cmd/cordon")
		install.Dir, install.Env = repo, append(os.Environ(), "GOBIN="+buildDir)
		if output, err := install.CombinedOutput(); err != nil {
			buildFail = fmt.Errorf("%w: %s", err, output)
		}
	})
	if buildFail != nil {
		t.Fatal(buildFail)
	}
	return filepath.Join(buildDir, "cordon")
}

// User is someone with an empty working folder, no configuration and no state. The compile cache,
// and what `cordon setup` has prepared, are this machine's.
type User struct {
	// Dir is the working folder, and Home holds the folders config and state.
	Dir, Home string
	// Env adds to the environment, and Stdin is the next command's input.
	Env   []string
	Stdin string
	// Under is a command, such as nohup, that replaces itself with cordon.
	Under []string

	t testing.TB
}

// New returns a new User.
func New(t testing.TB) *User {
	home := t.TempDir()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return &User{Dir: dir, Home: home, t: t, Env: []string{
		"XDG_CONFIG_HOME=" + filepath.Join(home, "config"), "XDG_STATE_HOME=" + filepath.Join(home, "state"), "CORDON_CONFIG=", "CORDON_TOKEN=",
	}}
}

// Write makes a file, and its folders, under Dir or at an absolute path. It returns the absolute path.
func (u *User) Write(name, content string) string {
	u.t.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(u.Dir, name)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(content), 0o644)); err != nil {
		u.t.Fatal(err)
	}
	return name
}

// Configure writes the user's configuration file.
func (u *User) Configure(toml string) {
	u.Write(filepath.Join(u.Home, "config", "cordon", "config.toml"), toml)
}

// Command returns cordon, not yet started. It is stopped when the test ends.
func (u *User) Command(args ...string) *exec.Cmd { return u.command(u.t.Context(), args) }

func (u *User) command(ctx context.Context, args []string) *exec.Cmd {
	argv := slices.Concat(u.Under, []string{Binary(u.t)}, args)
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Dir, command.Env = u.Dir, slices.Concat(os.Environ(), u.Env)
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = time.Minute
	return command
}

// Output is how a command ended.
type Output struct {
	Stdout, Stderr string
	Status         int

	t testing.TB
}

// Run runs cordon to its end.
func (u *User) Run(args ...string) Output {
	u.t.Helper()
	var stdout, stderr bytes.Buffer
	command := u.Command(args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(u.Stdin), &stdout, &stderr
	u.Stdin = ""
	if err := command.Run(); command.ProcessState == nil {
		u.t.Fatal(err)
	}
	return Output{stdout.String(), stderr.String(), command.ProcessState.ExitCode(), u.t}
}

// OK returns the output of a command that must have succeeded.
func (o Output) OK() string {
	o.t.Helper()
	if o.Status != 0 {
		o.t.Fatalf("cordon exited with %d\nstdout: %.2000s\nstderr: %.2000s", o.Status, o.Stdout, o.Stderr)
	}
	return o.Stdout
}

// Reply decodes the output of --json. A failure has only its Error.
func (o Output) Reply() *toolbox.Reply {
	o.t.Helper()
	reply := new(toolbox.Reply)
	if err := json.Unmarshal([]byte(o.Stdout), reply); err != nil {
		o.t.Fatalf("%v\nstdout: %.2000s\nstderr: %.2000s", err, o.Stdout, o.Stderr)
	}
	return reply
}

// Need calls [testenv.Missing] unless `cordon doctor` finds the tiers available to this user.
func (u *User) Need(tiers ...runtime.Tier) {
	u.t.Helper()
	var report struct {
		Tiers []struct {
			Tier      runtime.Tier
			Available bool
			Reason    string
		}
	}
	if err := json.Unmarshal([]byte(u.Run("doctor", "--json").OK()), &report); err != nil {
		u.t.Fatal(err)
	}
	for _, health := range report.Tiers {
		if slices.Contains(tiers, health.Tier) && !health.Available {
			testenv.Missing(u.t, "%s: %s", health.Tier, health.Reason)
		}
	}
}

// Connect starts `cordon ARGS` under the Go SDK's client, on stdio. options may be nil.
func (u *User) Connect(options *mcp.ClientOptions, args ...string) *mcp.ClientSession {
	u.t.Helper()
	command := u.command(context.Background(), args)
	command.Stderr = u.t.Output()
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options)
	session, err := client.Connect(u.t.Context(), &mcp.CommandTransport{Command: command, TerminateDuration: time.Minute}, nil)
	if err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() { _ = session.Close() })
	return session
}

// Call calls a tool, and decodes its structured content.
func Call(t testing.TB, session *mcp.ClientSession, tool string, args map[string]any) (*toolbox.Reply, *mcp.CallToolResult) {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		t.Fatal(err)
	}
	reply := Decode[toolbox.Reply](t, result.StructuredContent)
	if result.IsError != (reply.Error != nil) {
		t.Fatalf("isError is %v beside %v", result.IsError, result.StructuredContent)
	}
	return reply, result
}

// Decode gives a type to a value that the client has read as plain JSON.
func Decode[T any](t testing.TB, value any) *T {
	t.Helper()
	typed := new(T)
	encoded, err := json.Marshal(value)
	if err = errors.Join(err, json.Unmarshal(encoded, typed)); err != nil {
		t.Fatal(err)
	}
	return typed
}

// Bearer is a transport that sends a bearer token.
type Bearer string

// RoundTrip implements [http.RoundTripper].
func (token Bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(request)
}

// To returns the MCP transport to a server's URL.
func (token Bearer) To(url string) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: token}}
}
