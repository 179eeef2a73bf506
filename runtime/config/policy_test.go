package config_test

import (
	"github.com/cordon/cordon/internal/cordontest"

	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/config"
	"github.com/cordon/cordon/runtime/policy"
	"github.com/cordon/cordon/runtime/roots"
	"github.com/cordon/cordon/runtime/toolbox"
)

// witness notes that a call reached its tier. A module there may ask to move up.
func witness(tier runtime.Tier, reached *[]runtime.Tier, answer error) runtime.Sandbox {
	return &cordontest.Fake{Level: tier, Run: func(_ context.Context, job *runtime.Job) (*runtime.Result, error) {
		*reached = append(*reached, tier)
		if job.Module == nil {
			return &runtime.Result{}, nil
		}
		return &runtime.Result{Reply: &wire.Reply{}}, answer
	}}
}

// The test knows what is code, what is external and what acts from how it made each case, and asks
// the product nothing but where the call went.
func TestNoConfigManifestOrArgumentLowersAFloor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	chance := func() bool { return random.IntN(3) == 0 }
	dir := t.TempDir()
	write := func(name, content string) {
		path := filepath.Join(dir, name)
		if _ = os.MkdirAll(filepath.Dir(path), 0o755); os.WriteFile(path, []byte(content), 0o644) != nil {
			t.Fatal(path)
		}
	}
	for _, name := range []string{"in/a.txt", "out/a.txt", "in/downloads/a.txt", "tools/t.wasm"} {
		write(name, "a")
	}
	all, err := roots.Open(roots.Root{Path: filepath.Join(dir, "in"), Origin: runtime.Internal},
		roots.Root{Path: filepath.Join(dir, "out")}, roots.Root{Path: filepath.Join(dir, "in", "downloads")})
	if err != nil {
		t.Fatal(err)
	}
	defer all.Close()
	network, err := broker.New(broker.Options{})
	if err != nil {
		t.Fatal(err)
	}

	seen := map[string]int{}
	for range 4000 {
		var lowest runtime.Tier
		floor := func() string {
			if random.IntN(4) > 0 {
				return ""
			}
			name := pick("wasm", "container", "gvisor", "microvm")
			tier, _ := policy.ParseTier(name)
			lowest = max(lowest, tier)
			return fmt.Sprintf("floor = %q\n", name)
		}
		tool := pick("t", "t", "t", "t", "run_code", "parse_document", "search_files")
		settings := floor() + "[tools." + tool + "]\n" + floor()
		path := pick("in/a.txt", "in/a.txt", "out/a.txt", "in/downloads/a.txt")
		args := map[string]any{"path": filepath.Join(dir, path)}
		code, external, acts := false, path != "in/a.txt", false
		manifest := ""
		switch tool {
		case "run_code":
			code, args = true, map[string]any{"language": pick("sh", "python", "node"), "code": "1", "files": []any{args["path"]}}
		case "parse_document":
			if chance() {
				external, args = true, map[string]any{"content_base64": "YQ==", "name": args["path"]}
			}
		case "search_files":
			if args["pattern"] = "a"; chance() {
				external, args["path"] = true, filepath.Join(dir, "in")
			}
		default:
			command := pick(`"cat", "{path}"`, `"cat", "{path}"`, `"grep", "{text}", "{path}"`, `"sh", "-c", "{text}"`, `"/usr/bin/env", "python3", "{path}"`)
			const data, listed = "type = 'string'\ndata = true", "type = 'string'\nenum = ['x']"
			kind := pick(data, data, listed, "type = 'string'", "type = 'json'", "type = 'code'")
			code, acts = kind == "type = 'code'" || command[1] == 'g' && kind != data && kind != listed || command[1] != 'c' && command[1] != 'g', chance()
			manifest = fmt.Sprintf("name = 't'\ndescription = 'd'\nimage = 'tools'\ncommand = [%s]\nwrites = %v\n", command, acts) + floor() +
				pick("", "module = 't.wasm'\n", "module = 't.wasm'\nescalate_on_memory = true\n") +
				fmt.Sprintf("[arguments.path]\ntype = 'file'\n[arguments.text]\n%s\n", kind)
			const grant = "grants]]\nhost = 'api.test'\npaths = ['/**']\n"
			if args["text"] = "x"; chance() {
				acts, manifest = true, manifest+"[["+grant
			} else if chance() {
				acts, settings = true, settings+"[[tools.t."+grant
			}
		}
		if random.IntN(10) == 0 {
			args[pick("tier", "origin", "floor")] = pick("wasm", "container", "internal")
		}
		write("tools/t.toml", manifest)
		c, err := config.Parse("config.toml", []byte(settings))
		if err != nil {
			t.Fatal(err)
		}

		var reached []runtime.Tier
		options := runtime.Options{Floor: c.Floor}
		answer := []error{nil, runtime.ErrNeedsNative, runtime.ErrOutOfMemory}[random.IntN(3)]
		for tier := runtime.Wasm; tier <= runtime.MicroVM; tier++ {
			if random.IntN(4) > 0 {
				options.Sandboxes = append(options.Sandboxes, witness(tier, &reached, answer))
			}
		}
		module := &runtime.Module{Digest: "module"}
		request := toolbox.Request{Tool: tool}
		if request.Args, _ = json.Marshal(args); chance() {
			request.Tier = runtime.Tier(1 + random.IntN(4))
		}
		_, _ = toolbox.New(toolbox.Options{
			Dispatcher: runtime.NewDispatcher(options), Roots: all, Broker: network, Settings: c.Tools, Folders: []string{filepath.Join(dir, "tools")},
			Parsers:    toolbox.Parsers{Text: module, Office: module, PDF: module},
			LoadModule: func(string, []byte) (*runtime.Module, error) { return module, nil },
		}).Call(t.Context(), request)

		for _, tier := range reached {
			seen[tool+" "+tier.String()]++
			if tier < lowest || code && tier != runtime.MicroVM || (external || acts) && tier == runtime.Container {
				t.Fatalf("%s reached %s with %s\n%s\n%s", tool, tier, request.Args, settings, manifest)
			}
		}
	}
	for _, want := range []string{"t wasm", "t container", "t gvisor", "t microvm", "run_code microvm", "parse_document container", "search_files container", "search_files gvisor"} {
		if seen[want] == 0 {
			t.Errorf("no case ran %s: %v", want, seen)
		}
	}
}
