package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// buildBaseline builds the baseline commit of the repository in the current directory, and returns the binary.
func (t *trial) buildBaseline() (string, error) {
	archive := filepath.Join(t.dir, "baseline.tar")
	source := filepath.Join(t.dir, "baseline")
	if err := os.Mkdir(source, 0o700); err != nil {
		return "", err
	}
	steps := [][]string{
		{"git", "archive", "--output", archive, t.baseline},
		{"tar", "-xf", archive, "-C", source},
		{"go", "build", "-C", source, "-o", "bin/", "./cmd/leather"},
	}
	for _, step := range steps {
		cmd := exec.CommandContext(t.ctx, step[0], step[1:]...)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		output, err := cmd.CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("build commit %s: %s: %w: %s", t.baseline, step[0], err, output)
		}
	}
	return filepath.Join(source, "bin", "leather"), nil
}
