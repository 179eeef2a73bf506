package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/watch"
	"github.com/cordon/cordon/runtime"
)

var moduleLeaseCases = []contractCase{
	{"FreshInstances", inModuleLease(moduleFresh)},
	{"OwnNetwork", inModuleLease(moduleLeaseNetwork)},
	{"OutlastsAStalledRequest", inModuleLease(stalledRequest)},
	{"OutlastsFailures", inModuleLease(func(s *suite) { moduleTrap(s); moduleLimits(s); moduleTimeout(s); moduleCommand(s) })},
	{"Cancellation", inModuleLease(func(s *suite) { moduleLeaseInterrupted(s, false) })},
	{"Close", inModuleLease(func(s *suite) { moduleLeaseInterrupted(s, true) })},
}

var leaseCases = []contractCase{
	{"StateLasts", inLease(stateLasts)},
	{"TwoShareNothing", twoLeasesShareNothing},
	{"NothingElseCarriesOver", inLease(nothingElseCarriesOver)},
	{"OwnStreams", inLease(func(s *suite) { dialogue(s); bytesPassUnchanged(s); dialogue(s); streamsAndExitCode(s) })},
	{"OwnNetwork", inLease(leaseNetwork)},
	{"ConnectionsAreGivenBack", inLease(connectionsAreGivenBack)},
	{"PlantedLinksAreNotFollowed", inLease(plantedLinks)},
	{"OutlastsLimits", inLease(outlastsLimits)},
	{"DiskDoesNotGrow", inLease(diskDoesNotGrow)},
	{"OneAtATime", inLease(oneAtATime)},
	{"Misfits", inLease(misfits)},
	{"Cancellation", inLease(leaseCancellation)},
}

var traceCases = []contractCase{
	{"Close", func(s *suite) {
		leavesNothing(s, func(s *suite) error { return errors.Join(s.lease.Close(), s.lease.Close()) })
	}},
	{"ClosingTheTier", func(s *suite) { leavesNothing(s, func(s *suite) error { return s.sandbox.Close() }) }},
}

// leased returns a view whose jobs all go to one new lease, for jobs like this one.
func (s *suite) leased(like *runtime.Job) *suite {
	s.Helper()
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel() // It bounds only the wait.
	lease, err := s.sandbox.Acquire(ctx, like)
	if err != nil {
		s.Fatalf("Acquire: %v", err)
	}
	s.Cleanup(func() { _ = lease.Close() })
	view := *s
	view.lease = lease
	return &view
}

func inLease(run func(*suite)) func(*suite) {
	return func(s *suite) { run(s.leased(s.shell(""))) }
}

func inModuleLease(run func(*suite)) func(*suite) {
	return func(s *suite) { run(s.leased(s.tool("echo", ""))) }
}

func (s *suite) expectEnded(job *runtime.Job) {
	s.Helper()
	if result, err := s.lease.Execute(s.Context(), job); !errors.Is(err, runtime.ErrLeaseEnded) {
		s.Errorf("Execute = %+v, %v; want ErrLeaseEnded", result, err)
	}
}

func moduleLeaseNetwork(s *suite) {
	first, second := s.newAPI(), s.newAPI()
	fetch := func(from, granted *api) string {
		call := s.tool("fetch", "GET "+from.URL)
		if granted != nil {
			s.grant(call, granted)
		}
		return s.replyText(call)
	}
	s.contains("the answer", fetch(first, first), "200granted ")
	s.contains("without a grant, the answer", fetch(first, nil), "no network grant")
	fetch(first, second)
	s.contains("the answer", fetch(second, second), "200granted ")
	s.equal("requests that reached the first API", first.requests.Load(), int32(1))
}

func stalledRequest(s *suite) {
	a := s.newAPI()
	call := s.tool("fetch", "GET "+a.URL+"/stall")
	call.Limits.Timeout = time.Second
	s.grant(call, a)
	s.moduleFails(call, runtime.ErrTimeout, "limits.timeout")
	s.equal("the next text", s.replyText(s.tool("echo", "fine")), "fine")
}

func moduleLeaseInterrupted(s *suite, byClose bool) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	call := s.replay("P0\x000\x00running")
	call.Args = []byte(`{"replay": "", "spin": ""}`)
	call.Progress = func(int64, int64, string) {
		if byClose {
			go s.lease.Close()
		} else {
			cancel()
		}
	}
	if _, err := s.lease.Execute(ctx, call); !errors.Is(err, context.Canceled) && (!byClose || !errors.Is(err, runtime.ErrLeaseEnded)) {
		s.Errorf("the error is %v", err)
	}
	s.expectEnded(s.tool("echo", ""))
	s.equal("closing again", s.lease.Close(), nil)
}

func stateLasts(s *suite) {
	s.output(s.code("sh", "echo one >/work/a; echo two >/tmp/b"))
	s.equal("stdout", s.output(s.shell("cat a /tmp/b; echo three >>a")), "one\ntwo\n")
	s.equal("stdout", s.output(s.code("sh", "cat a")), "one\nthree\n")
	if s.Python {
		s.output(s.code("python", `open("shared.py", "w").write("value = 42")`))
		s.equal("stdout", s.output(s.code("python", "import shared; print(shared.value)")), "42\n")
	}
}

func twoLeasesShareNothing(s *suite) {
	one, other := s.leased(s.shell("")), s.leased(s.shell(""))
	one.output(s.shell("touch /work/mark-1 /tmp/mark-1 /dev/shm/mark-1"))
	other.output(s.shell("touch /work/mark-2"))
	const look = "find /work /tmp /dev/shm -name 'mark-*'"
	s.equal("the first lease's files", one.output(s.shell(look)), "/work/mark-1\n/tmp/mark-1\n/dev/shm/mark-1\n")
	s.equal("the second lease's files", other.output(s.shell(look)), "/work/mark-2\n")
	_ = one.lease.Close()
	s.equal("a later lease's files", s.output(s.shell(look)), "")
}

func nothingElseCarriesOver(s *suite) {
	marker := "marker" + runtime.NewID()
	first := s.code("sh", fmt.Sprintf(`cat /in/same /in/deep/%s; echo $SECRET >&2; setsid sh -c "sleep 3600; : $SECRET" &
		mkdir -p /out/a/b; echo x >/out/a/b/$SECRET; ln -s /work /out/link; touch /work/kept; chmod 500 /out/a/b /out/a /out`, marker))
	first.Command.Env = []string{"SECRET=" + marker}
	first.Files = []runtime.File{{Name: "same", Data: []byte("old ")}, {Name: "deep/" + marker, Data: []byte(marker)}}
	first.Stdin = &runtime.File{Data: []byte(strings.Repeat(marker, 1<<15))} // It is never read.
	earlier := s.run(first)
	s.equal("the first stdout", string(earlier.Stdout), "old "+marker)
	s.equal("the first files", len(earlier.Files), 1)

	second := s.shell("cat - /in/same; find /in /out /work; echo y >/out/new; exec >&2; env; " + everyProcess)
	second.Files = []runtime.File{{Name: "same", Data: []byte("a new one\n")}}
	later := s.run(second)
	s.equal("the second stdout", string(later.Stdout), "a new one\n/in\n/in/same\n/out\n/work\n/work/kept\n")
	s.sameValue("the second files", byName(s, later.Files), map[string]string{"new": "y\n"})
	s.contains("the processes", string(later.Stderr), "/bin/sh -c cat")
	if strings.Contains(string(later.Stderr), marker) {
		s.Errorf("a variable or a process is left:\n%s", later.Stderr)
	}
	s.equal("the third stdout", s.output(s.shell("find /in /out")), "/in\n/out\n")
}

func leaseNetwork(s *suite) {
	if !s.Python {
		s.Skip("the image has no curl")
	}
	first, second := s.newAPI(), s.newAPI()
	call := s.shell(fmt.Sprintf(`curl -sS %s; echo $HTTPS_PROXY >proxy; cp $SSL_CERT_FILE ca.pem; echo $API_TOKEN`, first.URL))
	s.grant(call, first)
	s.contains("stdout", s.output(call), "granted ", "placeholder")

	again := fmt.Sprintf(`curl -s -m 60 -x "$(cat proxy)" --cacert ca.pem %s; echo "old proxy $?"; `, first.URL)
	s.equal("without a grant, stdout", s.output(s.shell(again+`env | grep -i 'proxy\|token'; find /tmp -name ca.pem`)), "old proxy 7\n")

	call = s.shell(again + fmt.Sprintf(`curl -s -o /dev/null -w 'first %%{http_code}\n' %s; curl -sS %s`, first.URL, second.URL))
	s.grant(call, second)
	s.contains("with another grant, stdout", s.output(call), "first 403", "granted ")
	s.equal("requests that reached the first API", first.requests.Load(), int32(1))
}

// connectionsAreGivenBack ends one execution with more connections open than the channel carries at once.
func connectionsAreGivenBack(s *suite) {
	if !s.Python {
		s.Skip("the image has no Python")
	}
	const count = channel.MaxConnections + 20
	a := s.newAPI()
	for _, then := range []string{
		"print(len(held))",
		`for c in held: c.sendall(b"GET http://ungranted.test/ HTTP/1.0\r\n\r\n")
print(sum(b" 403 " in c.makefile("rb").read() for c in held))`,
	} {
		call := s.code("python", fmt.Sprintf(`import os, socket
held = [socket.create_connection(("127.0.0.1", int(os.environ["CORDON_PROXY_PORT"]))) for _ in range(%d)]
%s`, count, then))
		s.grant(call, a)
		s.equal("stdout", s.output(call), fmt.Sprintln(count))
	}
}

// plantedLinks points the files that the agent writes at others. In a VM the agent is root.
func plantedLinks(s *suite) {
	a := s.newAPI()
	for _, plant := range []string{
		"ln -s /etc/passwd /work/main.sh; ln -s /work/target/ca.pem /tmp/.cordon/ca.pem",
		"mkfifo /work/main.sh || mkdir /work/main.sh; rm -r /tmp/.cordon; ln -s /work/target /tmp/.cordon",
	} {
		before := s.output(s.shell("mkdir -p target; " + plant + "; cat /etc/passwd"))
		call := s.code("sh", "cat /etc/passwd; find target -mindepth 1")
		s.grant(call, a)
		s.equal("stdout", s.output(call), before)
	}
}

func outlastsLimits(s *suite) {
	s.output(s.shell("echo kept >file"))
	missingProgram(s)
	timeout(s)
	s.equal("after a time-out, stdout", s.output(s.shell("cat file")), "kept\n")
	// Under gVisor the whole sandbox may go.
	if s.sandbox.Tier() != runtime.GVisor {
		memoryBomb(s)
		result := s.run(s.shell("cat file; exit 1"))
		s.equal("after running out of memory, stdout", string(result.Stdout), "kept\n")
		s.equal("killed", result.Killed, runtime.Kill(""))
	}
}

func diskDoesNotGrow(s *suite) {
	fill := func(name string) int {
		return s.run(s.shell(fmt.Sprintf("head -c %d /dev/zero >%s", s.Limits.Disk*2/3, name))).ExitCode
	}
	s.equal("the first file's exit code", fill("a"), 0)
	s.equal("the second file's exit code", fill("b"), 1)
	s.output(s.shell("rm a b"))
	s.equal("the third file's exit code", fill("c"), 0)
}

func oneAtATime(s *suite) {
	var calls sync.WaitGroup
	for range 3 {
		calls.Go(func() {
			if _, err := s.lease.Execute(s.Context(), s.shell("echo in >>log; sleep 0.2; echo out >>log")); err != nil {
				s.Error(err)
			}
		})
	}
	calls.Wait()
	s.equal("the log", s.output(s.shell("cat log")), strings.Repeat("in\nout\n", 3))
}

func misfits(s *suite) {
	s.output(s.shell("true"))
	for name, change := range map[string]func(*runtime.Job){
		"another image":  func(j *runtime.Job) { j.Command.Image = "another" },
		"a mount":        func(j *runtime.Job) { j.Mounts = []runtime.Mount{{Source: s.TempDir(), Target: "/mnt/0"}} },
		"a module":       func(j *runtime.Job) { *j = *s.tool("echo", "") },
		"more memory":    func(j *runtime.Job) { j.Limits.Memory++ },
		"more disk":      func(j *runtime.Job) { j.Limits.Disk++ },
		"more processes": func(j *runtime.Job) { j.Limits.Processes++ },
		"a watched command": func(j *runtime.Job) {
			j.Command.Language, j.Command.Source = watch.Language, `{"argv": ["true"], "dir": "/work"}`
		},
	} {
		job := s.shell("true")
		change(job)
		if _, err := s.lease.Execute(s.Context(), job); !errors.Is(err, runtime.ErrInvalidInput) {
			s.Errorf("%s: the error is %v", name, err)
		}
	}
	s.stillServes()
	if _, err := s.leased(s.tool("echo", "")).try(s.shell("true")); !errors.Is(err, runtime.ErrInvalidInput) {
		s.Errorf("a command in a lease for modules: the error is %v", err)
	}
}

func leaseCancellation(s *suite) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	_, hear, done := s.converse(ctx, s.shell("echo started; sleep 3600"))
	s.expectLine(hear, "started")
	cancel()
	if end := <-done; !errors.Is(end.err, context.Canceled) {
		s.Errorf("Execute = %+v, %v; want context.Canceled", end.result, end.err)
	}
	s.expectEnded(s.shell("true"))
}

// leavesNothing ends a lease that is idle, and one with an execution under way.
func leavesNothing(s *suite, end func(*suite) error) {
	var traces func() []string
	s.sandbox, traces = s.Another(s.T)
	idle, busy := s.leased(s.shell("")), s.leased(s.shell(""))
	call := s.shell("sleep 3600 & cp /in/a /work")
	call.Files = []runtime.File{{Name: "a"}}
	idle.output(call)
	_, hear, done := busy.converse(s.Context(), s.shell("echo started; sleep 3600"))
	s.expectLine(hear, "started")
	if len(traces()) == 0 {
		s.Fatal("two open leases show no trace on the host")
	}
	if err := errors.Join(end(idle), end(busy)); err != nil {
		s.Error(err)
	}
	if end := <-done; !errors.Is(end.err, runtime.ErrLeaseEnded) {
		s.Errorf("the execution under way returned %+v, %v", end.result, end.err)
	}
	idle.expectEnded(s.shell("true"))
	for deadline := time.Now().Add(time.Minute); len(traces()) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("left on the host:\n%s", strings.Join(traces(), "\n"))
		}
	}
}
