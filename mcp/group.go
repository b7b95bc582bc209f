package mcp

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// guardScript kills its own process group when its stdin ends, which the kernel
// sees to however this process dies. A parent-death signal would reach only the
// child, and launchers such as npx leave the real server one level down.
const guardScript = `trap "" TERM INT HUP; read -r _; kill -s KILL 0`

// group is a child in a process group of its own, which cannot outlive this process.
type group struct {
	cmd   *exec.Cmd
	guard *exec.Cmd // nil where there is no /bin/sh
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &group{cmd: cmd}
	g.postGuard()
	return g, nil
}

func (g *group) postGuard() {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.Env = []string{}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.cmd.Process.Pid}
	if _, err := guard.StdinPipe(); err == nil && guard.Start() == nil {
		g.guard = guard
	}
}

func (g *group) dismissGuard() {
	if g.guard != nil {
		_ = g.guard.Process.Kill()
		_ = g.guard.Wait() // It reports the kill.
		g.guard = nil
	}
}

// signal reaches the whole group, and reports whether anything is left in it.
func (g *group) signal(sig syscall.Signal) bool { return syscall.Kill(-g.cmd.Process.Pid, sig) == nil }

// kill ends whatever is left of the group.
func (g *group) kill() {
	g.signal(syscall.SIGKILL)
	g.dismissGuard()
}

// lingers reports whether the child, which has ended, left processes behind.
// Only then does the group stay guarded.
func (g *group) lingers() bool {
	g.dismissGuard()
	if !g.signal(0) {
		return false
	}
	g.postGuard()
	return true
}

// notFoundError is an executable that does not exist.
type notFoundError string

func (e notFoundError) Error() string { return fmt.Sprintf("executable %q not found", string(e)) }

// findExecutable looks for a bare name on PATH, and for a relative path from dir.
func findExecutable(name, dir string) (string, error) {
	path := name
	if strings.Contains(name, "/") && !filepath.IsAbs(name) {
		abs, err := filepath.Abs(filepath.Join(dir, name))
		if err != nil {
			return "", err
		}
		path = abs
	}
	path, err := exec.LookPath(path)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return "", notFoundError(name)
	}
	return path, err
}

// serverCommand returns the program and arguments to run. leather's own two
// programs are found even when they are not on PATH.
func serverCommand(config Config) (string, []string, error) {
	path, err := findExecutable(config.Command, config.Dir)
	if err == nil || config.Command != "shell-mcp" && config.Command != "leather" {
		return path, config.Args, err
	}
	self, err := os.Executable()
	if err != nil {
		return "", nil, fmt.Errorf("find %s: %w", config.Command, err)
	}
	if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), config.Command)); err == nil {
		return beside, config.Args, nil
	}
	if config.Command == "shell-mcp" {
		return self, append([]string{"shell-mcp"}, config.Args...), nil
	}
	return self, config.Args, nil
}
