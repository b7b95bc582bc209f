package store

import "leather/api"

// The lineage table has a row from each hide to each run that had it as an input,
// and from each run to each hide that was made of its answer.
// There is one from a hide to each of its parts too. A row goes when its product does.

var insertLineage = insertInto("lineage", "source, product", "ON CONFLICT DO NOTHING")

func (tx *txn) addLineage(product string, sources ...string) error {
	for _, source := range sources {
		if source == "" {
			continue
		}
		if err := tx.buffer.add(insertLineage, source, product); err != nil {
			return err
		}
	}
	return nil
}

func (tx *txn) deleteLineage(product string, sources ...string) error {
	for _, source := range sources {
		if err := tx.exec(`DELETE FROM lineage WHERE source = ? AND product = ?`, source, product); err != nil {
			return err
		}
	}
	return nil
}

const madeOf = ` WHERE id IN (SELECT product FROM lineage WHERE lineage.source = ?) ORDER BY seq`

// RunsOn returns the runs that had a hide as an input, oldest first.
func (r Reader) RunsOn(hide string, limit int) ([]*api.Run, error) {
	return list(r, runColumns, selectRuns+madeOf+` LIMIT ?`, hide, limit)
}

// HidesFrom returns the hides that were made of a run's answer.
func (r Reader) HidesFrom(run string) ([]*api.Hide, error) {
	return list(r, hideColumns, selectHides+madeOf, run)
}

// PartsOf returns the hides that came with a hide: see [DetailPartOf].
func (r Reader) PartsOf(hide string) ([]*api.Hide, error) {
	return list(r, hideColumns, selectHides+madeOf, hide)
}
