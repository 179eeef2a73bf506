package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// server is an MCP server that converts documents.
type server struct {
	name    string
	argv    []string
	request func(path string) *mcp.CallToolParams
}

// compareServers starts each server several times over stdio, and has it convert the two sample documents.
func compareServers(scratch string) {
	binary, examples := filepath.Join(scratch, "cordon"), must(filepath.Abs("../../examples"))
	output(exec.Command("go", "build", "-C", "../..", "-o", binary, "./cmd/cordon"))
	// Its audit log is on, as by default, but apart from the user's. With no data folder it fills no pools.
	check(os.Setenv("XDG_STATE_HOME", filepath.Join(scratch, "state-home")))
	check(os.Setenv("XDG_DATA_HOME", filepath.Join(scratch, "data-home")))
	fmt.Println("\n| over MCP | start to tool list, ms | first DOCX, ms | DOCX, ms | PDF, ms | resident after, MiB |\n|---|--:|--:|--:|--:|--:|")
	for _, s := range []server{
		{"Cordon", []string{binary, "serve", "--root", examples}, func(path string) *mcp.CallToolParams {
			return &mcp.CallToolParams{Name: "parse_document", Arguments: map[string]any{"path": path}}
		}},
		{"markitdown-mcp", []string{"markitdown-mcp"}, func(path string) *mcp.CallToolParams {
			return &mcp.CallToolParams{Name: "convert_to_markdown", Arguments: map[string]any{"uri": "file://" + path}}
		}},
	} {
		if _, err := exec.LookPath(s.argv[0]); err != nil {
			fmt.Printf("| %s | not installed | | | | |\n", s.name)
			continue
		}
		s.life(examples) // This fills the caches on disk.
		columns := make([][]float64, 5)
		for range 5 {
			for i, figure := range s.life(examples) {
				columns[i] = append(columns[i], figure)
			}
		}
		fmt.Printf("| %s |", s.name)
		for _, column := range columns {
			fmt.Printf(" %.1f |", median(column))
		}
		fmt.Println()
	}
}

// life returns one process's row of the table.
func (s server) life(examples string) []float64 {
	command, began := exec.Command(s.argv[0], s.argv[1:]...), time.Now()
	session := must(mcp.NewClient(&mcp.Implementation{Name: "peers", Version: "1"}, nil).Connect(ctx, &mcp.CommandTransport{Command: command}, nil))
	defer session.Close()
	must(session.ListTools(ctx, nil))
	started := milliseconds(time.Since(began))
	convert := func(name string, calls int) float64 {
		times := make([]time.Duration, calls)
		for i := range times {
			began := time.Now()
			result := must(session.CallTool(ctx, s.request(filepath.Join(examples, name))))
			times[i] = time.Since(began)
			if text := result.Content[0].(*mcp.TextContent).Text; result.IsError || !strings.Contains(text, "Harbour survey") {
				panic(fmt.Errorf("%s made %.300q of %s", s.name, text, name))
			}
		}
		return milliseconds(median(times))
	}
	row := []float64{started, convert("report.docx", 1), convert("report.docx", 30), convert("report.pdf", 30)}
	var size, resident int
	must(fmt.Sscan(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/statm", command.Process.Pid)))), &size, &resident))
	return append(row, float64(resident*os.Getpagesize())/(1<<20))
}
