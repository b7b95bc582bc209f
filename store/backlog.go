package store

import (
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
// no more than one. Dead-letter queues, and those under a segment in apart, are listed one by one.
func (r Reader) Backlogs(apart map[string]bool) ([]*Backlog, error) {
	lanes, err := r.backlogs("lane", `lane <> ''`)
	if err != nil {
		return nil, err
	}
	all, err := r.backlogs("queue", `queue NOT LIKE '%/%' OR `+isDead)
	if err != nil {
		return nil, err
	}
	for _, lane := range lanes {
		segment := strings.TrimSuffix(lane.Queue, "/")
		if !apart[segment] {
			all = append(all, lane)
			continue
		}
		queues, err := r.backlogs("queue", `queue >= ? AND queue < ? AND NOT `+isDead, segment+"/", segment+"0")
		if err != nil {
			return nil, err
		}
		all = append(all, queues...)
	}
	slices.SortFunc(all, func(a, b *Backlog) int { return strings.Compare(a.Queue, b.Queue) })
	return all, nil
}

func (r Reader) backlogs(column, condition string, args ...any) ([]*Backlog, error) {
	columns := func(b *Backlog) []any {
		return []any{&b.Queue, &b.Waiting, &b.Running, &b.Parked, timeColumn{&b.Oldest}}
	}
	return list(r, columns,
		`SELECT name, waiting, running, parked, coalesce((SELECT enqueued_at FROM items WHERE seq = head), 0) FROM (
			SELECT `+column+` AS name, count(*) FILTER (WHERE state <= 0) AS waiting, count(*) FILTER (WHERE state = 1) AS running,
				count(*) FILTER (WHERE state = 2) AS parked, min(seq) FILTER (WHERE state <= 0) AS head
			FROM items WHERE `+condition+` GROUP BY `+column+`) AS counted`, args...)
}
