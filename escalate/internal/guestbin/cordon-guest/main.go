//go:build linux

// Command cordon-guest is process 1 in Cordon's containers and VMs.
//
//	cordon-guest serve [-nproc N]   in a container, on stdin and stdout
//	cordon-guest [vm]               as a VM's init
package main

import (
	"log"
	"os"

	"github.com/cordon/cordon/guest/agent/vm"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("cordon-guest: ")
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		if err := serveContainer(os.Args[2:]); err != nil {
			log.Fatal(err)
		}
		return
	}
	vm.Main(runModule)
}
