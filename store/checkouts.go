package store

import (
	"bytes"
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"leather/api"
)

// Resources, revisions and runs' definitions hold absolute paths into the checkouts of git Sources, which are in the
// state directory of whichever process stored them. The store lists those directories, and reads a path into any of
// them as one into this process's. So the paths hold on another node, and after a restore to another place.

const checkoutsDir = "git"

func (tx *txn) recordStateDir(dir string) error {
	return tx.exec(`INSERT INTO state_dirs VALUES (?) ON CONFLICT DO NOTHING`, dir)
}

// otherStateDirs returns those that have written to the store, without this process's.
func (r Reader) otherStateDirs() ([]string, error) {
	return values[string](r, `SELECT path FROM state_dirs WHERE path <> ?`, r.at.Dir)
}

// relocate returns JSON with its paths into the checkout of that name moved from the other state directories to this one.
func (r Reader) relocate(data []byte, others []string, checkout string) []byte {
	own := jsonPrefix(filepath.Join(r.at.Dir, checkoutsDir, checkout) + "/")
	for _, dir := range others {
		data = bytes.ReplaceAll(data, jsonPrefix(filepath.Join(dir, checkoutsDir, checkout)+"/"), own)
	}
	return data
}

// jsonPrefix returns how a JSON string begins that starts with text.
func jsonPrefix(text string) []byte {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return quoted[:len(quoted)-1]
}

// relocateAll is relocate for each checkout that this state directory has.
func (r Reader) relocateAll(data []byte) ([]byte, error) {
	if !bytes.Contains(data, []byte("/"+checkoutsDir+"/")) {
		return data, nil
	}
	others, err := r.otherStateDirs()
	if err != nil {
		return nil, err
	}
	checkouts, _ := os.ReadDir(filepath.Join(r.at.Dir, checkoutsDir)) // There is none before the first git Source.
	for _, checkout := range checkouts {
		data = r.relocate(data, others, checkout.Name())
	}
	return data, nil
}

// relocateRows is relocate for the resources that a git Source owns, and that Source's checkout.
func (r Reader) relocateRows(rows []*resourceRow) error {
	otherStateDirs := sync.OnceValues(r.otherStateDirs)
	for _, row := range rows {
		source, fromGit := strings.CutPrefix(row.owner, api.OwnerGit)
		if !fromGit {
			continue
		}
		others, err := otherStateDirs()
		if err != nil {
			return err
		}
		row.metadata = r.relocate(row.metadata, others, url.PathEscape(source))
		row.spec = r.relocate(row.spec, others, url.PathEscape(source))
	}
	return nil
}
