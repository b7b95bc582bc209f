package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const lockName = "leather.lock"

// LockedError means that another process works the state directory's queues.
type LockedError struct {
	Dir string
	// Holder is what that process wrote about itself.
	Holder string
}

// Error implements error.
func (e *LockedError) Error() string {
	return fmt.Sprintf("the state in %s is locked by %s; stop it, or choose another --state-dir", e.Dir, e.Holder)
}

// Lock makes this process the only one that works the queues in dir, until it
// calls unlock or dies. It fails at once with a [*LockedError] if another does.
func Lock(dir, command string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(filepath.Join(dir, lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, explain(dir, err)
	}
	unlock = func() { _ = f.Close() }
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		unlock()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("lock %s: %w", f.Name(), err)
		}
		holder := "another process"
		if text, _ := os.ReadFile(f.Name()); len(text) > 0 {
			holder = strings.TrimSpace(string(text))
		}
		return nil, &LockedError{Dir: dir, Holder: holder}
	}
	// The note only helps whoever is refused, so a full disk must not stop the start.
	_ = f.Truncate(0)
	_, _ = fmt.Fprintf(f, "%s (pid %d, since %s)\n", command, os.Getpid(), time.Now().Format(time.RFC3339))
	return unlock, nil
}

// LockedSince returns when the process that last took the [Lock] did so, or the zero time if it has gone.
// It reads what that process wrote in the lock file, as trying the lock could turn away a server that is starting.
func LockedSince(dir string) time.Time {
	note, _ := os.ReadFile(filepath.Join(dir, lockName))
	_, holder, _ := strings.Cut(string(note), " (pid ")
	var pid int
	var since string
	if _, err := fmt.Sscanf(holder, "%d, since %s", &pid, &since); err != nil {
		return time.Time{}
	}
	if err := syscall.Kill(pid, 0); err != nil {
		return time.Time{}
	}
	taken, _ := time.Parse(time.RFC3339+")", since)
	return taken
}

// lockDir waits for a brief lock on the directory itself.
func lockDir(dir string) (unlock func(), err error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	// Where directories cannot be locked, SQLite's own locks still keep the data safe.
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_EX)
	return func() { _ = f.Close() }, nil
}
