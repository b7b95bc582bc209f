package store

import (
	"encoding/json"

	"leather/api"
)

// UpdateRun stores a run whose usage has not been counted yet.
func (tx *Tx) UpdateRun(run *api.Run) error {
	_, err := tx.saveRun(*run, Progress{Usage: run.Usage})
	return err
}

// AppendSteps adds to a run's journal.
func (tx *Tx) AppendSteps(run string, steps ...json.RawMessage) error {
	_, err := tx.addProgress(run, Progress{Steps: steps})
	return err
}
