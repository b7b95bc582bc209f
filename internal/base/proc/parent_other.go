//go:build !linux

package proc

import "syscall"

// dieWithParent does nothing, as only Linux has a parent-death signal.
func dieWithParent(*syscall.SysProcAttr) {}
