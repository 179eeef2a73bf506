package vm

import (
	"encoding/json"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/guest/agent"
	"github.com/cordon/cordon/guest/agent/vm/handshake"
)

// user is the uid and gid of the call's processes.
const user = 1000

// Main boots the guest, serves one lease and stops the machine. It must run as PID 1 of an
// initramfs, and never returns.
func Main(modules agent.ModuleRunner) {
	data, err := os.ReadFile("/" + handshake.SettingsFile)
	if err != nil || os.Getpid() != 1 {
		fmt.Fprintln(os.Stderr, "cordon-guest: this is not a microVM that Cordon started")
		os.Exit(2)
	}
	if err := run(data, modules); err != nil {
		fmt.Fprintln(os.Stderr, "cordon-guest:", err)
		_ = unix.IoctlSetInt(unix.Stderr, unix.TCSBRK, 1) // waits until the console has sent it
	}
	// Both VMMs exit when the guest resets.
	_ = unix.Reboot(unix.LINUX_REBOOT_CMD_RESTART)
	os.Exit(1)
}

func run(data []byte, modules agent.ModuleRunner) error {
	var settings handshake.Settings
	if err := json.Unmarshal(data, &settings); err != nil {
		return err
	}
	if err := boot(settings); err != nil {
		return err
	}
	if err := takeTurns(); err != nil {
		return err
	}
	server, err := agent.New(agent.Config{
		Modules: modules, UID: user, GID: user, Env: settings.Env, Cgroup: callCgroup, Limit: limitDisk,
	})
	if err != nil {
		return err
	}
	if settings.Warm {
		server.Warm()
	}
	// The host takes its snapshot while the guest waits here.
	conn, kind, err := awaitHost(settings.Channel)
	if err != nil {
		return err
	}
	if kind == handshake.WakeEarly {
		server.Rehearse()
	}
	return server.Serve(conn)
}
