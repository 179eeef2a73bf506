package handshake

import (
	"errors"
	"net"
	"testing"
	"time"
)

func TestProbesThenWake(t *testing.T) {
	var seeds [][SeedSize]byte
	for range 2 {
		host, guest := net.Pipe()
		greeted := make(chan error)
		go func() {
			greeted <- errors.Join(Greet(host, Greeting{Kind: Probe}), Greet(host, Greeting{Kind: Probe}), Greet(host, Greeting{Kind: WakeEarly, CPUs: 0.5}))
		}()
		kind, err := Await(guest, func(g *Greeting) error {
			seeds = append(seeds, g.Seed)
			if age := time.Since(time.Unix(0, g.UnixNano)); age.Abs() > time.Minute || g.CPUs != 0.5 {
				t.Errorf("the greeting is %s old, and gives %v processors", age, g.CPUs)
			}
			return nil
		})
		if err := errors.Join(err, <-greeted); err != nil || kind != WakeEarly {
			t.Fatal(kind, err)
		}
	}
	if len(seeds) != 2 || seeds[0] == seeds[1] {
		t.Errorf("two wakes gave the seeds %x", seeds)
	}
}

func TestFailedWakeIsNotAnswered(t *testing.T) {
	host, guest := net.Pipe()
	go func() {
		_, _ = Await(guest, func(*Greeting) error { return errors.New("cannot reseed") })
		_ = guest.Close()
	}()
	if Greet(host, Greeting{Kind: Wake}) == nil {
		t.Error("the host takes the guest for woken")
	}
}
