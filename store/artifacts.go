package store

import "leather/api"

var insertArtifact = insertInto("artifacts",
	"seq, id, created_at, size, digest, curing, agent, revision, run, queue, hides, hide_kind, git_commit", "")

// addArtifact stores an artifact with the given content, and fills in its digest and what its header lacks.
func (tx *txn) addArtifact(a *api.Artifact, content Blob) error {
	if err := tx.stamp(&a.Header, api.KindArtifact, "artifact"); err != nil {
		return err
	}
	a.Digest = content.digest
	tx.touch(Records)
	if err := tx.keepBlob(content); err != nil {
		return err
	}
	return tx.buffer.add(insertArtifact, a.ResourceVersion, a.Name, micros(a.CreationTimestamp), len(content.data), a.Digest,
		a.Curing, a.Agent, a.Revision, a.Run, a.Queue, jsonText(a.Hides), a.HideKind, a.Commit)
}

func (tx *txn) deleteArtifact(id string) error {
	var seq int64
	var digest, run string
	if err := tx.scan(`DELETE FROM artifacts WHERE id = ? RETURNING seq, digest, run`, []any{id}, &seq, &digest, &run); err != nil {
		return err
	}
	tx.touch(Records)
	if err := tx.unindex(keyOf("artifacts", seq)); err != nil {
		return err
	}
	if err := tx.deleteLineage(id, run); err != nil {
		return err
	}
	return tx.discardBlob(digest)
}

const selectArtifacts = `SELECT id, seq, created_at, digest, curing, agent, revision, run, queue, hides, hide_kind, git_commit,
	(SELECT data FROM blobs WHERE blobs.digest = artifacts.digest) FROM artifacts`

func artifactColumns(a *api.Artifact) []any {
	return recordColumns(&a.Header, api.KindArtifact,
		&a.Digest, &a.Curing, &a.Agent, &a.Revision, &a.Run, &a.Queue, asJSON{&a.Hides}, &a.HideKind, &a.Commit,
		textColumn{&a.Content})
}

// textColumn scans a blob as a string. The driver gives an empty blob as nil.
type textColumn struct{ s *string }

func (t textColumn) Scan(src any) error {
	data, _ := src.([]byte)
	*t.s = string(data)
	return nil
}

// ArtifactFilter picks artifacts. A field that is unset picks all.
type ArtifactFilter struct {
	Page
	Curing, Agent, Run string
}

// Artifacts lists the artifacts that a filter picks.
func (r Reader) Artifacts(f ArtifactFilter) ([]*api.Artifact, error) {
	var w where
	w.add(f.Curing != "", "curing = ?", f.Curing)
	w.add(f.Agent != "", "agent = ?", f.Agent)
	w.add(f.Run != "", "run = ?", f.Run)
	query, args := w.newest(selectArtifacts, f.Page)
	return list(r, artifactColumns, query, args...)
}

// Artifact returns one artifact, or [ErrNotFound].
func (r Reader) Artifact(id string) (*api.Artifact, error) {
	rows, err := list(r, artifactColumns, selectArtifacts+` WHERE id = ?`, id)
	return only("artifact", id, rows, err)
}
