package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/cordon/cordon/internal/testenv"
)

// rendered is a page as a browser shows it.
type rendered struct {
	Title, Text string
	// Active counts the elements that could run or load something.
	Active    int
	Overflows bool
}

const describePage = `new Promise((done) => {
	const describe = () => setTimeout(() => done({
		Title: document.title, Text: document.body.innerText,
		Active: document.querySelectorAll("script, img, iframe, object, embed, link, a, form, svg, meta[http-equiv=refresh]").length,
		Overflows: document.documentElement.scrollWidth > innerWidth,
	}), 500);
	document.readyState === "complete" ? describe() : addEventListener("load", describe);
})`

// renderInBrowser opens a file in Chromium, which it drives over the DevTools pipe.
func renderInBrowser(t *testing.T, path string) rendered {
	t.Helper()
	if _, err := exec.LookPath("chromium"); err != nil {
		testenv.Missing(t, "%v", err)
	}
	theirIn, commands, err1 := os.Pipe()
	replies, theirOut, err2 := os.Pipe()
	// No name resolves, so the browser's own services reach nothing.
	browser := exec.Command("chromium", "--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe", "--disable-background-networking",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+t.TempDir(), "about:blank")
	browser.ExtraFiles = []*os.File{theirIn, theirOut}
	if err := errors.Join(err1, err2, browser.Start(), theirIn.Close(), theirOut.Close()); err != nil {
		t.Fatal(err)
	}
	// The browser exits when its pipe closes.
	defer func() { _, _, _ = commands.Close(), browser.Wait(), replies.Close() }()

	var result struct {
		TargetID, SessionID string
		Result              struct{ Value rendered }
	}
	id, incoming := 0, bufio.NewReader(replies)
	send := func(method string, params map[string]any) {
		id++
		command := map[string]any{"id": id, "method": method, "params": params}
		if result.SessionID != "" {
			command["sessionId"] = result.SessionID
		}
		encoded, _ := json.Marshal(command)
		_, _ = commands.Write(append(encoded, 0))
		for {
			message, err := incoming.ReadBytes(0)
			var reply struct {
				ID            int
				Result, Error json.RawMessage
			}
			if err != nil || json.Unmarshal(message[:len(message)-1], &reply) != nil || reply.Error != nil {
				t.Fatalf("%s: %v %s", method, err, message)
			}
			if reply.ID == id {
				_ = json.Unmarshal(reply.Result, &result)
				return
			}
		}
	}
	send("Target.createTarget", map[string]any{"url": "about:blank"})
	send("Target.attachToTarget", map[string]any{"targetId": result.TargetID, "flatten": true})
	send("Page.navigate", map[string]any{"url": "file://" + path})
	send("Runtime.evaluate", map[string]any{"expression": describePage, "awaitPromise": true, "returnByValue": true})
	return result.Result.Value
}
