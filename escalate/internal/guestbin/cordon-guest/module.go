//go:build linux

package main

import "github.com/cordon/cordon/guest/agent"

var runModule agent.ModuleRunner
