package tools_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
)

func TestMain(m *testing.M) { cordontest.Main(m) }

func TestAModuleThatNeedsNativeMovesUpToItsCommand(t *testing.T) {
	u := cordontest.New(t)
	u.Configure(`containers.containerd = "private"`)
	u.Need(runtime.GVisor)
	manifest := u.Write("tools/baker.toml", `name = "baker"
description = "Makes a dish."
module = "baker.wasm"
image = "default"
command = ["echo", "baked", "{dish}"]
arguments.dish = {type = "string", required = true, data = true}`)
	build := exec.Command("go", "build", "-buildmode=c-shared", "-o", filepath.Join(filepath.Dir(manifest), "baker.wasm"), "./testdata/baker")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	order := func(dish string) cordontest.Output {
		return u.Run("call", "baker", "--tools", "tools", "--json", "--args", `{"dish": "`+dish+`"}`)
	}

	salad := order("salad")
	if reply := salad.Reply(); reply.Text == nil || *reply.Text != "tossed" || reply.Sandbox.Tier != runtime.Wasm {
		t.Errorf("the module should have answered: %s", salad.Stdout)
	}
	bread := order("bread")
	reply := bread.Reply()
	if reply.Process == nil || reply.Stdout != "baked bread\n" {
		t.Fatalf("the command should have answered: %s", bread.Stdout)
	}
	if ran := reply.Sandbox; ran.Tier != runtime.GVisor || ran.EscalatedFrom != runtime.Wasm || !strings.Contains(ran.Reason, "bread wants an oven") {
		t.Errorf("it ran as %+v", ran)
	}
}
