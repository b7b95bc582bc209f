package mcp

import (
	"fmt"
	"os/exec"
	"slices"
	"syscall"
)

// guardScript kills its own process group when its stdin ends, which the kernel
// sees to however this process dies. A parent-death signal would reach only the
// child, and launchers such as npx leave the real server one level down. A line
// on stdin names a second group to kill.
const guardScript = `trap "" TERM INT HUP; read -r other && read -r _; kill -s KILL -- ${other:+-$other} 2>/dev/null; kill -s KILL 0`

// group is a child in a process group apart from ours, which cannot outlive this process.
type group struct {
	cmd   *exec.Cmd
	guard *exec.Cmd // nil where there is no /bin/sh
	// ids are the group that the child starts in, and the one that it may found, as timeout does.
	ids []int
}

// startGroup lets the guard found the group, so that the child is never unguarded.
func startGroup(cmd *exec.Cmd) (*group, error) {
	g := &group{cmd: cmd}
	tell := g.postGuard(0)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if g.guard != nil {
		cmd.SysProcAttr.Pgid = g.guard.Process.Pid
		g.ids = []int{g.guard.Process.Pid}
	}
	if err := cmd.Start(); err != nil {
		g.dismissGuard()
		return nil, err
	}
	g.ids = append(g.ids, cmd.Process.Pid)
	tell(cmd.Process.Pid)
	return g, nil
}

// postGuard starts a guard in a group, or with 0 in a new one. tell gives it a second group.
func (g *group) postGuard(id int) (tell func(other int)) {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.Env = []string{}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: id}
	stdin, err := guard.StdinPipe()
	if err != nil || guard.Start() != nil {
		return func(int) {}
	}
	g.guard = guard
	return func(other int) { fmt.Fprintln(stdin, other) }
}

func (g *group) dismissGuard() {
	if g.guard != nil {
		_ = g.guard.Process.Kill()
		_ = g.guard.Wait() // It reports the kill.
		g.guard = nil
	}
}

// signal reaches the whole group.
func (g *group) signal(sig syscall.Signal) {
	for _, id := range g.ids {
		_ = syscall.Kill(-id, sig) // It may be empty.
	}
}

// kill ends whatever is left of the group.
func (g *group) kill() {
	g.signal(syscall.SIGKILL)
	g.dismissGuard()
}

// lingers reports whether the child, which has ended, left processes behind.
// Only then does the group stay guarded.
func (g *group) lingers() bool {
	g.dismissGuard()
	g.ids = slices.DeleteFunc(g.ids, func(id int) bool { return syscall.Kill(-id, 0) != nil })
	if len(g.ids) == 0 {
		return false
	}
	if tell := g.postGuard(g.ids[0]); len(g.ids) > 1 {
		tell(g.ids[1])
	}
	return true
}
