package proc

import (
	"fmt"
	"os/exec"
	"syscall"
	"time"
)

// killAfter kills a process group after d, whether or not this process still lives, unless release is called first.
func killAfter(group int, d time.Duration) (release func()) {
	seconds := int((d + time.Second - 1) / time.Second)
	timer := exec.Command("/bin/sh", "-c", fmt.Sprintf("sleep %d && kill -s KILL -- -%d", seconds, group))
	timer.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if timer.Start() != nil {
		return func() {} // The caller's own limit holds for as long as it lives.
	}
	return func() {
		_ = syscall.Kill(-timer.Process.Pid, syscall.SIGKILL) // It may have ended.
		_ = timer.Wait()
	}
}
