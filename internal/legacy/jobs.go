package legacy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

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

// WriteJobs prints a line for each job, in the form of classic leather's status command.
func WriteJobs(w io.Writer, jobs []routes.Job) {
	if len(jobs) == 0 {
		fmt.Fprintln(w, "no jobs are stored; leather serve stores them")
	}
	widest := 0
	for _, j := range jobs {
		widest = max(widest, len([]rune(j.Name)))
	}
	for _, j := range jobs {
		fmt.Fprintf(w, "%-*s  %-9s  last=%s  next=%s  runs=%d\n",
			widest, oneLine.Replace(j.Name), j.Status, unixOr(j.LastRun, "never"), unixOr(j.NextRun, "n/a"), j.Runs)
	}
}

var oneLine = strings.NewReplacer("\r\n", " ", "\n", " ", "\t", " ")

func unixOr(seconds int64, unset string) string {
	if seconds <= 0 {
		return unset
	}
	return time.Unix(seconds, 0).Format(time.RFC3339)
}
