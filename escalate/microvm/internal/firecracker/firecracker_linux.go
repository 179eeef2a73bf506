package firecracker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"

	"github.com/firecracker-microvm/firecracker-go-sdk/client"
	"github.com/firecracker-microvm/firecracker-go-sdk/client/models"
	"github.com/firecracker-microvm/firecracker-go-sdk/client/operations"
	apiruntime "github.com/go-openapi/runtime"
	openapi "github.com/go-openapi/runtime/client"
	"github.com/go-openapi/strfmt"

	"github.com/cordon/cordon/escalate/microvm/internal/cell"
	"github.com/cordon/cordon/escalate/microvm/internal/vmm"
	"github.com/cordon/cordon/guest/agent/vm/handshake"
)

// Backend starts Firecracker, under its jailer unless the operator opted out.
type Backend struct {
	program, version string
	// jailer is empty, and cgroups nil, without the jailer.
	jailer  string
	cgroups *cell.Cgroups
}

// kernelArgs reset the machine through the keyboard controller, the way that Firecracker notices.
const kernelArgs = vmm.KernelArgs + " reboot=k"

// Identity implements [vmm.Backend].
func (b *Backend) Identity() (string, error) {
	stamp, err := vmm.ProgramStamp(b.program)
	return strings.Join([]string{b.version, stamp, kernelArgs}, " "), err
}

// Channel implements [vmm.Backend].
func (b *Backend) Channel() handshake.Channel { return handshake.Vsock }

// MaxCPUs implements [vmm.Backend].
func (b *Backend) MaxCPUs() int { return min(goruntime.NumCPU(), 32) }

// Boot implements [vmm.Backend].
func (b *Backend) Boot(ctx context.Context, c *cell.Cell, spec vmm.Spec, initramfs, saveTo string) (vmm.Machine, error) {
	files := shared{readable: map[string]string{kernelFile: spec.Kernel.ELF(), initramfsFile: initramfs, diskFile: spec.Disk}}
	if saveTo != "" {
		files.writable = snapshotFiles(saveTo)
		for _, path := range files.writable {
			// The folder is private, so only the uid that is shown the file can reach it.
			if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Chmod(path, 0o666)); err != nil {
				return nil, err
			}
		}
	}
	m, err := b.start(ctx, c, spec, files)
	if err != nil {
		return nil, err
	}
	if err := m.configure(ctx, spec); err != nil {
		return nil, err
	}
	_, err = m.api.CreateSyncAction(operations.NewCreateSyncActionParamsWithContext(ctx).WithInfo(
		&models.InstanceActionInfo{ActionType: new(models.InstanceActionInfoActionTypeInstanceStart)}))
	return m, err
}

func snapshotFiles(dir string) map[string]string {
	return map[string]string{stateFile: filepath.Join(dir, stateFile), memoryFile: filepath.Join(dir, memoryFile)}
}

// configure gives the guest all the devices that it has: a read-only disk and vsock.
func (m *machine) configure(ctx context.Context, spec vmm.Spec) error {
	if _, err := m.api.PutMachineConfiguration(operations.NewPutMachineConfigurationParamsWithContext(ctx).WithBody(
		&models.MachineConfiguration{
			VcpuCount: new(int64(spec.CPUs)), MemSizeMib: new(int64(spec.MemoryMiB)), Smt: new(false),
		})); err != nil {
		return err
	}
	if _, err := m.api.PutGuestBootSource(operations.NewPutGuestBootSourceParamsWithContext(ctx).WithBody(
		&models.BootSource{KernelImagePath: new(kernelFile), InitrdPath: initramfsFile, BootArgs: kernelArgs})); err != nil {
		return err
	}
	if _, err := m.api.PutGuestDriveByID(operations.NewPutGuestDriveByIDParamsWithContext(ctx).WithDriveID("root").WithBody(
		&models.Drive{DriveID: new("root"), PathOnHost: new(diskFile), IsReadOnly: new(true), IsRootDevice: new(false)})); err != nil {
		return err
	}
	_, err := m.api.PutGuestVsock(operations.NewPutGuestVsockParamsWithContext(ctx).WithBody(
		&models.Vsock{GuestCid: new(int64(3)), UdsPath: new(vsockSocket)}))
	return err
}

// Restore implements [vmm.Backend]. Every clone maps the one memory file, copy-on-write.
func (b *Backend) Restore(ctx context.Context, c *cell.Cell, spec vmm.Spec, from string) (vmm.Machine, error) {
	files := shared{readable: snapshotFiles(from)}
	files.readable[diskFile] = spec.Disk
	m, err := b.start(ctx, c, spec, files)
	if err != nil {
		return nil, err
	}
	return m, m.load(ctx)
}

// load makes its own request, since the SDK's knows only the deprecated mem_file_path.
func (m *machine) load(ctx context.Context) error {
	_, err := m.transport.Submit(&apiruntime.ClientOperation{
		ID: "loadSnapshot", Method: http.MethodPut, PathPattern: "/snapshot/load", Context: ctx, Reader: &operations.LoadSnapshotReader{},
		Params: apiruntime.ClientRequestWriterFunc(func(request apiruntime.ClientRequest, _ strfmt.Registry) error {
			return errors.Join(request.SetTimeout(0), request.SetBodyParam(map[string]any{
				"snapshot_path": stateFile, "resume_vm": true,
				"mem_backend": map[string]string{"backend_type": "File", "backend_path": memoryFile},
			}))
		}),
	})
	return err
}

// Try implements [vmm.Backend].
func (b *Backend) Try(ctx context.Context, c *cell.Cell, spec vmm.Spec) error {
	m, err := b.start(ctx, c, spec, shared{})
	if err == nil {
		_, err = m.api.DescribeInstance(operations.NewDescribeInstanceParamsWithContext(ctx))
	}
	return err
}

type machine struct {
	cell *cell.Cell
	// home is Firecracker's working folder, relative to the cell's.
	home      string
	transport apiruntime.ClientTransport
	api       operations.ClientIface
}

// start returns a Firecracker that waits for its configuration.
func (b *Backend) start(ctx context.Context, c *cell.Cell, spec vmm.Spec, files shared) (m *machine, err error) {
	m = &machine{cell: c}
	if b.jailer != "" {
		m.home, err = b.startJailed(c, spec, files)
	} else {
		m.home, err = b.startUnjailed(c, files)
	}
	if err != nil {
		return nil, err
	}
	// The SDK's own transport has no way to close its connections, and cannot wait for the socket.
	transport := openapi.New(client.DefaultHost, client.DefaultBasePath, client.DefaultSchemes)
	transport.Transport = &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (conn net.Conn, err error) {
			err = c.Poll(ctx, func() (err error) {
				conn, err = m.dial(ctx, apiSocket)
				return err
			})
			return conn, err
		},
	}
	transport.Debug = false // DEBUG in the environment turns it on
	m.transport, m.api = transport, client.New(transport, nil).Operations
	return m, nil
}

func (m *machine) dial(ctx context.Context, socket string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", m.cell.SocketPath(filepath.Join(m.home, socket)))
}

func (m *machine) Connect(ctx context.Context) (conn net.Conn, err error) {
	// Firecracker hangs up until the guest listens.
	err = m.cell.Poll(ctx, func() (err error) {
		if conn, err = m.dial(ctx, vsockSocket); err != nil {
			return err
		}
		if err = vmm.Within(ctx, conn, func() error { return connectPort(conn) }); err == nil {
			err = vmm.Probe(ctx, conn)
		}
		if err != nil {
			_ = conn.Close()
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("connecting to the guest: %w", err)
	}
	m.cell.Own(conn)
	return conn, nil
}

// connectPort asks Firecracker for the guest's port. It reads the answer byte by byte, since what
// follows is the guest's.
func connectPort(conn io.ReadWriter) error {
	if _, err := fmt.Fprintf(conn, "CONNECT %d\n", handshake.VsockPort); err != nil {
		return err
	}
	answer := make([]byte, len("OK 4294967295\n"))
	for i := range answer {
		if _, err := io.ReadFull(conn, answer[i:i+1]); err != nil {
			return err
		}
		if answer[i] == '\n' && strings.HasPrefix(string(answer), "OK ") {
			return nil
		}
	}
	return fmt.Errorf("the vsock answer is %q", answer)
}

// Save writes all of the guest's memory. A diff would be quicker, but diffs are a developer preview.
func (m *machine) Save(ctx context.Context) error {
	if _, err := m.api.PatchVM(operations.NewPatchVMParamsWithContext(ctx).WithBody(
		&models.VM{State: new(models.VMStatePaused)})); err != nil {
		return err
	}
	_, err := m.api.CreateSnapshot(operations.NewCreateSnapshotParamsWithContext(ctx).WithBody(&models.SnapshotCreateParams{
		SnapshotType: models.SnapshotCreateParamsSnapshotTypeFull, SnapshotPath: new(stateFile), MemFilePath: new(memoryFile),
	}))
	return err
}
