package agent

import (
	"encoding/binary"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/guest/watch"
)

// sniffer sees the IPv4 destinations of a program that ignores the proxy. The sandbox has no network
// device, so every address is routed to the loopback, where nothing answers.
type sniffer struct {
	sockets []*os.File
	reading sync.WaitGroup

	mu             sync.Mutex
	lookups, dials map[string]bool
}

// notLocalhost is a socket filter that drops packets to 127.0.0.1, where the proxy's traffic goes.
var notLocalhost = []unix.SockFilter{
	{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: 16},
	{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: 0x7f000001, Jf: 1},
	{Code: unix.BPF_RET | unix.BPF_K, K: 0},
	{Code: unix.BPF_RET | unix.BPF_K, K: 128},
}

func sniff() (*sniffer, error) {
	if err := routeAllToLoopback(); err != nil {
		return nil, err
	}
	s := &sniffer{lookups: map[string]bool{}, dials: map[string]bool{}}
	for _, protocol := range []int{unix.IPPROTO_TCP, unix.IPPROTO_UDP} {
		fd, err := unix.Socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, protocol)
		if err == nil && protocol == unix.IPPROTO_TCP {
			err = unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(notLocalhost)), Filter: &notLocalhost[0]})
		}
		if err != nil {
			return nil, err
		}
		socket := os.NewFile(uintptr(fd), "raw socket")
		s.sockets = append(s.sockets, socket)
		s.reading.Go(func() { s.read(socket) })
	}
	return s, nil
}

// routeAllToLoopback does what `ip route add local default dev lo` does.
func routeAllToLoopback() error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	message := struct {
		unix.NlMsghdr
		unix.RtMsg
		unix.RtAttr
		Device uint32
	}{
		unix.NlMsghdr{Type: unix.RTM_NEWROUTE, Flags: unix.NLM_F_REQUEST | unix.NLM_F_CREATE | unix.NLM_F_ACK},
		unix.RtMsg{Family: unix.AF_INET, Table: unix.RT_TABLE_LOCAL, Protocol: unix.RTPROT_BOOT, Scope: unix.RT_SCOPE_HOST, Type: unix.RTN_LOCAL},
		unix.RtAttr{Len: unix.SizeofRtAttr + 4, Type: unix.RTA_OIF},
		1, // The loopback is always the first device.
	}
	message.NlMsghdr.Len = uint32(binary.Size(message))
	request, err := binary.Append(nil, binary.NativeEndian, message)
	if err != nil {
		return err
	}
	if _, err := unix.Write(fd, request); err != nil {
		return err
	}
	answer := make([]byte, 256)
	if _, err := unix.Read(fd, answer); err != nil {
		return err
	}
	if code := int32(binary.NativeEndian.Uint32(answer[unix.SizeofNlMsghdr:])); code != 0 {
		return syscall.Errno(-code)
	}
	return nil
}

func (s *sniffer) read(socket *os.File) {
	for packet := make([]byte, 1024); ; {
		n, err := socket.Read(packet)
		if err != nil {
			return
		}
		lookup, dial := destination(packet[:n])
		s.mu.Lock()
		if lookup != "" && len(s.lookups) < watch.MaxEntries {
			s.lookups[lookup] = true
		}
		if dial != "" && len(s.dials) < watch.MaxEntries {
			s.dials[dial] = true
		}
		s.mu.Unlock()
	}
}

func (s *sniffer) stop() (lookups, dials []string) {
	for _, socket := range s.sockets {
		_ = socket.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	}
	s.reading.Wait()
	return slices.Sorted(maps.Keys(s.lookups)), slices.Sorted(maps.Keys(s.dials))
}

// destination returns the name in a DNS query, and the address of a datagram or of a TCP connection's
// first packet, unless that is 127.0.0.1.
func destination(packet []byte) (lookup, dial string) {
	const ipHeader, udpHeader, dnsHeader, tcpFlags, syn, ack = 20, 8, 12, 13, 0x02, 0x10
	if len(packet) < ipHeader {
		return "", ""
	}
	address, segment := netip.AddrFrom4([4]byte(packet[16:20])), packet[min(len(packet), int(packet[0]&0xf)*4):]
	tcp := packet[9] == unix.IPPROTO_TCP
	if len(segment) < udpHeader || tcp && (len(segment) <= tcpFlags || segment[tcpFlags]&(syn|ack) != syn) {
		return "", ""
	}
	port := binary.BigEndian.Uint16(segment[2:])
	if address != netip.AddrFrom4([4]byte{127, 0, 0, 1}) {
		dial = netip.AddrPortFrom(address, port).String()
	}
	if tcp || port != 53 || len(segment) < udpHeader+dnsHeader {
		return "", dial
	}
	var labels []string
	for name := segment[udpHeader+dnsHeader:]; len(name) > 0 && name[0] > 0 && int(name[0]) < len(name); name = name[1+int(name[0]):] {
		labels = append(labels, string(name[1:1+int(name[0])]))
	}
	return strings.Join(labels, "."), dial
}
