package sandboxtest

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cordon/cordon/runtime"
)

// Each bomb stops by itself at a few times its limit, so a tier that fails the test spares its host.
var limitCases = []contractCase{
	{"Timeout", timeout},
	{"EndlessOutput", endlessOutput},
	{"ForkBomb", forkBomb},
	{"MemoryBomb", memoryBomb},
	{"FullDisk", fullDisk},
	{"TooManyFiles", tooManyFiles},
}

// shortTimeout leaves a loaded, emulated guest the time to print a line first.
const shortTimeout = 4 * time.Second

func timeout(s *suite) {
	call := s.shell(`printf partial >/out/file; echo so far; trap '' TERM INT; setsid sleep 3600 & sleep 3600`)
	call.Limits.Timeout = shortTimeout
	result := s.run(call)
	s.equal("killed", result.Killed, runtime.KilledTimeout)
	s.equal("exit code", result.ExitCode, 128+9)
	s.equal("stdout", string(result.Stdout), "so far\n")
	s.equal("the output file", byName(s, result.Files)["file"], "partial")
}

func endlessOutput(s *suite) {
	call := s.shell("yes out & yes err >&2")
	call.Limits.Timeout, call.Limits.Output = shortTimeout, 4*runtime.KiB
	result := s.run(call)
	s.equal("killed", result.Killed, runtime.KilledTimeout)
	s.equal("truncated", result.Truncated, true)
	s.equal("stdout", string(result.Stdout), strings.Repeat("out\n", 1024))
	s.equal("stderr", string(result.Stderr), strings.Repeat("err\n", 1024))

	call = s.shell("head -c 4096 /dev/zero")
	call.Limits.Output = 4 * runtime.KiB
	s.equal("output of just the limit is truncated", s.run(call).Truncated, false)
}

func forkBomb(s *suite) {
	// Each process starts two more and then stays, until eight times the limit are wanted.
	call := s.shell(fmt.Sprintf(`exec 2>/work/errors
		bomb() { if [ $1 -gt 1 ]; then bomb $(($1 / 2)) & bomb $(($1 / 2)) & fi; exec sleep 3600; }
		bomb %d &
		until [ -s /work/errors ]; do :; done
		read -r error </work/errors; echo "$error"`, 4*s.Limits.Processes))
	call.Limits.Timeout = time.Minute
	result, err := s.try(call)
	// gVisor's processes are threads and memory of its own kernel, which may die of them.
	if s.sandbox.Tier() != runtime.GVisor || err == nil && result.Killed != runtime.KilledMemory {
		if err != nil {
			s.Fatalf("Run: %v", err)
		}
		s.contains("the shell's error", strings.ToLower(string(result.Stdout)), "fork")
	}
	s.stillServes()
}

func memoryBomb(s *suite) {
	// tail keeps a line until it ends.
	result := s.run(s.shell(fmt.Sprintf("echo so far; sleep 1; head -c %d /dev/zero | tail -n 1 >/dev/null", 4*s.Limits.Memory)))
	s.equal("killed", result.Killed, runtime.KilledMemory)
	s.equal("stdout", string(result.Stdout), "so far\n")
	s.stillServes()
}

func fullDisk(s *suite) {
	result := s.run(s.shell(fmt.Sprintf(`for dir in /work /tmp /out; do
			head -c %d /dev/zero >$dir/fill; wc -c <$dir/fill; rm $dir/fill
		done
		dd if=/dev/null of=/out/sparse bs=1 seek=%[1]d 2>/dev/null`, 2*s.Limits.Disk)))
	sizes := strings.Fields(string(result.Stdout))
	s.equal("the number of sizes", len(sizes), 3)
	for _, field := range sizes {
		if size, _ := strconv.ParseInt(field, 10, 64); size < int64(s.Limits.Disk)/2 || size > int64(s.Limits.Disk) {
			s.Errorf("a folder took %s bytes, and the limit is %d", field, s.Limits.Disk)
		}
	}
	s.contains("stderr", string(result.Stderr), "No space left")
	s.equal("bytes returned", len(byName(s, result.Files)["sparse"]), 0)
}

func tooManyFiles(s *suite) {
	call := s.shell("for name in a b c d e; do : >/out/$name; done")
	call.Limits.Files = 3
	result := s.run(call)
	s.equal("files", len(result.Files), 3)
	s.contains("what is lost", result.Lost, `(2): "d", "e"`, "limits.files")
}
