package store

import (
	"errors"
	"slices"
	"strings"
	"time"
)

// Backlog counts the items of a queue, or of all queues under a first segment.
type Backlog struct {
	// Queue ends in a slash if it is a first segment.
	Queue                    string
	Waiting, Running, Parked int
	// Oldest is when the first waiting item arrived.
	Oldest time.Time
}

// Backlogs counts every item once, from the indexes alone. Queues with a slash
// come together under their first segment, so that many single-use queues cost
// no more than one. Dead-letter queues, and those under a segment in apart, come singly.
func (r Reader) Backlogs(apart map[string]bool) ([]*Backlog, error) {
	lanes, err := r.backlogs("lane", `lane <> ''`)
	if err != nil {
		return nil, err
	}
	all, err := r.backlogs("queue", `queue NOT LIKE '%/%' OR `+isDead)
	for _, whole := range lanes {
		parts, partsErr := []*Backlog{whole}, error(nil)
		if first := strings.TrimSuffix(whole.Queue, "/"); apart[first] {
			parts, partsErr = r.backlogs("queue", `queue >= ? AND queue < ? AND NOT `+isDead, first+"/", first+"0")
		}
		all, err = append(all, parts...), errors.Join(err, partsErr)
	}
	slices.SortFunc(all, func(a, b *Backlog) int { return strings.Compare(a.Queue, b.Queue) })
	return all, err
}

func (r Reader) backlogs(column, condition string, args ...any) ([]*Backlog, error) {
	return list(r, func(b *Backlog) []any { return []any{&b.Queue, &b.Waiting, &b.Running, &b.Parked, moment{&b.Oldest}} },
		`SELECT name, waiting, running, parked, coalesce((SELECT enqueued_at FROM items WHERE seq = head), 0) FROM (
			SELECT `+column+` AS name, count(*) FILTER (WHERE state <= 0) AS waiting, count(*) FILTER (WHERE state = 1) AS running,
				count(*) FILTER (WHERE state = 2) AS parked, min(seq) FILTER (WHERE state <= 0) AS head
			FROM items WHERE `+condition+` GROUP BY `+column+`) AS counted`, args...)
}
