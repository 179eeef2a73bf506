package main

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/audit"
)

func rot13(text string) string {
	return strings.Map(func(r rune) rune {
		if lower := r | 0x20; lower >= 'a' && lower <= 'z' {
			return r - (lower - 'a') + (lower-'a'+13)%26
		}
		return r
	}, text)
}

func TestOneTokenOnAllFourTiers(t *testing.T) {
	t.Parallel()
	for _, tier := range []runtime.Tier{runtime.Wasm, runtime.Container, runtime.GVisor, runtime.MicroVM} {
		t.Run(tier.String(), func(t *testing.T) {
			u := cordontest.New(t)
			u.Need(tier)
			api := newLoopback(t, u, echoingAPI)
			u.Configure(fmt.Sprintf("tool_dirs = [%q]\naudit.dir = %q\n%s[[tools.probe.grants]]\nname = 'tables'\nhost = %q\npaths = ['/tables/*']\nsecret = 'api'",
				u.Dir, filepath.Join(u.Home, "audit"), api.settings, api.URL))
			echo := "3 rows for Bearer " + strings.Repeat("*", len(api.token))
			wants, gets, args := []string{echo, "Cordon refused DELETE " + api.URL + "/tables/users", `methods = ["DELETE"], paths = ["/tables/users"]`}, 1, "{}"
			if manifest := "name = 'probe'\ndescription = 'Probes.'\n"; tier == runtime.Wasm {
				module := buildFixture(t, "probe", []string{"GOOS=wasip1", "GOARCH=wasm"}, "-buildmode=c-shared")
				u.Write("probe.toml", manifest+fmt.Sprintf("module = %q\narguments.api.type = 'string'", module))
				args = fmt.Sprintf(`{"api": %q}`, api.URL)
			} else {
				u.Write("probe.toml", manifest+fmt.Sprintf("image = 'default'\ncommand = ['sh']\nstdin = '''%s'''\nenv.API = %q\nlimits.timeout = '10m'",
					fixture(t, "probe/probe.sh"), api.URL))
				wants, gets = append(wants, "requests: "+echo, "fetch: "+echo, "/tmp/reply:"+echo, "API_TOKEN=cordon-placeholder-api"), 3
			}

			output := u.Run("call", "probe", "--tier", tier.String(), "--args", args)
			if tier == runtime.Container {
				mustHave(t, output.Stderr, "denied: probe is refused")
				output.Stdout = probeBelowThePolicy(t, u, api)
			} else {
				output.OK()
				mustHave(t, u.Run("audit", "--type", "call", "--tier", tier.String(), "--grant", "tables").OK(), "probe  ok")
			}
			seen := rot13(output.Stdout)
			mustHave(t, seen, wants...)
			mustLack(t, seen+output.Stderr+u.Run("audit", "--json").OK(), api.token)
			if got := api.requests(); !slices.Equal(got, slices.Repeat([]string{"GET /tables/users"}, gets)) {
				t.Errorf("the API got %q", got)
			}
			refused := records(t, u, "--outcome", "refused")
			if len(refused) != 1 || refused[0].Method != http.MethodDelete || refused[0].Path != "/tables/users" || refused[0].Secret != "" {
				t.Errorf("the log's refusals: %+v", refused)
			}
			allowed := records(t, u, "--outcome", "allowed")
			if len(allowed) != gets || slices.ContainsFunc(allowed, func(r audit.Record) bool { return r.Status != http.StatusOK || r.Secret != "api" }) {
				t.Errorf("the log's requests: %+v", allowed)
			}
		})
	}
}

// probeBelowThePolicy runs the probe on the container tier as the binary wires it. The policy gives
// that tier no call with a network, so no command line leads there.
func probeBelowThePolicy(t *testing.T, u *cordontest.User, api *loopback) string {
	flags := flag.NewFlagSet("", flag.PanicOnError)
	flags.String("config", filepath.Join(u.Home, "config", "cordon", "config.toml"), "")
	h, err := openHost(cli.NewContext(nil, flags, nil))
	if err != nil {
		t.Fatal(err)
	}
	defer h.close()
	call := &runtime.Job{
		Call: runtime.Call{ID: runtime.NewID(), Tool: "probe", Limits: runtime.DefaultLimits(), Command: &runtime.Command{Image: "default", Argv: []string{"sh", "-c", fixture(t, "probe/probe.sh")}, Env: []string{"API=" + api.URL}}},
	}
	session, err := h.tools.Broker.Open(&call.Call, h.config.Tools["probe"].Grants)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	call.Network = session
	at := slices.IndexFunc(h.dispatch.Sandboxes, func(s runtime.Sandbox) bool { return s.Tier() == runtime.Container })
	result, err := runtime.Once(t.Context(), h.dispatch.Sandboxes[at], call)
	if err != nil {
		t.Fatal(err)
	}
	return string(result.Stdout)
}

func TestPresetsLetCodeInstallAndNotPublish(t *testing.T) {
	t.Parallel()
	u := cordontest.New(t)
	u.Need(runtime.MicroVM)
	registry := newRegistry(t, u, "")
	u.Configure(patient + documented(t, "preset") + registry.settings)
	output := u.Run("exec", u.Write("install.sh", `set -e
pip install greeter
npm install @test/greeter
request='{"id": 1, "method": "tools/call"}'
echo "$request" | greeter works
echo "$request" | node_modules/.bin/hello works
curl -sS -X PUT "${npm_config_registry}@test%2fgreeter"
curl -sS `+registry.URL+`/private`))
	mustHave(t, output.OK(), "python works", "node works", "Cordon refused PUT", "Cordon refused GET "+registry.URL+"/private")
	mustLack(t, strings.Join(registry.requests(), "\n"), "PUT", "POST", "/private")
	if questions := records(t, u, "--type", "question"); len(questions) > 0 {
		t.Errorf("%+v", questions)
	}
}

func TestParseDocumentTakesAURLUnderAGrant(t *testing.T) {
	u := wasmOnly(t)
	site := newLoopback(t, u, func(l *loopback, w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/docs/moved":
			http.Redirect(w, r, "/docs/report.pdf", http.StatusFound)
		case "/docs/escape":
			http.Redirect(w, r, "/private/report.pdf", http.StatusFound)
		case "/docs/echo.txt":
			echoingAPI(l, w, r)
		case "/docs/large.txt":
			_, _ = io.WriteString(w, strings.Repeat("a", 100_000))
		default:
			http.ServeFile(w, r, filepath.Join(examples(t), filepath.Base(r.URL.Path)))
		}
	})
	u.Configure(fmt.Sprintf("limits.input = '64KiB'\n%s[[tools.parse_document.grants]]\nhost = %q\npaths = ['/docs/**']\nsecret = 'api'", site.settings, site.URL))
	session := u.Connect(nil, "serve")
	for path, want := range map[string]string{
		"/docs/report.docx": "# Harbour survey", "/docs/moved": "# Harbour survey", "/docs/echo.txt": "3 rows for Bearer",
		"/private/report.pdf": "denied: Cordon refused GET", "/docs/escape": "denied: Cordon refused GET " + site.URL + "/private/report.pdf",
		"/docs/../private/report.pdf": "denied", "/docs/none": "invalid_input: the server answered 404", "/docs/large.txt": "limit_exceeded",
	} {
		reply, _ := cordontest.Call(t, session, "parse_document", map[string]any{"url": site.URL + path})
		if reply.Error != nil {
			mustHave(t, fmt.Sprintf("%s: %s", reply.Error.Code, reply.Error.Message), want)
			continue
		}
		mustHave(t, *reply.Text, want)
		mustLack(t, strings.ReplaceAll(*reply.Text, `\`, ""), site.token)
		if reply.Sandbox.Origin != runtime.External {
			t.Errorf("%s is %s", path, reply.Sandbox.Origin)
		}
	}
	mustLack(t, strings.Join(site.requests(), "\n"), "/private")
	calls := records(t, u, "--type", "call")
	for _, request := range records(t, u, "--type", "request") {
		if !slices.ContainsFunc(calls, func(call audit.Record) bool { return call.Call == request.Call }) {
			t.Errorf("no call in the log has the id of %+v", request)
		}
	}
}

func TestExplainAndDoctorShowAuthority(t *testing.T) {
	u := wasmOnly(t)
	u.Env = append(u.Env, "API_TOKEN=a-value-that-stays-hidden")
	u.Configure(`network.secrets.api.env = "API_TOKEN"
tools.parse_document.grants = [{ host = "docs.example.com", paths = ["/papers/*"], secret = "api", max_requests = 5 }]
tools.run_code.grants = [{ host = "*", paths = ["/**"], methods = ["GET", "POST"] }]`)
	const narrow = `GET, HEAD https://docs.example.com/papers/*, with the secret "api"; at most 5 requests and 1 GiB a call`
	explained, doctor := u.Run("explain", "parse_document").OK(), u.Run("doctor").OK()
	mustHave(t, explained, "network  "+narrow)
	mustHave(t, u.Run("explain", "parse_document", "--json").OK(), `"grants":[{"host":"docs.example.com"`)
	// A tool's authority shows even where its tier is missing.
	mustHave(t, u.Run("explain", "run_code").Stdout, "network  GET, POST https://*/**")
	mustHave(t, doctor, "ok       grant of parse_document: "+narrow, "warning  grant of run_code", "every public host", "write to every path")
	mustLack(t, explained+doctor, "a-value-that-stays-hidden")
}
