package proc

import (
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"
	"syscall"
)

// reaperScript keeps a list of process groups, from lines "+ ID" and "- ID", and kills them when its stdin ends.
const reaperScript = `trap "" TERM INT HUP; ids=" "
while read -r sign id; do
	case $sign in +) ids="$ids-$id " ;; -) ids="${ids%% -$id *} ${ids#* -$id }" ;; esac
done
kill -s KILL -- $ids 2>/dev/null`

// reaper kills process groups when this process dies. One small shell watches them all, where a guard
// for each would double the processes started. The shell starts with the first group, and one that has
// died is replaced when the next group starts or ends.
type reaper struct {
	mu     sync.Mutex
	groups []int
	shell  *exec.Cmd // nil if no shell could be started
	stdin  io.WriteCloser
}

// start starts cmd, which must ask for a group or session of its own. That ends with this process unless release is called first.
func (r *reaper) start(cmd *exec.Cmd) (release func(), err error) {
	r.mu.Lock()
	r.ensureShell()
	r.mu.Unlock()
	dieWithParent(cmd.SysProcAttr) // This covers the moment until the shell knows of the group.
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	id := cmd.Process.Pid
	r.add(id)
	return func() { r.remove(id) }, nil
}

func (r *reaper) add(id int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.groups = append(r.groups, id)
	r.send("+", id)
}

func (r *reaper) remove(id int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.Index(r.groups, id); i >= 0 {
		r.groups = slices.Delete(r.groups, i, i+1)
	}
	r.send("-", id)
}

// send passes a change on to the shell, or all groups to a new shell if that fails.
func (r *reaper) send(sign string, id int) {
	if r.shell == nil {
		return
	}
	if _, err := fmt.Fprintln(r.stdin, sign, id); err != nil {
		r.stopShell()
		r.ensureShell()
	}
}

func (r *reaper) ensureShell() {
	if r.shell != nil {
		return
	}
	shell, stdin, err := startShell(reaperScript, 0)
	if err != nil {
		return
	}
	r.shell, r.stdin = shell, stdin
	for _, id := range r.groups {
		fmt.Fprintln(stdin, "+", id)
	}
}

// close kills the groups that have not been released. No command may be starting.
func (r *reaper) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopShell()
	r.groups = nil
}

func (r *reaper) stopShell() {
	if r.shell != nil {
		_ = r.stdin.Close()
		_ = r.shell.Wait() // It fails if there was nothing to kill.
		r.shell = nil
	}
}

// startShell runs a script with an empty environment in a process group, or with 0 in a new one.
func startShell(script string, group int) (shell *exec.Cmd, stdin io.WriteCloser, err error) {
	shell = exec.Command("/bin/sh", "-c", script)
	shell.Env = []string{}
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	stdin, err = shell.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	return shell, stdin, shell.Start()
}
