package outbox

import (
	"leather/api"
	"leather/store"
)

// failedKey is that of the mark which names the owner's run whose delivery failed last.
func failedKey(owner api.Ref) string { return "undelivered/" + owner.String() }

// Failing returns the owner's delivery that failed last, for as long as it waits for another try or is a dead letter, or nil.
func Failing(r store.Reader, owner api.Ref) (*store.Item, error) {
	var run string
	if found, err := r.Mark(failedKey(owner), &run); !found {
		return nil, err
	}
	return r.FailedDelivery(run)
}
