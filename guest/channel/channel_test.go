package channel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/cordon/cordon/guest/wire"
)

// newHost returns the host's end of a connection, and the bare other end.
func newHost(t *testing.T) (*yamux.Session, net.Conn) {
	ours, theirs := net.Pipe()
	host, err := Host(ours)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = host.Close() })
	return host, theirs
}

func TestAStalledStreamHoldsUpNoOther(t *testing.T) {
	host, conn := newHost(t)
	agent, err := Agent(conn)
	if err != nil {
		t.Fatal(err)
	}
	data := bytes.Repeat([]byte("0123456789abcdefg"), window/4)
	var writers sync.WaitGroup
	var streams []net.Conn
	for range 2 {
		ours, err := host.Open()
		if err != nil {
			t.Fatal(err)
		}
		theirs, err := agent.Accept()
		if err != nil {
			t.Fatal(err)
		}
		streams = append(streams, ours)
		writers.Go(func() {
			_, _ = theirs.Write(data)
			_ = theirs.Close()
		})
	}
	for _, stream := range []net.Conn{streams[1], streams[0]} {
		if got, err := io.ReadAll(stream); err != nil || !bytes.Equal(got, data) {
			t.Errorf("read %d of %d bytes: %v", len(got), len(data), err)
		}
	}
	writers.Wait()
}

func TestAnAgentCannotMakeTheHostHoldMore(t *testing.T) {
	const typePing, typeGoAway, flagSYN, flagRST = 2, 3, 1, 8
	header := func(kind, flags byte, stream, length uint32) []byte {
		return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{0, kind, 0, flags}, stream), length)
	}
	for name, c := range map[string]struct {
		frame []byte
		want  error
	}{
		"a ping":                 {header(typePing, flagSYN, 0, 1), wire.ErrMalformed},
		"a stream of its own":    {header(typeWindow, flagSYN, 2, 0), wire.ErrMalformed},
		"the same, with data":    {header(typeData, flagSYN, 2, 1), wire.ErrMalformed},
		"a reset":                {header(typeWindow, flagRST, 1, 0), wire.ErrMalformed},
		"a farewell":             {header(typeGoAway, 0, 0, 0), wire.ErrMalformed},
		"a byte past the window": {header(typeData, 0, 1, 1), yamux.ErrRecvWindowExceeded},
	} {
		host, conn := newHost(t)
		go func() { _, _ = io.Copy(io.Discard, conn) }()
		if _, err := host.Open(); err != nil {
			t.Fatal(err)
		}
		// A full window comes first, of bytes that the guard would refuse if it took them for a header.
		if _, err := conn.Write(append(header(typeData, flagACK, 1, window), bytes.Repeat([]byte{0xff}, window)...)); err != nil {
			t.Fatalf("%s: a full window was refused: %v", name, err)
		}
		if _, err := conn.Write(c.frame); err != nil {
			t.Fatalf("%s: the host hung up early: %v", name, err)
		}
		time.AfterFunc(time.Minute, func() { _ = host.Close() })
		if _, err := host.Accept(); !errors.Is(err, c.want) {
			t.Errorf("%s: the connection ended with %v, want %v", name, err, c.want)
		}
		if !errors.Is(Breach(host), wire.ErrMalformed) {
			t.Errorf("%s: the breach is %v", name, Breach(host))
		}
	}
}
