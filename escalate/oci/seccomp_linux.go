package oci

import (
	"strings"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// allowedCalls may be made with any arguments. A name that an architecture lacks is ignored there.
//
// Docker's default allows these too, and this list does not: ptrace, process_vm_readv and _writev,
// name_to_handle_at, mknod, vmsplice, modify_ldt, personality, remap_file_pages, memfd_secret,
// fanotify_mark, the clock adjustments, asynchronous I/O, System V and POSIX message queues,
// writing extended attributes, and every 32-bit call.
var allowedCalls = strings.Fields(`
	read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek sendfile copy_file_range splice
	open openat openat2 creat close close_range dup dup2 dup3 fcntl flock ioctl pipe pipe2
	stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 readlink readlinkat getdents getdents64
	getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr
	getcwd chdir fchdir mkdir mkdirat rmdir rename renameat renameat2 link linkat symlink symlinkat unlink unlinkat
	chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat umask utime utimes utimensat futimesat
	truncate ftruncate fallocate fadvise64 readahead fsync fdatasync

	brk mmap munmap mremap mprotect madvise msync mlock munlock membarrier memfd_create

	fork vfork execve execveat exit exit_group wait4 waitid kill tkill tgkill pidfd_open pidfd_send_signal
	arch_prctl prctl set_tid_address set_robust_list rseq futex seccomp
	getpid getppid gettid getpgid getpgrp getsid setpgid setsid
	getuid geteuid getresuid getgid getegid getresgid getgroups capget
	setuid setgid setreuid setregid setresuid setresgid
	getrlimit setrlimit prlimit64 getrusage getpriority setpriority times sysinfo uname getcpu getrandom
	sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_getscheduler sched_get_priority_max sched_get_priority_min

	rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo
	sigaltstack signalfd signalfd4 pause restart_syscall

	clock_gettime clock_getres clock_nanosleep gettimeofday time nanosleep alarm getitimer setitimer
	timer_create timer_settime timer_gettime timer_getoverrun timer_delete timerfd_create timerfd_settime timerfd_gettime

	poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2 eventfd eventfd2

	bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt
	sendto recvfrom sendmsg recvmsg sendmmsg recvmmsg
`)

const (
	namespaceFlags = unix.CLONE_NEWNS | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC | unix.CLONE_NEWUSER |
		unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWCGROUP
	// socketTypeMask drops SOCK_CLOEXEC and SOCK_NONBLOCK from a socket's type.
	socketTypeMask = 0xf
)

// seccomp returns the filter. Any other call fails with ENOSYS, on which a C library tries an older
// one: clone3, whose flags a filter cannot see, becomes clone.
func seccomp(gvisor, hostFolders bool) *specs.LinuxSeccomp {
	filter := &specs.LinuxSeccomp{
		DefaultAction: specs.ActErrno, DefaultErrnoRet: new(uint(unix.ENOSYS)),
		Syscalls: []specs.LinuxSyscall{
			{Names: allowedCalls, Action: specs.ActAllow},
			allowIf("clone", masked(0, namespaceFlags, 0)),
			allowIf("socketpair", equal(0, unix.AF_UNIX), masked(1, socketTypeMask, unix.SOCK_STREAM)),
		},
	}
	// TCP and UDP reach only the sandbox's own loopback, where the broker's proxy listens. With any other
	// type, protocol 0 means SCTP or DCCP, whose module the host's kernel would load on demand.
	for _, family := range []uint64{unix.AF_INET, unix.AF_INET6} {
		filter.Syscalls = append(filter.Syscalls,
			allowIf("socket", equal(0, family), masked(1, socketTypeMask, unix.SOCK_STREAM), equal(2, 0)),
			allowIf("socket", equal(0, family), masked(1, socketTypeMask, unix.SOCK_STREAM), equal(2, unix.IPPROTO_TCP)),
			allowIf("socket", equal(0, family), masked(1, socketTypeMask, unix.SOCK_DGRAM), equal(2, 0)))
	}
	if !hostFolders {
		// A read-only mount does not stop a connection to a socket file that lies in it.
		filter.Syscalls = append(filter.Syscalls,
			allowIf("socket", equal(0, unix.AF_UNIX)),
			allowIf("socketpair", equal(0, unix.AF_UNIX), masked(1, socketTypeMask, unix.SOCK_DGRAM)),
			allowIf("socketpair", equal(0, unix.AF_UNIX), masked(1, socketTypeMask, unix.SOCK_SEQPACKET)))
	}
	if gvisor {
		// runsc answers ActErrno with EPERM, whatever is asked. Tracing without a tracer gives ENOSYS,
		// and there is never a tracer, since ptrace is not on the list.
		filter.DefaultAction, filter.DefaultErrnoRet = specs.ActTrace, nil
	}
	return filter
}

func allowIf(name string, conditions ...specs.LinuxSeccompArg) specs.LinuxSyscall {
	return specs.LinuxSyscall{Names: []string{name}, Action: specs.ActAllow, Args: conditions}
}

func equal(argument uint, value uint64) specs.LinuxSeccompArg {
	return specs.LinuxSeccompArg{Index: argument, Op: specs.OpEqualTo, Value: value}
}

func masked(argument uint, mask, value uint64) specs.LinuxSeccompArg {
	return specs.LinuxSeccompArg{Index: argument, Op: specs.OpMaskedEqual, Value: mask, ValueTwo: value}
}
