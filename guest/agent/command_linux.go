package agent

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/cordon/cordon/guest/channel"
	"github.com/cordon/cordon/guest/watch"
	"github.com/cordon/cordon/guest/wire"
)

func (a *Agent) runCommand(c *call) {
	env, child, err := a.startCommand(c)
	if err != nil {
		c.finish(channel.Exit{Fault: faultOf(err)}, nil)
		return
	}
	a.supervise(c, env, child, a.endProcesses)
}

// supervise follows a started command to its end. After endAll nothing of it runs.
func (a *Agent) supervise(c *call, env environment, child *process, endAll func()) {
	defer child.close()
	deadline := time.NewTimer(c.limits.Timeout)
	_ = c.send(channel.Started, nil)

	if c.Command.Stdin {
		go func() {
			_, _ = io.Copy(struct{ io.Writer }{child.stdin}, c.stdio)
			_ = child.stdin.Close()
			if c.stage != nil {
				c.linger()
			}
		}()
	} else {
		_ = child.stdin.Close()
	}
	// One byte past the limit shows the host that the output was cut.
	stdout := &outlet{to: frameWriter{c, channel.Stdout}, room: c.limits.Output + 1}
	stderr := &outlet{to: frameWriter{c, channel.Stderr}, room: c.limits.Output + 1}
	if c.Command.Stdout {
		stdout.to, stdout.room = c.stdio, math.MaxInt64
	}
	var copying sync.WaitGroup
	copying.Go(func() { stdout.drain(child.stdout) })
	copying.Go(func() { stderr.drain(child.stderr) })

	var exit channel.Exit
	select {
	case exit.Code = <-child.exit:
	case <-deadline.C:
		exit.TimedOut = true
		killAll()
		exit.Code = <-child.exit
	}
	endAll()
	starved := a.cgroup.outOfMemory()
	exit.OutOfMemory, exit.PeakMemory = starved && exit.Code != 0 && !exit.TimedOut, a.cgroup.peakMemory()

	c.finish(exit, func() {
		copying.Wait()
		if exit.Code != 0 {
			stderr.write([]byte(missingModuleHint(c.Command.Language, stderr.tail, env)))
		}
		if starved && !exit.OutOfMemory {
			c.warn("a process was killed because memory ran out: use less, or raise limits.memory")
		}
		if c.stage != nil {
			c.stage.report(c, exit.Code == 0)
		} else {
			c.sendOutputs(outputDir)
			c.nameLeftovers()
		}
	})
}

func (a *Agent) startCommand(c *call) (environment, *process, error) {
	env := a.baseEnvironment()
	if c.Network != nil {
		if err := c.startProxy(env); err != nil {
			return nil, nil, fmt.Errorf("starting the proxy: %w", err)
		}
	}
	env.add(channel.Strings(c.Env)...)

	waiting := a.takePython(c)
	if err := a.cgroup.limit(c.limits); err != nil {
		return nil, nil, fmt.Errorf("applying the limits: %w", err)
	}
	child, err := a.startProgram(c, env, waiting)
	return env, child, err
}

func (a *Agent) startProgram(c *call, env environment, waiting *python) (*process, error) {
	command := c.Command
	switch command.Language {
	case "":
		return a.startArgv(command.Image, workDir, channel.Strings(c.Argv), env)
	case watch.Language:
		return a.startWatched(c, env)
	}
	language, ok := languages[command.Language]
	if !ok {
		return nil, &channel.Fault{Code: wire.CodeInvalidInput, Message: fmt.Sprintf("unknown language %q: use python, sh or node", command.Language)}
	}
	if err := a.writeScript(language.script, command.Source); err != nil {
		return nil, err
	}
	if waiting != nil {
		return waiting.release(env)
	}
	path, ok := env.find(language.programs...)
	if !ok {
		return nil, missingProgram(command.Image, language.programs[len(language.programs)-1])
	}
	return language.start(a, path, env)
}

func (a *Agent) startArgv(image, dir string, argv []string, env environment) (*process, error) {
	program := argv[0]
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(dir, program)
	}
	path, ok := env.find(program)
	if !ok {
		return nil, missingProgram(image, argv[0])
	}
	child, err := a.processes.start(dir, path, argv, env.list())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", argv[0], err)
	}
	return child, nil
}

func missingProgram(image, program string) error {
	return &channel.Fault{
		Code:    wire.CodeUnsupported,
		Message: fmt.Sprintf("the image %q has no program %q: use an image that has it, or add its package and run `cordon setup`", image, program),
	}
}

func (a *Agent) writeScript(path string, source []byte) error {
	// An earlier execution may have left a link here, which the agent must not follow.
	if err := removeAll(path); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Write(source); err != nil {
		return err
	}
	return a.processes.giveToTool(file)
}

// outlet passes on the start of an output stream, and drops the rest so that the tool can finish.
type outlet struct {
	to   io.Writer
	room int64
	// tail is the end of what the tool wrote.
	tail []byte
}

const tailSize = 4096

func (o *outlet) drain(from io.Reader) {
	// Most outputs are short, and each fresh page of a restored VM costs a fault.
	buffer := make([]byte, tailSize)
	for {
		n, err := from.Read(buffer)
		o.write(buffer[:n])
		o.tail = append(o.tail, buffer[max(0, n-tailSize):n]...)
		o.tail = o.tail[max(0, len(o.tail)-tailSize):]
		if err != nil {
			return
		}
		if n == tailSize && len(buffer) == tailSize {
			buffer = make([]byte, 64<<10)
		}
	}
}

func (o *outlet) write(p []byte) {
	p = p[:min(int64(len(p)), o.room)]
	o.room -= int64(len(p))
	_, _ = o.to.Write(p)
}
