package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cordon/cordon/runtime"
)

var sessionCases = []contractCase{
	{"StateLasts", inSession(sessionStateLasts)},
	{"Shell", inSession(sessionShell)},
	{"Files", inSession(sessionFiles)},
	{"BackgroundOutput", inSession(backgroundOutput)},
	{"Interrupts", inSession(sessionInterrupts)},
	{"Cancellation", inSession(sessionCancellation)},
	{"StoppedClock", inSession(sessionStoppedClock)},
	{"Restarts", inSession(sessionRestarts)},
	{"NetworkOnlyInCalls", inSession(sessionNetwork)},
	{"PythonNotebook", inSession(func(s *suite) { s.all(pythonNotebookCases); savesTheLatestFigure(s) })},
	{"NodeNotebook", inSession(func(s *suite) { s.all(nodeNotebookCases) })},
	{"ShareNothing", sessionsShareNothing},
}

func (s *suite) all(cases []contractCase) {
	for _, c := range cases {
		c.run(s)
	}
}

// inNewSession returns a view whose code is the cells of one session.
func (s *suite) inNewSession() *suite {
	view := *s
	view.session = "contract"
	return view.leased(view.code("sh", ""))
}

func inSession(run func(*suite)) func(*suite) { return func(s *suite) { run(s.inNewSession()) } }

func (s *suite) cell(language, source, stdin string) string {
	s.Helper()
	call := s.code(language, source)
	if stdin != "" {
		call.Stdin = &runtime.File{Data: []byte(stdin)}
	}
	return s.output(call)
}

func sessionStateLasts(s *suite) {
	s.cell("python", "import os, sys\nos.chdir('/tmp')\ndef twice(x): return 2 * x\nfirst = input()\nopen('/work/shared', 'w').write('py')", "one\nunread\n")
	s.cell("node", "const fs = require('fs'); let n = 20; class Box {}; fs.appendFileSync('shared', ' js ' + fs.readFileSync(0))", "two")
	s.equal("what the shell reads", s.cell("sh", "cat shared -", " three"), "py js two three")
	s.equal("the status of exit", s.run(s.code("python", "exit(3)")).ExitCode, 3)
	s.equal("Python's state", s.value("python", "twice(21), first, os.getcwd(), sys.stdin.read()"), "(42, 'one', '/tmp', '')")
	s.equal("Node's state", s.value("node", "let fs = await import('fs'); for await (const _ of process.stdin) n = 0; [++n, new Box()]"), "[ 21, Box {} ]")
	s.equal("after a caught exit, stdout", s.cell("node", "setTimeout(() => { try { process.exit() } catch {} n = 0 }); await new Promise(() => {})", ""), "")
	s.equal("a name that is declared again", s.value("node", "const fs = n; [fs, setTimeout(() => {})][0]"), "21")
	s.sameValue("a file that is left open", byName(s, s.run(s.code("python", "f = open('/out/open', 'w'); f.write('abc')")).Files), map[string]string{"open": "abc"})
	s.equal("with a forked copy, stdout", s.cell("python", "pid = os.fork()\nif pid: os.wait(); print('parent')", ""), "parent\n")
	s.equal("a pool's results", s.value("python", "import multiprocessing\nwith multiprocessing.Pool(1) as pool: r = pool.map(twice, [1])\nr"), "[2]")
}

func sessionShell(s *suite) {
	for source, status := range map[string]int{
		`set -eu; false; echo unreachable`: 1, `trap 'echo own trap' EXIT; exit 4`: 4, `trap : EXIT`: 0, `(cd /; exit 2)`: 2,
	} {
		mark := runtime.NewID()
		first := fmt.Sprintf("mkdir '/tmp/a %s'; cd '/tmp/a %[1]s'; export MARK='\"$(%[1]s)\"\n'; unset LANG; greet() { echo %[1]s; }; %s", mark, source)
		s.equal(source, s.run(s.code("sh", first)).ExitCode, status)
		s.equal("after "+source, s.cell("sh", `false; echo "$PWD $MARK${LANG-unset} $(greet)"`, ""), fmt.Sprintf("/tmp/a %s \"$(%[1]s)\"\nunset %[1]s\n", mark))
	}
	s.cell("sh", "shopt -s extglob\nkind() { case $1 in +(a)) echo many;; esac; }; python -m venv --without-pip /tmp/v; . /tmp/v/bin/activate", "")
	s.equal("a virtual environment", s.cell("sh", "command -v python; deactivate; command -v python | grep -c /tmp; kind aa", ""), "/tmp/v/bin/python\n0\nmany\n")
	s.cell("sh", `rmdir "$PWD"`, "")
	s.equal("once its folder is gone, the shell's", s.cell("sh", "pwd", ""), "/work\n")
}

func sessionFiles(s *suite) {
	step := func(source string, files ...runtime.File) map[string]string {
		call := s.code("sh", source)
		call.Files = files
		return byName(s, s.run(call).Files)
	}
	s.sameValue("new files", step("cp /in/a /out; echo 1 >/out/b", runtime.File{Name: "a", Data: []byte("old")}), map[string]string{"a": "old", "b": "1\n"})
	s.sameValue("changed files", step("echo 2 >/out/b; cat /in/a /out/a >/out/c"), map[string]string{"b": "2\n", "c": "oldold"})
	s.sameValue("a replaced input", step("cp /in/a /out", runtime.File{Name: "a", Data: []byte("new")}), map[string]string{"a": "new"})

	large := make([]byte, s.Limits.Input*2/3)
	step("true", runtime.File{Name: "one", Data: large})
	step("true", runtime.File{Name: "one", Data: large})
	call := s.code("sh", "true")
	call.Files = []runtime.File{{Name: "two", Data: large}}
	if _, err := s.try(call); !errors.Is(err, runtime.ErrLimitExceeded) || !strings.Contains(err.Error(), "limits.input") {
		s.Errorf("inputs beyond the limit: the error is %v", err)
	}
	s.equal("filling the disk", s.run(s.code("sh", "cat /dev/zero >full")).ExitCode, 1)
	s.equal("on a full disk, Python's value", s.value("python", "1"), "1")
	s.equal("on a full disk, stdout", s.cell("sh", "rm full && echo room >note && cat note", ""), "room\n")
}

func savesTheLatestFigure(s *suite) {
	s.cell("python", "import matplotlib.pyplot as plt\nplt.plot([1]); plt.show()", "")
	s.cell("python", "plt.bar([1], [1]); plt.savefig('bar.png')", "")
	s.equal("the same picture", s.value("python", "plt.savefig('again.png')\nopen('bar.png', 'rb').read() == open('again.png', 'rb').read()"), "True")
}

func backgroundOutput(s *suite) {
	// The process prints far more than a pipe holds, once the call is over.
	s.cell("sh", "mkfifo go; (read <go; sleep 2; seq 100000; touch printed) & echo >go", "")
	var stdout, warnings string
	for deadline := time.Now().Add(3 * time.Minute); !strings.HasSuffix(stdout, "done\n") && time.Now().Before(deadline); {
		time.Sleep(4 * time.Second)
		result := s.run(s.code("sh", "test -e printed && echo done"))
		stdout, warnings = stdout+string(result.Stdout), warnings+strings.Join(result.Warnings, "\n")
	}
	if whole := strings.Count(stdout, "\n") == 100001; !strings.HasSuffix(stdout, "\n100000\ndone\n") || whole == strings.Contains(warnings, "between calls are lost") {
		s.Errorf("%d bytes, ending %q, with the warnings %q", len(stdout), stdout[max(0, len(stdout)-40):], warnings)
	}
}

func sessionInterrupts(s *suite) {
	s.cell("python", "import asyncio, os, subprocess\nkept = 1\nolder = subprocess.Popen(['sleep', '3600'])", "")
	s.cell("node", "let kept = 1; await new Promise((done) => setTimeout(done, 3000))", "")
	s.cell("sh", "sleep 3600 & export OLDER=$!", "")
	for _, c := range [][2]string{
		{"python", "while True: pass"},
		{"python", "await asyncio.sleep(3); kept = 0"},
		{"python", "os.system('sleep 3600'); kept = 0"},
		{"node", "for (;;);"},
		{"node", "await 0; for (;;);"},
		{"node", "await new Promise((done) => setTimeout(done, 20_000)); kept = 0"},
		{"node", "for await (const _ of require('timers/promises').setInterval(20_000)) kept = 0"},
		{"node", "await new Promise(() => {})"},
		{"node", "setTimeout(() => { for (;;); }); await new Promise(() => {})"},
		{"sh", "sleep 3600 & export NEWER=$!; wait"},
		{"sh", "cd /tmp; sleep 3600; cd /"},
		{"sh", `sh -c "trap '' INT; exec sleep 3600"; cd /`},
	} {
		call := s.code(c[0], c[1])
		call.Limits.Timeout = 2 * time.Second
		result := s.run(call)
		s.equal(c[1], result.Killed, runtime.KilledTimeout)
		s.contains("after "+c[1]+", the warnings", strings.Join(result.Warnings, "\n"), "the session goes on with all")
	}
	s.equal("Python's state", s.value("python", "await asyncio.sleep(3)\nkept, older.poll()"), "(1, None)")
	s.equal("Node's state", s.value("node", "await new Promise((done) => setTimeout(done, 12_000)); for (let i = 0; i < 40; i++) Buffer.alloc(1e7); kept"), "1")
	s.equal("the shell's state", s.cell("sh", "kill -0 $OLDER && ! kill -0 $NEWER && pwd", ""), "/tmp\n")
}

func sessionCancellation(s *suite) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	call := s.code("python", "import time\nkept = open('/out/early', 'w').write('abc')\nprint('started')\ntime.sleep(3600)")
	call.Echo = func(runtime.Stream, string) { cancel() }
	for range 2 { // The second is cancelled before it starts.
		if _, err := s.lease.Execute(ctx, call); !errors.Is(err, context.Canceled) || errors.Is(err, runtime.ErrLeaseEnded) {
			s.Errorf("the error is %v", err)
		}
	}
	result := s.run(s.code("python", "kept"))
	s.equal("the next call's output and value", string(result.Stdout)+string(result.Stderr)+string(result.Value), "3")
	s.sameValue("its files", byName(s, result.Files), map[string]string{"early": "abc"})

	// A cell this short has sent its files by the time that its output arrives.
	ctx, cancel = context.WithCancel(s.Context())
	defer cancel()
	call = s.code("python", "print(open('/out/late', 'w').write('d'))")
	call.Echo = func(runtime.Stream, string) { cancel() }
	if _, err := s.lease.Execute(ctx, call); !errors.Is(err, context.Canceled) {
		s.Errorf("the error is %v", err)
	}
	s.sameValue("after a late cancellation, the files", byName(s, s.run(s.code("sh", "")).Files), map[string]string{"late": "d"})
}

func sessionRestarts(s *suite) {
	for _, c := range []struct {
		language, source string
		killed           runtime.Kill
		timeout          time.Duration
	}{
		{"python", "b'x' * (1 << 29)", runtime.KilledMemory, s.Limits.Timeout},
		{"python", "while True:\n  try:\n    while True: pass\n  except BaseException: pass", runtime.KilledTimeout, 2 * time.Second},
		{"node", "process.kill(process.pid, 'SIGKILL')", "", s.Limits.Timeout},
	} {
		s.cell("sh", "echo kept >file", "")
		s.cell(c.language, "lost = 1", "")
		call := s.code(c.language, c.source)
		call.Limits.Timeout = c.timeout
		result := s.run(call)
		s.equal(c.source, result.Killed, c.killed)
		s.contains("the warnings", strings.Join(result.Warnings, "\n"), "session's "+c.language+" was killed", "variables", "files and installed packages stay")
		result = s.run(s.code(c.language, "lost"))
		s.contains("stderr", string(result.Stderr), "lost", "is not defined")
		s.equal("later warnings", len(result.Warnings), 0)
		s.equal("the file", s.cell("sh", "cat file", ""), "kept\n")
	}
}

func sessionNetwork(s *suite) {
	a, other := s.newAPI(), s.newAPI()
	granted := func(to *api, source string) string {
		call := s.code("sh", source)
		s.grant(call, to)
		return s.output(call)
	}
	granted(a, fmt.Sprintf("touch log; (while :; do curl -s -m 60 -o /dev/null -w '%%{http_code}\\n' %s >>log; done) & until grep -q 200 log; do sleep 0.2; done", a.URL))
	reached := a.requests.Load()
	time.Sleep(5 * time.Second)
	s.cell("sh", ": >log; until grep -q 000 log; do sleep 0.2; done", "")
	granted(other, "until grep -q 403 log; do sleep 0.2; done")
	// One request may have left the broker just as the first call ended.
	if now := a.requests.Load(); now > reached+1 {
		s.Errorf("%d requests arrived outside their call", now-reached)
	}
	granted(a, ": >log; until grep -q 200 log; do sleep 0.2; done")
}

func sessionsShareNothing(s *suite) {
	marker := "marker" + runtime.NewID()
	one, other := s.inNewSession(), s.inNewSession()
	first := one.code("sh", fmt.Sprintf(`export MARK=%s; for d in /work /tmp /dev/shm /out; do touch $d/$MARK; done; sh -c "sleep 3600; : $MARK" &`, marker))
	first.Files = []runtime.File{{Name: marker}}
	one.output(first)
	one.cell("python", fmt.Sprintf("import os; os.environ['MARK'] = %s = '%[1]s'", marker), "")
	look := func(s *suite) int {
		seen := s.cell("sh", "env; ls /work /tmp /dev/shm /out /in; "+everyProcess+"true", "") + s.value("python", "import os; (dir(), os.getenv('MARK'))")
		return strings.Count(seen, marker)
	}
	if count := look(one); count < 9 {
		s.Errorf("the session sees %d of its own 9 marks", count)
	}
	s.equal("marks in another session", look(other), 0)
	s.equal("marks in a plain call", look(s), 0)
	const draw = "import random; random.random()"
	s.differ(one.value("python", draw), other.value("python", draw), 1)
	_ = one.lease.Close()
	s.equal("marks in a later session", look(s.inNewSession()), 0)
}
