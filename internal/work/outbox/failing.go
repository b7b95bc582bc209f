package outbox

import (
	"leather/api"
	"leather/store"
)

// failedKey is that of the mark which names the owner's run whose delivery failed last.
func failedKey(owner api.Ref) string { return "undelivered/" + owner.String() }

// Failing returns a delivery of the owner that waits for another try or is a dead letter, or nil.
func Failing(r store.Reader, owner api.Ref) (*store.Item, error) {
	var run string
	if found, err := r.Mark(failedKey(owner), &run); !found {
		return nil, err
	}
	last, err := r.FailedDelivery(run)
	if last != nil || err != nil {
		return last, err
	}
	return r.LastOfOwner(DeadQueue, owner)
}
