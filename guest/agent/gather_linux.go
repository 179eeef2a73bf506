package agent

import (
	"encoding/binary"
	"io"
)

// gather makes one write of yamux's two for each frame of data. A write to the host is slow under gVisor
// and under emulation, and each wakes the shim or the VMM, and then the host.
type gather struct {
	io.ReadWriteCloser
	// frame is empty, or a header that waits for its data.
	frame []byte
}

func (g *gather) Write(p []byte) (int, error) {
	const headerSize, typeAt, typeData, lengthAt = 12, 1, 0, 8
	if len(g.frame) == 0 && len(p) == headerSize && p[typeAt] == typeData && binary.BigEndian.Uint32(p[lengthAt:]) > 0 {
		g.frame = append(g.frame, p...)
		return len(p), nil
	}
	frame := append(g.frame, p...)
	g.frame = frame[:0]
	if _, err := g.ReadWriteCloser.Write(frame); err != nil {
		return 0, err
	}
	return len(p), nil
}
