package step

import (
	"bytes"
	"encoding/json"
)

// SameAs reports whether two recipes would run alike. The commits that they came from may differ, and so may their sides.
func (r Recipe) SameAs(other Recipe) (bool, error) {
	a, err := r.withoutCommits()
	if err != nil {
		return false, err
	}
	b, err := other.withoutCommits()
	return bytes.Equal(a, b), err
}

func (r Recipe) withoutCommits() ([]byte, error) {
	r.Sides = nil
	data, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	// Runs share their definitions, so a copy is changed.
	var copied Recipe
	if err := json.Unmarshal(data, &copied); err != nil {
		return nil, err
	}
	if copied.Definition != nil {
		for _, member := range copied.Definition.Members() {
			member.Commit = ""
		}
	}
	return json.Marshal(copied)
}
