package cell

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cordon/cordon/internal/testenv"
)

// roles are the parts that the test binary plays. Each ends by itself after a minute.
var roles = map[string]func(argument string) error{
	// The owner stands for Cordon. It prints the jailer's process id once that has changed its uid.
	"owner": func(dir string) error {
		c, err := New(dir)
		if err != nil {
			return err
		}
		if err := c.StartKept(func(uid int) (*exec.Cmd, error) { return exec.Command(os.Args[0], "jailer", strconv.Itoa(uid)), nil }); err != nil {
			return err
		}
		for c.process.console.String() != "changed" {
			select {
			case <-c.process.exited:
				return c.Explain(errors.New("the program ended"))
			default:
			}
			time.Sleep(time.Millisecond)
		}
		fmt.Println(c.PID())
		<-c.process.exited
		return c.Explain(os.ErrProcessDone)
	},
	"jailer": func(uid string) error {
		number, _ := strconv.Atoi(uid)
		if err := syscall.Setuid(number); err != nil {
			return err
		}
		fmt.Print("changed")
		time.Sleep(time.Minute)
		return nil
	},
}

func TestAProcessThatChangesItsUIDEndsWithItsOwner(t *testing.T) {
	if os.Geteuid() != 0 || !HasOwnUIDs() {
		testenv.Missing(t, "changing uid needs root")
	}
	owner := exec.CommandContext(t.Context(), os.Args[0], "owner", t.TempDir())
	owner.Stderr = os.Stderr
	stdout, _ := owner.StdoutPipe()
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	pid, _ := bufio.NewReader(stdout).ReadString('\n')
	running := func() bool {
		command, _ := os.ReadFile("/proc/" + strings.TrimSpace(pid) + "/cmdline")
		return strings.Contains(string(command), "jailer")
	}
	if !running() {
		t.Fatalf("the process %q did not start", pid)
	}
	_, _ = owner.Process.Kill(), owner.Wait()
	for deadline := time.Now().Add(30 * time.Second); running(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it outlives its owner")
		}
	}
}
