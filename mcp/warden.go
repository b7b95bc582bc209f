package mcp

import (
	"fmt"
	"io"
	"os/exec"
	"sync"
	"syscall"
)

// wardenScript keeps a list of process groups, from lines "+ ID" and "- ID", and kills them when its stdin ends.
const wardenScript = `trap "" TERM INT HUP; ids=" "
while read -r sign id; do
	case $sign in +) ids="$ids-$id " ;; -) ids="${ids%% -$id *} ${ids#* -$id }" ;; esac
done
kill -s KILL -- $ids 2>/dev/null`

// warden is one guard for many short commands, where a guard for each would double the processes started.
type warden struct {
	posted sync.Once
	cmd    *exec.Cmd // nil where there is no /bin/sh
	stdin  io.WriteCloser
}

// start runs cmd in a group of its own, which ends with this process unless release is called first.
func (w *warden) start(cmd *exec.Cmd) (g *group, release func(), err error) {
	w.posted.Do(w.post)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(cmd.SysProcAttr) // for the moment until the warden knows of it
	if err := cmd.Start(); err != nil {
		return nil, nil, err
	}
	id := cmd.Process.Pid
	w.tell("+", id)
	return &group{cmd: cmd, ids: []int{id}}, func() { w.tell("-", id) }, nil
}

func (w *warden) post() {
	cmd := exec.Command("/bin/sh", "-c", wardenScript)
	cmd.Env, cmd.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	if stdin, err := cmd.StdinPipe(); err == nil && cmd.Start() == nil {
		w.cmd, w.stdin = cmd, stdin
	}
}

func (w *warden) tell(sign string, id int) {
	if w.cmd != nil {
		fmt.Fprintln(w.stdin, sign, id)
	}
}

// dismiss kills the groups that have not been released. No command may be starting.
func (w *warden) dismiss() {
	if w.cmd != nil {
		_ = w.stdin.Close()
		_ = w.cmd.Wait() // It fails if there was nothing to kill.
	}
}
