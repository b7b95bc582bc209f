package store

import "encoding/json"

// fillFormat6 restores the lineage of the runs that have expired, from the artifacts that they made.
func fillFormat6(tx *txn) error {
	type artifact struct {
		id, run string
		hides   []byte
	}
	orphans, err := list(tx.Reader, func(a *artifact) []any { return []any{&a.id, &a.run, &a.hides} },
		`SELECT id, run, hides FROM artifacts WHERE run <> '' AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = artifacts.run)`)
	if err != nil {
		return err
	}
	for _, a := range orphans {
		var hides []string
		_ = json.Unmarshal(a.hides, &hides) // Reading the artifact reports damage, which must not keep the store shut.
		for _, hide := range hides {
			err := tx.exec(`INSERT INTO lineage SELECT id, CAST(? AS TEXT) FROM hides WHERE id = ? ON CONFLICT DO NOTHING`, a.run, hide)
			if err != nil {
				return err
			}
		}
		if err := tx.addLineage(a.id, a.run); err != nil {
			return err
		}
	}
	return nil
}
