package store

import "leather/api"

// The lineage table has a row from each hide to each run that had it as an input,
// and from each run to each hide that was made of its answer.
// There is one from a hide to each of its parts too. A row goes when its product does,
// except that a run which has expired still leads from its hides to what it made: see [txn.bridgeLineage].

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

// bridgeLineage keeps the way through a run that is being deleted, from the hides that remain to its artifact.
// The run of a step is reached through its parent, and needs none.
func (tx *txn) bridgeLineage(run *api.Run) error {
	if run.Step != "" {
		return tx.deleteLineage(run.Name, run.Hides...)
	}
	for _, hide := range run.Hides {
		err := tx.exec(`DELETE FROM lineage WHERE source = ? AND product = ? AND NOT EXISTS (SELECT 1 FROM hides WHERE id = ?)`,
			hide, run.Name, hide)
		if err != nil {
			return err
		}
	}
	return tx.exec(`INSERT INTO lineage SELECT run, id FROM artifacts WHERE id = ? ON CONFLICT DO NOTHING`, run.Artifact)
}

const ledToExpiredRun = ` FROM lineage WHERE lineage.source = ? AND NOT EXISTS (SELECT 1 FROM runs WHERE id = product)
	AND NOT EXISTS (SELECT 1 FROM hides WHERE id = product)`

// forgetExpiredReaders removes what [txn.bridgeLineage] has kept for a hide.
func (tx *txn) forgetExpiredReaders(hide string) error {
	return tx.exec(`DELETE`+ledToExpiredRun, hide)
}

// ExpiredRunsOn returns the names of the runs that had a hide as an input, and are gone.
func (r Reader) ExpiredRunsOn(hide string, limit int) ([]string, error) {
	return values[string](r, `SELECT product`+ledToExpiredRun+` ORDER BY product LIMIT ?`, hide, limit)
}

// ArtifactsLeftBy returns the names of the artifacts that have outlasted a run.
func (r Reader) ArtifactsLeftBy(run string) ([]string, error) {
	return values[string](r, `SELECT id FROM artifacts`+madeOf, run)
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
