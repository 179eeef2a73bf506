package qemu

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cordon/cordon/escalate/microvm/internal/vmm"
)

// monitor speaks QMP. It is read only before the guest has seen any input.
type monitor struct {
	conn    *net.UnixConn
	decoder *json.Decoder
	// migration is the status in the latest MIGRATION event.
	migration string
}

type object = map[string]any

type message struct {
	Return json.RawMessage
	Error  *struct{ Desc string }
	Event  string
	Data   struct{ Status string }
}

// maxMonitorBytes is a thousand times what a start and a snapshot take.
const maxMonitorBytes = 1 << 20

func openMonitor(ctx context.Context, conn *net.UnixConn) (*monitor, error) {
	m := &monitor{conn: conn, decoder: json.NewDecoder(io.LimitReader(conn, maxMonitorBytes))}
	return m, m.call(ctx, "qmp_capabilities", nil, nil)
}

// call runs a command, and passes file along if it is set.
func (m *monitor) call(ctx context.Context, command string, arguments object, file *os.File) error {
	request, err := json.Marshal(struct {
		Execute   string `json:"execute"`
		Arguments object `json:"arguments,omitempty"`
	}{command, arguments})
	if err != nil {
		return err
	}
	var rights []byte
	if file != nil {
		rights = unix.UnixRights(int(file.Fd()))
	}
	if _, _, err = m.conn.WriteMsgUnix(request, rights, nil); err == nil {
		err = m.readUntil(ctx, func(reply *message) bool { return reply.Return != nil })
	}
	if err != nil {
		return fmt.Errorf("QEMU's %s: %w", command, err)
	}
	return nil
}

func (m *monitor) readUntil(ctx context.Context, done func(*message) bool) error {
	return vmm.Within(ctx, m.conn, func() error {
		for {
			var next message
			if err := m.decoder.Decode(&next); err != nil {
				return err
			}
			if next.Error != nil {
				return fmt.Errorf("%s", next.Error.Desc)
			}
			if next.Event == "MIGRATION" {
				m.migration = next.Data.Status
			}
			if done(&next) {
				return nil
			}
		}
	})
}

// migrate runs a migration in either direction to its end.
func (m *monitor) migrate(ctx context.Context, command, uri string) error {
	events := object{"capabilities": []object{{"capability": "events", "state": true}}}
	if err := m.call(ctx, "migrate-set-capabilities", events, nil); err != nil {
		return err
	}
	if err := m.call(ctx, command, object{"uri": uri}, nil); err != nil {
		return err
	}
	over := func(*message) bool { return m.migration == "completed" || m.migration == "failed" }
	if !over(nil) {
		if err := m.readUntil(ctx, over); err != nil {
			return fmt.Errorf("QEMU's %s: %w", command, err)
		}
	}
	if m.migration != "completed" {
		return fmt.Errorf("QEMU's %s failed", command)
	}
	return nil
}
