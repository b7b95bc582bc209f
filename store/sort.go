package store

import (
	"errors"
	"time"

	"leather/api"
	"leather/internal/base/cron"
)

// sorter puts the items that have arrived or come back in their places, within one operation.
type sorter struct {
	tx   *txn
	want Want
	// slots is the batch's schedule, if it has one.
	slots *cron.Schedule
	// grown holds the lines whose batch may now be full.
	grown   map[string]bool
	dropped api.Dropped
	// outdated is set once a drop may have changed items that have been read and are yet to be sorted.
	outdated bool
}

func (tx *txn) sortAll(w Want, items []*Item, keys map[string]Key) (err error) {
	s := &sorter{tx: tx, want: w, grown: map[string]bool{}}
	if batch := w.Flow.Batch; batch.Schedule != "" {
		if s.slots, err = cron.Parse(batch.Schedule, batch.TimeZone, false); err != nil {
			return err
		}
	}
	for _, it := range items {
		if w.Flow.LacksKey(it) {
			key, known := keys[it.ID]
			if !known {
				break
			}
			it.setKey(w.Flow.Template, key)
		}
		tx.touch(w.Topic())
		if err := s.sort(it); err != nil {
			return err
		}
		if s.outdated {
			break
		}
	}
	if err := tx.forgetOtherSorting(w); err != nil {
		return err
	}
	if err := s.releaseFullBatches(); err != nil {
		return err
	}
	return tx.countDropped(w.Flow.Owner, s.dropped)
}

// setKey gives an item its key. A run that has begun goes on even without one.
func (it *Item) setKey(template string, key Key) {
	it.Key, it.keyedBy = key.Value, template
	if it.Run == "" {
		it.Error = key.Fault
	}
}

func (s *sorter) sort(it *Item) error {
	if err := s.forgetOtherQueuesRun(it); err != nil {
		return err
	}
	isNew := it.since.IsZero()
	if isNew {
		it.since = it.EnqueuedAt
	}
	line := s.want.lineOf(it)
	if it.line != "" && it.line != line {
		if err := s.tx.leaveLines(it); err != nil {
			return err
		}
	}
	// Only the first of a line comes here with its line set.
	leads := it.line == line
	it.line = line
	switch {
	case it.state == parked:
		return s.put(it, parked)
	case s.want.Flow.refuses(it):
		return s.put(it, unkeyed)
	case leads:
		return s.lead(it)
	}
	return s.join(it, isNew)
}

// forgetOtherQueuesRun makes a dead letter a new item to the consumer of its dead-letter queue.
func (s *sorter) forgetOtherQueuesRun(it *Item) error {
	if it.DiedIn == "" || it.Run == "" {
		return nil
	}
	run, err := s.tx.Run(it.Run)
	if errors.Is(err, ErrNotFound) || err == nil && run.Queue != it.Queue {
		it.Run = ""
		return nil
	}
	return err
}

// join adds an item to its line, unless it is dropped.
func (s *sorter) join(it *Item, isNew bool) error {
	duplicate, err := s.dedupe(it)
	if err != nil || duplicate {
		return err
	}
	replaced, err := s.keepNewest(it, isNew)
	if err != nil || replaced {
		return err
	}
	taken, err := s.tx.exists(inLine, it.line)
	if err != nil {
		return err
	}
	if !taken {
		return s.lead(it)
	}
	s.grown[it.line] = true
	return s.put(it, behind)
}

// lead makes an item the first of its line.
func (s *sorter) lead(it *Item) error {
	flow := s.want.Flow
	it.due = it.NotBefore
	switch {
	case it.Run != "":
	case flow.batches():
		s.grown[it.line] = true
		it.due = s.batchDue(it)
		return s.put(it, held)
	case flow.Debounce > 0 || flow.Supersede:
		quiet := earliest(it.EnqueuedAt.Add(flow.Debounce), it.since.Add(api.DebounceLimit*flow.Debounce))
		it.due = latest(it.due, quiet, s.tx.now) // No earlier than now, so that all that has arrived is sorted first.
	}
	if it.due.IsZero() {
		return s.put(it, ready)
	}
	return s.put(it, held)
}

// put stores an item's place.
func (s *sorter) put(it *Item, state int) error {
	return s.tx.exec(`UPDATE`+orFail+` items SET state = ?, key = ?, keyed_by = ?, line = ?, since = ?, due = ?, error = ?, run = ?
		WHERE seq = ? AND id = ?`,
		state, it.Key, it.keyedBy, it.line, micros(it.since), micros(it.due), it.Error, it.Run, it.seq, it.ID)
}

// earliest returns the earlier of two times, of which a zero one is never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(first time.Time, others ...time.Time) time.Time {
	for _, t := range others {
		if t.After(first) {
			first = t
		}
	}
	return first
}
