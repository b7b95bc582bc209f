// Package artifactfile shows artifacts as classic leather's files and routes do.
package artifactfile

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"leather/api"
)

// Artifact is an artifact as classic leather's files and routes show it.
type Artifact struct {
	ID        string `json:"id"`
	HideID    string `json:"hide_id"`
	HideKind  string `json:"hide_kind"`
	Curing    string `json:"curing_name"`
	Agent     string `json:"agent_name"`
	Queue     string `json:"queue,omitempty"`
	Content   string `json:"content"`
	CreatedAt int64  `json:"created_at"`
}

// Convert converts an artifact. Of several input hides it names the first.
func Convert(a *api.Artifact) Artifact {
	c := Artifact{ID: a.Name, HideKind: a.HideKind, Curing: a.Curing, Agent: a.Agent, Queue: a.Queue,
		Content: a.Content, CreatedAt: a.CreationTimestamp.Unix()}
	if len(a.Hides) > 0 {
		c.HideID = a.Hides[0]
	}
	return c
}

// Write writes an artifact's file in its curing's directory under root. Scripts count
// the files of that directory, so it is written one level up and renamed into place.
func Write(root string, a *api.Artifact) error {
	data, err := json.Marshal(Convert(a))
	if err != nil {
		return err
	}
	dir := filepath.Join(root, strings.ReplaceAll(a.Curing, "/", "-"))
	temporary := filepath.Join(root, "."+a.Name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(temporary, data, 0o600); err != nil {
		return errors.Join(err, os.Remove(temporary))
	}
	return os.Rename(temporary, filepath.Join(dir, a.Name+".json"))
}
