package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/cordon/cordon/escalate/image"
	"github.com/cordon/cordon/guest/watch"
	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/thirdparty"
)

func TestTheDefaultImageHoldsWhatTheModelIsTold(t *testing.T) {
	u := serverUser(t)
	u.Stdin = image.DefaultHolds
	output := u.Run("exec", u.Write("holds.py", fixture(t, "image/holds.py"))).OK()
	mustHave(t, output, "libraries: 16\n", "programs: 9\n", "uncompiled: []\n", "documents: 30 30 30 tide tide\n")
}

func TestChartsDrawEastAsianLabels(t *testing.T) {
	u := serverUser(t)
	u.Write("chart.py", fixture(t, "image/chart.py"))
	// The shell starts a Python that was not waiting in the snapshot.
	u.Write("chart.sh", "python - <<'END'\n"+fixture(t, "image/chart.py")+"END\n")
	for _, script := range []string{"chart.py", "chart.sh"} {
		if output := u.Run("exec", script); output.OK() != "4 styles\n" || output.Stderr != "" {
			t.Errorf("%s: %s%s", script, output.Stdout, output.Stderr)
		}
	}
}

func TestTheModelIsToldWhatEachImageHolds(t *testing.T) {
	const others = `
images.frames = {pip = ['polars>=1'], npm = ['lodash@4'], description = """For large
  tables."""}
images.media.packages = ['ffmpeg']
images.newest.ref = 'python:3.14'
images.tools.ref = 'own/tools:1'
`
	for settings, wants := range map[string][]string{
		"": {"The default image has " + image.DefaultHolds + "."},
		others: {
			"frames: all that the default image has; from pip, polars>=1; from npm, lodash@4. For large tables. " +
				"media: Debian 12 with ffmpeg. newest: the contents of python:3.14.]",
		},
		others + "images.default.pip = ['duckdb']":                           {"has " + image.DefaultHolds + "; from pip, duckdb.", "frames: " + image.DefaultHolds + "; from pip, polars"},
		"images.default = {archive = 'ours.tar', description = 'It has R.'}": {"The default image has the contents of ours.tar. It has R."},
	} {
		u := cordontest.New(t)
		u.Configure("microvm = {vmm = 'qemu', pool = 0}\ncontainers = {containerd = 'private', pool = 0}\n" + settings)
		var told string
		for tool, err := range u.Connect(nil, "serve").Tools(t.Context(), nil) {
			if err != nil {
				t.Fatal(err)
			}
			if tool.Name == "run_code" {
				schema := cordontest.Decode[struct {
					Properties map[string]struct{ Description string }
				}](t, tool.InputSchema)
				told = fmt.Sprintf("%s [%s]", tool.Description, schema.Properties["image"].Description)
			}
		}
		mustHave(t, told, wants...)
	}
}

func TestTheModelIsNotToldOfAnImageThatSetupHasYetToBuild(t *testing.T) {
	u := cordontest.New(t)
	u.Configure("microvm = {vmm = 'qemu', pool = 0}\ncontainers = {containerd = 'private', pool = 0}")
	u.Env = append(u.Env, "XDG_DATA_HOME="+u.Home)
	u.Write(filepath.Join(u.Home, "cordon", "images", "v1", "names", "default.json"), `{"recipe": "earlier"}`)
	tools, err := u.Connect(nil, "serve").ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	mustHave(t, encode(tools), "an earlier release's Python")
	mustLack(t, encode(tools), "openpyxl")
}

func TestListsAreInstalledThroughTheHostsMirrors(t *testing.T) {
	const name, password = "test-lists", "mirror-password"
	u := serverUser(t)
	forget := func() { _ = os.Remove(filepath.Join(image.DefaultDir(), "v1", "names", name+".json")) }
	forget()
	t.Cleanup(forget)

	registry := newRegistry(t, u, `"postinstall": "touch /script-ran"`)
	open := registry.Config.Handler
	registry.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, given, _ := r.BasicAuth(); given != password && r.Header.Get("Authorization") != "Bearer "+password {
			http.Error(w, "who is it?", http.StatusUnauthorized)
			return
		}
		open.ServeHTTP(w, r)
	})
	address, authority := registry.Listener.Addr().String(), filepath.Join(u.Home, "ca.pem")
	u.Env = append(u.Env, "PIP_CERT="+authority, "PIP_INDEX_URL=https://me:"+password+"@"+address+"/pypi/simple", "NPM_TOKEN="+password,
		"NPM_CONFIG_USERCONFIG="+u.Write("npmrc", fmt.Sprintf("@test:registry=https://%s/npm/\n//%[1]s/npm/:_authToken=${NPM_TOKEN}\ncafile=%s\n", address, authority)))
	u.Configure(patient + "images." + name + " = {packages = ['jq'], pip = ['greeter >=1, <2'], npm = ['@test/greeter@^1']}")
	setup := u.Run("setup", "--tier", "microvm")
	setup.OK()
	mustHave(t, setup.Stderr, "A microVM starts from "+name)
	mustLack(t, setup.Stderr, password)

	reply := ranIn(t, runtime.MicroVM, callTool(u, "run_code", map[string]any{"image": name, "language": "sh", "code": `set -e
request='{"id": 1, "method": "tools/call"}'
echo "$request" | greeter program
echo "$request" | hello program
echo "$request" | node -e 'require("@test/greeter")' - required
echo "$request" | node --input-type=module -e 'import "@test/greeter"' - imported
ls /usr/local/lib/python3*/dist-packages/__pycache__
test ! -e /script-ran
mkdir /tmp/own && echo '{"name": "own", "version": "1.0.0"}' >/tmp/own/package.json
npm install /tmp/own
ls -d "$PWD"/node_modules/*`}))
	mustHave(t, reply.Stdout, "python program", "node program", "node required", "node imported", "greeter.cpython", "/work/node_modules/own")

	store := image.NewStore(image.DefaultDir(), nil)
	defer store.Close()
	built, err := store.Get(name)
	if err != nil {
		t.Fatal(err)
	}
	search := exec.Command("grep", "-rlF", "-e", password, "-e", address, "-e", strings.Split(readFile(t, authority), "\n")[2], built.Root)
	if found, _ := search.CombinedOutput(); search.ProcessState.ExitCode() != 1 {
		t.Errorf("the host's settings are in the image:\n%s", found)
	}
}

func TestAServerInstalledUnderPython311StillRuns(t *testing.T) {
	u := serverUser(t)
	u.Write("mine/greeter.py", fixture(t, "servers/greeter.py"))
	const program = "import greeter, requests, sys\nsys.argv.append(sys.version[:4])\ngreeter.main()"
	u.Write("mine/main.py", program)
	report := inspectJSON(t, u, "--dir", "mine", "--", "python3", "main.py")
	if got := greeting(t, u, report); got != "python 3.13" {
		t.Error(got)
	}

	// This is the package as pip laid it out then, without the dependency that the image had.
	u.Write("old/.cordon/python/lib/python3.11/site-packages/greeter.py", fixture(t, "servers/greeter.py"))
	var old bytes.Buffer
	lock, err := thirdparty.ReadLock(report.Lock)
	if err = errors.Join(err, watch.Pack(&old, filepath.Dir(u.Write("old/main.py", program)), nil)); err != nil {
		t.Fatal(err)
	}
	lock.Package.Digest = fmt.Sprintf("sha256:%x", sha256.Sum256(old.Bytes()))
	encoded, _ := json.Marshal(lock)
	u.Write(report.Lock, string(encoded))
	encoder, _ := zstd.NewWriter(nil)
	u.Write(filepath.Join(u.Home, "data", "cordon", "servers", strings.Replace(lock.Package.Digest, ":", "-", 1)+".tar.zst"), string(encoder.EncodeAll(old.Bytes(), nil)))

	setup := u.Run("setup", "--tier", "microvm")
	setup.OK()
	mustHave(t, setup.Stderr, "A microVM starts from "+image.Python311)
	if got := greeting(t, u, report); got != "python 3.11" {
		t.Error(got)
	}
}
