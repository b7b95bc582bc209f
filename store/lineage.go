package store

import (
	"encoding/json"
	"slices"
	"time"

	"leather/api"
)

// RunsOn returns the runs that had a hide as an input, oldest first.
func (r Reader) RunsOn(hide string, limit int) ([]*api.Run, error) {
	alone, err := json.Marshal([]string{hide})
	if err != nil {
		return nil, err
	}
	quoted := string(alone[1 : len(alone)-1])
	return list(r, runColumns, selectRuns+` WHERE seq IN (
		SELECT seq FROM runs WHERE hides NOT LIKE '%,%' AND hides = ? UNION ALL
		SELECT seq FROM runs WHERE hides LIKE '%,%' AND replace(hides, ?, '') <> hides) ORDER BY seq LIMIT ?`, string(alone), quoted, limit)
}

// HidesFrom returns the hides that were made of a run's answer. They have the time of
// its end, as has its artifact: one transaction stores them all.
func (r Reader) HidesFrom(run string, ended time.Time) ([]*api.Hide, error) {
	hides, err := list(r, hideColumns, selectHides+` WHERE created_at = ? ORDER BY seq`, micros(ended))
	return slices.DeleteFunc(hides, func(h *api.Hide) bool { return h.Details["run"] != run || run == "" }), err
}
