//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
)

var errNotLinux = errors.New("the sandbox needs Linux")

func supports(Policy) error { return errNotLinux }

func (*Box) wrap(cmd *exec.Cmd) { cmd.Err = errNotLinux }

// ListeningPorts needs Linux.
func ListeningPorts(string) ([]int, error) { return nil, errNotLinux }
