// Package handshake is what the host tells a microVM's init before the agent's session starts: the
// settings in its initramfs, and the greeting on its channel.
package handshake

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"time"
)

// SettingsFile is the name of the JSON form of [Settings], at the top of the initramfs.
const SettingsFile = "settings.json"

// Settings are fixed at boot, so every clone of a snapshot has the same.
type Settings struct {
	// Modules are the kernel modules beside the settings file, in the order of loading.
	Modules []string
	Channel Channel
	// Env is the image's own environment.
	Env []string
	// Warm says that a snapshot follows, so that starting interpreters ahead of a call pays off.
	Warm bool
}

// Channel is the kind of device that connects the guest to the host.
type Channel string

// The channels.
const (
	// Vsock has the guest listen on [VsockPort].
	Vsock Channel = "vsock"
	// Serial is the guest's only virtio-serial port.
	Serial Channel = "serial"
)

// VsockPort is where the guest listens on a [Vsock] channel.
const VsockPort = 1024

// Kind says what a [Greeting] asks for.
type Kind byte

// The kinds of greeting. The guest answers each with the same byte, once it has done what was asked.
const (
	// Probe asks for nothing. Its answer shows that the guest is up, and fit for a snapshot.
	Probe Kind = 'P'
	// Wake makes the guest a machine of its own, with fresh entropy and the host's time. The
	// agent's session follows.
	Wake Kind = 'W'
	// WakeEarly is Wake for a guest that will wait in a pool, and so has time to rehearse a call.
	WakeEarly Kind = 'E'
)

// SeedSize is the number of random bytes in a greeting.
const SeedSize = 64

// Greeting is one message from the host.
type Greeting struct {
	Kind     Kind
	Seed     [SeedSize]byte
	UnixNano int64
	// CPUs is the call's share of the processors, or 0 for all of them.
	CPUs float64
}

// Greet fills in a greeting's seed and time, sends it, and waits for the guest's one-byte answer.
func Greet(conn io.ReadWriter, greeting Greeting) error {
	kind := greeting.Kind
	if kind != Probe {
		_, _ = rand.Read(greeting.Seed[:]) // it never fails
		greeting.UnixNano = time.Now().UnixNano()
	}
	if err := binary.Write(conn, binary.LittleEndian, &greeting); err != nil {
		return err
	}
	var answer [1]byte
	if _, err := io.ReadFull(conn, answer[:]); err != nil {
		return err
	}
	if Kind(answer[0]) != kind {
		return fmt.Errorf("the guest answered %q to the greeting %q", answer[0], byte(kind))
	}
	return nil
}

// Await answers probes until a greeting wakes the guest, and answers that one after wake has
// succeeded. It reads nothing beyond it.
func Await(conn io.ReadWriter, wake func(*Greeting) error) (Kind, error) {
	for {
		var greeting Greeting
		if err := binary.Read(conn, binary.LittleEndian, &greeting); err != nil {
			return 0, err
		}
		switch greeting.Kind {
		case Probe:
		case Wake, WakeEarly:
			if err := wake(&greeting); err != nil {
				return 0, err
			}
		default:
			return 0, fmt.Errorf("unknown greeting %q", byte(greeting.Kind))
		}
		if _, err := conn.Write([]byte{byte(greeting.Kind)}); err != nil || greeting.Kind != Probe {
			return greeting.Kind, err
		}
	}
}
