package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"leather/internal/base/proc"
)

// initName, as its own name, tells this binary to be the first process of a sandbox.
const initName = "leather-sandbox"

// wrap has cmd start as a copy of this process, in new namespaces. /proc/self/exe works even after an upgrade has replaced it.
func (b *Box) wrap(cmd *proc.Command) {
	cmd.Path = "/proc/self/exe"
	cmd.Name = initName
	cmd.Args = []string{b.Scratch}
	cmd.Dir = "/"
	attr := &cmd.Attr
	attr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC
	if !b.Network {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	// The overlay acts with the capabilities of the process that mounted it.
	attr.AmbientCaps = []uintptr{
		unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_RESOURCE, unix.CAP_SETPCAP,
		unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN,
	}
}

// Taking over here and not in main serves every binary that holds this package.
func init() {
	if len(os.Args) != 2 || os.Args[0] != initName {
		return
	}
	// Capabilities and filters belong to a thread, and the program inherits them from the one that starts it.
	runtime.LockOSThread()
	scratch := os.Args[1]
	failure, err := os.Create(filepath.Join(scratch, failureFile))
	if err != nil {
		fmt.Fprintln(os.Stderr, "leather:", err)
		os.Exit(126)
	}
	code, err := supervise(scratch)
	if err != nil {
		fmt.Fprint(failure, err)
		os.Exit(126)
	}
	os.Exit(code)
}

// supervise sets the sandbox up and runs the program. When this process ends, the kernel kills all others in the sandbox.
func supervise(scratch string) (code int, err error) {
	encoded, err := os.ReadFile(filepath.Join(scratch, boxFile))
	if err != nil {
		return 0, err
	}
	var b Box
	if err := json.Unmarshal(encoded, &b); err != nil {
		return 0, err
	}
	if err := b.enterRoot(); err != nil {
		return 0, fmt.Errorf("set up the sandbox's files: %w", err)
	}
	if err := b.limitNetwork(); err != nil {
		return 0, fmt.Errorf("set up the sandbox's network: %w", err)
	}
	if err := dropPrivileges(); err != nil {
		return 0, fmt.Errorf("drop privileges: %w", err)
	}
	if len(b.Args) == 0 {
		return 0, nil
	}
	// A script that signals its whole group must not end this process.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT)
	pid, err := syscall.ForkExec(b.Args[0], b.Args, &syscall.ProcAttr{Dir: b.Dir, Env: os.Environ(), Files: []uintptr{0, 1, 2}})
	if err != nil {
		fmt.Fprintf(os.Stderr, "cannot run %s: %v\n", b.Args[0], err)
		return 126, nil
	}
	return reap(pid)
}

// reap collects orphans until the program itself ends.
func reap(program int) (code int, err error) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case pid == program && status.Signaled():
			return 0, fmt.Errorf("signal: %s", status.Signal())
		case pid == program:
			return status.ExitStatus(), nil
		}
	}
}

// dropPrivileges leaves this thread no capability and no way to gain one, even as root.
func dropPrivileges() error {
	// The other threads keep theirs, so the program must not be able to trace this process.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return err
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) {
			break // This is past the last one that the kernel knows.
		}
		if err != nil {
			return err
		}
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}
