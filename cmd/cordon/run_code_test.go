package main

import (
	"bytes"
	"image/png"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
)

// runCode calls run_code. After the source come more arguments, as pairs of a name and a value.
func runCode(t *testing.T, session *mcp.ClientSession, language, source string, more ...any) (*toolbox.Reply, *mcp.CallToolResult) {
	t.Helper()
	args := map[string]any{"language": language, "code": source}
	for i := 0; i < len(more); i += 2 {
		args[more[i].(string)] = more[i+1]
	}
	return cordontest.Call(t, session, "run_code", args)
}

func TestRunCode(t *testing.T) {
	u := withTiers(t, "tools.run_code.limits.memory = '256MiB'", runtime.MicroVM)
	session := u.Connect(nil, "serve")

	t.Run("work carries across calls", func(t *testing.T) {
		reply, result := runCode(t, session, "python", `import pandas as pd, matplotlib.pyplot as plt
table = pd.read_csv("/in/depths.csv")
table.assign(feet=table.depth * 3).to_csv("/out/in feet.csv", index=False)
plt.figure(figsize=(2, 1), dpi=100); plt.plot(table.depth); plt.savefig("/out/chart.png")
print(table.depth.sum())`, "files", []string{u.Write("ours/depths.csv", "berth,depth\nquay,6\ndock,3\n")})
		if s := ranIn(t, runtime.MicroVM, reply).Sandbox; reply.Stdout != "9\n" || s.Backend != "qemu" || s.Origin != runtime.Code || len(reply.Files) != 2 {
			t.Fatal(encode(reply))
		}
		chart, table := reply.Files[0], reply.Files[1]
		var picture []byte
		var links []string
		for _, content := range result.Content {
			switch content := content.(type) {
			case *mcp.ImageContent:
				picture = content.Data
			case *mcp.ResourceLink:
				links = append(links, content.URI)
			}
		}
		if size, err := png.DecodeConfig(bytes.NewReader(picture)); err != nil || size.Width != 200 || encode(links) != encode([]string{chart.URI, table.URI}) {
			t.Errorf("the picture is %+v (%v), and the links %q", size, err, links)
		}
		if stored, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: chart.URI}); err != nil || !bytes.Equal(stored.Contents[0].Blob, picture) {
			t.Errorf("the resource is not the picture: %v", err)
		}

		reply, _ = runCode(t, session, "node", `const fs = require("fs"); console.log(fs.readdirSync("/in"), fs.readFileSync("/in/in feet.csv", "utf8"), fs.readFileSync(0, "utf8"))`,
			"files", []string{table.URI}, "stdin", "from stdin")
		expectParts(t, ranIn(t, runtime.MicroVM, reply).Stdout, "[ 'in feet.csv' ]", "dock,3,9", "from stdin")
		reply, _ = cordontest.Call(t, session, "parse_document", map[string]any{"path": table.URI})
		if expectParts(t, *ranIn(t, runtime.Wasm, reply).Text, "| quay | 6 | 18 |"); reply.Sandbox.Origin != runtime.External || table.Origin != runtime.External {
			t.Errorf("an output is not external: %s", encode(reply))
		}
	})

	t.Run("a failure is a result, and links stay behind", func(t *testing.T) {
		reply, _ := runCode(t, session, "sh", "ln -s /etc/passwd /out/link; echo oops >&2; exit 7")
		if reply.Error != nil || reply.ExitCode != 7 || reply.Stderr != "oops\n" || len(reply.Files) > 0 {
			t.Error(encode(reply))
		}
		expectParts(t, encode(reply.Warnings), "it is a link")
	})

	t.Run("long output is cut and kept", func(t *testing.T) {
		reply, _ := runCode(t, session, "sh", "seq 100000")
		if out := ranIn(t, runtime.MicroVM, reply).Stdout; len(out) > 50_000 || !strings.HasPrefix(out, "1\n2\n") || !strings.HasSuffix(out, "\n100000\n") {
			t.Fatalf("stdout has %d bytes: %.100q", len(out), out)
		}
		expectParts(t, reply.Stdout, "bytes are cut here")
		reply, _ = runCode(t, session, "sh", "seq 100000 | cmp - /in/stdout.txt", "files", []string{reply.Files[0].URI})
		ranIn(t, runtime.MicroVM, reply)
	})

	t.Run("a kill says why and keeps the output", func(t *testing.T) {
		reply, _ := runCode(t, session, "python", "import time\nprint('so far')\ntime.sleep(600)", "timeout_seconds", 4)
		failedWith(t, runtime.ErrTimeout, "4s", reply)
		expectParts(t, reply.Stdout, "so far")
		reply, _ = runCode(t, session, "python", "print('so far')\nb'x' * (1 << 30)")
		failedWith(t, runtime.ErrLimitExceeded, "256 MiB", reply)
		expectParts(t, reply.Stdout, "so far")
	})

	t.Run("a missing module is followed by those that exist", func(t *testing.T) {
		reply, _ := runCode(t, session, "python", "import torch")
		_, hint, _ := strings.Cut(reply.Stderr, "No module named 'torch'")
		expectParts(t, hint, "This image has", "numpy", "pandas", "matplotlib")
	})

	t.Run("bad arguments run nothing", func(t *testing.T) {
		for words, test := range map[string]struct {
			code runtime.ErrorCode
			more []any
		}{
			"language":         {runtime.ErrInvalidInput, []any{"language", "cobol"}},
			"limits.timeout":   {runtime.ErrLimitExceeded, []any{"timeout_seconds", 1e9}},
			"root":             {runtime.ErrDenied, []any{"files", []string{u.Write("outside", "")}}},
			"would both be":    {runtime.ErrInvalidInput, []any{"files", []string{u.Write("ours/a", ""), u.Write("theirs/a", "")}}},
			"no argument \"ti": {runtime.ErrInvalidInput, []any{"tier", "wasm"}},
		} {
			reply, _ := runCode(t, session, "sh", "true", test.more...)
			failedWith(t, test.code, words, reply)
		}
	})
}

func TestOneClientCannotReadAnothersOutputs(t *testing.T) {
	const otherToken = "fedcba9876543210fedcba9876543210"
	u := withTiers(t, "server.token_file = 'tokens'", runtime.MicroVM)
	u.Write(u.Home+"/config/cordon/tokens", testToken+"\n"+otherToken+"\n")
	url := serveHTTP(t, u)
	connect := func(token cordontest.Bearer) *mcp.ClientSession {
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).
			Connect(t.Context(), token.To(url), nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = session.Close() })
		return session
	}
	reply, _ := runCode(t, connect(testToken), "sh", "echo private >/out/a.txt")
	uri := ranIn(t, runtime.MicroVM, reply).Files[0].URI

	other := connect(otherToken)
	if stored, err := other.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri}); err == nil {
		t.Errorf("another client read %s", encode(stored))
	}
	reply, _ = runCode(t, other, "sh", "cat /in/a.txt", "files", []string{uri})
	failedWith(t, runtime.ErrInvalidInput, "not a stored output of this caller", reply)
	reply, _ = cordontest.Call(t, other, "parse_document", map[string]any{"path": uri})
	failedWith(t, runtime.ErrInvalidInput, "not a stored output of this caller", reply)

	reply, _ = cordontest.Call(t, connect(testToken), "parse_document", map[string]any{"path": uri})
	expectParts(t, *ranIn(t, runtime.Wasm, reply).Text, "private")
}

func TestExec(t *testing.T) {
	u := withTiers(t, "", runtime.MicroVM)
	u.Stdin = "piped \xff\x00"
	output := u.Run("exec", u.Write("a.sh", "cat - /in/data; mkdir /out/d; echo saved >/out/d/f; echo err >&2; exit 42"), "--file", u.Write("data", "!"), "--out-dir", "saved")
	if output.Status != 42 || output.Stdout != "piped \xff\x00!" || !strings.HasPrefix(output.Stderr, "err\n") || readFile(t, u.Dir, "saved/d/f") != "saved\n" {
		t.Errorf("%+v", output)
	}
	u.Stdin = "print('x' * 200_000)"
	if got := u.Run("exec", "-").OK(); len(got) != 200_001 {
		t.Errorf("stdout has %d bytes", len(got))
	}
	output = u.Run("exec", "--json", "--lang", "sh", "--timeout", "3s", u.Write("slow.py", "echo so far; sleep 600"))
	if failedWith(t, runtime.ErrTimeout, "3s", output.Reply()); output.Status != exitTimedOut || output.Reply().Stdout != "so far\n" {
		t.Errorf("%+v", output)
	}
	for _, args := range [][]string{{"absent.py"}, {"--lang", "cobol", "a.sh"}, {"--image", "absent", "a.sh"}} {
		if output := u.Run(append([]string{"exec"}, args...)...); output.Status != exitNotRun {
			t.Errorf("%q: %+v", args, output)
		}
	}
}
