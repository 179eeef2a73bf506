package agent

import (
	"bytes"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// python is an interpreter that has started, and waits in support/sitecustomize.py for its script.
type python struct {
	*process
	orders, answers *os.File
}

// Warm readies the interpreters, so that a snapshot holds them. A second Python waits
// with numpy, pandas and matplotlib imported. What fails to warm starts cold when it is called for.
func (a *Agent) Warm() {
	env := a.baseEnvironment()
	// Running these once leaves them in the page cache.
	for _, argv := range [][]string{{"bash", "-c", ":"}, {"node", "-e", "0"}} {
		if path, ok := env.find(argv[0]); ok {
			if child, err := a.processes.start(workDir, path, argv, env.list()); err == nil {
				<-child.exit
				child.close()
			}
		}
	}
	if path, ok := env.find(pythonPrograms...); ok {
		a.plain, _ = a.startPython(path, env, false)
		a.loaded, _ = a.startPython(path, env, true)
	}
	a.Rehearse()
}

func (a *Agent) startPython(path string, env environment, preload bool) (*python, error) {
	if _, err := installSupport("sitecustomize.py"); err != nil {
		return nil, err
	}
	env = maps.Clone(env)
	env["PYTHONPATH"] = strings.TrimSuffix(supportDir+":"+env["PYTHONPATH"], ":")
	if preload {
		env["CORDON_PRELOAD"] = "1"
	}
	orders, theirOrders, err := a.processes.pipe(true)
	if err != nil {
		return nil, err
	}
	answers, theirAnswers, err := a.processes.pipe(false)
	if err != nil {
		return nil, err
	}
	child, err := a.processes.start(workDir, path, []string{path, pythonScript}, env.list(), theirOrders, theirAnswers)
	_, _ = theirOrders.Close(), theirAnswers.Close()
	if err != nil {
		return nil, err
	}
	waiting := &python{child, orders, answers}
	// A Python that dies here has said why on stderr, and that is the call's result.
	if _, err := io.ReadFull(answers, make([]byte, 1)); err != nil {
		waiting.orders = nil
	}
	return waiting, nil
}

// rehearse has a copy of the waiting Python run the script.
func (p *python) rehearse() {
	if _, err := p.orders.WriteString("?"); err == nil {
		_, _ = p.answers.Read(make([]byte, 1))
	}
}

// takePython returns the waiting Python that suits the call, if any does, and ends the others.
// The later calls of a lease find none waiting.
func (a *Agent) takePython(c *call) (chosen *python) {
	// A variable of the call's own may be one that Python or a library reads as it starts.
	if c.Command.Language == "python" && len(c.Env) == 0 {
		chosen = a.plain
		if a.loaded != nil && a.loaded.orders != nil && wantsPreload(c) {
			chosen = a.loaded
		}
	}
	for _, waiting := range []*python{a.plain, a.loaded} {
		if waiting != nil && waiting != chosen {
			_ = syscall.Setpriority(syscall.PRIO_PROCESS, waiting.pid, 19)
			_ = syscall.Kill(waiting.pid, syscall.SIGKILL)
			if c.limits.Memory < roomForPreload {
				<-waiting.exit // Its memory counts against the limit until it is gone.
			} else {
				a.dismissed = append(a.dismissed, waiting)
			}
		}
	}
	a.plain, a.loaded = nil, nil
	return chosen
}

// onlyDismissedRemain lets a call end while an unused Python, which was killed before the tool
// started, is still giving back its memory. That can take longer than the call.
func (a *Agent) onlyDismissedRemain() bool {
	members, known := a.cgroup.members()
	for _, spare := range a.dismissed {
		// Once it has been reaped, its id may be another process's.
		if len(spare.exit) == 0 {
			members = slices.DeleteFunc(members, func(pid string) bool { return pid == strconv.Itoa(spare.pid) })
		}
	}
	return known && len(members) == 0
}

// roomForPreload is the least memory limit that the preloaded libraries leave enough of.
const roomForPreload = 256 << 20

// wantsPreload picks out scripts that use the preloaded libraries, and neither install other versions
// of them nor set the variables that they read on import.
func wantsPreload(c *call) bool {
	has := func(text string) bool { return bytes.Contains(c.Command.Source, []byte(text)) }
	return (has("numpy") || has("pandas") || has("matplotlib")) && c.limits.Memory >= roomForPreload &&
		(c.Network == nil || !has("pip")) && !has("_NUM_THREADS") && !has("MPL")
}

// release hands over the environment, and lets Python go on to its script.
func (p *python) release(env environment) (*process, error) {
	defer p.answers.Close()
	if p.orders == nil {
		return p.process, nil
	}
	defer p.orders.Close()
	_, err := p.orders.WriteString("!" + strings.Join(env.list(), "\x00"))
	return p.process, err
}
