package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/internal/testenv"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
)

// ownTiers is the configuration of a test that uses QEMU, and never the host's containerd.
const ownTiers = "microvm = {vmm = 'qemu', pool = 1}\ncontainers.containerd = 'private'\ncontainers.pool = 1\n"

// withTiers is a user who has run `cordon setup`, with the roots "ours", which is internal, and
// "theirs", and the folder of manifests "tools". settings go at the top level of the configuration.
func withTiers(t *testing.T, settings string, tiers ...runtime.Tier) *cordontest.User {
	t.Helper()
	u := cordontest.New(t)
	for _, folder := range []string{"ours", "theirs", "tools"} {
		u.Write(folder+"/.keep", "")
	}
	u.Configure(fmt.Sprintf("internal_roots = ['%[1]s/ours']\nroots = ['%[1]s/theirs']\ntool_dirs = ['%[1]s/tools']\n", u.Dir) + ownTiers + settings)
	u.Need(tiers...)
	return u
}

func encode(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func callTool(u *cordontest.User, tool string, args map[string]any, flags ...string) *toolbox.Reply {
	return u.Run(append([]string{"call", tool, "--json", "--args", encode(args)}, flags...)...).Reply()
}

// ranIn expects a success on the tier.
func ranIn(t *testing.T, tier runtime.Tier, reply *toolbox.Reply) *toolbox.Reply {
	t.Helper()
	if reply.Error != nil || reply.Sandbox.Tier != tier || reply.Process != nil && reply.ExitCode != 0 {
		t.Fatalf("want a success in %s, got %.2000s", tier, encode(reply))
	}
	return reply
}

func failedWith(t *testing.T, code runtime.ErrorCode, words string, reply *toolbox.Reply) {
	t.Helper()
	if reply.Error == nil || reply.Error.Code != code || !strings.Contains(reply.Error.Message, words) {
		t.Errorf("want %s with %q, got %.2000s", code, words, encode(reply))
	}
}

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// contractModule is a Wasm tool that echoes, grows, divides by zero or spins, by its arguments.
func contractModule(t *testing.T) string {
	return filepath.Join(testenv.Repo(t), "runtime", "sandboxtest", "modules", "tool.wasm")
}

// witness tells the tier from what a program saw of its kernel and its user.
func witness(t *testing.T, seen string) runtime.Tier {
	switch {
	case strings.Contains(seen, "Uid:\t1000\t"):
		return runtime.MicroVM
	case !strings.Contains(seen, "Uid:\t65534\t"):
		return 0
	case strings.Contains(seen, readFile(t, "/proc/version")):
		return runtime.Container
	}
	return runtime.GVisor
}

func TestExplainAgreesWithWhatRuns(t *testing.T) {
	u := withTiers(t, "", runtime.Container, runtime.GVisor, runtime.MicroVM)
	const (
		native = "image = 'default'\ncommand = ['cat', '/proc/version', '/proc/self/status', '{in}']\n"
		shell  = "image = 'default'\ncommand = ['sh', '-c', 'cat /proc/version /proc/self/status $0', '{in}']\n"
		writes = "writes = true\n"
		grants = "grants = [{host = 'api.invalid', paths = ['/']}]\n"
		code   = "arguments.script.type = 'code'\n"
	)
	module := fmt.Sprintf("module = %q\n", contractModule(t))
	for i, row := range []struct {
		manifest, root, asked string
		origin                runtime.Origin
		// want is zero for a call that is denied.
		want runtime.Tier
	}{
		{module + native, "ours", "", runtime.Internal, runtime.Wasm},
		{native, "ours", "", runtime.Internal, runtime.Container},
		{native, "ours", "gvisor", runtime.Internal, runtime.GVisor},
		{native + "floor = 'microvm'\n", "ours", "", runtime.Internal, runtime.MicroVM},

		{module + writes, "ours", "", runtime.Internal, runtime.Wasm},
		{native + writes, "ours", "", runtime.Internal, runtime.GVisor},
		{native + grants, "ours", "", runtime.Internal, runtime.GVisor},
		{native + writes, "ours", "microvm", runtime.Internal, runtime.MicroVM},
		{native + grants, "ours", "container", runtime.Internal, 0},

		{module + native, "theirs", "", runtime.External, runtime.Wasm},
		{native, "theirs", "", runtime.External, runtime.GVisor},
		{native + writes, "theirs", "", runtime.External, runtime.GVisor},
		{native, "theirs", "microvm", runtime.External, runtime.MicroVM},
		{native, "theirs", "container", runtime.External, 0},

		{native + "stdin = '{echo}'\n", "ours", "", runtime.Code, runtime.MicroVM},
		{native + code, "ours", "", runtime.Code, runtime.MicroVM},
		{shell + grants, "theirs", "", runtime.Code, runtime.MicroVM},
		{shell, "ours", "gvisor", runtime.Code, 0},
		{module + code, "ours", "wasm", runtime.Code, 0},
	} {
		t.Run(fmt.Sprint(i, " ", row.origin, " ", row.want), func(t *testing.T) {
			u.Write("tools/probe.toml", "name = 'probe'\ndescription = 'x'\narguments.in.type = 'file'\narguments.echo = {type = 'string', default = ''}\n"+row.manifest)
			flags := []string{"probe", "--json", "--args", encode(map[string]any{"in": u.Write(row.root+"/file", "the content")})}
			if row.asked != "" {
				flags = append(flags, "--tier", row.asked)
			}
			explained, reply := u.Run(append([]string{"explain"}, flags...)...), u.Run(append([]string{"call"}, flags...)...).Reply()
			if row.want == 0 {
				failedWith(t, runtime.ErrDenied, row.asked, reply)
				failedWith(t, runtime.ErrDenied, reply.Error.Message, explained.Reply())
				return
			}
			var report runtime.Report
			err := json.Unmarshal([]byte(explained.Stdout), &report)
			if report.DurationMS = ranIn(t, row.want, reply).Sandbox.DurationMS; err != nil || report != reply.Sandbox || report.Origin != row.origin {
				t.Errorf("explain says %s, and the call %+v", explained.Stdout, reply.Sandbox)
			}
			expectParts(t, encode(reply), "the content")
			if row.want != runtime.Wasm && witness(t, reply.Stdout) != row.want {
				t.Errorf("the program saw:\n%s", reply.Stdout)
			}
		})
	}
}

func TestEveryTierGivesTheSameText(t *testing.T) {
	u := withTiers(t, "", runtime.Container, runtime.GVisor, runtime.MicroVM)
	for _, name := range []string{"report.docx", "report.pdf"} {
		path := u.Write("ours/"+name, readFile(t, examples(t), name))
		want := ranIn(t, runtime.Wasm, u.Run("parse", path, "--json").Reply())
		expectParts(t, *want.Text, "| Fish dock | 3.1 | -0.7 |")
		for _, tier := range []runtime.Tier{runtime.Container, runtime.GVisor, runtime.MicroVM} {
			got := ranIn(t, tier, u.Run("parse", path, "--json", "--tier", tier.String()).Reply())
			if got.Sandbox = want.Sandbox; encode(got) != encode(want) {
				t.Errorf("%s in %s:\n%s\nwant:\n%s", name, tier, encode(got), encode(want))
			}
		}
	}
	external := u.Write("theirs/a.csv", "a,b\n1,2\n")
	failedWith(t, runtime.ErrDenied, "external input", u.Run("parse", external, "--json", "--tier", "container").Reply())
	raised := u.Write("raised.toml", ownTiers+"tools.parse_document.floor = 'container'")
	expectParts(t, *ranIn(t, runtime.GVisor, u.Run("parse", external, "--json", "--config", raised).Reply()).Text, "| 1 | 2 |")
}

func TestOnlyMemoryEscalatesAndOnlyByChoice(t *testing.T) {
	u := withTiers(t, "", runtime.Container, runtime.GVisor)
	for name, choice := range map[string]bool{"opted": true, "plain": false} {
		u.Write("tools/"+name+".toml", fmt.Sprintf(`name = %q
			description = "x"
			module = %q
			image = "tools"
			command = ["cat", "{in}"]
			escalate_on_memory = %v
			limits = {memory = "32MiB", timeout = "5s"}
			arguments = {in.type = "file", grow.type = "string", divide.type = "string", spin.type = "string"}`, name, contractModule(t), choice))
	}
	for root, tier := range map[string]runtime.Tier{"ours": runtime.Container, "theirs": runtime.GVisor} {
		reply := ranIn(t, tier, callTool(u, "opted", map[string]any{"grow": "y", "in": u.Write(root+"/file", "native")}))
		if reply.Stdout != "native" || reply.Sandbox.EscalatedFrom != runtime.Wasm || !strings.Contains(reply.Sandbox.Reason, "32 MiB") {
			t.Error(encode(reply))
		}
	}
	failedWith(t, runtime.ErrLimitExceeded, "limits.memory", callTool(u, "plain", map[string]any{"grow": "y"}))
	failedWith(t, runtime.ErrToolFailed, "divide", callTool(u, "opted", map[string]any{"divide": "y"}))
	failedWith(t, runtime.ErrTimeout, "limits.timeout", callTool(u, "opted", map[string]any{"spin": "y"}))
}
