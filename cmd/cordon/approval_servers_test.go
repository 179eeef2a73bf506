package main

import (
	"fmt"
	"testing"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime/broker"
	"github.com/cordon/cordon/runtime/thirdparty"
)

func TestAWrappedServerBringsOneQuestionForAnAction(t *testing.T) {
	o, p := newOffice(t, serverUser(t), patient), new(person)
	lock, err := thirdparty.ReadLock(inspectShell(t, o.User, "true").Lock)
	if err != nil {
		t.Fatal(err)
	}
	// The server "asks" has each of its writes approved, and the server "acts" writes unasked.
	lock.Grants = []thirdparty.Grant{{Enabled: true, Grant: broker.Grant{Host: o.api.URL, Paths: []string{"/api/**"}, Methods: []string{"POST"}, Secret: "api"}}}
	asks := o.Write("asks.lock.json", encode(lock))
	lock.Grants[0].AllowUntrustedWrites = true
	acts := o.Write("acts.lock.json", encode(lock))
	o.Configure(patient + fmt.Sprintf("microvm.pool = 0\nservers.asks.lock = %q\nservers.acts.lock = %q\n", asks, acts) + o.api.settings)
	post := map[string]any{"script": "curl -sS -d hello " + o.api.URL + "/api/notes"}

	mustHave(t, o.Run("explain", "asks_sh").OK(), "ask: a request that writes", `"sh"  allow: a call to a server that can change nothing`)
	mustHave(t, o.Run("explain", acts, "--json").OK(), `"calls":[{"tool":"sh","verdict":"ask"`, `"verdicts":[{"verdict":"allow"`)
	mustHave(t, o.Run("wrap", "--review", acts).OK(), `tool "sh" changes things`)
	mustHave(t, o.Run("wrap", "--accept-labels", acts).OK(), `accepted: tool "sh"`)

	// Here the request that started the VM has ended before the answer comes.
	client := connect(t, cordontest.Bearer(testToken).To(serveHTTP(t, o.User)), sessionless, p.options())
	p.says("accept", "decline", "accept")
	mustHave(t, callText(t, client, "asks_sh", post), `got "hello", signed: true`)
	mustHave(t, callText(t, client, "acts_sh", post), "denied: Cordon refused the call: the user declined it")
	mustHave(t, callText(t, client, "acts_sh", post), `got "hello", signed: true`)
	mustHave(t, p.saw(t, 3), "may server:shell send this request", "may the model call this tool of the server shell?", `| "script": "curl -sS -d hello`)
	o.expectReached(t, "POST /api/notes, POST /api/notes")

	client = o.Connect(p.options(), "wrap", asks)
	p.says("decline")
	mustHave(t, callText(t, client, "sh", map[string]any{"script": "echo local"}), "local")
	mustHave(t, callText(t, client, "sh", post), "the user declined it")
	p.saw(t, 1)
	if got := outcomes(t, o.User, "--type", "call", "--tool", "server:shell/sh"); got != "ok denied ok ok denied" {
		t.Error(got)
	}
}
