package store

import (
	"encoding/json"
	"regexp"
)

// fillFormat4 makes the rows that format 3 kept only inside JSON.
func fillFormat4(tx *txn) error {
	if err := fillLineage(tx); err != nil {
		return err
	}
	return fillStateDirs(tx)
}

func fillLineage(tx *txn) error {
	err := eachJSON(tx, "runs", "hides", func(run string, data []byte) error {
		var hides []string
		_ = json.Unmarshal(data, &hides) // Reading the run reports damage, which must not keep the store shut.
		return tx.addLineage(run, hides...)
	})
	if err != nil {
		return err
	}
	return eachJSON(tx, "hides", "details", func(hide string, data []byte) error {
		var details map[string]string
		_ = json.Unmarshal(data, &details)
		return tx.addLineage(hide, details[detailRun])
	})
}

// eachJSON visits one column of each record, a page at a time.
func eachJSON(tx *txn, table, column string, visit func(id string, data []byte) error) error {
	type row struct {
		seq  int64
		id   string
		data []byte
	}
	columns := func(r *row) []any { return []any{&r.seq, &r.id, &r.data} }
	for after := int64(0); ; {
		rows, err := list(tx.Reader, columns, `SELECT seq, id, `+column+` FROM `+table+` WHERE seq > ? ORDER BY seq LIMIT 1000`, after)
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, r := range rows {
			if err := visit(r.id, r.data); err != nil {
				return err
			}
			after = r.seq
		}
	}
}

// fillStateDirs finds the state directories in the base directories of what came from git, as format 3 lists none.
func fillStateDirs(tx *txn) error {
	texts, err := values[string](tx.Reader, `SELECT metadata FROM resources WHERE owner LIKE 'git:%'
		UNION ALL SELECT data FROM definitions WHERE data LIKE '%/git/%'`)
	if err != nil {
		return err
	}
	inCheckout := regexp.MustCompile(`(?i:"baseDir"):("[^"]*?)/git/[^/"]+/work["/]`)
	for _, text := range texts {
		for _, match := range inCheckout.FindAllStringSubmatch(text, -1) {
			var dir string
			if err := json.Unmarshal([]byte(match[1]+`"`), &dir); err != nil {
				return err
			}
			if err := tx.recordStateDir(dir); err != nil {
				return err
			}
		}
	}
	return nil
}
