package channel

import (
	"bytes"
	"errors"
	"io"
	"net"
	"reflect"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/cordon/cordon/guest/wire"
)

// pair returns two muxes that deliver to each other.
func pair(t testing.TB) (a, b *Mux) {
	left, right := net.Pipe()
	t.Cleanup(func() { _, _ = left.Close(), right.Close() })
	run := func(conn net.Conn) *Mux {
		mux := NewMux(conn)
		go func() {
			defer mux.Shutdown()
			for frames := wire.NewReader(conn); ; {
				kind, payload, err := frames.Next()
				if err != nil || mux.Deliver(kind, payload) != nil {
					return
				}
			}
		}()
		return mux
	}
	return run(left), run(right)
}

func TestAStalledStreamHoldsUpNoOther(t *testing.T) {
	a, b := pair(t)
	_, stalledIn, liveIn := a.Standard()
	_, stalledOut, liveOut := b.Standard()
	data := bytes.Repeat([]byte("0123456789abcdefg"), Window/4)
	var writers sync.WaitGroup
	for _, stream := range []*Stream{stalledIn, liveIn} {
		writers.Go(func() {
			_, _ = stream.Write(data)
			_ = stream.Close()
		})
	}
	for _, stream := range []*Stream{liveOut, stalledOut} {
		if got, err := io.ReadAll(stream); err != nil || !bytes.Equal(got, data) {
			t.Errorf("read %d of %d bytes: %v", len(got), len(data), err)
		}
	}
	writers.Wait()
}

func TestClosingFreesABlockedWriter(t *testing.T) {
	a, b := pair(t)
	writer, _, _ := a.Standard()
	reader, _, _ := b.Standard()
	go func() {
		_, _ = reader.Read(make([]byte, 1))
		_ = reader.Close()
	}()
	if n, err := writer.Write(make([]byte, 2*Window)); n > Window || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Write = %d, %v", n, err)
	}
}

func TestAPeerCannotExceedItsBounds(t *testing.T) {
	number := func(n int) []byte { return []byte{byte(n), 0, 0, 0} }
	mux := NewMux(io.Discard)
	mux.Standard()
	if err := mux.Deliver(kindBytes, append(number(1), make([]byte, Window)...)); err != nil {
		t.Fatal(err)
	}
	for n := 3; n < 3+MaxConnections; n++ {
		if _, err := mux.Accept(number(n)); err != nil {
			t.Fatal(err)
		}
	}
	_, reused := mux.Accept(number(3))
	_, tooMany := mux.Accept(number(255))
	for name, err := range map[string]error{
		"a byte past the window": mux.Deliver(kindBytes, append(number(1), 0)),
		"unearned credit":        mux.Deliver(kindCredit, append(number(0), number(1)...)),
		"a short frame":          mux.Deliver(kindEnd, []byte{0}),
		"an unknown kind":        mux.Deliver('?', number(0)),
		"a number in use":        reused,
		"one stream too many":    tooMany,
	} {
		if !errors.Is(err, wire.ErrMalformed) {
			t.Errorf("%s: error = %v", name, err)
		}
	}
}

func TestEncodeReplyUndoesTheDecoder(t *testing.T) {
	kinds := []wire.Kind{wire.Text, wire.Value, wire.Warning, wire.Property, wire.Section, wire.File, wire.Attachment, wire.Scan, wire.Data}
	rapid.Check(t, func(t *rapid.T) {
		first := wire.Decoder{MaxBytes: 1 << 20, MaxFiles: 100}
		second := first
		for range rapid.IntRange(0, 30).Draw(t, "frames") {
			// A frame that the decoder refuses leaves the reply as it was.
			_ = first.Add(rapid.SampledFrom(kinds).Draw(t, "kind"), []byte(rapid.StringMatching(`[a1\x00é]{0,8}`).Draw(t, "payload")))
		}
		EncodeReply(&first.Reply, func(kind wire.Kind, payload []byte) {
			if err := second.Add(kind, payload); err != nil {
				t.Fatal(err)
			}
		})
		if !reflect.DeepEqual(first.Reply, second.Reply) {
			t.Fatalf("got  %+v\nwant %+v", second.Reply, first.Reply)
		}
	})
}
