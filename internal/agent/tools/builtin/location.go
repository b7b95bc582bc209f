package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"leather/internal/agent/tools"
)

// location is a path that a call names, and the way to it.
type location struct {
	tree
	// name is the path within tree, given is how the call wrote it, and path is absolute.
	name, given, path string
}

// tree is an [os.Root], or [anywhere].
type tree interface {
	OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error)
	MkdirAll(name string, perm fs.FileMode) error
	Close() error
}

type anywhere struct{}

func (anywhere) OpenFile(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}
func (anywhere) MkdirAll(name string, perm fs.FileMode) error { return os.MkdirAll(name, perm) }
func (anywhere) Close() error                                 { return nil }

// locate finds a path in the run's workspace. Close the location.
func locate(ctx context.Context, path string) (*location, error) {
	w := tools.WorkspaceOf(ctx)
	if w.Dir == "" {
		return nil, errors.New("this agent has no work directory")
	}
	p := &location{tree: anywhere{}, name: filepath.Clean(path), given: cmp.Or(path, ".")}
	if w.Yolo {
		p.name = absolute(w.Dir, path)
		p.path = p.name
		return p, nil
	}
	if filepath.IsAbs(path) {
		for _, dir := range []string{w.Dir, resolved(w.Dir)} { // The second is what pwd prints.
			if name, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(name) {
				p.name = name
			}
		}
	}
	if !filepath.IsLocal(p.name) {
		return nil, fmt.Errorf("%s is outside the work directory %s", path, w.Dir)
	}
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return nil, fmt.Errorf("open the work directory: %w", err)
	}
	p.tree = root
	p.path = filepath.Join(w.Dir, p.name)
	return p, nil
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// explain puts an error in the terms of the call.
func (p *location) explain(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	// Package os does not export this error.
	if strings.HasSuffix(err.Error(), "path escapes from parent") {
		return fmt.Errorf("%s goes through a link that is absolute or leads outside the work directory", p.given)
	}
	return fmt.Errorf("%s: %w", p.given, err)
}

// file opens a regular file. It does not wait for the other end of a pipe.
func (p *location) file(flag int) (*os.File, error) {
	f, err := p.OpenFile(p.name, flag|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return nil, p.explain(err)
	}
	info, err := f.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = syscall.EISDIR
	case !info.Mode().IsRegular():
		err = errors.New("not a regular file")
	default:
		return f, nil
	}
	_ = f.Close() // Nothing was written.
	return nil, p.explain(err)
}

// dir opens the directory at a path beneath the location.
func (p *location) dir(beneath string) (*os.File, error) {
	f, err := p.OpenFile(filepath.Join(p.name, beneath), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, p.explain(err)
	}
	return f, nil
}
