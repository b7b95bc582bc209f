package work

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/base/watch"
	"leather/internal/work/intake"
	"leather/internal/work/intake/poll"
	"leather/store"
)

const (
	longestPollPause = 15 * time.Minute
	// settleRecheck is the pause while a dropped file may still be growing.
	settleRecheck = 250 * time.Millisecond
)

// PollHealth is how a worker's last poll went.
type PollHealth struct {
	At  time.Time
	Err error
	// Note tells of what a poll that worked had to leave out.
	Note string
}

// Poll keeps a worker polling, and returns how its last poll went. An edit or a trigger polls at once.
// guard is asked in each transaction, and its error keeps the poll from being stored.
func (e *Engine) Poll(w *api.Worker, guard store.Fence) PollHealth {
	e.mu.Lock()
	defer e.mu.Unlock()
	p := &poller{Engine: e, worker: w, guard: guard}
	if e.tasks.Ensure("poll "+w.Name, fmt.Sprint(w.UID, w.Generation, w.Triggers, w.Origin.BaseDir), p.run) {
		delete(e.polls, w.Name)
	}
	return e.polls[w.Name]
}

// Unpoll stops a worker. What it has seen stays.
func (e *Engine) Unpoll(name string) { e.tasks.Stop("poll " + name) }

type poller struct {
	*Engine
	worker *api.Worker
	folder poll.Folder
	guard  store.Fence
	// inherited says that the worker's memory is its own, and ready for a poll.
	inherited bool
	listing   listing
	fetches   int
}

func (p *poller) run(ctx context.Context) {
	var hints <-chan struct{}
	round := p.fetch
	if p.worker.Spec.Path != "" {
		dir, watcher := secret.Path(p.worker.Origin.BaseDir, p.worker.Spec.Path), watch.New()
		defer watcher.Close()
		hints, round = watcher.C, func(ctx context.Context) (PollHealth, time.Duration) {
			watcher.Set([]string{dir})
			return p.scan(ctx, dir)
		}
	}
	for failures := 0; ; {
		health, pause := p.begin(ctx, round)
		if ctx.Err() != nil || errors.Is(health.Err, errReplaced) {
			<-ctx.Done()
			return
		} else if errors.Is(health.Err, store.ErrAway) {
			sleep(ctx, storeRetry) // no fault of what is polled, so the poll is still due
			continue
		}
		if pause = cmp.Or(pause, p.worker.Spec.Interval.Std()); health.Err == nil {
			failures = 0
		} else {
			failures++
			pause = max(pause, min(pause<<min(failures-1, 6), longestPollPause))
			if refused := new(poll.Error); errors.As(health.Err, &refused) {
				pause = max(pause, refused.RetryAfter)
			}
		}
		p.publish(health)
		select {
		case <-time.After(pause):
		case <-hints:
		case <-ctx.Done():
			return
		}
	}
}

// begin does one round. Before its first, a new worker takes over what its predecessor has seen.
func (p *poller) begin(ctx context.Context, round func(context.Context) (PollHealth, time.Duration)) (PollHealth, time.Duration) {
	if !p.inherited {
		literals, err := literalsOf(ctx, p.worker, p.Secrets)
		if err != nil {
			return PollHealth{Err: err}, 0
		}
		err = p.update(ctx, func(tx *store.Tx) error { return inherit(tx, p.worker, literals) })
		if err != nil {
			return PollHealth{Err: err}, 0
		}
		p.inherited = true
	}
	return round(ctx)
}

// errReplaced means that a worker was deleted, reset or triggered during a poll, which must then store nothing.
var errReplaced = errors.New("the worker has changed")

// update writes for as long as this poller is the one that should.
func (p *poller) update(ctx context.Context, write func(*store.Tx) error) error {
	return p.Store.Update(ctx, func(tx *store.Tx) error {
		if err := p.guard(tx.Reader); err != nil {
			return err
		}
		current, err := tx.Resource(p.worker.Ref())
		switch {
		case errors.Is(err, store.ErrNotFound):
			return errReplaced
		case err != nil:
			return err
		case current.Head().UID != p.worker.UID || current.Head().Triggers != p.worker.Triggers:
			return errReplaced
		}
		return write(tx)
	})
}

func (p *poller) publish(health PollHealth) {
	health.At = time.Now()
	p.mu.Lock()
	before := p.polls[p.worker.Name]
	p.polls[p.worker.Name] = health
	p.mu.Unlock()
	if before.At.IsZero() || before.Note != health.Note || (before.Err == nil) != (health.Err == nil) {
		p.Changed(p.worker.Ref())
	} else {
		p.Counted(p.worker.Ref())
	}
}

// scan stores each settled file that is new, one to a transaction since they can be large.
func (p *poller) scan(ctx context.Context, dir string) (health PollHealth, pause time.Duration) {
	if err := p.baseline(ctx, dir); err != nil {
		return PollHealth{Err: err}, 0
	}
	files, pending, err := p.folder.Settled(dir, time.Now())
	if err != nil {
		return PollHealth{Err: err}, 0
	}
	for _, f := range files {
		if _, seen, err := p.Store.Read(ctx).Seen(p.worker.Ref().String(), f.Key); err != nil {
			return PollHealth{Err: err}, 0
		} else if seen {
			continue
		}
		content, err := f.Read()
		if err != nil {
			if pending = pending || errors.Is(err, poll.ErrChanged); !errors.Is(err, poll.ErrChanged) {
				health.Note = err.Error()
			}
			continue
		}
		item := poll.Item{Key: f.Key, Content: content, Payload: filePayload(f)}
		result, err := p.keep(ctx, &poll.Batch{Items: []poll.Item{item}}, keepOptions{})
		if err != nil {
			return PollHealth{Err: err}, 0
		}
		if result.full != nil {
			health.Note = result.full.Error()
		}
	}
	if pending {
		return health, settleRecheck
	}
	_, health.Err = p.keep(ctx, &poll.Batch{}, keepOptions{first: true})
	return health, 0
}

// baseline marks every file as seen, if this is a silent first poll. It does not
// wait for them to settle: whatever was dropped meanwhile would be passed over too.
func (p *poller) baseline(ctx context.Context, dir string) error {
	var mark pollMark
	if _, err := p.Store.Read(ctx).Mark(pollKey(p.worker.Name), &mark); err != nil || mark.Polled || !p.worker.Spec.Baseline {
		return err
	}
	files, err := poll.Present(dir)
	if err != nil {
		return err
	}
	var batch poll.Batch
	for _, f := range files {
		batch.Items = append(batch.Items, poll.Item{Key: f.Key})
	}
	_, err = p.keep(ctx, &batch, keepOptions{first: true})
	return err
}

func filePayload(f poll.File) json.RawMessage {
	payload, _ := json.Marshal(map[string]string{"name": f.Name, "path": f.Path}) // strings always encode
	return payload
}

// keepOptions says how a batch is stored.
type keepOptions struct {
	// first says that the batch's validators are those for the next poll, and that the worker has now polled.
	first bool
	// silent marks its items as seen and queues none, as any batch of a baseline's first poll does.
	silent bool
}

// kept is what became of a batch.
type kept struct {
	fresh, known int
	// full is the error of a queue that could not take all.
	full error
}

// keep stores a batch's new items with their keys and, once all are in, its validators.
func (p *poller) keep(ctx context.Context, batch *poll.Batch, how keepOptions) (result kept, err error) {
	err = p.update(ctx, func(tx *store.Tx) error {
		result = kept{}
		var mark pollMark
		if _, err := tx.Mark(pollKey(p.worker.Name), &mark); err != nil {
			return err
		}
		before, silent := mark, how.silent || p.worker.Spec.Baseline && !mark.Polled
		for _, item := range batch.Items {
			isNew, err := p.queue(tx, item, silent)
			if errors.Is(err, intake.ErrFull) {
				result.full = fmt.Errorf("%w; the rest is left for a later poll", err)
				break
			}
			if err != nil {
				return err
			}
			if isNew {
				result.fresh++
			} else {
				result.known++
			}
		}
		if !silent {
			mark.Items += int64(result.fresh)
		}
		if how.first && result.full == nil {
			mark.Validators, mark.Polled = batch.Validators, true
		}
		if mark == before {
			return nil
		}
		return tx.SetMark(pollKey(p.worker.Name), mark)
	})
	return result, err
}

func (p *poller) queue(tx *store.Tx, found poll.Item, silent bool) (isNew bool, err error) {
	w, memory := p.worker, seenKeys{tx, p.worker.Ref().String()}
	isNew, err = found.IsNew(memory)
	if err != nil || !isNew {
		return false, err
	}
	if silent {
		return true, found.Remember(memory)
	}
	if err := intake.CheckDepth(tx.Reader, p.Catalog, w.Spec.Output.Queue); err != nil {
		return false, err
	}
	if err := found.Remember(memory); err != nil {
		return false, err
	}
	// As the producer's name, Curing lets a fan-in gather a worker's items with collectBy curing_name.
	item := api.Item{Queue: w.Spec.Output.Queue, Curing: w.Name, Payload: found.Payload}
	if w.Spec.Output.DedupKey != "" {
		item.ID = w.Name + "-" + found.Key
	}
	hide := api.Hide{HideKind: cmp.Or(w.Spec.Output.HideKind, w.Name), Source: w.Name}
	if w.Spec.Path != "" {
		hide.Details = variables(found.Payload)
	}
	if err := tx.AddHide(&hide, store.NewBlob(found.Content)); err != nil {
		return false, err
	}
	if w.Spec.Path != "" {
		// With hide_id, a queueInput agent is shown the file as well as its name.
		hide.Details["hide_id"] = hide.Name
		if item.Payload, err = json.Marshal(hide.Details); err != nil {
			return false, err
		}
	}
	item.Hide, item.HideKind, item.Correlation = hide.Name, hide.HideKind, hide.Name
	return true, tx.Enqueue(&item)
}
