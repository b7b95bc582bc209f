package store

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"leather/api"
)

// Lineage has no index: each would cost every run, and a look at 100,000 takes some tens of milliseconds.

// RunsOn returns the runs that had a hide as an input, oldest first.
func (r Reader) RunsOn(hide string, limit int) ([]*api.Run, error) {
	quoted, err := json.Marshal(hide)
	if err != nil {
		return nil, err
	}
	pattern := "%" + strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(string(quoted)) + "%"
	runs, err := list(r, runColumns, selectRuns+` WHERE hides LIKE ? ESCAPE '\' ORDER BY seq LIMIT ?`, pattern, limit)
	// SQLite's LIKE ignores case.
	return slices.DeleteFunc(runs, func(run *api.Run) bool { return !slices.Contains(run.Hides, hide) }), err
}

// HidesFrom returns the hides that were made of a run's answer. They have the time of
// its end, as has its artifact: one transaction stores them all.
func (r Reader) HidesFrom(run string, ended time.Time) ([]*api.Hide, error) {
	hides, err := list(r, hideColumns, selectHides+` WHERE created_at = ? ORDER BY seq`, micros(ended))
	return slices.DeleteFunc(hides, func(h *api.Hide) bool { return h.Details["run"] != run || run == "" }), err
}
