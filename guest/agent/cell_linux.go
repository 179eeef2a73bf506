package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// work is a cell under way.
type work struct {
	*interpreter
	// answered stays empty for a shell, whose end is its exit.
	answered chan answer
}

// start hands the cell to its language's interpreter, and starts that if there is none.
func (s *session) start(c *call) (*work, error) {
	name := c.Command.Language
	language, err := findLanguage(name)
	if err != nil {
		return nil, err
	}
	if err := s.takeStdin(c); err != nil {
		return nil, err
	}
	var fields [][]byte
	p := s.kept[name]
	if p == nil {
		path, err := language.find(c.Command.Image, s.env)
		if err != nil {
			return nil, err
		}
		switch name {
		case "python":
			p, err = s.startKeptPython(c, path)
			fields = [][]byte{s.env.field(), []byte(sessionStdin)}
		case "node":
			p, err = s.startKeptNode(path)
		default:
			p, err = s.startShell(c, path)
		}
		if err != nil {
			return nil, err
		}
		_ = p.stdin.Close()
		s.stdout.follow(p.stdout)
		s.stderr.follow(p.stderr)
		if p.orders == nil {
			return &work{interpreter: p}, nil
		}
		s.kept[name] = p
	}
	w := &work{p, make(chan answer, 1)}
	var fed []byte
	if s.stdinUsed {
		fed = []byte{1}
	}
	fields = append(fields, []byte("cell-"+strconv.Itoa(s.cells)), c.Command.Source, fed)
	go func() {
		// An interpreter that has broken off ends by itself, or else at the time limit.
		if p.order(orderCell, fields...) == nil {
			if answer, err := p.answer(); err == nil {
				w.answered <- answer
			}
		}
	}()
	return w, nil
}

// startKeptPython takes the Python with the libraries loaded where it can: a later cell is likely to want them.
func (s *session) startKeptPython(c *call, path string) (*interpreter, error) {
	installed, _ := filepath.Glob(workDir + "/.local/lib/python*/site-packages/*")
	waiting := s.takePython(c, bearsPreload(c) && len(installed) == 0)
	s.dismiss(c, &s.plain)
	s.dismiss(c, &s.loaded)
	if waiting != nil && len(waiting.exit) == 0 {
		return waiting, nil
	}
	return s.startPython(sessionDir, path, s.env, false)
}

func (s *session) startKeptNode(path string) (*interpreter, error) {
	program, err := installSupport(sessionDir, "session.cjs", "cell.cjs", "notebook.cjs")
	if err != nil {
		return nil, err
	}
	// Code that is terminated leaves the stack of asynchronous contexts uneven.
	p, err := s.startInterpreter(path, []string{"node", "--expose-internals", "--no-force-async-hooks-checks", program}, s.env, s.stdin)
	if err == nil {
		p.awaitReady()
	}
	return p, err
}

func (s *session) startShell(c *call, path string) (*interpreter, error) {
	const state, script = sessionDir + "/shell", sessionDir + "/cell.sh"
	var env []string
	// Once there is a state, it has all the variables, and lacks those that a cell has unset.
	if info, err := os.Stat(state); err != nil || info.Size() == 0 {
		if env, err = s.env.list(), s.writeScript(state, nil); err != nil {
			return nil, err
		}
	}
	program, err := support.ReadFile("support/session.sh")
	if err == nil {
		err = s.writeScript(script, c.Command.Source)
	}
	if err != nil {
		return nil, err
	}
	return mute(s.processes.start(workDir, path, []string{filepath.Base(path), "-c", string(program), script, state, sessionStdin}, env, nil))
}

// buryAll forgets the interpreters that have ended, and says what went with them.
func (s *session) buryAll() {
	for name, p := range s.kept {
		select {
		case status := <-p.exit:
			how := fmt.Sprintf("ended with status %d", status)
			if status == 128+int(syscall.SIGKILL) {
				how = "was killed"
			}
			s.tell("the session's %s %s, so its variables, functions and imports are lost, and it starts anew: files and installed packages stay", name, how)
			p.hangUp()
			delete(s.kept, name)
		default:
		}
	}
}
