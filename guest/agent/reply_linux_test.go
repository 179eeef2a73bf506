package agent

import (
	"reflect"
	"testing"

	"pgregory.net/rapid"

	"github.com/cordon/cordon/guest/wire"
)

func TestEncodeReplyUndoesTheDecoder(t *testing.T) {
	kinds := []wire.Kind{wire.Text, wire.Value, wire.Warning, wire.Property, wire.Section, wire.File, wire.Attachment, wire.Scan, wire.Data}
	rapid.Check(t, func(t *rapid.T) {
		first := wire.Decoder{MaxBytes: 1 << 20, MaxFiles: 100}
		second := first
		for range rapid.IntRange(0, 30).Draw(t, "frames") {
			// A frame that the decoder refuses leaves the reply as it was.
			_ = first.Add(rapid.SampledFrom(kinds).Draw(t, "kind"), []byte(rapid.StringMatching(`[a1\x00é]{0,8}`).Draw(t, "payload")))
		}
		encodeReply(&first.Reply, func(kind wire.Kind, payload []byte) {
			if err := second.Add(kind, payload); err != nil {
				t.Fatal(err)
			}
		})
		if !reflect.DeepEqual(first.Reply, second.Reply) {
			t.Fatalf("got  %+v\nwant %+v", second.Reply, first.Reply)
		}
	})
}
