//go:build linux

package main

import (
	"flag"
	"io"
	"os"

	"github.com/cordon/cordon/guest/agent"
)

const nobody = 65534

func serveContainer(args []string) error {
	flags := flag.NewFlagSet("serve", flag.ExitOnError)
	nproc := flags.Bool("nproc", false, "bound processes by RLIMIT_NPROC")
	if err := flags.Parse(args); err != nil {
		return err
	}
	a, err := agent.New(agent.Config{Modules: runModule, UID: nobody, GID: nobody, Env: os.Environ(), LimitProcesses: *nproc})
	if err != nil {
		return err
	}
	return a.Serve(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stdout})
}
