package wire

import (
	"time"

	"leather/api"
)

// Item is one of the reply to GET items.
type Item struct {
	api.QueuedItem
	// Position is what the parameter after takes, to list the items behind this one.
	Position int64 `json:"position"`
	// Why says what keeps it from running, if that was asked for and it is more than its turn.
	Why string `json:"why,omitempty"`
}

// Tend is the body of POST items/remove and items/move.
type Tend struct {
	// Either IDs or All picks the items. All needs a Queue, and leaves out the items that run or are parked.
	IDs []string `json:"ids,omitempty"`
	All bool     `json:"all,omitempty"`
	// Queue, which may be PREFIX/*, and Key narrow the choice.
	Queue string `json:"queue,omitempty"`
	Key   string `json:"key,omitempty"`
	// Until leaves out the items that arrived later, such as after a dry run.
	Until time.Time `json:"until,omitzero"`
	// To is the queue that a move leads to.
	To string `json:"to,omitempty"`
	// DryRun only counts the items.
	DryRun bool `json:"dryRun,omitempty"`
	// By is recorded with the event, and with the runs that are cancelled.
	By string `json:"by,omitempty"`
}

// Tended is the reply to a [Tend].
type Tended struct {
	Items int `json:"items"`
	// At is the store's time when they were picked.
	At time.Time `json:"at"`
}
