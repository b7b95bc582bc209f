//go:build !linux

package builtin

import (
	"errors"
	"os/exec"
)

// CheckSandbox returns why executed programs cannot be confined here.
func CheckSandbox() error { return errors.New("the sandbox is Landlock, which only Linux has") }

// confine is never reached, since [CheckSandbox] fails.
func confine(cmd *exec.Cmd, _ string) { cmd.Err = CheckSandbox() }
