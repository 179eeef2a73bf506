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
func (a *Agent) supervise(c *call, env environment, child *interpreter, endAll func()) {
	defer child.close()
	defer time.AfterFunc(c.limits.Timeout, c.timeUp).Stop()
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
	stdout, stderr := c.outlets()
	if c.Command.Stdout {
		stdout.to, stdout.room = c.stdio, math.MaxInt64
	}
	var copying sync.WaitGroup
	copying.Go(func() { stdout.drain(child.stdout) })
	copying.Go(func() { stderr.drain(child.stderr) })

	var exit channel.Exit
	select {
	case exit.Code = <-child.exit:
	case <-c.inTime.Done():
		exit.TimedOut = true
		killAll()
		exit.Code = <-child.exit
	}
	endAll()
	starved := a.cgroup.outOfMemory()
	exit.OutOfMemory, exit.PeakMemory = starved && exit.Code != 0 && !exit.TimedOut, a.cgroup.peakMemory()

	c.finish(exit, func() {
		copying.Wait()
		c.explain(exit, starved, stderr, env)
		c.sendValue(child.lastWords())
		if c.stage != nil {
			c.stage.report(c, exit.Code == 0)
		} else {
			c.sendOutputs(outputDir)
			c.nameLeftovers()
		}
	})
}

// explain adds what the code's own output does not tell. starved says that some process was killed for memory.
func (c *call) explain(exit channel.Exit, starved bool, stderr *outlet, env environment) {
	if exit.Code != 0 {
		stderr.write([]byte(missingModuleHint(c.Command.Language, stderr.tail, env)))
	}
	if starved && !exit.OutOfMemory {
		c.warn("a process was killed because memory ran out: use less, or raise limits.memory")
	}
}

func (c *call) sendValue(value []byte) {
	_, _ = frameWriter{c, wire.Value}.Write(value)
}

func (a *Agent) startCommand(c *call) (environment, *interpreter, error) {
	env := a.baseEnvironment()
	if c.Network != nil {
		var err error
		if c.dialer.listener, err = startProxy(supportDir, c.Network, env, func() *dialer { return c.dialer }); err != nil {
			return nil, nil, err
		}
	}
	env.add(channel.Strings(c.Env)...)

	var waiting *interpreter
	if c.Command.Language == "python" {
		waiting = a.takePython(c, wantsPreload(c))
	}
	a.dismiss(c, &a.plain)
	a.dismiss(c, &a.loaded)
	if err := a.cgroup.limit(c.limits); err != nil {
		return nil, nil, fmt.Errorf("applying the limits: %w", err)
	}
	child, err := a.startProgram(c, env, waiting)
	return env, child, err
}

func (a *Agent) startProgram(c *call, env environment, waiting *interpreter) (*interpreter, error) {
	command := c.Command
	switch command.Language {
	case "":
		return mute(a.startArgv(command.Image, workDir, channel.Strings(c.Argv), env))
	case watch.Language:
		return mute(a.startWatched(c, env))
	}
	language, err := findLanguage(command.Language)
	if err != nil {
		return nil, err
	}
	if err := a.writeScript(language.scripts[0], command.Source); err != nil {
		return nil, err
	}
	if waiting != nil {
		return waiting.runScript(env)
	}
	path, err := language.find(command.Image, env)
	if err != nil {
		return nil, err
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
	child, err := a.processes.start(dir, path, argv, env.list(), nil)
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
