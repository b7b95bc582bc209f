// Package warden keeps the programs that a process starts from outliving it, even if it is killed.
// One small shell guards them all, where a guard for each would double the processes started.
package warden

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// script keeps a list of process groups, from lines "+ ID" and "- ID", and kills them when its stdin ends.
const script = `trap "" TERM INT HUP; ids=" "
while read -r sign id; do
	case $sign in +) ids="$ids-$id " ;; -) ids="${ids%% -$id *} ${ids#* -$id }" ;; esac
done
kill -s KILL -- $ids 2>/dev/null`

// Warden guards process groups. Its shell starts with the first of them.
type Warden struct {
	posted sync.Once
	cmd    *exec.Cmd // nil where there is no /bin/sh
	stdin  io.WriteCloser
}

var process Warden

// Start is [Warden.Start] on a warden that lasts as long as this process.
func Start(cmd *exec.Cmd) (release func(), err error) { return process.Start(cmd) }

// Start runs cmd in a process group of its own, which ends with this process unless release is called first.
// A cmd that has a SysProcAttr must ask for that group in it, or for a session.
func (w *Warden) Start(cmd *exec.Cmd) (release func(), err error) {
	w.posted.Do(w.post)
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

func (w *Warden) post() {
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	if stdin, err := cmd.StdinPipe(); err == nil && cmd.Start() == nil {
		w.cmd, w.stdin = cmd, stdin
	}
}

func (w *Warden) tell(sign string, id int) {
	if w.cmd != nil {
		fmt.Fprintln(w.stdin, sign, id)
	}
}

// Dismiss kills the groups that have not been released. No command may be starting.
func (w *Warden) Dismiss() {
	if w.cmd != nil {
		_ = w.stdin.Close()
		_ = w.cmd.Wait() // It fails if there was nothing to kill.
	}
}
