package vm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/guest/agent/vm/handshake"
)

// awaitHost returns the channel once the host has woken the guest on it.
func awaitHost(channel handshake.Channel) (*os.File, handshake.Kind, error) {
	if channel == handshake.Vsock {
		return awaitOnVsock()
	}
	var port *os.File
	err := retry(func() (err error) {
		names, _ := filepath.Glob("/dev/vport*")
		if len(names) == 0 {
			return os.ErrNotExist
		}
		if port, err = os.OpenFile(names[0], os.O_RDWR, 0); err != nil {
			return err
		}
		// Until the driver hears that the host's end is open, a read would end at once.
		if err = hostConnected(port); err != nil {
			_ = port.Close()
		}
		return err
	})
	if err != nil {
		return nil, 0, fmt.Errorf("no channel; the kernel needs virtio_console: %w", err)
	}
	kind, err := handshake.Await(port, wake)
	return port, kind, err
}

func hostConnected(port *os.File) error {
	raw, err := port.SyscallConn()
	if err != nil {
		return err
	}
	state := []unix.PollFd{{Events: unix.POLLOUT}}
	if err := raw.Control(func(fd uintptr) { state[0].Fd = int32(fd); _, _ = unix.Poll(state, 0) }); err != nil {
		return err
	}
	if state[0].Revents != unix.POLLOUT {
		return unix.ENOTCONN
	}
	return nil
}

// awaitOnVsock accepts until a connection brings a waking greeting. A snapshot resets connections,
// but leaves the listener.
func awaitOnVsock() (*os.File, handshake.Kind, error) {
	listener, err := unix.Socket(unix.AF_VSOCK, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, fmt.Errorf("no channel; the kernel needs virtio vsock: %w", err)
	}
	defer func() { _ = unix.Close(listener) }()
	address := &unix.SockaddrVM{CID: unix.VMADDR_CID_ANY, Port: handshake.VsockPort}
	if err := errors.Join(unix.Bind(listener, address), unix.Listen(listener, 4)); err != nil {
		return nil, 0, fmt.Errorf("listening on vsock: %w", err)
	}
	for {
		fd, peer, err := unix.Accept4(listener, unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
		if errors.Is(err, unix.EINTR) || errors.Is(err, unix.ECONNABORTED) {
			continue
		}
		if err != nil {
			return nil, 0, os.NewSyscallError("accept", err)
		}
		conn := os.NewFile(uintptr(fd), "vsock")
		if from, ok := peer.(*unix.SockaddrVM); ok && from.CID == unix.VMADDR_CID_HOST {
			var wakeErr error
			kind, err := handshake.Await(conn, func(greeting *handshake.Greeting) error {
				wakeErr = wake(greeting)
				return wakeErr
			})
			if err == nil || wakeErr != nil {
				return conn, kind, err
			}
		}
		_ = conn.Close()
	}
}

// wake ends what a clone has in common with its siblings: the random generator's state, and the time.
func wake(greeting *handshake.Greeting) error {
	now := unix.NsecToTimespec(greeting.UnixNano)
	if err := unix.ClockSettime(unix.CLOCK_REALTIME, &now); err != nil {
		return os.NewSyscallError("setting the clock", err)
	}
	if err := limitCPUs(greeting.CPUs); err != nil {
		return err
	}
	random, err := unix.Open("/dev/urandom", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("opening /dev/urandom", err)
	}
	defer func() { _ = unix.Close(random) }()
	entropy := struct { // struct rand_pool_info
		bits, size int32
		seed       [handshake.SeedSize]byte
	}{8 * handshake.SeedSize, handshake.SeedSize, greeting.Seed}
	if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(random), unix.RNDADDENTROPY, uintptr(unsafe.Pointer(&entropy))); errno != 0 {
		return os.NewSyscallError("adding entropy", errno)
	}
	// Without this the generator keeps its old key for up to a minute.
	return os.NewSyscallError("reseeding", unix.IoctlSetInt(random, unix.RNDRESEEDCRNG, 0))
}
