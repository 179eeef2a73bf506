package agent

import (
	"bytes"
	"maps"
	"slices"
	"syscall"
)

// Warm readies the interpreters, so that a snapshot holds them. A second Python waits
// with numpy, pandas and matplotlib imported. What fails to warm starts cold when it is called for.
func (a *Agent) Warm() {
	env := a.baseEnvironment()
	// Running these once leaves them in the page cache.
	for _, argv := range [][]string{{"bash", "-c", ":"}, {"node", "-e", "0"}} {
		if path, ok := env.find(argv[0]); ok {
			if child, err := a.processes.start(workDir, path, argv, env.list(), nil); err == nil {
				<-child.exit
				child.close()
			}
		}
	}
	if path, ok := env.find(pythonPrograms...); ok {
		a.plain, _ = a.startPython(supportDir, path, env, false)
		a.loaded, _ = a.startPython(supportDir, path, env, true)
	}
	a.Rehearse()
}

// startPython returns once the Python waits in support/cordon_driver.py, which goes into dir.
func (a *Agent) startPython(dir, path string, env environment, preload bool) (*interpreter, error) {
	driver, err := installSupport(dir, "cordon_driver.py", "cordon_cell.py", "cordon_display.py", "cordon_figures.py")
	if err != nil {
		return nil, err
	}
	if preload {
		env = maps.Clone(env)
		env["CORDON_PRELOAD"] = "1"
	}
	waiting, err := a.startInterpreter(path, []string{path, driver}, env, nil)
	if err == nil {
		waiting.awaitReady()
	}
	return waiting, err
}

// rehearse has a copy of a waiting Python run the script.
func (p *interpreter) rehearse() {
	if p.order(orderRehearse) == nil {
		p.awaitReady()
	}
}

// runScript hands a waiting Python its environment, and lets it go on to the script.
func (p *interpreter) runScript(env environment) (*interpreter, error) {
	if !p.ready {
		return p, nil
	}
	return p, p.order(orderScript, env.field())
}

// takePython returns the Python that Warm left waiting, if one suits the call. Each serves once.
func (a *Agent) takePython(c *call, preloaded bool) (chosen *interpreter) {
	from := &a.plain
	if preloaded && a.loaded != nil && a.loaded.ready {
		from = &a.loaded
	}
	// A variable of the call's own may be one that Python or a library reads as it starts.
	if len(c.Env) == 0 {
		chosen, *from = *from, nil
	}
	return chosen
}

// dismiss ends a waiting Python, if there is one.
func (a *Agent) dismiss(c *call, slot **interpreter) {
	waiting := *slot
	if *slot = nil; waiting == nil || len(waiting.exit) > 0 {
		return
	}
	// Any of its threads may be the last, which gives back the memory while the call waits for the processor.
	_ = syscall.Setpriority(syscall.PRIO_PGRP, waiting.pid, 19)
	_ = syscall.Kill(waiting.pid, syscall.SIGKILL)
	if c.limits.Memory < roomForPreload {
		<-waiting.exit // Its memory counts against the limit until it is gone.
	} else {
		a.dismissed = append(a.dismissed, waiting)
	}
}

// onlyDismissedRemain lets a call end while an unused Python, which was killed before the tool
// started, is still giving back its memory. That can take longer than the call.
func (a *Agent) onlyDismissedRemain() bool {
	members, known := a.cgroup.members()
	for _, spare := range a.dismissed {
		// Once it has been reaped, its id may be another process's.
		if len(spare.exit) == 0 {
			members = slices.DeleteFunc(members, func(pid int) bool { return pid == spare.pid })
		}
	}
	return known && len(members) == 0
}

// roomForPreload is the least memory limit that the preloaded libraries leave enough of.
const roomForPreload = 256 << 20

// wantsPreload picks out the scripts that use the preloaded libraries.
func wantsPreload(c *call) bool {
	return (c.mentions("numpy") || c.mentions("pandas") || c.mentions("matplotlib")) && bearsPreload(c)
}

// bearsPreload rules out code that installs other versions of those libraries, or sets the variables
// that they read on import.
func bearsPreload(c *call) bool {
	return c.limits.Memory >= roomForPreload && (c.Network == nil || !c.mentions("pip")) && !c.mentions("_NUM_THREADS") && !c.mentions("MPL")
}

func (c *call) mentions(text string) bool { return bytes.Contains(c.Command.Source, []byte(text)) }
