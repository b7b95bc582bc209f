//go:build !linux

package sandbox

import (
	"errors"

	"leather/internal/base/proc"
)

var errNotLinux = errors.New("the sandbox needs Linux")

func supports(Policy) error { return errNotLinux }

// wrap is never reached, as no policy is supported.
func (*Box) wrap(*proc.Command) {}

// ListeningPorts needs Linux.
func ListeningPorts(string) ([]int, error) { return nil, errNotLinux }
