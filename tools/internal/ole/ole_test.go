package ole

import (
	"bytes"
	"strings"
	"testing"

	"github.com/cordon/cordon/tools/internal/ole/oletest"
)

var streams = map[string][]byte{
	"Long": bytes.Repeat([]byte("0123456789"), 900), "Box/Short": bytes.Repeat([]byte("abc"), 50), "Empty": nil,
}

func open(data []byte) (*Entry, error) { return Open(bytes.NewReader(data), int64(len(data))) }

func TestReadsStreams(t *testing.T) {
	root, err := open(oletest.Build(streams))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range streams {
		entry := root
		for step := range strings.SplitSeq(strings.ToUpper(name), "/") {
			entry = entry.Child(step)
		}
		if got, err := entry.Bytes(); entry == nil || err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: %d bytes, %v", name, len(got), err)
		}
	}
}

func TestTruncationIsNamed(t *testing.T) {
	data := oletest.Build(streams)
	if _, err := open(data[:len(data)/2]); err == nil || !strings.Contains(err.Error(), "truncated") {
		t.Error(err)
	}
}

func TestChainThatLoopsEnds(t *testing.T) {
	data := oletest.Build(streams)
	directory, fat := le.Uint32(data[48:]), le.Uint32(data[76:])
	le.PutUint32(data[512*(fat+1)+4*directory:], directory)
	if _, err := open(data); err == nil {
		t.Error("a directory with no end was read")
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(oletest.Build(streams))
	f.Fuzz(func(t *testing.T, data []byte) {
		root, err := open(data)
		if err != nil {
			return
		}
		for queue := root.Children; len(queue) > 0; queue = append(queue[1:], queue[0].Children...) {
			if got, _ := queue[0].Bytes(); len(got) > max(len(data), miniCutoff) {
				t.Fatalf("a stream of %d bytes in a file of %d", len(got), len(data))
			}
		}
	})
}
