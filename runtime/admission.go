package runtime

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
)

// Quota bounds the calls on each tier: those of one principal, or of all.
type Quota struct {
	// Concurrency is the number of calls that run at once.
	Concurrency int `toml:"concurrency"`
	// Queue is the number of calls that one principal may have waiting. Below 0 is none.
	Queue int `toml:"queue"`
	// Memory is what the running calls may count for together. One that counts for more runs alone.
	Memory Size `toml:"memory"`
}

// gate admits calls to one tier. A running call cannot be put back, so fairness has two parts: the
// principal with the fewest running calls goes next, and one that has any leaves a quarter of the slots
// and of the memory for those that have none. The local principal has no rivals, and leaves nothing.
type gate struct {
	tier   Tier
	whole  Quota
	quotas map[string]Quota
	// inline bounds the bytes that a principal's waiting calls hold.
	inline Size

	mu         sync.Mutex
	used       load
	principals map[string]*principal
	turns      uint64
}

// load is what calls count for. lasting is the part of memory that may not come back for a long time.
type load struct {
	slots           int
	memory, lasting Size
}

// principal is the state of one that has calls running or waiting.
type principal struct {
	name    string
	quota   Quota
	used    load
	waiting []*ticket
	// turn says when it came, or last had a call start or end.
	turn uint64
}

// ticket is one call's claim on a tier.
type ticket struct {
	load
	follows bool
	// held is the bytes that the call holds while it waits.
	held Size
	// overtaken counts the calls that were admitted while it was first in line.
	overtaken int
	answer    chan error
}

// enter waits until there is room for the ticket. leave gives the room back.
func (g *gate) enter(ctx context.Context, name string, t ticket) (leave func(), err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.principals[name]
	if p == nil {
		own := g.quotas[name]
		p = &principal{name: name, quota: Quota{cmp.Or(own.Concurrency, g.whole.Concurrency), cmp.Or(own.Queue, g.whole.Queue), cmp.Or(own.Memory, g.whole.Memory)}}
		g.principals[name] = p
		g.count(p, load{}, 0)
	}
	t.memory, t.lasting, t.answer = min(t.memory, g.whole.Memory), min(t.lasting, g.whole.Memory), make(chan error, 1)
	at := len(p.waiting)
	for t.follows && at > 0 && !p.waiting[at-1].follows {
		at--
	}
	p.waiting = slices.Insert(p.waiting, at, &t)
	if g.admit(); len(t.answer) == 0 {
		if err = g.overfull(p, &t); err == nil {
			g.mu.Unlock()
			select {
			case answer := <-t.answer:
				t.answer <- answer
			case <-ctx.Done():
				err = ctx.Err()
			}
			g.mu.Lock()
		}
	}
	if len(t.answer) == 0 {
		p.waiting = slices.DeleteFunc(p.waiting, func(other *ticket) bool { return other == &t })
		g.admit()
		return nil, err
	}
	if err := <-t.answer; err != nil {
		return nil, err
	}
	return sync.OnceFunc(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.count(p, t.load, -1)
		g.admit()
	}), nil
}

// The methods below expect the lock to be held.

// count adds a load, or takes it away, and sends its principal to the back of the line.
func (g *gate) count(p *principal, l load, sign int) {
	g.turns++
	p.turn = g.turns
	for _, used := range []*load{&g.used, &p.used} {
		used.slots, used.memory, used.lasting = used.slots+sign*l.slots, used.memory+Size(sign)*l.memory, used.lasting+Size(sign)*l.lasting
	}
}

// admit answers waiting tickets until no more can be, and forgets the principals that have nothing left.
func (g *gate) admit() {
	for g.answerNext() {
	}
	maps.DeleteFunc(g.principals, func(_ string, p *principal) bool { return p.used == load{} && len(p.waiting) == 0 })
}

func (g *gate) answerNext() bool {
	var rivals []*principal
	for _, p := range g.principals {
		if len(p.waiting) > 0 {
			rivals = append(rivals, p)
		}
	}
	slices.SortFunc(rivals, func(a, b *principal) int { return cmp.Or(a.used.slots-b.used.slots, cmp.Compare(a.turn, b.turn)) })
	for _, p := range rivals {
		t, first := p.waiting[0], rivals[0].waiting[0]
		// While a principal with nothing running waits for memory, the busy ones take none of it. The
		// others may for a while, and then wait too, so that a large call is not starved.
		if t != first && t.memory > 0 && rivals[0].used.slots == 0 && (p.used.slots > 0 || first.overtaken >= g.whole.Concurrency) {
			continue
		}
		err := g.hopeless(p, t)
		if err == nil {
			if !g.fits(p, t) {
				continue
			}
			first.overtaken++
			g.count(p, t.load, 1)
		}
		p.waiting = slices.Delete(p.waiting, 0, 1)
		t.answer <- err
		return true
	}
	return false
}

// share is what is left of an amount when a quarter, rounded up, is kept for others.
func share[N int | Size](amount N) N { return amount * 3 / 4 }

func (g *gate) fits(p *principal, t *ticket) bool {
	slots, memory := g.whole.Concurrency, g.whole.Memory
	if p.name != Local && p.used.slots > 0 {
		slots, memory = share(slots), share(memory)
	}
	return (t.slots == 0 || g.used.slots < slots && p.used.slots < p.quota.Concurrency) &&
		(t.memory == 0 || g.used.memory+t.memory <= memory && (p.used.memory == 0 || p.used.memory+t.memory <= p.quota.Memory))
}

// hopeless refuses a ticket that has to wait for a lasting call to end. Those leave room for plain
// calls, and for other principals' lasting ones.
func (g *gate) hopeless(p *principal, t *ticket) error {
	all, own := g.whole.Memory, g.whole.Memory
	if t.lasting > 0 {
		if all = share(all); p.name != Local {
			own = share(all)
		}
	}
	exceeds := func(held, room Size) bool { return t.memory > 0 && held > 0 && held+t.memory > room }
	held, setting := p.used.lasting, "server.memory"
	switch {
	case exceeds(g.used.lasting, all):
		held = g.used.lasting
	case exceeds(held, own):
	case exceeds(held, p.quota.Memory):
		setting = "principals." + p.name + ".memory"
	default:
		return nil
	}
	return Errorf(ErrBusy, "sessions and third-party servers hold %s of the %s tier's memory, which leaves no room for %s more: end a session, or raise %s",
		held, g.tier, t.memory, setting)
}

// overfull refuses a ticket for which its principal's queue has no place. Calls that follow have a queue
// of their own, so that a flood of new ones costs no document its members.
func (g *gate) overfull(p *principal, t *ticket) error {
	var others int
	var held Size
	for _, other := range p.waiting {
		if other != t && other.follows == t.follows {
			others, held = others+1, held+other.held
		}
	}
	table := "server"
	if g.quotas[p.name] != (Quota{}) {
		table = "principals." + p.name
	}
	switch {
	case others >= p.quota.Queue:
		return Errorf(ErrBusy, "the %s tier has no room, and this caller has %d calls running and %d waiting: try again shortly, or raise %s.concurrency or %[4]s.queue",
			g.tier, p.used.slots, others, table)
	case !t.follows && others > 0 && held+t.held > g.inline:
		return Errorf(ErrBusy, "this caller's waiting calls would hold more than %s of inline content: try again shortly, pass paths, or raise limits.input", g.inline)
	}
	return nil
}
