package wire

import (
	"encoding/json"
	"time"
)

// State is what a Curing or a Lifecycle remembers.
type State struct {
	// Keys are the most recently stored, newest first. Total counts all.
	Keys  []StateKey `json:"keys"`
	Total int        `json:"total"`
}

// StateKey is what is remembered for one key. That is empty for a resource that has no keys.
type StateKey struct {
	Key       string          `json:"key"`
	Value     json.RawMessage `json:"value"`
	UpdatedAt time.Time       `json:"updatedAt"`
}
