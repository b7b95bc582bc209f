// Package sandbox runs a program in Linux namespaces of its own, where it sees only the directories that it is given.
// What it writes to them is staged in an overlay, and reaches the real files only through [Box.Commit].
// Start reading at [Confine].
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"leather/internal/base/proc"
)

// Policy is what a program may reach. Its paths are absolute.
type Policy struct {
	// Read and Write are files and directories that exist, named without symbolic links. None lies within one of Write.
	Read, Write []string
	// Hidden are the files and directories within those that cannot be opened.
	Hidden []string
	// Substitutes holds what the program finds in some regular files in place of their content.
	Substitutes map[string][]byte
	// Links maps the path of a symbolic link to its target.
	Links map[string]string
	// Temp, if set, is the directory that the program sees as /tmp.
	Temp string
	// Network shares the machine's network, except for connections to ClosedPorts.
	Network     bool
	ClosedPorts []int
}

// Box is the sandbox of one program. Close it.
type Box struct {
	Policy
	// Scratch holds the staged changes, and the files through which the two sides of the sandbox talk.
	Scratch string
	// Dir and Args are the program's. With no Args, the sandbox is only set up.
	Dir  string
	Args []string
}

const (
	boxFile     = "box.json"
	failureFile = "failure"
)

// Confine has cmd, which has not started, run under a policy. Its changes are staged in a new directory below parent.
func Confine(cmd *proc.Command, p Policy, parent string) (*Box, error) {
	if err := supports(p); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(parent, "call-")
	if err != nil {
		return nil, err
	}
	b := &Box{Policy: p, Scratch: scratch, Dir: cmd.Dir}
	if cmd.Path != "" {
		b.Args = append([]string{cmd.Path}, cmd.Args...)
	}
	encoded, _ := json.Marshal(b) // It holds only strings, bytes and numbers.
	if err := os.WriteFile(filepath.Join(scratch, boxFile), encoded, 0o600); err != nil {
		_ = b.Close() // The first error says more.
		return nil, err
	}
	b.wrap(cmd)
	return b, nil
}

// Check sets up a sandbox with no program in it, and returns why that failed, or nil.
func Check(p Policy, parent string) error {
	cmd := proc.Command{Dir: "/", Env: []string{}}
	b, err := Confine(&cmd, p, parent)
	if err != nil {
		return err
	}
	defer b.Close()
	err = proc.Run(context.Background(), cmd)
	if _, started := errors.AsType[*proc.ExitError](err); err != nil && !started {
		return fmt.Errorf("this user cannot make user namespaces: %w", err)
	}
	if failure := b.Failure(); failure != nil {
		return failure
	}
	return err
}

// Failure returns what kept the program from starting, or the signal that ended it. It is nil if the program exited.
func (b *Box) Failure() error {
	text, _ := os.ReadFile(filepath.Join(b.Scratch, failureFile)) // There is none if the sandbox was killed early.
	if len(text) == 0 {
		return nil
	}
	return errors.New(string(text))
}

// Close discards the staged changes.
func (b *Box) Close() error { return RemoveAll(b.Scratch) }

// layer returns a directory of the overlay on Write[i].
func (b *Box) layer(name string, i int) string { return filepath.Join(b.Scratch, name+strconv.Itoa(i)) }

// RemoveAll is [os.RemoveAll] for a tree whose directories may lack their owner's permissions.
func RemoveAll(dir string) error {
	_ = filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.IsDir() {
			_ = os.Chmod(path, 0o700) // If this fails, the removal says so.
		}
		return nil
	})
	return os.RemoveAll(dir)
}

// Within reports whether a clean path is dir or lies below it.
func Within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// HardLinked reports whether a regular file has more than one name.
func HardLinked(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.Mode().IsRegular() && stat.Nlink > 1
}
