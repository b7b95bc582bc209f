package store

import (
	"context"
	"sync"
	"time"

	"leather/internal/base/backoff"
)

// Drafts is woken when a draft has changed.
const Drafts Topic = "drafts"

const (
	draftScope = "drafts"
	// draftPause keeps a model's tokens from costing a commit each.
	draftPause = 200 * time.Millisecond
	// draftLife is when retention removes the draft of a process that has died.
	draftLife = time.Hour
)

// Draft is the text that a run's model is writing, for whoever follows the run. It is not durable.
// It stays in memory on SQLite, where one process serves, and goes through the database where several do.
type Draft struct {
	store   *Store
	run     string
	changed chan struct{}
	stop    context.CancelFunc
	sharing sync.WaitGroup
}

// OpenDraft returns the empty draft of a run. Close it.
func (s *Store) OpenDraft(ctx context.Context, run string) *Draft {
	d := &Draft{store: s, run: run, changed: make(chan struct{}, 1)}
	ctx, d.stop = context.WithCancel(ctx)
	if s.at.Shared() {
		d.sharing.Go(func() { d.share(ctx) })
	}
	return d
}

// Set replaces the text. It does not block.
func (d *Draft) Set(text string) {
	d.store.drafts.Store(d.run, text)
	d.store.topics.wake(Drafts)
	select {
	case d.changed <- struct{}{}:
	default:
	}
}

// Close removes the draft.
func (d *Draft) Close() {
	d.stop()
	d.sharing.Wait()
	d.store.drafts.Delete(d.run)
}

func (d *Draft) share(ctx context.Context) {
	defer d.write(context.WithoutCancel(ctx), "")
	for backoff.Sleep(ctx, draftPause) == nil {
		select {
		case <-d.changed:
			// Steps that run side by side share a bookmark, which one of them may have removed.
			if text, here := d.store.drafts.Load(d.run); here {
				d.write(ctx, text.(string))
			}
		case <-ctx.Done():
		}
	}
}

// write may fail, which only delays the text: the answer has all of it.
func (d *Draft) write(ctx context.Context, text string) {
	_ = d.store.update(ctx, func(tx *txn) error {
		tx.touch(Drafts)
		err := tx.exec(`DELETE FROM seen WHERE scope = ? AND key = ?`, draftScope, d.run)
		if err != nil || text == "" {
			return err
		}
		_, err = tx.markSeen(draftScope, d.run, text, tx.now.Add(draftLife))
		return err
	})
}

// ReadDraft returns the text of a run's [Draft], or "" if it has none.
func (s *Store) ReadDraft(ctx context.Context, run string) (string, error) {
	if text, here := s.drafts.Load(run); here {
		return text.(string), nil
	}
	if !s.at.Shared() {
		return "", nil
	}
	text, _, err := s.Read(ctx).Seen(draftScope, run)
	return text, err
}
