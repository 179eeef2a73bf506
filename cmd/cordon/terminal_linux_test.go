package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

// console is a command at a terminal of its own.
type console struct {
	t       *testing.T
	command *exec.Cmd
	keys    *os.File
	unread  string
}

// atTerminal starts the command. Its stdin is the terminal too, unless it has one.
func atTerminal(t *testing.T, command *exec.Cmd) *console {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	number, _ := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	_ = unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)
	c := &console{t: t, command: command, keys: os.NewFile(uintptr(fd), "terminal")}
	t.Cleanup(func() { _ = c.keys.Close() })
	far, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer far.Close()
	if command.Stdout, command.Stderr = far, far; command.Stdin == nil {
		command.Stdin = far
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	return c
}

// after types a line once the words have shown, and returns all up to them.
func (c *console) after(words, line string) string {
	c.t.Helper()
	_ = c.keys.SetReadDeadline(time.Now().Add(10 * time.Minute))
	for buffer := make([]byte, 4096); !strings.Contains(c.unread, words); {
		n, err := c.keys.Read(buffer)
		if c.unread += string(buffer[:n]); err != nil {
			c.t.Fatalf("no %q (%v) in: %s", words, err, c.unread)
		}
	}
	shown, rest, _ := strings.Cut(c.unread, words)
	c.unread = rest
	_, _ = c.keys.WriteString(line)
	return shown
}

func (c *console) exits(want int) {
	c.t.Helper()
	if _ = c.command.Wait(); c.command.ProcessState.ExitCode() != want {
		c.t.Errorf("it ended with %v, want %d", c.command.ProcessState, want)
	}
}

func TestCallAsksAtTheTerminal(t *testing.T) {
	o := newOffice(t, wasmOnly(t), "")
	command := o.Command("call", "publish", "--args", "-")
	command.Stdin = strings.NewReader(encode(o.args("/api/a", "/api/b", "/api/b", "/api/c")))
	c := atTerminal(t, command)
	// This is typed before any question shows.
	c.after("", "y\n")
	mustHave(t, c.after("Allow it? ", "Yes\n"), "/api/a", "| "+salaries)
	mustHave(t, c.after("Allow it? ", "a\n"), "/api/b")
	mustHave(t, c.after("Allow it? ", "\n"), "/api/c")
	c.after("denied: ", "")
	c.exits(exitFailed)
	o.expectReached(t, "POST /api/a, POST /api/b, POST /api/b")
}

func TestAProgramCannotWriteIntoAQuestionAtTheTerminal(t *testing.T) {
	t.Parallel()
	o := newOffice(t, cordontest.New(t), patient)
	o.Need(runtime.MicroVM)
	c := atTerminal(t, o.Command("exec", o.Write("post.sh", "(while :; do echo noise; sleep 0.1; done) & curl -sS -d hello "+o.api.URL+"/api/a; exit 7")))
	c.after("Cordon asks", "")
	time.Sleep(time.Second)
	mustLack(t, c.after("Allow it? ", "yes\n")+c.after("yes", ""), "noise")
	c.after(`got "hello", signed: true`, "")
	c.exits(7)
}

func TestAClientThatCannotAskGetsAnID(t *testing.T) {
	o := newOffice(t, wasmOnly(t), "")
	o.Write(o.Home+"/state/.keep", "")
	client := o.Connect(nil, "serve", "--root", o.Home+"/state")
	denied := func(path string) (id string) {
		t.Helper()
		reply, _ := cordontest.Call(t, client, "publish", o.args(path))
		failedWith(t, runtime.ErrDenied, "cordon approve", reply)
		return regexp.MustCompile("cordon approve (\\w+)`").FindStringSubmatch(reply.Error.Message)[1]
	}
	id, other := denied("/api/a"), denied("/api/b")
	mustHave(t, o.Run("approve").OK(), id+"  ", "publish  POST "+o.api.URL+"/api/a", other)

	o.Stdin = "y\n"
	wantFailure(t, o.Run("approve", id), "only a person answers")
	piped := o.Command("approve", id)
	piped.Stdin = strings.NewReader("y\n")
	atTerminal(t, piped).exits(exitFailed)
	wantFailure(t, o.Run("approve", "0123"), "no question")
	if o.Run("approve", "--yes", id).Status != exitUsage || denied("/api/a") != id {
		t.Error("a flag is an answer, or the same action has another id")
	}

	c := atTerminal(t, o.Command("approve", other))
	c.after("", "y\n")
	c.after("Allow it? ", "a\n")
	c.exits(exitFailed)
	c = atTerminal(t, o.Command("approve", id))
	mustHave(t, c.after("Allow it? ", "y\n"), "/api/a", "| "+salaries, "The caller is local")
	c.exits(0)
	denied("/api/b")
	denied("/api/a?more")
	o.expectReached(t, "")
	reply, _ := cordontest.Call(t, client, "publish", o.args("/api/a"))
	ranIn(t, runtime.Wasm, reply)
	denied("/api/a")
	o.expectReached(t, "POST /api/a")
	mustHave(t, outcomes(t, o.User, "--type", "answer"), "deferred deferred declined accepted deferred deferred redeemed deferred")

	waiting, _ := os.ReadDir(o.Home + "/state/cordon/approvals")
	reply, _ = cordontest.Call(t, client, "parse_document", map[string]any{"path": o.Home + "/state/cordon/approvals/" + waiting[0].Name()})
	failedWith(t, runtime.ErrDenied, "credential", reply)
	wantFailure(t, o.Run("parse", "--out-dir", o.Home+"/state/cordon/approvals", "ours/salaries.csv"), "Cordon's own folders")
}
