package broker_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
)

func TestOnlyWhatIsGrantedLeaves(t *testing.T) {
	bothWays(t, func(t *testing.T, client func(*broker.Session) *http.Client) {
		r := newRig(t, nil)
		session := r.open(broker.Grant{Name: "read", Host: "example.com", Paths: []string{"/pub/**"}, Secret: "api"})
		c := client(session)
		has(t, send(c, "GET", api+"/pub/./a/../b?q=private", ""), "200 OK")
		has(t, send(c, "HEAD", api+"/pub", ""), "200 OK")
		for _, request := range []string{"DELETE /pub/b", "POST /pub/b", "GET /admin", "GET /pub/../admin", "GET /pub/%2e%2e/admin", "GET /public"} {
			method, path, _ := strings.Cut(request, " ")
			has(t, send(c, method, api+path, ""), "Cordon refused "+method, "no grant allows it")
		}
		has(t, send(c, "GET", "https://other.example.com/pub/b", ""), "Cordon refused")
		has(t, send(c, "GET", "http://example.com/pub/b", ""), "Cordon refused")
		session.Close()
		r.expect("upstream", &r.seen, "GET example.com/pub/b?q=private Bearer "+token, "HEAD example.com/pub Bearer "+token)
		r.expect("lookups", &r.resolved, "example.com")
		outcomes := map[string]int{}
		for _, e := range r.events {
			outcomes[fmt.Sprint(e.CallID, " ", e.Outcome, " ", e.Grant, " ", e.Status)]++
		}
		if want := map[string]int{"c1 allowed read 200": 2, "c1 refused  0": 8}; !reflect.DeepEqual(outcomes, want) || strings.Contains(fmt.Sprint(r.events), "private") {
			t.Errorf("events: %+v", r.events)
		}
	})
}

func TestNoGrantOrAnEmptyListAllowsNothing(t *testing.T) {
	r := newRig(t, nil)
	for _, grants := range [][]broker.Grant{nil, {everything([]string{}...)}, {{Host: "example.com", Paths: []string{}}}} {
		request, _ := http.NewRequest("GET", api+"/", nil)
		if _, err := r.open(grants...).RoundTrip(request); !errors.Is(err, runtime.ErrDenied) { //nolint:bodyclose // It is refused.
			t.Errorf("%v: %v", grants, err)
		}
	}
	r.expect("lookups", &r.resolved)
}

func TestAnEmptyListSurvivesBeingStored(t *testing.T) {
	for _, want := range []broker.Grant{{Host: "a.test", Methods: []string{}, Paths: []string{}}, {Host: "a.test", Paths: []string{"/"}, MaxBytes: 1234567}} {
		var fromTOML, fromJSON broker.Grant
		asTOML, _ := toml.Marshal(want)
		asJSON, _ := json.Marshal(want)
		if err := errors.Join(toml.Unmarshal(asTOML, &fromTOML), json.Unmarshal(asJSON, &fromJSON)); err != nil ||
			!reflect.DeepEqual(fromTOML, want) || !reflect.DeepEqual(fromJSON, want) {
			t.Errorf("%s\n%s\n%v", asTOML, asJSON, err)
		}
	}
}

func TestARefusalNamesAGrantThatWorks(t *testing.T) {
	r := newRig(t, nil)
	session := r.open()
	address := api + "/v1/a*b/x%2Fy%20z?page=2"
	send(&http.Client{Transport: session}, "DELETE", address, "")
	_, suggestion, _ := strings.Cut(session.Refusals()[0], "add to the grants of probe: ")
	var parsed struct{ Grant broker.Grant }
	if err := toml.Unmarshal([]byte("grant = "+suggestion), &parsed); err != nil {
		t.Fatal(session.Refusals(), err)
	}
	c := &http.Client{Transport: r.open(parsed.Grant)}
	has(t, send(c, "DELETE", address, ""), "200 OK")
	has(t, send(c, "DELETE", strings.Replace(address, "*", "-", 1), ""), "Cordon refused")
}

func TestLimits(t *testing.T) {
	bothWays(t, func(t *testing.T, client func(*broker.Session) *http.Client) {
		r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
			_, _ = io.Copy(io.Discard, request.Body)
			if request.URL.Path == "/stream" {
				w.(http.Flusher).Flush()
			}
			if request.URL.Path != "/" {
				_, _ = io.WriteString(w, strings.Repeat("#", 150))
			}
		})
		grant := everything("GET", "POST")
		grant.MaxRequests, grant.MaxBytes = 2, 100
		c := client(r.open(grant))
		has(t, send(c, "GET", api, "")+send(c, "GET", api, ""), "200 OK")
		has(t, send(c, "GET", api, ""), "allows 2 requests a call", "max_requests")
		has(t, send(client(r.open(grant)), "GET", api+"/sized", ""), "allows 100 B a call", "max_bytes")
		has(t, send(client(r.open(grant)), "POST", api, strings.Repeat("x", 101)), "max_bytes")

		session := r.open(grant)
		if got := send(client(session), "GET", api+"/stream", ""); strings.Count(got, "#") != 100 || strings.Contains(got, "error=<nil>") {
			t.Errorf("a stream beyond the limit: %s", got)
		}
		has(t, fmt.Sprint(session.Refusals()), "max_bytes")

		session = r.open(grant)
		if response, err := client(session).Post(api, "", io.MultiReader(strings.NewReader(strings.Repeat("x", 5000)))); err == nil {
			_ = response.Body.Close()
		}
		has(t, fmt.Sprint(session.Refusals()), "max_bytes")
	})
}

func TestAFloodOfRefusalsEndsTheNetwork(t *testing.T) {
	r := newRig(t, nil)
	session := r.open(everything())
	client := &http.Client{Transport: session}
	for i := range 10_050 {
		send(client, "DELETE", fmt.Sprint(api, "/", i), "")
	}
	has(t, send(client, "GET", api, ""), "closed")
	if len(r.events) != 10_000 || len(session.Refusals()) != 22 {
		t.Errorf("%d events and %d refusals", len(r.events), len(session.Refusals()))
	}
}

func TestPresetsAreReadOnly(t *testing.T) {
	r := newRig(t, nil)
	r.options.Registries = broker.Registries{PyPI: api + "/mirror/pypi/simple/", NPM: api + "/npm"}
	session := r.open(broker.Grant{Preset: "pypi"}, broker.Grant{Preset: "npm"})
	c := &http.Client{Transport: session}
	for _, path := range []string{"/mirror/pypi/simple/six/", "/mirror/pypi/packages/six.whl", "/npm/@scope%2fname"} {
		has(t, send(c, "GET", api+path, ""), "200 OK")
		has(t, send(c, "PUT", api+path, ""), "Cordon refused")
	}
	has(t, send(c, "GET", api+"/mirror/else", ""), "Cordon refused")
	has(t, send(c, "GET", api+"/npm/..%2fadmin", ""), "Cordon refused")
	has(t, fmt.Sprint(session.Env()), "PIP_INDEX_URL="+api+"/mirror/pypi/simple/ ", "npm_config_registry="+api+"/npm/ ")
}

func TestAMirrorsPrivateAddressIsForPresetsAlone(t *testing.T) {
	r := newRig(t, nil)
	r.names["example.com"] = []string{"10.0.0.7"}
	r.options.Registries = broker.Registries{NPM: api + "/npm", Addresses: []string{"10.0.0.0/24"}}
	has(t, send(&http.Client{Transport: r.open(broker.Grant{Preset: "npm"})}, "GET", api+"/npm/a", ""), "200 OK")
	var heard []string
	session, _ := r.through(broker.Access{Grants: []broker.Grant{everything()}, Refused: func(message string) { heard = append(heard, message) }})
	has(t, send(&http.Client{Transport: session}, "GET", api+"/npm/a", ""), "Cordon refused")
	has(t, strings.Join(heard, "\n"), "10.0.0.7 is a private")
}

func TestPresetsDefaultToThePublicRegistries(t *testing.T) {
	r := newRig(t, nil)
	c := &http.Client{Transport: r.open(broker.Grant{Preset: "pypi"}, broker.Grant{Preset: "npm"})}
	for _, address := range []string{"pypi.org/simple/six/", "files.pythonhosted.org/packages/a/six.whl", "registry.npmjs.org/ms", "pypi.org/account", "upload.pypi.org/legacy/"} {
		send(c, "GET", "https://"+address, "")
	}
	r.expect("lookups, which the fake resolver fails", &r.resolved, "pypi.org", "files.pythonhosted.org", "registry.npmjs.org")
}

func TestValidate(t *testing.T) {
	all := []string{"/**"}
	for want, grant := range map[string]broker.Grant{
		"needs a host":      {Paths: all},
		"needs paths":       {Host: "a.test"},
		"takes no host":     {Preset: "npm", Methods: []string{"PUT"}},
		"neither":           {Preset: "cargo"},
		"is not like":       {Host: "a.test/v1", Paths: all},
		`"TRACE" is not`:    everything("TRACE"),
		"must start with":   {Host: "a.test", Paths: []string{"v1"}},
		"whole segment":     {Host: "a.test", Paths: []string{"/v1**"}},
		"anyone's host":     {Host: "*.com", Paths: all, Secret: "api"},
		"clear text":        {Host: "http://a.test", Paths: all, Secret: "api"},
		"the address":       {Host: "a.test", Paths: all, Addresses: []string{"lan"}},
		"printable ASCII":   {Host: "a.test", Paths: []string{"/\x1b[2K"}},
		"cannot be negativ": {Preset: "npm", MaxBytes: -1},
	} {
		has(t, fmt.Sprint(grant.Validate()), want)
	}
}

func TestDoctorWarnsOfBroadGrants(t *testing.T) {
	r := newRig(t, nil)
	r.options.Secrets["unset"] = broker.Secret{Env: "CORDON_TEST_UNSET"}
	r.open()
	reckless := withSecret(everything("DELETE"))
	reckless.AllowUntrustedWrites = true
	got := fmt.Sprint(r.broker.Findings(map[string][]broker.Grant{
		"narrow": {{Host: "a.test", Paths: []string{"/v1/*"}, Secret: "api"}, {Preset: "npm"}},
		"web":    {{Host: "*", Paths: []string{"/**"}}},
		"admin":  {reckless},
		"typo":   {{Preset: "npm", Secret: "apy"}},
	}))
	has(t, got, "{grant of narrow ok GET, HEAD https://a.test/v1/*", "{grant of narrow ok download", "{grant of web warning", "every public host",
		"{grant of admin warning", "write to every path", "hostile document", "{grant of typo missing", "{secret unset missing", "{secret api ok")
	if strings.Contains(got, token) {
		t.Error(got)
	}
}
