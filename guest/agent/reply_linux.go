package agent

import (
	"fmt"
	"slices"

	"github.com/cordon/cordon/guest/wire"
)

// encodeReply emits the frames that a [wire.Decoder] turns back into reply, which has no Failure.
func encodeReply(reply *wire.Reply, emit func(wire.Kind, []byte)) {
	long := func(kind wire.Kind, data []byte) {
		for piece := range slices.Chunk(data, pieceSize) {
			emit(kind, piece)
		}
	}
	sent := 0
	textUpTo := func(offset int) {
		long(wire.Text, reply.Text[sent:offset])
		sent = offset
	}
	for sections, parts := reply.Sections, reply.Parts; len(sections)+len(parts) > 0; {
		if len(parts) == 0 || len(sections) > 0 && sections[0].Offset <= parts[0].Offset {
			mark := sections[0]
			textUpTo(mark.Offset)
			emit(wire.Section, fmt.Appendf(nil, "%s\x00%d\x00%s", mark.Kind, mark.Number, mark.Title))
			sections = sections[1:]
		} else {
			part := parts[0]
			textUpTo(part.Offset)
			emit(part.Kind, []byte(part.Name))
			long(wire.Data, part.Data)
			parts = parts[1:]
		}
	}
	textUpTo(len(reply.Text))
	long(wire.Value, reply.Value)
	for name, value := range reply.Properties {
		emit(wire.Property, []byte(name+"\x00"+value))
	}
	for _, warning := range reply.Warnings {
		emit(wire.Warning, []byte(warning))
	}
}
