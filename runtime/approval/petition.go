package approval

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/cordon/cordon/runtime"
	"github.com/cordon/cordon/runtime/policy"
)

// maxDeclined ends a call's questions, so that its code cannot go on until a person slips.
const maxDeclined = 3

// ErrNoYes is the cause of each error for an action that needed a person's yes, and did not get it.
var ErrNoYes = errors.New("no person said yes")

// Petition puts the questions of one tool call, one at a time. It is safe for concurrent use.
type Petition struct {
	desk  *Desk
	ctx   context.Context
	ask   Asker
	clock *runtime.Clock
	// source is as for [Desk.Throttle].
	source string

	// turn is held for a question, and guards the rest.
	turn chan struct{}
	// declined holds the digests of what the person has declined.
	declined []string
	// closed says why no more is asked. After a question that went away by itself, the next could get its answer.
	closed string
}

// Open returns the petition of the call with this context. ask is nil if its client cannot ask. clock
// stops while a question waits.
func (d *Desk) Open(ctx context.Context, ask Asker, clock *runtime.Clock) *Petition {
	return &Petition{desk: d, ctx: ctx, ask: ask, clock: clock, turn: make(chan struct{}, 1)}
}

// OpenBetween returns the petition for what a server sends between its calls. Its questions go to the tray,
// and count against that server's rate.
func (d *Desk) OpenBetween(server string, clock *runtime.Clock) *Petition {
	p := d.Open(context.Background(), nil, clock)
	p.source = server
	return p
}

// Clear returns nil if an action may happen now, with the id of the question that allowed it, if one did.
// The end of ctx withdraws the question.
func (p *Petition) Clear(ctx context.Context, action Action) (question string, _ error) {
	switch action.Verdict.Ruling {
	case policy.Allow:
		return "", nil
	case policy.Ask:
	default:
		return "", runtime.Errorf(runtime.ErrDenied, "%s", action.Verdict.Reason)
	}
	kind := like{action.Caller, action.Like}
	if question := p.desk.allowed(kind); question != "" {
		return question, nil
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	parts, err := action.Parts(ctx)
	if err != nil {
		return "", err
	}
	defer p.clock.Stop()()
	if action.Verdict.Once {
		defer p.desk.claim(ctx, kind)()
	}
	if question := p.desk.allowed(kind); question != "" {
		return question, nil
	}
	digest := action.digest(parts)
	event := Event{Subject: action.Subject, ID: digest[:idLength], Reason: action.Verdict.Reason}
	answer, err := p.settle(ctx, event, digest, action.question(parts))
	if err == nil && (answer == AcceptedLike || action.Verdict.Once) {
		p.desk.allow(kind, event.ID)
	}
	return event.ID, err
}

// no words a denial for the model.
func no(format string, args ...any) error {
	return runtime.Errorf(runtime.ErrDenied, "%s. Do not try another way to do this, but tell the user", fmt.Sprintf(format, args...)).Because(ErrNoYes)
}

// settle returns an error unless a person has said yes, now or through the tray.
func (p *Petition) settle(ctx context.Context, event Event, digest string, question Question) (Answer, error) {
	record, tray := p.desk.options.Record, p.desk.options.Tray
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case tray.redeem(digest):
		event.Answer = Redeemed
		record(event)
		return Redeemed, nil
	case p.ask == nil && tray == "":
		return "", no("it needs approval, and there is nobody to ask")
	case p.ask == nil:
		return "", p.postpone(event, digest, question)
	case slices.Contains(p.declined, digest):
		return "", no("the user declined it")
	case p.closed != "":
		return "", no("it needs approval, and this call may ask no more, since %s", p.closed)
	}
	if err := p.desk.Throttle(event.Caller, p.source); err != nil {
		return "", no("%v", err)
	}
	record(event)
	answer, err := p.put(ctx, question)
	event.Answer = answer
	record(event)
	switch answer {
	case Accepted, AcceptedLike:
		return answer, nil
	case Withdrawn:
		p.closed = "its program gave up on an earlier question"
		return answer, runtime.Errorf(runtime.ErrDenied,
			"the program gave up before the user answered, so nothing was sent. A request that needs approval should have no time-out").Because(ErrNoYes)
	case Unanswered:
		p.closed = "an earlier question got no answer"
		return answer, no("nobody answered within %s (approval.timeout)", p.desk.options.Timeout)
	case ClientLost:
		if errors.Is(err, runtime.ErrLimitExceeded) {
			return answer, no("%v", err)
		}
		p.closed = "the client could not bring an earlier answer"
		return answer, no("the client brought no answer (%.200v)", err)
	}
	if p.declined = append(p.declined, digest); len(p.declined) == maxDeclined {
		p.closed = fmt.Sprintf("the user has declined %d times", maxDeclined)
	}
	return answer, no("the user declined it")
}

// put asks under the call's own context, by which a transport finds the client's stream. The error is
// that of a lost client.
func (p *Petition) put(ctx context.Context, question Question) (Answer, error) {
	asking, cancel := context.WithTimeout(p.ctx, p.desk.options.Timeout.Duration)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	answer, err := p.ask(asking, question)
	switch {
	case p.ctx.Err() != nil:
		return ClientLost, p.ctx.Err()
	case ctx.Err() != nil:
		return Withdrawn, nil
	case asking.Err() != nil:
		return Unanswered, nil
	case err != nil:
		return ClientLost, err
	case answer == AcceptedLike && question.Like == "":
		return Accepted, nil
	case answer == Accepted || answer == AcceptedLike:
		return answer, nil
	}
	return Declined, nil
}

// postpone leaves a question in the tray, unless it is there already.
func (p *Petition) postpone(event Event, digest string, question Question) error {
	if tray := p.desk.options.Tray; !tray.holds(digest) {
		if err := p.desk.Throttle(event.Caller, p.source); err != nil {
			return no("%v", err)
		}
		if err := tray.add(Waiting{Event: event, Digest: digest, Text: question.Text}); err != nil {
			return no("it needs approval, and the question cannot be kept: %v", err)
		}
		p.desk.options.Record(event)
		event.Answer = Deferred
		p.desk.options.Record(event)
	}
	return runtime.Errorf(runtime.ErrDenied, "it needs approval, and no question can be shown here. Tell the user to run `cordon approve %s` in a terminal. "+
		"After their yes, exactly the same action passes once: repeat only that, and nothing that has gone out already. Do not try another way to do this", event.ID).Because(ErrNoYes)
}
