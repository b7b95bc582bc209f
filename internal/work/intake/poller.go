package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/internal/base/secret"
	"leather/internal/base/task"
	"leather/internal/base/watch"
	"leather/internal/work/intake/poll"
	"leather/internal/work/retry"
	"leather/store"
)

const (
	maxPollPause   = 15 * time.Minute
	maxPauseFactor = 64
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

// Pollers keeps a poller running for each Worker.
type Pollers struct {
	Store   *store.Store
	Catalog api.Catalog
	Secrets *secret.Resolver
	Tasks   *task.Group
	// Counted is told of a Worker whose counters have moved, and Changed of one whose readiness may have.
	Counted, Changed func(api.Ref)

	mu     sync.Mutex
	health map[string]PollHealth
}

// Ensure keeps a worker polling, and returns how its last poll went. An edit or a trigger polls at once.
// The fence is a condition on all that the poller stores.
func (ps *Pollers) Ensure(w *api.Worker, fence store.Fence) PollHealth {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := &poller{store: ps.Store, catalog: ps.Catalog, secrets: ps.Secrets, worker: w, fence: fence}
	p.report = func(health PollHealth) { ps.report(w.Ref(), health) }
	started := ps.Tasks.Ensure("poll "+w.Name, fmt.Sprint(w.UID, w.Generation, w.Triggers, w.Origin.BaseDir), p.run)
	if started {
		delete(ps.health, w.Name)
	}
	return ps.health[w.Name]
}

// Stop ends a worker's polling. What it has seen stays.
func (ps *Pollers) Stop(name string) { ps.Tasks.Stop("poll " + name) }

func (ps *Pollers) report(worker api.Ref, health PollHealth) {
	health.At = time.Now()
	ps.mu.Lock()
	if ps.health == nil {
		ps.health = map[string]PollHealth{}
	}
	before := ps.health[worker.Name]
	ps.health[worker.Name] = health
	ps.mu.Unlock()
	if before.At.IsZero() || before.Note != health.Note || (before.Err == nil) != (health.Err == nil) {
		ps.Changed(worker)
	} else {
		ps.Counted(worker)
	}
}

// poller polls one Worker's URL or folder.
type poller struct {
	store   *store.Store
	catalog api.Catalog
	secrets *secret.Resolver
	worker  *api.Worker
	fence   store.Fence
	report  func(PollHealth)
	folder  poll.Folder
	// inherited says that the worker has taken over the seen keys of its predecessor, if it has one.
	inherited bool
	listing   listing
	fetches   int
}

func (p *poller) run(ctx context.Context) {
	ctx = store.Fenced(ctx, p.fence)
	ctx = store.Fenced(ctx, p.isCurrent)
	var hints <-chan struct{}
	round := p.fetch
	if p.worker.Spec.Path != "" {
		dir := secret.Path(p.worker.Origin.BaseDir, p.worker.Spec.Path)
		watcher := watch.New()
		defer watcher.Close()
		hints = watcher.C
		round = func(ctx context.Context) (PollHealth, time.Duration) {
			watcher.Set([]string{dir})
			return p.scan(ctx, dir)
		}
	}
	failures := 0
	for {
		health, pause := p.pollOnce(ctx, round)
		if ctx.Err() != nil || errors.Is(health.Err, errReplaced) {
			<-ctx.Done()
			return
		}
		if errors.Is(health.Err, store.ErrUnavailable) {
			_ = backoff.Sleep(ctx, retry.StorePause) // It is no fault of what is polled, so the poll is still due.
			continue
		}
		pause = cmp.Or(pause, p.worker.Spec.Interval.Std())
		if health.Err == nil {
			failures = 0
		} else {
			failures++
			pause = pauseAfter(health.Err, failures, pause)
		}
		p.report(health)
		select {
		case <-time.After(pause):
		case <-hints:
		case <-ctx.Done():
			return
		}
	}
}

// pauseAfter returns the pause after so many failures in a row, which is never less than the usual one.
func pauseAfter(err error, failures int, usual time.Duration) time.Duration {
	pauses := backoff.Exponential{Base: usual, Max: min(usual*maxPauseFactor, maxPollPause)}
	pause := max(usual, pauses.Pause(failures))
	if refused, ok := errors.AsType[*poll.Error](err); ok {
		return max(pause, refused.RetryAfter)
	}
	return pause
}

// pollOnce does one round. Before its first, a new worker takes over what its predecessor has seen.
func (p *poller) pollOnce(
	ctx context.Context, round func(context.Context) (PollHealth, time.Duration),
) (PollHealth, time.Duration) {
	if !p.inherited {
		literals, err := literalsOf(ctx, p.worker, p.secrets)
		if err != nil {
			return PollHealth{Err: err}, 0
		}
		if err := inherit(ctx, p.store, p.worker, literals); err != nil {
			return PollHealth{Err: err}, 0
		}
		p.inherited = true
	}
	return round(ctx)
}

// errReplaced means that a worker was deleted, reset or triggered during a poll, which must then store nothing.
var errReplaced = errors.New("the worker has changed")

// isCurrent is the fence that lets this poller write for as long as it is the one that should.
func (p *poller) isCurrent(r store.Reader) error {
	current, err := r.Resource(p.worker.Ref())
	switch {
	case errors.Is(err, store.ErrNotFound):
		return errReplaced
	case err != nil:
		return err
	case current.Head().UID != p.worker.UID || current.Head().Triggers != p.worker.Triggers:
		return errReplaced
	}
	return nil
}
