package legacy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"leather/internal/legacy/routes"
)

// ReadJobs returns the jobs that classic leather, or a server, last wrote to a state directory. There may be none.
func ReadJobs(stateDir string) ([]routes.Job, error) {
	path := filepath.Join(stateDir, routes.JobsFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	var jobs []routes.Job
	if err := json.Unmarshal(data, &jobs); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return jobs, nil
}
