package work

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"leather/api"
	"leather/store"
)

// ArtifactFiles is the scope in which the store has seen each artifact that has
// a file, so that the file is never imported, even once the record has expired.
const ArtifactFiles = "artifact files"

// ClassicArtifact is an artifact as classic leather's files and routes show it.
type ClassicArtifact struct {
	ID        string `json:"id"`
	HideID    string `json:"hide_id"`
	HideKind  string `json:"hide_kind"`
	Curing    string `json:"curing_name"`
	Agent     string `json:"agent_name"`
	Queue     string `json:"queue,omitempty"`
	Content   string `json:"content"`
	CreatedAt int64  `json:"created_at"`
}

// Classic converts an artifact. Of several input hides it names the first.
func Classic(a *api.Artifact) ClassicArtifact {
	c := ClassicArtifact{ID: a.Name, HideKind: a.HideKind, Curing: a.Curing, Agent: a.Agent, Queue: a.Queue,
		Content: a.Content, CreatedAt: a.CreationTimestamp.Unix()}
	if len(a.Hides) > 0 {
		c.HideID = a.Hides[0]
	}
	return c
}

// mirror writes an artifact's file. Scripts count the files of a curing's
// directory, so it is written one level up and renamed into place.
func (c *courier) mirror(ctx context.Context, d delivery) error {
	a, err := c.Store.Read(context.WithoutCancel(ctx)).Artifact(d.Artifact)
	if errors.Is(err, store.ErrNotFound) {
		return nil // expired meanwhile
	} else if err != nil {
		return err
	}
	data, err := json.Marshal(Classic(a))
	if err != nil {
		return err
	}
	dir, temporary := filepath.Join(d.Path, strings.ReplaceAll(a.Curing, "/", "-")), filepath.Join(d.Path, "."+a.Name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(temporary, data, 0o600); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	return os.Rename(temporary, filepath.Join(dir, a.Name+".json"))
}
