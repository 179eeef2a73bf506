// Package pool keeps started sandboxes that have never seen a call, and destroys used ones in the
// background. A sandbox that leaves the pool never returns to it.
package pool

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// ErrClosed is the error of a pool that is closed.
var ErrClosed = errors.New("the sandbox pool is closed")

// maxTeardowns bounds the teardowns under way. Past it a call waits, so that used sandboxes cannot
// pile up under load.
const maxTeardowns = 16

// Config describes a pool of sandboxes S. Those with one key K are alike.
type Config[K comparable, S any] struct {
	// Size is the number of idle sandboxes to keep for each key, after [Pool.Stock] or [Pool.Fill].
	// Until then each starts on demand, so a process that makes one call starts one sandbox.
	Size int
	// MaxKeys bounds the keys that have idle sandboxes; the one used longest ago goes.
	MaxKeys int
	// IdleTimeout drops the sandboxes of a key that nobody has asked for in that time. The
	// key used last stays.
	IdleTimeout time.Duration

	// Start makes a sandbox, and cleans up after itself on an error. Its context ends when the pool closes.
	Start func(context.Context, K) (S, error)
	// Destroy ends a sandbox.
	Destroy func(S)
	// Alive reports whether an idle sandbox can still take a call. It must not block.
	Alive func(S) bool
}

// Pool is safe for concurrent use.
type Pool[K comparable, S any] struct {
	config    Config[K, S]
	ctx       context.Context
	cancel    context.CancelFunc
	teardowns *semaphore.Weighted
	work      sync.WaitGroup

	mu      sync.Mutex
	shelves map[K]*shelf[S]
	closed  bool
	// size is 0 until the pool is stocked.
	size int
}

// shelf is the state of one key.
type shelf[S any] struct {
	idle     []S
	starting int
	// waiting holds the callers of Take that found nothing idle, first come first.
	waiting []chan outcome[S]
	used    time.Time
	// settled is closed and replaced whenever a start ends; failure is the latest start's error.
	settled chan struct{}
	failure error
}

type outcome[S any] struct {
	sandbox S
	err     error
}

// New returns an empty pool. It starts nothing.
func New[K comparable, S any](config Config[K, S]) *Pool[K, S] {
	p := &Pool[K, S]{config: config, shelves: map[K]*shelf[S]{}, teardowns: semaphore.NewWeighted(maxTeardowns)}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// Stock has the pool keep idle sandboxes for each key that is asked for from now on.
func (p *Pool[K, S]) Stock() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.size = p.config.Size
}

// Stocked reports whether a sandbox that starts now may have to wait for its call.
func (p *Pool[K, S]) Stocked() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.size > 0
}

// Context ends when the pool closes.
func (p *Pool[K, S]) Context() context.Context { return p.ctx }

// Take returns a never-used sandbox, and the function that has it destroyed in the background. The
// caller calls that once, at the latest when [Pool.Context] ends, since Close waits for it.
func (p *Pool[K, S]) Take(ctx context.Context, key K) (sandbox S, discard func(), err error) {
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return sandbox, nil, ErrClosed
	}
	p.work.Add(1)
	ready, s := make(chan outcome[S], 1), p.shelf(key)
	if len(s.idle) > 0 {
		ready <- outcome[S]{sandbox: s.idle[0]}
		s.idle = slices.Clone(s.idle[1:])
		p.refillSoon(key, s)
	} else if s.waiting = append(s.waiting, ready); s.starting < len(s.waiting) {
		// Spares wait their turn: starting them now would slow this start.
		p.start(key, s)
	}
	p.mu.Unlock()

	if sandbox, err = p.await(ctx, s, ready); err != nil {
		p.work.Done()
		return sandbox, nil, err
	}
	return sandbox, func() {
		p.discard(sandbox)
		p.work.Done()
	}, nil
}

func (p *Pool[K, S]) await(ctx context.Context, s *shelf[S], ready chan outcome[S]) (sandbox S, err error) {
	select {
	case got := <-ready:
		return got.sandbox, got.err
	case <-ctx.Done():
	}
	p.mu.Lock()
	s.waiting = slices.DeleteFunc(s.waiting, func(c chan outcome[S]) bool { return c == ready })
	p.mu.Unlock()
	select {
	case got := <-ready:
		if got.err == nil {
			p.discard(got.sandbox)
		}
	default:
	}
	return sandbox, ctx.Err()
}

// Fill stocks the pool, and starts sandboxes until Size of them are idle under key.
func (p *Pool[K, S]) Fill(ctx context.Context, key K) error {
	p.Stock()
	for first := true; ; first = false {
		p.mu.Lock()
		if p.closed {
			p.mu.Unlock()
			return ErrClosed
		}
		s := p.shelf(key)
		if full := len(s.idle) >= p.size; full || !first && s.failure != nil {
			defer p.mu.Unlock()
			if full {
				return nil
			}
			return s.failure
		}
		p.refill(key, s)
		settled := s.settled
		p.mu.Unlock()
		select {
		case <-settled:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (p *Pool[K, S]) discard(sandbox S) {
	_ = p.teardowns.Acquire(context.Background(), 1)
	p.work.Go(func() {
		defer p.teardowns.Release(1)
		p.config.Destroy(sandbox)
	})
}

// Settle waits for the teardowns under way.
func (p *Pool[K, S]) Settle() {
	_ = p.teardowns.Acquire(context.Background(), maxTeardowns)
	p.teardowns.Release(maxTeardowns)
}

// Close stops the starts, destroys the idle sandboxes, and waits until those that were taken are destroyed too.
func (p *Pool[K, S]) Close() {
	p.mu.Lock()
	for key := range p.shelves {
		p.drop(key)
	}
	p.closed = true
	p.mu.Unlock()
	p.cancel()
	p.work.Wait()
}

// The methods below expect the lock to be held.

// shelf returns the key's shelf, marked as used, with no dead sandbox on it.
func (p *Pool[K, S]) shelf(key K) *shelf[S] {
	s := p.shelves[key]
	if s == nil {
		s = &shelf[S]{settled: make(chan struct{}), used: time.Now()}
		p.shelves[key] = s
		for len(p.shelves) > p.config.MaxKeys {
			p.drop(p.byUse()[0])
		}
		p.expireLater(key, s)
	}
	s.used = time.Now()
	s.idle = slices.DeleteFunc(s.idle, func(sandbox S) bool {
		dead := !p.config.Alive(sandbox)
		if dead {
			p.work.Go(func() { p.config.Destroy(sandbox) })
		}
		return dead
	})
	return s
}

// byUse lists the keys, the one used longest ago first.
func (p *Pool[K, S]) byUse() []K {
	return slices.SortedFunc(maps.Keys(p.shelves), func(a, b K) int { return p.shelves[a].used.Compare(p.shelves[b].used) })
}

// drop forgets a shelf. Its starts still serve those who wait on it.
func (p *Pool[K, S]) drop(key K) {
	s := p.shelves[key]
	delete(p.shelves, key)
	for _, sandbox := range s.idle {
		p.work.Go(func() { p.config.Destroy(sandbox) })
	}
	s.idle = nil
}

// later runs action under the lock after a delay, if the shelf is still the key's.
func (p *Pool[K, S]) later(delay time.Duration, key K, s *shelf[S], action func()) {
	time.AfterFunc(delay, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.shelves[key] == s {
			action()
		}
	})
}

func (p *Pool[K, S]) expireLater(key K, s *shelf[S]) {
	p.later(p.config.IdleTimeout/4, key, s, func() {
		if keys := p.byUse(); time.Since(s.used) >= p.config.IdleTimeout && keys[len(keys)-1] != key {
			p.drop(key)
		} else {
			p.expireLater(key, s)
		}
	})
}

// refillDelay gives a short call the processors to itself before its replacement starts.
const refillDelay = 20 * time.Millisecond

func (p *Pool[K, S]) refillSoon(key K, s *shelf[S]) {
	p.later(refillDelay, key, s, func() { p.refill(key, s) })
}

func (p *Pool[K, S]) refill(key K, s *shelf[S]) {
	for len(s.idle)+s.starting < p.size+len(s.waiting) {
		p.start(key, s)
	}
}

func (p *Pool[K, S]) start(key K, s *shelf[S]) {
	s.starting++
	p.work.Go(func() {
		sandbox, err := p.config.Start(p.ctx, key)
		if unwanted := p.place(key, s, sandbox, err); unwanted {
			p.config.Destroy(sandbox)
		}
	})
}

// place takes the lock, and hands the end of a start to the first who waits, or to the shelf. A failed
// start is not retried until the next Take.
func (p *Pool[K, S]) place(key K, s *shelf[S], sandbox S, err error) (unwanted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.starting--
	s.failure = err
	close(s.settled)
	s.settled = make(chan struct{})

	started := err == nil
	if p.closed {
		err = ErrClosed
	}
	// A failure reaches a caller only when no other start is left to serve it.
	if len(s.waiting) > 0 && (err == nil || s.starting < len(s.waiting)) {
		s.waiting[0] <- outcome[S]{sandbox, err}
		s.waiting = s.waiting[1:]
		if err == nil {
			p.refillSoon(key, s)
			return false
		}
	}
	if err == nil && p.shelves[key] == s && len(s.idle) < p.size {
		s.idle = append(s.idle, sandbox)
		return false
	}
	return started
}
