package outbox

import (
	"context"
	"encoding/json"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/store"
)

// MaxToolFailures keeps a tool that fails for months from filling the disk.
const MaxToolFailures = 1000

// NoteToolFailure adds a call that did not get through to outbound-dlq, which keeps the newest thousand.
func NoteToolFailure(ctx context.Context, st *store.Store, f tools.Failure) error {
	payload, err := json.Marshal(struct {
		Tool    string          `json:"tool"`
		Target  string          `json:"target"`
		Agent   string          `json:"agent"`
		Error   string          `json:"error"`
		Attempt int             `json:"attempt"`
		Args    json.RawMessage `json:"args"`
	}{f.Tool, f.Target, f.Agent, f.Error, f.Attempts, f.Args})
	if err != nil {
		return err
	}
	item := api.Item{
		ID: store.NewID("odlq"), Queue: store.OutboundDead, Agent: f.Agent, Payload: payload, Attempts: f.Attempts, Error: f.Error,
	}
	return st.EnqueueKeeping(ctx, item, MaxToolFailures)
}
