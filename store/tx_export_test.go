package store

import "leather/api"

// SaveRun lets tests store a run within a transaction.
func (tx *Tx) SaveRun(run *api.Run, progress Progress) error {
	_, err := tx.saveRun(*run, progress)
	return err
}
