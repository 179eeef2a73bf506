package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cordon/cordon/internal/cordontest"
	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/toolbox"
)

func startSession(t *testing.T, client *mcp.ClientSession, language, source string, more ...any) string {
	t.Helper()
	reply, _ := runCode(t, client, language, source, append(more, "session", "new")...)
	if ranIn(t, runtime.MicroVM, reply).Session == "" {
		t.Fatal(encode(reply))
	}
	return reply.Session
}

func TestASessionIsItsPrincipals(t *testing.T) {
	u := withTiers(t, "", runtime.MicroVM)
	team(u, ownTiers+"roots = ['DIR']\ntools.run_code.limits.input = '8B'\nsessions.count = 2\nserver.concurrency = 1\nserver.memory = '16GiB'")
	url := urlOf(t, u.Command("serve", "--http", "0"))
	ana, ben := signIn(t, url, anaToken, sessionless), signIn(t, url, benToken, withSessions)
	id := startSession(t, ana, "python", "x = 40")

	reply, _ := runCode(t, ben, "python", "x", "session", id)
	failedWith(t, runtime.ErrInvalidInput, "this caller has no session", reply)
	reply, _ = runCode(t, ana, "python", "x", "session", toolbox.SessionName(id))
	failedWith(t, runtime.ErrInvalidInput, "this caller has no session", reply)
	for _, version := range []string{"2025-03-26", withSessions} {
		reply, result := runCode(t, signIn(t, url, anaToken, version), "python", "x += 1; x", "session", id)
		expectParts(t, encode(result.Content), `value:\n`+reply.Expression(), "session: "+id)
	}

	// The tier has one slot, which the idle session does not hold.
	second := startSession(t, ana, "sh", "true")
	reply, _ = runCode(t, ana, "sh", "true", "session", "new")
	failedWith(t, runtime.ErrLimitExceeded, "2 sessions, which is the most: end one with end_session, run without a session, or raise sessions.count", reply)
	startSession(t, ben, "sh", "true")
	reply, _ = runCode(t, ana, "cobol", "", "session", id, "end_session", true)
	failedWith(t, runtime.ErrInvalidInput, "language", reply)

	reply, _ = runCode(t, ana, "sh", "", "session", id, "end_session", true, "files", []string{u.Write("a", "large"), u.Write("b", "large")})
	failedWith(t, runtime.ErrLimitExceeded, "limits.input", reply)

	reply, _ = runCode(t, ana, "python", "x", "session", id, "end_session", true)
	if reply.Expression() != "42" || reply.Session != "" {
		t.Error(encode(reply))
	}
	reply, _ = runCode(t, ana, "python", "x", "session", id)
	failedWith(t, runtime.ErrInvalidInput, "since a call ended it with end_session", reply)
	if third := startSession(t, ana, "sh", "true"); third == id || third == second {
		t.Errorf("%s is given out twice", third)
	}

	if got := outcomes(t, u, "--session", id); got != "ok ok ok limit_exceeded ok invalid_input" {
		t.Errorf("the session's lines have the outcomes %q", got)
	}
	_, secret, _ := strings.Cut(id, "-")
	mustLack(t, u.Run("audit", "--json").OK(), secret)
}

func TestAnIdleSessionHoldsItsMemory(t *testing.T) {
	u := withTiers(t, "server.memory = '4GiB'", runtime.MicroVM)
	client := u.Connect(nil, "serve")
	id := startSession(t, client, "sh", "true")
	reply, _ := runCode(t, client, "sh", "true", "session", "new")
	failedWith(t, runtime.ErrBusy, "end a session, or raise server.memory", reply)
	runCode(t, client, "sh", "", "session", id, "end_session", true)
	startSession(t, client, "sh", "true")
}

func TestOutputStreamsAndACancelledCallKeepsItsSession(t *testing.T) {
	u := withTiers(t, "", runtime.MicroVM)
	api := newLoopback(t, u, echoingAPI)
	u.Configure(fmt.Sprintf("%s%s[[tools.run_code.grants]]\nhost = %q\npaths = ['/**']\nsecret = 'api'", ownTiers, api.settings, api.URL))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var mu sync.Mutex
	var heard string
	client := u.Connect(&mcp.ClientOptions{ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) {
		mu.Lock()
		defer mu.Unlock()
		if heard += strings.TrimPrefix(r.Params.Message, "started"); strings.HasSuffix(heard, "last\n") {
			cancel()
		}
	}}, "serve")
	id := startSession(t, client, "python", "import time")

	// The code has come by the secret, and prints it a letter at a time.
	params := &mcp.CallToolParams{Name: "run_code", Arguments: map[string]any{"language": "python", "session": id, "code": fmt.Sprintf(`kept = 1
for letter in "é %s\n": print(letter, end=""); time.sleep(0.02)
time.sleep(6)
print("last")
time.sleep(3600)`, api.token)}}
	params.SetProgressToken("p")
	if _, err := client.CallTool(ctx, params); ctx.Err() == nil {
		t.Fatal(err)
	}
	reply, _ := runCode(t, client, "python", fmt.Sprintf("kept, %q", api.token), "session", id)
	stars := strings.Repeat("*", len(api.token))
	mu.Lock()
	defer mu.Unlock()
	if heard != "é "+stars+"\nlast\n" || reply.Expression() != "(1, '"+stars+"')" {
		t.Errorf("the client heard %q, and then got %s", heard, encode(reply))
	}
	if got := outcomes(t, u, "--session", id); got != "ok cancelled ok" {
		t.Errorf("the outcomes are %q", got)
	}
}

func TestCallsThatAreSentTogetherRunInOrder(t *testing.T) {
	command := withTiers(t, "", runtime.MicroVM).Command("serve")
	in, _ := command.StdinPipe()
	out, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = in.Close(), command.Wait() }()
	call := func(id int, session, code string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"run_code","arguments":%s}}`+"\n",
			id, encode(map[string]string{"language": "python", "session": session, "code": code}))
	}
	answers := bufio.NewScanner(out)
	answer := func(id int) string {
		for answers.Scan() {
			if strings.Contains(answers.Text(), fmt.Sprintf(`"id":%d,`, id)) {
				return answers.Text()
			}
		}
		t.Fatalf("no answer to %d", id)
		return ""
	}
	_, _ = io.WriteString(in, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`+"\n"+call(1, "new", "seen = []"))
	_, rest, _ := strings.Cut(answer(1), `"session":"`)
	session, _, _ := strings.Cut(rest, `"`)
	var all string
	for id := 2; id < 50; id++ {
		// A long message takes longer on its way to the session.
		all += call(id, session, fmt.Sprintf("seen.append(%d) #%s", id, strings.Repeat("x", (id+1)%2*100_000)))
	}
	go func() { _, _ = io.WriteString(in, all+call(50, session, "seen == list(range(2, 50)) or seen")) }()
	expectParts(t, answer(50), `"value":"True"`)
}

func TestExecPrintsOutputAsItComes(t *testing.T) {
	u := withTiers(t, "", runtime.MicroVM)
	command := u.Command("exec", u.Write("ask.py", "print('name?')\nprint('hello', input(), end='')\n6 * 7"))
	var stderr strings.Builder
	command.Stderr = &stderr
	in, _ := command.StdinPipe()
	out, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(out)
	question, _ := lines.ReadString('\n')
	_, _ = io.WriteString(in, "Ada\n")
	rest, _ := io.ReadAll(lines)
	if err := command.Wait(); err != nil || question+string(rest) != "name?\nhello Ada" || stderr.String() != "cordon: value: 42\n" {
		t.Errorf("%v: %q, %q and %q", err, question, rest, stderr.String())
	}

	command = u.Command("exec", u.Write("endless.sh", "while :; do echo more; sleep 0.1; done"))
	out, _ = command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = out.Read(make([]byte, 1))
	_ = out.Close()
	if _ = command.Wait(); command.ProcessState.ExitCode() != 141 || outcomes(t, u) != "ok cancelled" {
		t.Errorf("when its reader has gone: %v, with the outcomes %q", command.ProcessState, outcomes(t, u))
	}
}

func TestTheOfficialClientsAnalyseAWorkbook(t *testing.T) {
	for name, args := range map[string][]string{
		"Python":     {"python/bin/python", "-c", clientSource(t, "analysis.py")},
		"TypeScript": {"node/bin/node", "--input-type=module", "-e", clientSource(t, "analysis.mjs"), "--"},
	} {
		t.Run(name, func(t *testing.T) {
			u := withTiers(t, "", runtime.MicroVM)
			u.Configure(ownTiers + "limits.timeout = '10m'\ntools.run_code.grants = [{ preset = 'pypi' }]\n" + newRegistry(t, u, "").settings)
			u.Run("exec", "--out-dir", "data", u.Write("make.py", `import openpyxl
book = openpyxl.Workbook()
for row in [("Port", "Month", "Tonnes"), (" Leith", "Jan", 4), ("leith", "Feb", "6"), ("青岛", "Jan", 9), ("青岛", "Jan", 1), ("青岛", "Feb", "n/a")]:
    book.active.append(row)
book.save("/out/cargo.xlsx")`)).OK()
			output := runClient(t, u, args[0], append(args[1:], clientSource(t, "analysis.json"), cordontest.Binary(t), "serve", "--root", u.Dir+"/data")...)
			expectParts(t, output, "| Port | Feb | Jan |", "| Leith | 6 | 4 |", "| 青岛 | 0 | 10 |")
		})
	}
}
