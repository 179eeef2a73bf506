package agent

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"time"

	"github.com/cordon/cordon/guest/channel"
)

// Rehearse goes through a short Python call that nobody made, and leaves the waiting Pythons as they
// are. After a restore that faults in the pages which a call needs, and under emulation translates
// their code, before any call waits. An error only leaves that work to the call.
func (a *Agent) Rehearse() {
	if a.plain == nil || !a.plain.ready {
		return
	}
	var request bytes.Buffer
	// The call's own limits replace these.
	limits, _ := json.Marshal(Limits{Timeout: time.Hour, Memory: 1 << 40, Output: 1 << 20, Disk: 1 << 30, Processes: 1 << 15})
	_ = channel.WriteJSON(&request, &channel.Request{Command: &channel.Command{Language: "python", Source: []byte("n = 1\nprint(eval('n'))\n")}, Limits: limits})
	c, env := a.newCall(nil, io.Discard), a.baseEnvironment()
	if c.readRequest(&request) != nil || a.receive(c, &request, a.limit(c)) != nil ||
		a.cgroup.limit(c.limits) != nil || a.writeScript(pythonScript, c.Command.Source) != nil {
		return
	}
	defer os.Remove(pythonScript)
	a.plain.rehearse()
	shell, _ := env.find(languages["sh"].programs...)
	if child, err := a.processes.start(workDir, shell, []string{"sh", "-c", "echo 1"}, env.list(), nil); err == nil {
		a.supervise(c, env, &interpreter{process: child}, func() { a.onlyDismissedRemain() })
	}
}
