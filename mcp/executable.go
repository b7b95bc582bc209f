package mcp

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"leather/internal/base/proc"
)

// notFoundError is an executable that does not exist.
type notFoundError string

func (e notFoundError) Error() string { return fmt.Sprintf("executable %q not found", string(e)) }

// findExecutable looks for a bare name on PATH, and for a relative path from dir.
func findExecutable(name, dir string) (string, error) {
	path, err := proc.LookPath(name, dir)
	if errors.Is(err, proc.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return "", notFoundError(name)
	}
	return path, err
}

// serverCommand returns the program and arguments to run. leather's own two
// programs are found even when they are not on PATH.
func serverCommand(config Config) (string, []string, error) {
	path, err := findExecutable(config.Command, config.Dir)
	if err == nil || config.Command != "shell-mcp" && config.Command != "leather" {
		return path, config.Args, err
	}
	self, err := os.Executable()
	if err != nil {
		return "", nil, fmt.Errorf("find %s: %w", config.Command, err)
	}
	if beside, err := proc.LookPath(filepath.Join(filepath.Dir(self), config.Command), ""); err == nil {
		return beside, config.Args, nil
	}
	if config.Command == "shell-mcp" {
		return self, append([]string{"shell-mcp"}, config.Args...), nil
	}
	return self, config.Args, nil
}
