// Package proc keeps the programs that a process starts from outliving it, even if it is killed.
// One small shell guards them all, where a guard for each would double the processes started.
package proc

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"
	"syscall"
)

// script keeps a list of process groups, from lines "+ ID" and "- ID", and kills them when its stdin ends.
const script = `trap "" TERM INT HUP; ids=" "
while read -r sign id; do
	case $sign in +) ids="$ids-$id " ;; -) ids="${ids%% -$id *} ${ids#* -$id }" ;; esac
done
kill -s KILL -- $ids 2>/dev/null`

// Warden guards process groups. Its shell starts with the first of them,
// and one that has died is replaced when the next starts or ends.
type Warden struct {
	mu     sync.Mutex
	groups []int
	cmd    *exec.Cmd // nil if no shell could be started
	stdin  io.WriteCloser
}

var process Warden

// Start is [Warden.Start] on a warden that lasts as long as this process.
func Start(cmd *exec.Cmd) (release func(), err error) { return process.Start(cmd) }

// Start runs cmd in a process group of its own, which ends with this process unless release is called first.
// A cmd that has a SysProcAttr must ask for that group in it, or for a session.
func (w *Warden) Start(cmd *exec.Cmd) (release func(), err error) {
	w.mu.Lock()
	w.post()
	w.mu.Unlock()
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	}
	dieWithParent(cmd.SysProcAttr) // for the moment until the warden knows of it
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	id := cmd.Process.Pid
	w.tell("+", id)
	return func() { w.tell("-", id) }, nil
}

// tell passes a change on to the shell, or all groups to a new one if that fails.
func (w *Warden) tell(sign string, id int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if sign == "+" {
		w.groups = append(w.groups, id)
	} else if i := slices.Index(w.groups, id); i >= 0 {
		w.groups = slices.Delete(w.groups, i, i+1)
	}
	if w.cmd == nil {
		return
	}
	if _, err := fmt.Fprintln(w.stdin, sign, id); err != nil {
		w.dismiss()
		w.post()
	}
}

// post starts a shell, unless there is one.
func (w *Warden) post() {
	if w.cmd != nil {
		return
	}
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	if stdin, err := cmd.StdinPipe(); err == nil && cmd.Start() == nil {
		w.cmd, w.stdin = cmd, stdin
		for _, id := range w.groups {
			fmt.Fprintln(stdin, "+", id)
		}
	}
}

// Dismiss kills the groups that have not been released. No command may be starting.
func (w *Warden) Dismiss() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dismiss()
	w.groups = nil
}

func (w *Warden) dismiss() {
	if w.cmd != nil {
		_ = w.stdin.Close()
		_ = w.cmd.Wait() // It fails if there was nothing to kill.
		w.cmd = nil
	}
}
