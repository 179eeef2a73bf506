package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

// BenchmarkRunCode times a short program over MCP as a pooled plain call and as a session's later call, in
// turns. plain/session has the target 10. If CORDON_BASELINE names another release's program,
// which has been set up, its plain calls take turns too. Run it with -benchtime 20x.
func BenchmarkRunCode(b *testing.B) {
	u := cordontest.New(b)
	u.Configure("containers.containerd = 'private'\ncontainers.pool = 0\nmicrovm.pool = 1")
	u.Need(runtime.MicroVM)
	clients := map[string]*mcp.ClientSession{"plain": u.Connect(nil, "serve")}
	if program := os.Getenv("CORDON_BASELINE"); program != "" {
		command := exec.CommandContext(b.Context(), program, "serve")
		command.Env = append(os.Environ(), append(u.Env, "XDG_STATE_HOME="+b.TempDir())...)
		client, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(b.Context(), &mcp.CommandTransport{Command: command}, nil)
		if err != nil {
			b.Fatal(err)
		}
		defer client.Close()
		clients["baseline"] = client
	}
	for _, program := range [][3]string{
		{"python", "print(1)"}, {"python", "n = 1\nprint(n)", "-statements"}, {"python", "import pandas\nprint(pandas.Series([1]).sum())", "-pandas"},
		{"sh", "echo 1"}, {"node", "console.log(1)"},
	} {
		b.Run(program[0]+program[2], func(b *testing.B) {
			samples, session := map[string][]float64{}, "new"
			call := func(client *mcp.ClientSession, kind string) {
				args := map[string]any{"language": program[0], "code": program[1]}
				if kind == "session" {
					args["session"] = session
				}
				awaitQuiet(b)
				began := time.Now()
				reply, _ := cordontest.Call(b, client, "run_code", args)
				samples[kind] = append(samples[kind], runtime.Milliseconds(time.Since(began)))
				if reply.Error != nil || reply.Stdout != "1\n" {
					b.Fatal(encode(reply))
				}
				if kind == "session" {
					session = reply.Session
				}
			}
			round := func() {
				for kind, client := range clients {
					call(client, kind)
				}
				call(clients["plain"], "session")
			}
			round()
			clear(samples)
			for b.Loop() {
				round()
			}
			median := func(kind string) float64 { return slices.Sorted(slices.Values(samples[kind]))[len(samples[kind])/2] }
			b.ReportMetric(0, "ns/op")
			for kind := range samples {
				b.ReportMetric(median(kind), kind+"-ms")
			}
			if b.ReportMetric(median("plain")/median("session"), "plain/session"); clients["baseline"] != nil {
				b.ReportMetric(median("plain")/median("baseline"), "plain/baseline")
			}
		})
	}
}

// awaitQuiet waits until the servers and their VMs have stopped working, and so the pools are full.
func awaitQuiet(b *testing.B) {
	ticks := func() (all int) {
		stats, _ := filepath.Glob("/proc/[0-9]*/stat")
		for _, path := range stats {
			stat, _ := os.ReadFile(path)
			fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
			var parent, user, system int
			if len(fields) < 13 {
				continue
			}
			_, _ = fmt.Sscan(fields[1]+" "+fields[11]+" "+fields[12], &parent, &user, &system)
			if _, above := stateOf(parent); parent == os.Getpid() || above == os.Getpid() {
				all += user + system
			}
		}
		return all
	}
	for before, deadline := ticks(), time.Now().Add(5*time.Minute); time.Now().Before(deadline); {
		time.Sleep(400 * time.Millisecond)
		now := ticks()
		if now >= before && now <= before+1 {
			return
		}
		before = now
	}
	b.Fatal("the servers do not come to rest")
}
