package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cordon/cordon/internal/tomlfile"
	"github.com/cordon/cordon/runtime"
)

// Sessions bounds the sessions of run_code. A zero field takes the default in its comment.
type Sessions struct {
	// Count (8) is how many one principal may have.
	Count int `toml:"count"`
	// Idle (30 minutes) is how long one lasts without a call, and Age (12 hours) how long at all.
	Idle tomlfile.Duration `toml:"idle"`
	Age  tomlfile.Duration `toml:"age"`
}

func (s Sessions) orDefaults() Sessions {
	s.Count, s.Idle.Duration, s.Age.Duration = cmp.Or(s.Count, 8), cmp.Or(s.Idle.Duration, 30*time.Minute), cmp.Or(s.Age.Duration, 12*time.Hour)
	return s
}

const (
	// newSession is the argument that starts one.
	newSession = "new"
	// maxWaiting bounds the calls that one session has under way or waiting.
	maxWaiting = 32
	// maxRemembered is the number of a principal's ended sessions of which an error can say why they ended.
	maxRemembered = 1000
)

// SessionName returns the start of a session's id, by which the audit log knows it. The rest is the secret.
func SessionName(id string) string {
	name, _, _ := strings.Cut(id, "-")
	return name
}

// sessions holds the leases that run_code keeps between calls.
type sessions struct {
	Sessions
	mu sync.Mutex
	// of holds each principal's sessions, oldest first.
	of map[string][]*session
}

// session is guarded by the lock of its sessions.
type session struct {
	id, image string
	// hold is nil until admission has let the session in.
	hold *runtime.Hold
	// calls counts those under way or waiting.
	calls     int
	idle, age *time.Timer
	// ended says why, once it has.
	ended string
}

func (s *session) gone() error {
	return runtime.Errorf(runtime.ErrInvalidInput, "the session has ended, since %s. Its variables and files are gone: start another with session %q", s.ended, newSession)
}

// start counts a new session, with one call in it.
func (all *sessions) start(principal, image string) (*session, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	own, live := all.of[principal], 0
	for _, s := range own {
		if s.ended == "" {
			live++
		}
	}
	if live >= all.Count {
		return nil, runtime.Errorf(runtime.ErrLimitExceeded,
			"this caller has %d sessions, which is the most: end one with end_session, run without a session, or raise sessions.count", live)
	}
	if len(own)-live > maxRemembered {
		oldest := slices.IndexFunc(own, func(s *session) bool { return s.ended != "" })
		own = slices.Delete(own, oldest, oldest+1)
	}
	s := &session{id: runtime.NewID()[:10] + "-" + runtime.NewID(), image: image, calls: 1}
	s.age = time.AfterFunc(all.Age.Duration, func() { all.end(s, fmt.Sprintf("it reached the age of %s (sessions.age)", all.Age)) })
	all.of[principal] = append(own, s)
	return s, nil
}

// enter counts a call into a principal's session. To any other principal it does not exist.
func (all *sessions) enter(principal, id string) (*session, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	at := slices.IndexFunc(all.of[principal], func(s *session) bool { return s.id == id })
	if at < 0 {
		return nil, runtime.Errorf(runtime.ErrInvalidInput,
			"this caller has no session %.60q. If it had, that ended when Cordon stopped: start one with session %q", id, newSession)
	}
	s := all.of[principal][at]
	switch {
	case s.ended != "":
		return s, s.gone()
	case s.calls >= maxWaiting:
		return s, runtime.Errorf(runtime.ErrBusy, "the session runs one call at a time, and has %d waiting, which is the most: try again shortly", maxWaiting)
	}
	if s.calls++; s.idle != nil {
		s.idle.Stop()
		s.idle = nil
	}
	return s, nil
}

// leave counts a call out. It returns the error for a session that has ended.
func (all *sessions) leave(s *session) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s.calls--; s.ended != "" {
		return s.gone()
	}
	if s.calls == 0 {
		var timer *time.Timer
		timer = time.AfterFunc(all.Idle.Duration, func() {
			// A call may have come just as the timer fired.
			all.endIf(s, fmt.Sprintf("it had no call for %s (sessions.idle)", all.Idle), func() bool { return s.idle == timer })
		})
		s.idle = timer
	}
	return nil
}

func (all *sessions) end(s *session, why string) { all.endIf(s, why, func() bool { return true }) }

// endIf destroys a session's VM, and with it any call under way. The first reason stays.
func (all *sessions) endIf(s *session, why string, due func() bool) {
	all.mu.Lock()
	if s.ended != "" || !due() {
		all.mu.Unlock()
		return
	}
	s.ended = why
	if s.age.Stop(); s.idle != nil {
		s.idle.Stop()
	}
	hold := s.hold
	s.hold = nil
	all.mu.Unlock()
	if hold != nil {
		hold.Close()
	}
}

// EndSessions ends those of one principal. why completes "the session has ended, since". Closing the
// dispatcher destroys the VMs of all.
func (t *Toolbox) EndSessions(principal, why string) {
	t.sessions.mu.Lock()
	own := slices.Clone(t.sessions.of[principal])
	t.sessions.mu.Unlock()
	for _, s := range own {
		t.sessions.end(s, why)
	}
}

// execute runs a job in the session, which waits for admission first if it is new.
func (all *sessions) execute(ctx context.Context, dispatcher *runtime.Dispatcher, s *session, job *runtime.Job, first bool) (_ *runtime.Result, err error) {
	var hold *runtime.Hold
	if first {
		lasting := *job
		lasting.Lasting = true
		if hold, err = dispatcher.Acquire(ctx, &lasting); err != nil {
			return nil, err
		}
	}
	all.mu.Lock()
	if first && s.ended == "" {
		s.hold = hold
	} else if first {
		defer hold.Close()
	}
	current := s.hold
	all.mu.Unlock()
	if current == nil {
		return nil, runtime.ErrLeaseEnded
	}
	return current.Execute(ctx, job)
}

// runInSession is the run of a call that starts or continues one.
func runInSession(ctx context.Context, in *invocation, job *runtime.Job) (*Reply, error) {
	all, dispatcher, id := &in.box.sessions, in.box.options.Dispatcher, strings.TrimSpace(in.values.Text("session"))
	first := strings.EqualFold(id, newSession)
	var s *session
	var err error
	if first {
		s, err = all.start(in.Caller.Principal, job.Command.Image)
	} else {
		s, err = all.enter(in.Caller.Principal, id)
	}
	if s != nil {
		if job.Session = SessionName(s.id); !in.sets("image") {
			job.Command.Image = s.image
		}
	}
	if err != nil {
		return nil, dispatcher.Refuse(ctx, job.Call, err)
	}
	result, err := all.execute(ctx, dispatcher, s, job, first)
	switch {
	case errors.Is(err, runtime.ErrLeaseEnded), err == nil && result.Destroyed:
		all.end(s, "its VM stopped, or did not answer in time")
	case first && (err != nil || ctx.Err() != nil):
		all.end(s, "its first call failed") // Nobody has its id.
	case err == nil && in.sets("end_session"): // A call that has no result may have been the one to save the work.
		all.end(s, "a call ended it with end_session")
	}
	gone := all.leave(s)
	switch {
	case errors.Is(err, runtime.ErrLeaseEnded) && !first:
		return nil, dispatcher.Refuse(ctx, job.Call, runtime.AsError(gone).Because(err))
	case err != nil:
		return nil, dispatcher.Refuse(ctx, job.Call, err)
	case result.Destroyed:
		result.Warnings = append(result.Warnings, gone.Error())
	}
	reply, err := in.reply(ctx, job, result)
	if err == nil && gone == nil {
		reply.Session = s.id
	}
	return reply, err
}
