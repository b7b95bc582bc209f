package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/internal/base/secret"
	"leather/internal/base/task"
	"leather/internal/work/intake/poll"
	"leather/internal/work/retry"
	"leather/store"
)

const (
	maxPollPause   = 15 * time.Minute
	maxPauseFactor = 64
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
	// Articles fetches what the entries of feeds link to.
	Articles *http.Client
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
	p := &poller{store: ps.Store, catalog: ps.Catalog, secrets: ps.Secrets, articles: ps.Articles, worker: w, fence: fence}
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

// source is a URL, a drop folder or a mailbox.
type source interface {
	// poll stores what is new. A pause of 0 is the worker's interval.
	poll(context.Context) (health PollHealth, pause time.Duration)
	// hints tells of a change, which ends the pause. It is nil if the source cannot tell.
	hints() <-chan struct{}
	close()
}

// poller polls one Worker's source.
type poller struct {
	store    *store.Store
	catalog  api.Catalog
	secrets  *secret.Resolver
	articles *http.Client
	worker   *api.Worker
	fence    store.Fence
	report   func(PollHealth)
	// inherited says that the worker has taken over the seen keys of its predecessor, if it has one.
	inherited bool
}

func (p *poller) newSource() source {
	switch {
	case p.worker.Spec.IMAP != nil:
		return &mailbox{poller: p}
	case p.worker.Spec.Path != "":
		return newDropFolder(p)
	}
	return &site{poller: p}
}

func (p *poller) run(ctx context.Context) {
	ctx = store.Fenced(ctx, p.fence)
	ctx = store.Fenced(ctx, p.isCurrent)
	from := p.newSource()
	defer from.close()
	failures := 0
	for {
		health, pause := p.pollOnce(ctx, from)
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
		case <-from.hints():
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

// pollOnce does one poll. Before its first, a new worker takes over what its predecessor has seen.
func (p *poller) pollOnce(ctx context.Context, from source) (PollHealth, time.Duration) {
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
	return from.poll(ctx)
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
