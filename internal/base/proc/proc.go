// Package proc starts every program that leather runs. It captures the program's output, stops it
// when its context ends, and keeps it from outliving leather, even if leather is killed.
//
// [Run] runs a program to its end, and [StartGroup] starts one that stays, such as a server.
package proc

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Isolation says how far a program is set apart from this process.
type Isolation int

const (
	// Attached leaves the program in this process's group, where it can use the terminal and gets its Ctrl-C.
	// Signals from here reach the program alone, and it may outlive this process.
	Attached Isolation = iota
	// OwnGroup gives the program a process group, which is signalled as a whole and ends with this process.
	OwnGroup
	// OwnSession is OwnGroup with no way to the terminal.
	OwnSession
)

// Command is a program and the way to run it.
type Command struct {
	// Path is looked up in PATH unless it has a slash.
	Path string
	// Name, if set, replaces Path as the name by which the program knows itself.
	Name string
	Args []string
	Dir  string
	// Env is the whole environment; nil is this process's.
	Env []string

	// Stdin is what the program reads. Nil is the null device. Only [Run] takes one.
	Stdin io.Reader
	// Stdout and Stderr share one pipe if they are the same writer. Nil is the null device.
	Stdout, Stderr io.Writer
	// OutputGrace is how long the program's children may keep its output open after it has ended.
	OutputGrace time.Duration

	Isolation Isolation
	// TermGrace, if set, has the end of the context send TERM, and KILL only this much later.
	TermGrace time.Duration
	// KillBackground kills what the program leaves running in its group.
	KillBackground bool
	// OrphanLimit, if set, lets the program's group outlive this process, until this long after its start.
	OrphanLimit time.Duration
	// Attr holds further attributes of the process, such as the namespaces of a sandbox.
	Attr syscall.SysProcAttr
}

// build returns the command without its input and output.
func (c Command) build() *exec.Cmd {
	cmd := exec.Command(c.Path, c.Args...)
	if c.Name != "" {
		cmd.Args[0] = c.Name
	}
	cmd.Dir = c.Dir
	cmd.Env = c.Env
	cmd.SysProcAttr = &c.Attr
	cmd.SysProcAttr.Setpgid = c.Isolation == OwnGroup
	cmd.SysProcAttr.Setsid = c.Isolation == OwnSession
	return cmd
}

// ExitError is a program that exited with a code other than 0, or was ended by a signal.
type ExitError struct{ State *os.ProcessState }

func (e *ExitError) Error() string { return e.State.String() }

// ErrNotFound is wrapped by the error for a program that is not in PATH.
var ErrNotFound = exec.ErrNotFound

// LookPath finds an executable: a bare name in PATH, and a relative path from dir.
func LookPath(name, dir string) (string, error) {
	if !strings.Contains(name, "/") || filepath.IsAbs(name) {
		return exec.LookPath(name)
	}
	path, err := filepath.Abs(filepath.Join(dir, name))
	if err != nil {
		return "", err
	}
	return exec.LookPath(path)
}

// processReaper guards the groups that [Run] starts, for as long as this process lives.
var processReaper reaper

// Run runs a program to its end, and stops it if ctx ends first. The error is an [*ExitError] if
// the program started and did not succeed. If ctx has already ended, the error is its cause.
func Run(ctx context.Context, c Command) error {
	return run(ctx, c, &processReaper, nil)
}

// run gives ended, if it is not nil, the id of the program's group while the reaper still guards that group.
func run(ctx context.Context, c Command, r *reaper, ended func(group int)) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	cmd := c.build()
	if c.Stdin != nil {
		// The delay ends the writing if the program has left stdin to a child that does not read it.
		cmd.Stdin, cmd.WaitDelay = c.Stdin, time.Second
	}
	drain, err := capture(cmd, c.Stdout, c.Stderr, c.OutputGrace)
	if err != nil {
		return err
	}
	release, err := c.start(cmd, r)
	if err != nil {
		drain()
		return err
	}
	defer release()

	done := make(chan struct{})
	stop := context.AfterFunc(ctx, func() { c.terminate(cmd.Process, done) })
	err = wait(cmd)
	drain()
	stop()
	close(done)
	if c.KillBackground {
		c.signal(cmd.Process, syscall.SIGKILL)
	}
	if ended != nil {
		ended(cmd.Process.Pid)
	}
	return err
}

// start starts cmd and sets up what ends it if this process dies. Call release once cmd has ended.
func (c Command) start(cmd *exec.Cmd, r *reaper) (release func(), err error) {
	if c.Isolation != Attached && c.OrphanLimit == 0 {
		return r.start(cmd)
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	if c.Isolation == Attached {
		return func() {}, nil
	}
	return killAfter(cmd.Process.Pid, c.OrphanLimit), nil
}

func wait(cmd *exec.Cmd) error {
	err := cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &ExitError{exit.ProcessState}
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil // The program has succeeded without reading all of its input.
	}
	return err
}

// terminate stops a program whose context has ended.
func (c Command) terminate(p *os.Process, done <-chan struct{}) {
	if c.TermGrace > 0 {
		c.signal(p, syscall.SIGTERM)
		select {
		case <-done:
			return
		case <-time.After(c.TermGrace):
		}
	}
	c.signal(p, syscall.SIGKILL)
}

// signal ignores errors, since the program may have ended.
func (c Command) signal(p *os.Process, sig syscall.Signal) {
	if c.Isolation != Attached {
		err := syscall.Kill(-p.Pid, sig)
		if err == nil && sig != syscall.SIGKILL {
			return
		}
	}
	// The program may have moved to another group.
	_ = p.Signal(sig)
}
