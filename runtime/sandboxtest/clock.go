package sandboxtest

import (
	"context"
	"net/http"
	"time"

	"github.com/cordon/cordon/runtime"
)

// shortLimit is the time limit of the jobs here, which each run well past it.
const shortLimit = 300 * time.Millisecond

// withClock gives a job a short limit, on a clock that stands still until resume.
func withClock(call *runtime.Job) (resume func()) {
	call.Clock, call.Limits.Timeout = new(runtime.Clock), shortLimit
	return call.Clock.Stop()
}

// slowNetwork answers each request after the time limit, as it does when a person takes their time.
type slowNetwork struct{ runtime.Network }

func (n slowNetwork) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), 3*shortLimit)
	defer cancel()
	<-ctx.Done()
	return n.Network.RoundTrip(request)
}

func moduleStoppedClock(s *suite) {
	a := s.newAPI()
	call := s.tool("fetch", "GET "+a.URL)
	s.grant(call, a)
	call.Network = slowNetwork{call.Network}
	withClock(call)
	s.contains("the answer", s.replyText(call), "200granted ")

	call = s.tool("spin", "")
	withClock(call)()
	s.moduleFails(call, runtime.ErrTimeout, "300ms", "limits.timeout")
}

// outlastStop runs a script that prints "late" after the time limit, and then hangs. Its clock goes on at that word.
func (s *suite) outlastStop(call *runtime.Job) {
	s.Helper()
	resume := withClock(call)
	call.Echo = func(runtime.Stream, string) {
		resume()
		resume = func() {}
	}
	result := s.run(call)
	s.equal("stdout", string(result.Stdout), "late\n")
	s.equal("the limit that ended it", result.Killed, runtime.KilledTimeout)
	s.equal("the whole sandbox was destroyed", result.Destroyed, false)
}

const lateScript = "sleep 1; echo late; sleep 600"

func commandStoppedClock(s *suite) { s.outlastStop(s.shell(lateScript)) }

func sessionStoppedClock(s *suite) {
	s.cell("sh", "export KEPT=yes", "")
	s.outlastStop(s.code("sh", lateScript))
	s.equal("the next cell's output", s.cell("sh", "sleep 0.5; echo $KEPT", ""), "yes\n")
}
