package oci

import (
	"fmt"
	"slices"

	specs "github.com/opencontainers/runtime-spec/specs-go"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/runtime"
)

const (
	// nobody is the user and the group of everything in a sandbox.
	nobody = 65534
	// agentDir is where the sandbox finds the guest agent.
	agentDir = "/.cordon"
	// agentMemory is what the agent itself uses of a container's.
	agentMemory = 64 * runtime.MiB
	// cpuPeriod is the scheduler's accounting period, in microseconds.
	cpuPeriod = 100_000
	// gVisor's kernel and file server live in the sandbox's cgroup. Each of the tool's processes
	// takes up to gvisorTasks of the host's.
	gvisorMemory, gvisorThreads, gvisorTasks = 64 * runtime.MiB, 96, 3
)

// blueprint is all that differs between two sandboxes. Of the image it has a folder and an
// environment, so no label, volume or user of an image can reach the spec.
type blueprint struct {
	id     string
	gvisor bool
	root   string
	env    []string
	// agent is the guest binary's name in the host folder agentSource.
	agent, agentSource string
	inputs             string
	views              []view
	size               size
	// limitSwap is false on a kernel that does not account for swap, and refuses a limit on it.
	limitSwap bool
	openFiles uint64
}

// size is the part of a call's limits that is fixed when its sandbox starts.
type size struct {
	memory, disk runtime.Size
	processes    int
	cpus         float64
}

func (b blueprint) spec() *specs.Spec {
	args := []string{agentDir + "/" + b.agent, "serve"}
	if b.gvisor {
		// The host's cgroup cannot count the processes inside gVisor.
		args = append(args, fmt.Sprint("-nproc=", b.size.processes))
	}
	return &specs.Spec{
		Version:  "1.0.2",
		Hostname: "cordon",
		Root:     &specs.Root{Path: b.root, Readonly: true},
		Process: &specs.Process{
			Args:            args,
			Env:             b.env,
			Cwd:             "/",
			User:            specs.User{UID: nobody, GID: nobody},
			Capabilities:    &specs.LinuxCapabilities{},
			NoNewPrivileges: true,
			// When the host runs short of memory, a sandbox goes first.
			OOMScoreAdj: new(900),
			Rlimits: []specs.POSIXRlimit{
				{Type: "RLIMIT_NOFILE", Soft: b.openFiles, Hard: b.openFiles},
				// A core dump can start a helper on the host.
				{Type: "RLIMIT_CORE"},
			},
		},
		Mounts: b.mounts(),
		Linux: &specs.Linux{
			// The new network namespace has a loopback device and no other.
			Namespaces: []specs.LinuxNamespace{
				{Type: specs.PIDNamespace}, {Type: specs.NetworkNamespace}, {Type: specs.IPCNamespace},
				{Type: specs.UTSNamespace}, {Type: specs.MountNamespace}, {Type: specs.CgroupNamespace},
			},
			CgroupsPath:   "/" + b.id,
			Resources:     b.resources(),
			Seccomp:       seccomp(b.gvisor, len(b.views) > 0),
			MaskedPaths:   maskedPaths,
			ReadonlyPaths: readonlyPaths,
		},
	}
}

var maskedPaths = []string{
	"/proc/acpi", "/proc/asound", "/proc/cmdline", "/proc/config.gz", "/proc/diskstats", "/proc/interrupts", "/proc/iomem",
	"/proc/ioports", "/proc/kallsyms", "/proc/kcore", "/proc/key-users", "/proc/keys", "/proc/latency_stats", "/proc/modules",
	"/proc/partitions", "/proc/sched_debug", "/proc/scsi", "/proc/timer_list", "/proc/timer_stats",
}

var readonlyPaths = []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"}

// mounts leaves /sys empty. No folder that the tool can write to is on the host, or lets a file run.
func (b blueprint) mounts() []specs.Mount {
	inert := []string{"nosuid", "nodev", "noexec"}
	mounts := []specs.Mount{
		{Destination: "/proc", Type: "proc", Source: "proc", Options: inert},
		{Destination: "/dev", Type: "tmpfs", Source: "tmpfs", Options: []string{"nosuid", "noexec", "mode=755", "size=65536"}},
		{Destination: agentDir, Type: "bind", Source: b.agentSource, Options: []string{"bind", "ro", "nosuid", "nodev"}},
		{Destination: runtime.InputDir, Type: "bind", Source: b.inputs, Options: append([]string{"bind", "ro"}, inert...)},
	}
	for _, dir := range []string{runtime.WorkDir, runtime.OutputDir, "/tmp", "/dev/shm"} {
		// runc gives a tmpfs the mode of the folder below it, so it is the owner that makes it writable.
		options := append([]string{fmt.Sprint("uid=", nobody), fmt.Sprint("gid=", nobody), fmt.Sprintf("size=%d", b.size.disk)}, inert...)
		mounts = append(mounts, specs.Mount{Destination: dir, Type: "tmpfs", Source: "tmpfs", Options: options})
	}
	if len(b.views) > 0 {
		// The runtime makes the targets here. It belongs to root, so the tool cannot write to it.
		mounts = append(mounts, specs.Mount{
			Destination: viewsDir, Type: "tmpfs", Source: "tmpfs", Options: append([]string{"mode=755", "size=65536"}, inert...),
		})
	}
	for _, v := range b.views {
		// "ro" covers only the top mount, so those below it come along only if they are read-only already.
		bind := "bind"
		if v.staged {
			bind = "rbind"
		}
		mounts = append(mounts, specs.Mount{
			Destination: v.target, Type: "bind", Source: v.source, Options: slices.Concat([]string{bind, "rprivate", "ro"}, inert),
		})
	}
	return mounts
}

func (b blueprint) resources() *specs.LinuxResources {
	memory, tasks := b.size.memory+agentMemory, b.size.processes+channel.AgentThreads
	if b.gvisor {
		memory, tasks = memory+gvisorMemory, tasks*gvisorTasks+gvisorThreads
	}
	resources := &specs.LinuxResources{
		// The runtime adds null, zero, full, random, urandom and tty.
		Devices: []specs.LinuxDeviceCgroup{{Allow: false, Access: "rwm"}},
		Memory:  &specs.LinuxMemory{Limit: new(int64(memory))},
		// The kernel takes no quota below a millisecond.
		CPU:  &specs.LinuxCPU{Period: new(uint64(cpuPeriod)), Quota: new(max(int64(b.size.cpus*cpuPeriod), 1000))},
		Pids: &specs.LinuxPids{Limit: new(int64(tasks))},
	}
	if b.limitSwap {
		// This is memory and swap together, so there is no swap.
		resources.Memory.Swap = resources.Memory.Limit
	}
	return resources
}

// runscFlags go before every runsc command. Without the second, runsc ignores the seccomp list.
const runscFlags = "--network=none --oci-seccomp=true"
