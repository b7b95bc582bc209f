package store

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"leather/api"
)

// Change is a resource as it is now, or as it was when it was deleted.
type Change struct {
	Object  api.Object
	Deleted bool
}

type resourceRow struct {
	kind, owner            string
	version                int64
	deleted                bool
	metadata, spec, status []byte
}

func (row *resourceRow) columns() []any {
	return []any{&row.kind, &row.version, &row.deleted, &row.owner, &row.metadata, &row.spec, &row.status}
}

func (row *resourceRow) decode() (api.Object, error) {
	kind := api.FindKind(row.kind)
	if kind == nil || kind.Record {
		return nil, fmt.Errorf("the store holds a %s, which this leather does not know; upgrade leather", row.kind)
	}
	obj := kind.New("").(api.Object)
	for _, part := range []struct {
		data []byte
		into any
	}{{row.metadata, &obj.Head().Metadata}, {row.spec, obj.SpecValue()}, {row.status, obj.StatusValue()}} {
		if err := json.Unmarshal(part.data, part.into); err != nil {
			return nil, fmt.Errorf("the stored %s is damaged (%w); %s", obj.Ref(), err, restoreCommand)
		}
	}
	obj.Head().ResourceVersion = row.version
	return obj, nil
}

func (r Reader) changes(condition string, args ...any) ([]Change, error) {
	rows, err := list(r, (*resourceRow).columns,
		`SELECT kind, version, deleted, owner, metadata, spec, status FROM resources WHERE `+condition, args...)
	if err != nil {
		return nil, err
	}
	if err := r.relocateRows(rows); err != nil {
		return nil, err
	}
	changes := make([]Change, len(rows))
	for i, row := range rows {
		changes[i].Deleted = row.deleted
		changes[i].Object, err = row.decode()
		if err != nil {
			return nil, err
		}
	}
	return changes, nil
}

func (r Reader) resources(w where) ([]api.Object, error) {
	changes, err := r.changes(`NOT deleted`+w.sql+` ORDER BY kind, name`, w.args...)
	objects := make([]api.Object, len(changes))
	for i, c := range changes {
		objects[i] = c.Object
	}
	return objects, err
}

// Changes returns each resource written or deleted after a resourceVersion, in that order.
func (r Reader) Changes(after int64) ([]Change, error) {
	return r.changes(`version > ? ORDER BY version`, after)
}

// ResourceVersion returns the version of the latest write to any resource.
func (r Reader) ResourceVersion() (version int64, err error) {
	err = r.scan(`SELECT coalesce(max(version), 0) FROM resources`, nil, &version)
	return version, err
}

// SpecDigest changes with the metadata or spec of any resource, and not with status. It decodes none of them.
func (r Reader) SpecDigest() (string, error) {
	rows, err := values[[]byte](r, `SELECT kind || metadata || spec FROM resources WHERE NOT deleted ORDER BY kind, name`)
	sum := sha256.New()
	for _, row := range rows {
		sum.Write(row)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}

// Resources returns the resources of a kind, or with "" of all kinds, sorted by name.
func (r Reader) Resources(kind string) ([]api.Object, error) {
	var w where
	w.add(kind != "", "kind = ?", kind)
	return r.resources(w)
}

// Owned returns the resources that a source owns.
func (r Reader) Owned(owner string) ([]api.Object, error) {
	return r.resources(where{" AND owner = ?", []any{owner}})
}

// Resource returns one resource, or [ErrNotFound].
func (r Reader) Resource(ref api.Ref) (api.Object, error) {
	found, err := r.resources(where{" AND kind = ? AND name = ?", []any{ref.Kind, ref.Name}})
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s %w", ref, ErrNotFound)
	}
	return found[0], nil
}

// Deleted reports whether a resource has existed, and does so no longer.
func (r Reader) Deleted(ref api.Ref) (deleted bool, err error) {
	err = r.scan(`SELECT EXISTS (SELECT 1 FROM resources WHERE kind = ? AND name = ? AND deleted)`,
		[]any{ref.Kind, ref.Name}, &deleted)
	return deleted, err
}

const nextResourceVersion = `(SELECT coalesce(max(version), 0) + 1 FROM resources)`

// putResource stores obj's metadata and spec, and keeps the stored status. An
// object with no UID is new: it gets one, a creation time and an empty status.
func (tx *txn) putResource(obj api.Object) error {
	meta := obj.Head().Metadata
	meta.ResourceVersion = 0
	if meta.UID == "" {
		meta.UID, meta.CreationTimestamp = rand.Text(), tx.now.UTC().Truncate(time.Second)
	}
	tx.touch(Resources)
	return tx.exec(`INSERT INTO resources VALUES (?, ?, `+nextResourceVersion+`, FALSE, ?, ?, ?, '{}')
		ON CONFLICT (kind, name) DO UPDATE SET version = excluded.version, deleted = FALSE,
			owner = excluded.owner, metadata = excluded.metadata, spec = excluded.spec,
			status = CASE WHEN resources.deleted THEN excluded.status ELSE resources.status END`,
		obj.Head().Kind, meta.Name, meta.Origin.Owner, asJSON{meta}, asJSON{obj.SpecValue()})
}

// putStatus stores obj's status, unless the resource has been deleted.
func (tx *txn) putStatus(obj api.Object) error {
	tx.touch(Resources)
	return tx.exec(`UPDATE resources SET status = ?, version = `+nextResourceVersion+` WHERE kind = ? AND name = ? AND NOT deleted`,
		asJSON{obj.StatusValue()}, obj.Head().Kind, obj.Head().Name)
}

// deleteResource removes a resource. Its queued work, records and marks stay.
func (tx *txn) deleteResource(ref api.Ref) error {
	if ref.Kind == api.KindWorker {
		if err := tx.noteDeletedWorker(ref); err != nil {
			return err
		}
	}
	tx.touch(Resources)
	n, err := tx.change(`UPDATE resources SET deleted = TRUE, spec = '{}', status = '{}', version = `+nextResourceVersion+`
		WHERE kind = ? AND name = ? AND NOT deleted`, ref.Kind, ref.Name)
	if err == nil && n == 0 {
		return fmt.Errorf("%s %w", ref, ErrNotFound)
	}
	return err
}
