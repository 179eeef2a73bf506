// Package approval asks a person about the actions that the policy does not simply allow.
//
// A [Desk] opens one [Petition] for each tool call. The petition puts its questions to the call's client,
// or leaves them in a [Tray] if that client cannot ask.
package approval

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cordon/cordon/internal/tomlfile"
	"github.com/cordon/cordon/runtime"
)

// Settings is the [approval] table of the configuration. A zero field takes the default in its comment.
type Settings struct {
	// Timeout (5 minutes) is how long a question waits for its answer.
	Timeout tomlfile.Duration `toml:"timeout"`
	// PerMinute (20) is how many questions one conversation may bring in a minute.
	PerMinute int `toml:"per_minute"`
}

// Options configures a [Desk]. The zero value works.
type Options struct {
	Settings
	// Without a Tray, a client that cannot ask is simply refused.
	Tray Tray
	// Record, when set, hears of each question, and of each answer.
	Record func(Event)
}

// Question is what a person sees.
type Question struct {
	// Text is safe on a terminal, and as Markdown.
	Text string
	// Like, unless it is empty, offers [AcceptedLike]. It holds no untrusted text.
	Like string
}

// Asker puts a question to a person, and withdraws it when ctx ends. Anything but [Accepted] and
// [AcceptedLike] is a no, and so is an error.
type Asker func(ctx context.Context, question Question) (Answer, error)

// Answer is how a question ended, as the audit log says it.
type Answer string

// The answers of an [Asker].
const (
	Accepted     Answer = "accepted"
	AcceptedLike Answer = "accepted_like"
	Declined     Answer = "declined"
)

// The other ends of a question.
const (
	Unanswered Answer = "unanswered"
	ClientLost Answer = "client_lost"
	// Withdrawn means that the sandbox gave up first.
	Withdrawn Answer = "withdrawn"
	// Deferred means that the question has gone into the [Tray], and Redeemed that a yes from there was used.
	Deferred Answer = "deferred"
	Redeemed Answer = "redeemed"
)

// Subject says what a question is about. It holds no query, header, body or argument.
type Subject struct {
	Caller runtime.Caller `json:"caller"`
	CallID string         `json:"call"`
	Tool   string         `json:"tool"`
	// A request has the rest. Secret is the name of its credential.
	Method string `json:"method,omitempty"`
	Host   string `json:"host,omitempty"`
	Path   string `json:"path,omitempty"`
	Secret string `json:"secret,omitempty"`
}

// Event is a question, or with an Answer its end.
type Event struct {
	Subject
	// ID is the same for the same action of the same principal.
	ID     string `json:"id"`
	Reason string `json:"reason"`
	Answer Answer `json:"-"`
}

// likeLasts bounds a yes for the rest of a conversation. Where the protocol has no sessions, that has no end.
const likeLasts = 12 * time.Hour

// Desk holds what the questions of all calls share. It is safe for concurrent use.
type Desk struct {
	options Options

	mu sync.Mutex
	// likes holds each yes that covers more than one action.
	likes map[like]yes
	// asking has a channel for the latest question under way about a like, which closes at its end.
	asking map[like]chan struct{}
	// recent holds the questions of the last minute.
	recent []asked
}

type like struct {
	caller runtime.Caller
	key    string
}

type yes struct {
	question string
	until    time.Time
}

type asked struct {
	like
	at time.Time
}

// New returns a Desk.
func New(options Options) *Desk {
	options.Timeout.Duration, options.PerMinute = cmp.Or(options.Timeout.Duration, 5*time.Minute), cmp.Or(options.PerMinute, 20)
	if options.Record == nil {
		options.Record = func(Event) {}
	}
	return &Desk{options: options, likes: map[like]yes{}, asking: map[like]chan struct{}{}}
}

// Throttle counts a question to a caller, or refuses one too many. Each source has a count of its own,
// and Cordon's is "".
func (d *Desk) Throttle(caller runtime.Caller, source string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.recent = slices.DeleteFunc(d.recent, func(a asked) bool { return time.Since(a.at) >= time.Minute })
	count, own := 0, like{caller, source}
	for _, a := range d.recent {
		if a.like == own {
			count++
		}
	}
	if count >= d.options.PerMinute {
		return runtime.Errorf(runtime.ErrDenied, "it needs approval, and this conversation has had %d questions in a minute, which is the most (approval.per_minute). "+
			"The user may want it tried again in a minute", count)
	}
	d.recent = append(d.recent, asked{own, time.Now()})
	return nil
}

// allowed returns the question whose yes covers a like, or "".
func (d *Desk) allowed(l like) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if y := d.likes[l]; time.Now().Before(y.until) {
		return y.question
	}
	return ""
}

func (d *Desk) allow(l like, question string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for old, y := range d.likes {
		if time.Now().After(y.until) {
			delete(d.likes, old)
		}
	}
	d.likes[l] = yes{question, time.Now().Add(likeLasts)}
}

// claimWait bounds the wait for another call's answer. Its client may have dropped the question without a word.
const claimWait = 30 * time.Second

// claim waits for the end of any question about the same like, whose answer may cover this one too.
func (d *Desk) claim(ctx context.Context, l like) (release func()) {
	ended := make(chan struct{})
	d.mu.Lock()
	earlier := d.asking[l]
	d.asking[l] = ended
	d.mu.Unlock()
	if earlier != nil {
		select {
		case <-earlier:
		case <-time.After(claimWait):
		case <-ctx.Done():
		}
	}
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if close(ended); d.asking[l] == ended {
			delete(d.asking, l)
		}
	}
}
