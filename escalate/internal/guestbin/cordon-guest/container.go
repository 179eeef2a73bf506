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
	nproc := flags.Int("nproc", 0, "bound the tool's processes by RLIMIT_NPROC")
	if err := flags.Parse(args); err != nil {
		return err
	}
	a, err := agent.New(agent.Config{Modules: runModule, UID: nobody, GID: nobody, Env: os.Environ(), Processes: *nproc})
	if err != nil {
		return err
	}
	return a.Serve(struct {
		io.ReadCloser
		io.Writer
	}{os.Stdin, os.Stdout})
}
