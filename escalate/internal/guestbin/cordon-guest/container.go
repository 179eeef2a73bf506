//go:build linux

package main

import (
	"flag"
	"io"
	"net"
	"os"
	"syscall"

	"github.com/cordon/cordon/guest/agent"
)

const nobody = 65534

func serveContainer(args []string) error {
	flags := flag.NewFlagSet("serve", flag.ExitOnError)
	fd := flags.Int("fd", -1, "an inherited socket to the host")
	socket := flags.String("connect", "", "the path of the host's socket")
	nproc := flags.Bool("nproc", false, "bound processes by RLIMIT_NPROC")
	if err := flags.Parse(args); err != nil {
		return err
	}
	var conn io.ReadWriter = struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stdout}
	if *fd >= 0 {
		syscall.CloseOnExec(*fd)
		conn = os.NewFile(uintptr(*fd), "host")
	} else if *socket != "" {
		var err error
		if conn, err = net.Dial("unix", *socket); err != nil {
			return err
		}
	}
	a, err := agent.New(agent.Config{Modules: runModule, UID: nobody, GID: nobody, Env: os.Environ(), LimitProcesses: *nproc})
	if err != nil {
		return err
	}
	return a.Serve(conn)
}
