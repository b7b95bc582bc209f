package store

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"leather/api"
)

// acceptedKeys is the scope in which the store has seen the keys that dedupe has let through.
const acceptedKeys = "accepted keys"

// acceptance is the note of such a key.
type acceptance struct {
	Item string    `json:"item"`
	At   time.Time `json:"at"`
}

// dedupe drops an item if another of its key was accepted within the window before it arrived. Otherwise it is accepted.
func (s *sorter) dedupe(it *Item) (dropped bool, err error) {
	window := s.want.Flow.Dedupe
	if window == 0 || it.Run != "" {
		return false, nil
	}
	key := s.want.digest(it.Key)
	note, seen, err := s.tx.Seen(acceptedKeys, key)
	if err != nil {
		return false, err
	}
	var first acceptance
	// A time that is far ahead was stored by a wrong clock.
	if !seen || json.Unmarshal([]byte(note), &first) != nil || first.At.Sub(s.tx.now) > window || it.since.Sub(first.At) >= window {
		return false, s.accept(it, key, seen)
	}
	if first.Item == it.ID || it.since.Before(first.At) {
		return false, nil // It was accepted before, and is sorted again.
	}
	s.dropped.Deduplicated++
	why := fmt.Sprintf("%s was accepted with that key at %s", first.Item, first.At.Local().Format(time.RFC3339))
	return true, s.drop(it, "Deduplicated", why)
}

func (s *sorter) accept(it *Item, key string, seen bool) error {
	if seen {
		if err := s.tx.exec(`DELETE FROM seen WHERE scope = ? AND key = ?`, acceptedKeys, key); err != nil {
			return err
		}
	}
	note := jsonText(acceptance{Item: it.ID, At: it.since})
	return s.tx.buffer.add(insertSeen, acceptedKeys, key, note, micros(it.since.Add(s.want.Flow.Dedupe)))
}

// keepNewest leaves one of an item and its rivals. That is the item, unless it has been here before and one of them came later.
func (s *sorter) keepNewest(it *Item, isNew bool) (dropped bool, err error) {
	rivals, err := s.rivals(it)
	if err != nil || len(rivals) == 0 {
		return false, err
	}
	if newest := rivals[len(rivals)-1]; !isNew && newest.since.After(it.since) {
		s.outdated = it.Run != ""
		return true, s.replace(it, newest)
	}
	for _, old := range rivals {
		s.outdated = s.outdated || old.Run != "" || old.state == waiting
		if old.Run == "" && s.want.Flow.Debounce > 0 {
			it.since = earliest(it.since, old.since)
		}
		if err := s.replace(old, it); err != nil {
			return false, err
		}
	}
	// It takes the other's place in the queue too. At the tail, a busy key would never have its turn.
	place := rivals[0]
	if place.state == leased || place.seq > it.seq {
		return false, nil
	}
	err = s.tx.exec(`UPDATE items SET seq = ? WHERE seq = ? AND id = ?`, place.seq, it.seq, it.ID)
	it.seq = place.seq
	return false, err
}

// cancellable is the condition for a leased item that can be superseded. A run that has been cancelled keeps its item until it
// has stopped, and one that began as a batch under an earlier spec would take other items with it.
const cancellable = `(SELECT finished_at FROM runs WHERE runs.id = items.run) = 0
	AND (SELECT count(*) FROM items AS members WHERE members.run <> '' AND members.run = items.run) = 1`

// rivals returns the items of a line that cannot stay beside one that joins it, oldest first.
func (s *sorter) rivals(it *Item) (rivals []*Item, err error) {
	switch flow := s.want.Flow; {
	case flow.Supersede:
		rivals, err = s.tx.items(inLine+` AND (state <> 1 OR `+cancellable+`)`, it.line)
	case flow.Debounce > 0 && it.Run == "":
		rivals, err = s.tx.items(inLine+` AND run = ''`, it.line)
	}
	slices.SortFunc(rivals, func(a, b *Item) int { return a.since.Compare(b.since) })
	return rivals, err
}

func (s *sorter) replace(old, by *Item) error {
	why := by.ID + " took its place"
	if s.want.Flow.Debounce > 0 && old.Run == "" {
		s.dropped.Debounced++
		return s.drop(old, "Debounced", why)
	}
	s.dropped.Superseded++
	return s.drop(old, "Superseded", why)
}

// drop removes an item, cancels its run, and records why.
func (s *sorter) drop(it *Item, reason, why string) error {
	if err := s.tx.discard(it, "superseded: "+why); err != nil {
		return err
	}
	message := fmt.Sprintf("%s of key %q was dropped: %s", it.ID, it.Key, why)
	if it.Hide != "" {
		if err := s.tx.buffer.add(insertSeen, droppedHides, it.Hide, message, micros(s.tx.now.Add(dropsKeptFor))); err != nil {
			return err
		}
	}
	return s.tx.addEvent(s.want.Flow.Owner, api.EventNormal, reason, message)
}

const (
	// droppedHides is the scope in which the store notes why the item of a hide was dropped, for whoever waits for its answer.
	droppedHides = "dropped hides"
	dropsKeptFor = 24 * time.Hour
)

// WhyDropped says why flow control has dropped an item of a hide within the last day, and is empty if it has not.
func (r Reader) WhyDropped(hide string) (string, error) {
	why, _, err := r.Seen(droppedHides, hide)
	return why, err
}

func droppedKey(owner api.Ref) string { return "dropped/" + owner.String() }

// Dropped counts all that the flow control of a resource has ever dropped.
func (r Reader) Dropped(owner api.Ref) (total api.Dropped, err error) {
	_, err = r.Mark(droppedKey(owner), &total)
	return total, err
}

func (tx *txn) countDropped(owner api.Ref, added api.Dropped) error {
	if added == (api.Dropped{}) {
		return nil
	}
	total, err := tx.Dropped(owner)
	if err != nil {
		return err
	}
	total.Deduplicated += added.Deduplicated
	total.Debounced += added.Debounced
	total.Superseded += added.Superseded
	return tx.setMark(droppedKey(owner), total)
}
