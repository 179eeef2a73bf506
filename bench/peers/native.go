package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/escalate/oci"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/wasm"
)

// tiers is a dispatcher over Wasm and the two container tiers, as `cordon setup` has prepared them.
type tiers struct {
	*runtime.Dispatcher
	images     *image.Store
	containers map[runtime.Tier]*oci.Sandbox
}

func openTiers() tiers {
	images := image.NewStore(image.DefaultDir(), nil)
	driver := oci.New(oci.Config{Containerd: oci.Private}, images)
	return tiers{
		runtime.NewDispatcher(runtime.Options{Sandboxes: []runtime.Sandbox{wasm.New(wasm.Options{}), driver.Container(), driver.GVisor()}}),
		images, map[runtime.Tier]*oci.Sandbox{runtime.Container: driver.Container(), runtime.GVisor: driver.GVisor()},
	}
}

// settle keeps one contender's teardown out of the next one's time.
func (t tiers) settle() {
	for _, sandbox := range t.containers {
		sandbox.Settle()
	}
}

// native runs `true` on a tier. A tier stays pooled from its first pooled call on.
func (t tiers) native(name string, tier runtime.Tier, pooled bool) contender {
	call := &runtime.Job{
		Call:  runtime.Call{Tool: "true", Tier: tier, Command: &runtime.Command{Image: image.Tools, Argv: []string{"true"}}},
		Files: []runtime.File{{Name: "empty", Origin: runtime.Internal}},
	}
	if _, err := t.Explain(ctx, call); err != nil {
		return contender{name: name}
	}
	c := contender{name: name, call: func() []byte {
		result := must(t.Run(ctx, call))
		if result.ExitCode != 0 {
			panic(fmt.Errorf("%s: %s", name, result.Stderr))
		}
		return result.Stdout
	}}
	if pooled {
		c.ready = func() { check(t.containers[tier].Fill(ctx, call)) }
	}
	return c
}

func compareNative(scratch string) {
	pooled, cold := openTiers(), openTiers()
	defer pooled.Close()
	defer cold.Close()
	contenders := []contender{
		pooled.native("Cordon `container`, pooled", runtime.Container, true),
		pooled.native("Cordon `gvisor`, pooled", runtime.GVisor, true),
		cold.native("Cordon `container`, cold", runtime.Container, false),
		cold.native("Cordon `gvisor`, cold", runtime.GVisor, false),
	}
	if contenders[0].call == nil {
		fmt.Println("\nThe native comparison needs the container tier: run `cordon setup`.")
		return
	}
	bundle(scratch, must(cold.images.Get(image.Tools)).Root)
	settings := filepath.Join(scratch, "srt.json")
	check(os.WriteFile(settings, []byte(`{"network": {"allowedDomains": [], "deniedDomains": []},
		"filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []}}`), 0o600))
	state, id := "--root="+filepath.Join(scratch, "state"), filepath.Base(scratch)
	contenders = append(contenders,
		program("`runc run`", scratch, "runc", state, "run", id),
		program("`runsc run`", scratch, "runsc", state, "--network=none", "run", id),
		program("sandbox-runtime", scratch, "srt", "--settings", settings, "true"),
	)
	// Nothing of Cordon's runs in the background while anyone is timed.
	refills := []func(){contenders[0].ready, contenders[1].ready}
	for i := range contenders {
		contenders[i].ready = func() {
			for _, refill := range refills {
				if refill != nil {
					refill()
				}
			}
			pooled.settle()
			cold.settle()
		}
	}
	race("`true`, in a fresh sandbox", 20, contenders...)
}

// bundle writes runc's own default spec, for Cordon's root folder.
func bundle(dir, root string) {
	output(exec.Command("runc", "spec", "--bundle", dir))
	path, spec := filepath.Join(dir, "config.json"), map[string]any{}
	check(json.Unmarshal(must(os.ReadFile(path)), &spec))
	spec["root"] = map[string]any{"path": root, "readonly": true}
	process := spec["process"].(map[string]any)
	process["terminal"], process["args"] = false, []string{"true"}
	check(os.WriteFile(path, must(json.Marshal(spec)), 0o600))
}

func program(name, dir string, argv ...string) contender {
	if _, err := exec.LookPath(argv[0]); err != nil {
		return contender{name: name}
	}
	return contender{name: name, call: func() []byte {
		command := exec.Command(argv[0], argv[1:]...)
		command.Dir = dir
		return output(command)
	}}
}
