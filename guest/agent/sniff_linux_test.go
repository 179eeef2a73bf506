package agent

import (
	"slices"
	"testing"
)

func ipPacket(protocol byte, to [4]byte, segment ...byte) []byte {
	return slices.Concat([]byte{0x45, 0, 0, 0, 0, 0, 0, 0, 64, protocol, 0, 0, 127, 0, 0, 1}, to[:], segment)
}

func tcpSegment(flags byte) []byte {
	return []byte{0x80, 0, 0x01, 0xbb, 0, 0, 0, 0, 0, 0, 0, 0, 0x50, flags, 0, 0, 0, 0, 0, 0}
}

var dnsQuery = slices.Concat([]byte{0x80, 0, 0, 53, 0, 0, 0, 0}, make([]byte, 12), []byte("\x04evil\x04test\x00\x00\x01\x00\x01"))

func TestDestination(t *testing.T) {
	local, remote := [4]byte{127, 0, 0, 1}, [4]byte{192, 0, 2, 7}
	for name, c := range map[string]struct {
		packet       []byte
		lookup, dial string
	}{
		"a connection":         {ipPacket(6, remote, tcpSegment(0x02)...), "", "192.0.2.7:443"},
		"its refusal":          {ipPacket(6, remote, tcpSegment(0x14)...), "", ""},
		"the proxy":            {ipPacket(6, local, tcpSegment(0x02)...), "", ""},
		"a lookup":             {ipPacket(17, local, dnsQuery...), "evil.test", ""},
		"a resolver elsewhere": {ipPacket(17, remote, dnsQuery...), "evil.test", "192.0.2.7:53"},
	} {
		if lookup, dial := destination(c.packet); lookup != c.lookup || dial != c.dial {
			t.Errorf("%s: got %q and %q", name, lookup, dial)
		}
	}
}

func FuzzDestination(f *testing.F) {
	f.Add(ipPacket(17, [4]byte{}, dnsQuery...))
	f.Add(ipPacket(6, [4]byte{}, tcpSegment(0x02)...))
	f.Fuzz(func(t *testing.T, packet []byte) {
		if lookup, _ := destination(packet); len(lookup) > len(packet) {
			t.Errorf("a name of %d bytes from a packet of %d", len(lookup), len(packet))
		}
	})
}
