package sandboxtest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/cordon/cordon/runtime"
)

var commandCases = []contractCase{
	{"StreamsAndExitCode", streamsAndExitCode},
	{"ArgumentsStayText", argumentsStayText},
	{"MissingProgram", missingProgram},
	{"BytesPassUnchanged", bytesPassUnchanged},
	{"Dialogue", dialogue},
	{"OutputFiles", outputFiles},
	{"StragglersEndBeforeTheFilesAreRead", stragglers},
	{"StoppedClock", commandStoppedClock},
	{"Cancellation", cancellation},
	{"ConcurrentCalls", concurrentCalls},
}

func streamsAndExitCode(s *suite) {
	// The process in the background holds both streams open, and must not hold up the call.
	result := s.run(s.code("sh", "sleep 3600 & cat; pwd; echo out >/dev/stdout; echo err >&2; exit 3"))
	s.equal("stdout", string(result.Stdout), "/work\nout\n")
	s.equal("stderr", string(result.Stderr), "err\n")
	s.equal("exit code", result.ExitCode, 3)
	s.equal("killed", result.Killed, runtime.Kill(""))
	s.equal("truncated", result.Truncated, false)
	s.equal("has a reply", result.Reply != nil, false)
	s.equal("exit code after a signal", s.run(s.shell("kill -TERM $$")).ExitCode, 128+15)
}

func argumentsStayText(s *suite) {
	call := s.shell("")
	call.Command.Argv = []string{"printf", "[%s]", "$(id); `id`", "a b", "", "*", "\xff\n"}
	s.equal("stdout", s.output(call), "[$(id); `id`][a b][][*][\xff\n]")
}

func missingProgram(s *suite) {
	call := s.shell("")
	call.Command.Argv = []string{"no-such-program"}
	_, err := s.try(call)
	if !errors.Is(err, runtime.ErrUnsupported) {
		s.Fatalf("error = %v, want unsupported", err)
	}
	s.contains("the error", err.Error(), "no-such-program", s.Image)
}

// noise returns bytes that no two offsets of a stream share.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func bytesPassUnchanged(s *suite) {
	data := noise(2<<20 + 17)
	call := s.shell(`cat; cp "/in/deep/er/é b.bin" /in/empty /out/`)
	call.Stream = bytes.NewReader(data)
	call.Files = []runtime.File{{Name: "deep/er/é b.bin", Data: data}, {Name: "empty"}}
	result := s.run(call)
	s.equal("stderr", string(result.Stderr), "")
	s.equal("stdout equals stdin", bytes.Equal(result.Stdout, data), true)
	files := byName(s, result.Files)
	s.equal("output files", len(files), 2)
	s.equal("the copy equals the input", files["é b.bin"] == string(data), true)
}

func byName(s *suite, files []runtime.File) map[string]string {
	named := map[string]string{}
	for _, file := range files {
		named[file.Name] = string(file.Data)
		s.equal("the origin of "+file.Name, file.Origin, runtime.External)
	}
	return named
}

type finished struct {
	result *runtime.Result
	err    error
}

// converse starts a call whose stdin and stdout stay with the test.
func (s *suite) converse(ctx context.Context, call *runtime.Job) (io.Writer, *bufio.Reader, <-chan finished) {
	stdin, say := io.Pipe()
	hear, stdout := io.Pipe()
	s.Cleanup(func() { _, _ = say.Close(), hear.Close() })
	call.Stream, call.Stdout = stdin, stdout
	done := make(chan finished, 1)
	go func() {
		result, err := s.execute(ctx, call)
		_, _ = stdout.CloseWithError(err), stdin.CloseWithError(err)
		done <- finished{result, err}
	}()
	return say, bufio.NewReader(hear), done
}

func (s *suite) expectLine(from *bufio.Reader, want string) {
	s.Helper()
	if line, err := from.ReadString('\n'); line != want+"\n" {
		s.Fatalf("read %q, %v; want %q", line, err, want)
	}
}

func dialogue(s *suite) {
	call := s.shell(`while read -r line && [ "$line" != bye ]; do echo "got $line"; done`)
	call.Limits.Output = 8 // A stream has no limit.
	say, hear, done := s.converse(s.Context(), call)
	for _, word := range []string{"one", "two", "three"} {
		_, _ = fmt.Fprintln(say, word)
		s.expectLine(hear, "got "+word)
	}
	_, _ = fmt.Fprintln(say, "bye") // Stdin stays open, and outlasts the program.
	if end := <-done; end.err != nil || end.result.ExitCode != 0 || len(end.result.Stdout) > 0 {
		s.Errorf("Run = %+v, %v", end.result, end.err)
	}
}

func outputFiles(s *suite) {
	result := s.run(s.shell(`cd /out
		mkdir -p a/b locked; printf kept >a/b/kept.txt; printf hidden >locked/mode; chmod 0 locked/mode locked
		ln -s /etc/passwd file-link; ln -s / folder-link; mkfifo pipe && printf pipe
		printf twin >twin; ln twin hard-link
		printf x >'back\slash'; printf x >"$(printf 'new\nline')"`))
	files := byName(s, result.Files)
	s.equal("a/b/kept.txt", files["a/b/kept.txt"], "kept")
	s.equal("locked/mode", files["locked/mode"], "hidden")
	s.equal(fmt.Sprintf("the number of files in %q", files), len(files), 2)
	s.contains("the warnings", strings.Join(result.Warnings, "\n"), "file-link", "folder-link")
	s.contains("what is lost", result.Lost, "hard-link", `back\\slash`, `new\nline`)
	// The container tiers refuse mknod, so only a VM can make a pipe.
	s.equal("made a pipe", string(result.Stdout) == "pipe", s.sandbox.Tier() == runtime.MicroVM)
	s.equal("warned of the pipe", strings.Contains(strings.Join(result.Warnings, "\n"), `"pipe"`), string(result.Stdout) == "pipe")
}

// stragglers leaves a process that keeps two files equal in length, or one byte apart.
func stragglers(s *suite) {
	result := s.run(s.shell(`cd /out; setsid sh -c 'while :; do printf x >>a; printf x >>z; done' &
		head -c 4000000 /dev/zero >m; until [ -s z ]; do :; done`))
	files := byName(s, result.Files)
	if gap := len(files["a"]) - len(files["z"]); files["z"] == "" || gap < 0 || gap > 1 {
		s.Errorf("the files have %d and %d bytes", len(files["a"]), len(files["z"]))
	}
}

func cancellation(s *suite) {
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	_, hear, done := s.converse(ctx, s.shell("echo started; sleep 3600"))
	s.expectLine(hear, "started")
	cancel()
	if end := <-done; !errors.Is(end.err, context.Canceled) {
		s.Errorf("Run = %+v, %v; want context.Canceled", end.result, end.err)
	}
	if _, err := runtime.Once(ctx, s.sandbox, s.shell("true")); !errors.Is(err, context.Canceled) {
		s.Errorf("a call that was cancelled beforehand returned %v", err)
	}
}

func concurrentCalls(s *suite) {
	var calls sync.WaitGroup
	for i := range 3 {
		calls.Go(func() {
			call := s.shell(fmt.Sprintf("touch /work/file-%d; sleep 1; echo *", i))
			result, err := runtime.Once(s.Context(), s.sandbox, call)
			if err != nil {
				s.Errorf("Run: %v", err)
				return
			}
			s.equal("the working folder", string(result.Stdout), fmt.Sprintf("file-%d\n", i))
		})
	}
	calls.Wait()
}
