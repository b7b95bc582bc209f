package store

import (
	"os"
	"path/filepath"
)

// A copy of a store, such as a restored snapshot, still holds the resources of the workspaces that use the original.
// To tell the two apart, the store notes in which state directory each owner last applied its resources.

func stateDirMark(owner string) string { return "state-dir/" + owner }

// databaseDir returns the directory of the database's file, which PostgreSQL does not have.
func (l Location) databaseDir() string {
	if l.Shared() {
		return ""
	}
	return l.Dir
}

// noteUseBy records that an owner of resources uses this store.
func (tx *txn) noteUseBy(owner string) error {
	var noted string
	_, err := tx.Mark(stateDirMark(owner), &noted)
	if err != nil || noted == tx.at.databaseDir() {
		return err
	}
	return tx.setMark(stateDirMark(owner), tx.at.databaseDir())
}

// UsesOriginal reports whether this store is a copy, and an owner last used the original, which still exists.
func (r Reader) UsesOriginal(owner string) (bool, error) {
	var noted string
	_, err := r.Mark(stateDirMark(owner), &noted)
	if err != nil || noted == "" || noted == r.at.databaseDir() {
		return false, err
	}
	original, originalErr := os.Stat(filepath.Join(noted, FileName))
	if r.at.databaseDir() == "" {
		return originalErr == nil, nil
	}
	own, ownErr := os.Stat(filepath.Join(r.at.databaseDir(), FileName))
	return originalErr == nil && ownErr == nil && !os.SameFile(original, own), nil
}
