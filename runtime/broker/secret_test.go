package broker_test

import (
	"bufio"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/cordon/cordon/guest/wire"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/broker"
)

var masked = strings.Repeat("*", len(token))

func lacksToken(t testing.TB, text string) {
	t.Helper()
	if strings.Contains(text, token[len(token)-10:]) {
		t.Errorf("the token is in: %.2000s", text)
	}
}

func echo(w http.ResponseWriter, request *http.Request) {
	auth := request.Header.Get("Authorization")
	packed := func(out io.WriteCloser) {
		w.Header().Set("Content-Encoding", request.URL.Path[1:])
		_, _ = io.WriteString(out, auth)
		_ = out.Close()
	}
	switch request.URL.Path {
	case "/headers":
		w.Header().Set("Trailer", "X-Late")
		w.Header().Set("X-Echo", auth)
		w.Header().Set("Set-Cookie", "session=earned")
		w.WriteHeader(http.StatusUnauthorized)
		w.Header().Set("X-Late", auth)
	case "/bytewise":
		for _, c := range []byte(auth) {
			_, _ = w.Write([]byte{c})
			w.(http.Flusher).Flush()
		}
	case "/gzip", "/br":
		packed(gzip.NewWriter(w))
	case "/deflate":
		packed(zlib.NewWriter(w))
	case "/zstd":
		out, _ := zstd.NewWriter(w)
		packed(out)
	case "/malformed":
		conn, _, _ := w.(http.Hijacker).Hijack()
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n%s\r\n\r\n", auth)
		_ = conn.Close()
	default:
		http.ServeContent(w, request, "", time.Time{}, strings.NewReader(auth))
	}
}

func TestAnEchoedSecretIsScrubbed(t *testing.T) {
	bothWays(t, func(t *testing.T, client func(*broker.Session) *http.Client) {
		r := newRig(t, echo)
		session := r.open(withSecret(everything()))
		c := client(session)
		for path, want := range map[string]string{
			"/plain": "body=Bearer " + masked + " error=<nil>", "/bytewise": "body=Bearer " + masked + " error=<nil>",
			"/gzip": "body=Bearer " + masked, "/deflate": "body=Bearer " + masked, "/zstd": "body=Bearer " + masked,
			"/headers": "X-Echo:[Bearer " + masked, "/br": "cannot be scrubbed", "/malformed": masked,
		} {
			got := send(c, "GET", api+path, "", "Accept-Encoding", "br, gzip", "Range", "bytes=20-")
			has(t, got, want)
			lacksToken(t, got)
			if strings.Contains(got, "earned") {
				t.Errorf("a cookie came through: %s", got)
			}
		}
		has(t, send(c, "HEAD", api+"/gzip", ""), "200 OK")
		session.Close()
		lacksToken(t, fmt.Sprint(r.events, session.Refusals(), session.Env()))
	})
}

func TestTheSecretGoesOnlyToItsGrantAndItsPlace(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		request.Header.Del("Authorization")
		lacksToken(t, fmt.Sprint(request.URL, request.Header, string(body)))
	})
	session := r.open(broker.Grant{Host: "example.com", Paths: []string{"/private"}, Secret: "api"}, everything())
	name, placeholder, _ := strings.Cut(session.Env()[0], "=")
	for _, path := range []string{"/private", "/public"} {
		send(proxied(t, session), "GET", api+path+"?"+placeholder, placeholder, "Authorization", "Bearer "+placeholder, "X-Note", placeholder)
	}
	has(t, name, "API_TOKEN")
	r.expect("upstream", &r.seen, "GET example.com/private?"+placeholder+" Bearer "+token, "GET example.com/public?"+placeholder+" Bearer "+placeholder)
}

func TestSourcesAndPlaces(t *testing.T) {
	file := writeFile(t, "token", token+"\n")
	basic := base64.StdEncoding.EncodeToString([]byte("me:" + token))
	cases := map[string]broker.Secret{
		"?a=1&key=old token " + token:                {File: file, Prefix: "token "},
		"?a=1&key=old Basic " + basic:                {File: file, Username: "me"},
		"?a=1&key=all-powerful%2FToken%2B0123456789": {Env: "API_TOKEN", Query: "key"},
	}
	if _, err := exec.LookPath("cat"); err == nil {
		cases["?a=1&key=old "+token] = broker.Secret{Command: []string{"cat", file}, Header: "authorization"}
	}
	for want, secret := range cases {
		r := newRig(t, func(w http.ResponseWriter, request *http.Request) { _, _ = fmt.Fprint(w, request.URL, request.Header) })
		r.options.Secrets["api"] = secret
		got := send(&http.Client{Transport: r.open(withSecret(everything()))}, "GET", api+"/?a=1&key=old", "")
		r.expect("upstream", &r.seen, "GET example.com/"+want)
		if lacksToken(t, got); strings.Contains(got, basic[8:24]) {
			t.Error(got)
		}
	}
}

func TestARotatedSecretIsUsedAndTheOldOneStillScrubbed(t *testing.T) {
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		_, _ = fmt.Fprint(w, token, " rotated=", request.Header.Get("Authorization") == "Bearer the-second-value")
	})
	file := writeFile(t, "token", token)
	r.options.Secrets["api"] = broker.Secret{File: file}
	c := &http.Client{Transport: r.open(withSecret(everything()))}
	if err := os.WriteFile(file, []byte("the-second-value"), 0o600); err != nil {
		t.Fatal(err)
	}
	var got string
	for try := 0; try < 300 && !strings.Contains(got, "rotated=true"); try++ {
		time.Sleep(100 * time.Millisecond)
		got = send(c, "GET", api, "")
	}
	has(t, got, masked+" rotated=true")
}

func TestASecretThatCannotBeReadSendsNothing(t *testing.T) {
	for want, secret := range map[string]broker.Secret{
		"is not set":     {Env: "CORDON_TEST_UNSET"},
		"one line of 8":  {File: writeFile(t, "short", "abc")},
		"must be one":    {File: writeFile(t, "lines", token+"\nX-Injected: 1")},
		"command failed": {Command: []string{"cordon-test-no-such-program"}},
	} {
		r := newRig(t, nil)
		r.options.Secrets["api"] = secret
		got := send(&http.Client{Transport: r.open(withSecret(everything()))}, "GET", api, "")
		has(t, got, want, "network.secrets.api")
		lacksToken(t, got)
		r.expect("upstream", &r.seen)
	}
}

func TestResultsAreScrubbed(t *testing.T) {
	_, end := newRig(t, nil).through(broker.Access{Grants: []broker.Grant{withSecret(everything())}})
	data := func() []byte { return []byte(token) }
	result := &runtime.Result{
		Stdout: data(), Stderr: data(), Lost: token, Warnings: []string{token}, Files: []runtime.File{{Name: token, Data: data()}}, Sandbox: runtime.Report{Reason: token},
		Reply: &wire.Reply{Text: data(), Value: data(), Warnings: []string{token}, Properties: map[string]string{"title": token, token: ""},
			Sections: []wire.Mark{{Title: token}}, Parts: []wire.Part{{Name: token, Data: data()}}},
	}
	result, _ = end(result, nil)
	_, failure := end(nil, errors.New(token))
	got := fmt.Sprintf("%s %s", []any{result.Stdout, result.Stderr, result.Lost, result.Warnings, result.Files[0].Name, result.Files[0].Data, result.Sandbox, *result.Reply}, failure)
	if lacksToken(t, got); strings.Count(got, masked) != 15 {
		t.Error(got)
	}
}

func TestEventsStreamWithoutWaitingForTheEnd(t *testing.T) {
	gone := make(chan struct{})
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.WriteString(w, "data: "+token+"\n\n")
		w.(http.Flusher).Flush()
		<-request.Context().Done()
		close(gone)
	})
	session := r.open(withSecret(everything()))
	response, err := proxied(t, session).Get(api)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	lines := bufio.NewReader(response.Body)
	line, _ := lines.ReadString('\n')
	has(t, line, "data: "+masked)
	session.Close()
	<-gone
	if _, err := io.ReadAll(lines); !errors.Is(err, io.ErrUnexpectedEOF) || len(r.events) != 1 {
		t.Errorf("closing the session: %v, %+v", err, r.events)
	}
}
