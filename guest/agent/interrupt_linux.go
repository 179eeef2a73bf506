package agent

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"
)

// outcome is how a cell ended.
type outcome struct {
	answer
	timedOut, cancelled bool
	// died says that the interpreter's state is lost.
	died bool
	took time.Duration
}

// briefCell is how long a cell may run before the host hears of it.
const briefCell = 50 * time.Millisecond

// steps stop a cell, each after the wait of the one before. Together they stay within the host's grace.
var steps = []struct {
	signal syscall.Signal
	// interpreter says that it gets the signal too, and not only the processes that the cell has started.
	interpreter bool
	wait        time.Duration
}{
	{syscall.SIGINT, true, 2 * time.Second},
	// The first may have come before the code began.
	{syscall.SIGINT, true, 3 * time.Second},
	{syscall.SIGKILL, false, 3 * time.Second},
	{syscall.SIGKILL, true, time.Hour},
}

// await follows a cell to its end, and stops it at its time limit or the host's wish. older are the
// processes from before the cell.
func (s *session) await(c *call, w *work, older []int) (ended outcome) {
	began, timer := time.Now(), time.NewTimer(c.limits.Timeout)
	defer timer.Stop()
	defer func() { ended.took = time.Since(began) }()
	moment := time.NewTimer(briefCell)
	defer moment.Stop()
	for step, timeUp := 0, c.inTime.Done(); ; {
		select {
		case <-timeUp:
			if timeUp = nil; step == 0 {
				timer.Reset(0)
			}
			continue
		case <-moment.C:
			c.lingers()
			continue
		case ended.answer = <-w.answered:
			return ended
		case ended.status = <-w.exit:
			w.exit <- ended.status // buryAll looks there.
			// A shell's background jobs ignore SIGINT, and would outlast the `wait` for them.
			if step > 0 && w.answered == nil {
				_ = syscall.Kill(-w.pid, syscall.SIGKILL)
			}
			ended.died = w.answered != nil || ended.status == 128+int(syscall.SIGKILL)
			return ended
		case <-c.interrupted:
			if ended.cancelled = true; step > 0 {
				continue
			}
		case <-timer.C:
			ended.timedOut = !ended.cancelled || ended.timedOut
		}
		now := steps[min(step, len(steps)-1)]
		pids := s.startedBy(w.pid, older, now.signal == syscall.SIGKILL)
		if now.interpreter {
			pids = append([]int{w.pid}, pids...)
		}
		for _, pid := range pids {
			_ = syscall.Kill(pid, now.signal)
		}
		if now.signal == syscall.SIGINT && w.interrupts != nil {
			_, _ = w.interrupts.Write([]byte{0})
		}
		timer.Reset(now.wait)
		step++
	}
}

// startedBy returns the descendants of an interpreter that neither are among the older nor descend from
// one. Those that have left its session count only with detached.
func (s *session) startedBy(interpreter int, older []int, detached bool) []int {
	members, _ := s.cgroup.members()
	children := map[int][]int{}
	for _, pid := range members {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		var state string
		var parent, group, leader int
		_, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent, &group, &leader)
		if err == nil && !slices.Contains(older, pid) && (detached || leader == interpreter) {
			children[parent] = append(children[parent], pid)
		}
	}
	found := children[interpreter]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found
}
