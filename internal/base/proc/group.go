package proc

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
)

// guardScript kills its own process group when its stdin ends, which the kernel
// sees to however this process dies. A parent-death signal would reach only the
// child, and launchers such as npx leave the real server one level down. A line
// on stdin names a second group to kill.
const guardScript = `trap "" TERM INT HUP; read -r other && read -r _; ` +
	`kill -s KILL -- ${other:+-$other} 2>/dev/null; kill -s KILL 0`

// Group is a program and its descendants, in a process group that cannot outlive this process.
type Group struct {
	cmd   *exec.Cmd
	guard *exec.Cmd // nil where there is no /bin/sh
	// ids are the group that the program starts in, and the one that it may create, as timeout does.
	ids []int
}

// StartGroup starts a program on the given files. Of c, it uses Path, Name, Args, Dir and Env. Call [Group.Wait].
func StartGroup(c Command, stdin, stdout, stderr *os.File) (*Group, error) {
	c.Isolation = OwnGroup
	cmd := c.build()
	cmd.Stdin = stdin
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	g := &Group{cmd: cmd}
	// The guard creates the group, so that the program is never unguarded.
	guardAlso := g.startGuard(0)
	if g.guard != nil {
		cmd.SysProcAttr.Pgid = g.guard.Process.Pid
		g.ids = []int{g.guard.Process.Pid}
	}
	if err := cmd.Start(); err != nil {
		g.stopGuard()
		return nil, err
	}
	g.ids = append(g.ids, cmd.Process.Pid)
	guardAlso(cmd.Process.Pid)
	return g, nil
}

// PID returns the process id of the program.
func (g *Group) PID() int { return g.cmd.Process.Pid }

// Wait waits for the program to end, and then kills the rest of its group. The error is as of [Run].
func (g *Group) Wait() error {
	err := wait(g.cmd)
	g.kill()
	return err
}

// Signal sends a signal to the whole group.
func (g *Group) Signal(sig syscall.Signal) {
	for _, id := range g.ids {
		_ = syscall.Kill(-id, sig) // The group may be empty.
	}
}

// KillProgram kills the program itself, even if it has moved to another group.
func (g *Group) KillProgram() {
	_ = g.cmd.Process.Kill() // It may have ended.
}

// kill ends whatever is left of the group.
func (g *Group) kill() {
	g.Signal(syscall.SIGKILL)
	g.stopGuard()
}

// startGuard starts a guard in a group, or with 0 in a new one. guardAlso gives it a second group.
func (g *Group) startGuard(id int) (guardAlso func(other int)) {
	guard, stdin, err := startShell(guardScript, id)
	if err != nil {
		return func(int) {}
	}
	g.guard = guard
	return func(other int) { fmt.Fprintln(stdin, other) }
}

func (g *Group) stopGuard() {
	if g.guard != nil {
		_ = g.guard.Process.Kill()
		_ = g.guard.Wait() // It reports the kill.
		g.guard = nil
	}
}

// guardSurvivors reports whether a program that has ended left processes behind, and if so guards their group.
func (g *Group) guardSurvivors() bool {
	// The guard is a member of the group, so it has to go before the members are counted.
	g.stopGuard()
	g.ids = slices.DeleteFunc(g.ids, func(id int) bool { return syscall.Kill(-id, 0) != nil })
	if len(g.ids) == 0 {
		return false
	}
	g.startGuard(g.ids[0])
	return true
}
