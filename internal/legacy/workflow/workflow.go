// Package workflow follows a tannery's curings until they have nothing left to
// do, and says why if they never will.
package workflow

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/work"
	"leather/store"
)

const (
	interval = 50 * time.Millisecond
	// notReadyGrace lets a model or an MCP server recover from a short fault before the workflow gives up.
	notReadyGrace = 2 * time.Second
)

// Workflow is one pass of the curings over their queues.
type Workflow struct {
	// Catalog holds the resources with their newest status. Set it before any call but [Begin].
	Catalog api.Catalog
	// Notice is told, once each, of waits that may be long.
	Notice func(string)

	store   *store.Store
	began   time.Time
	entry   string
	wasDead map[[2]string]bool
	noticed map[string]bool
}

// Begin notes what the store already holds. Call it before any curing starts.
func Begin(ctx context.Context, st *store.Store) (*Workflow, error) {
	w := &Workflow{store: st, began: time.Now(), wasDead: map[[2]string]bool{}, noticed: map[string]bool{}}
	dead, err := st.Read(ctx).DeadLetters(0)
	for _, it := range dead {
		w.wasDead[[2]string{it.Queue, it.ID}] = true
	}
	return w, err
}

// enter returns the curing that works the entry queue, once it is ready to.
func (w *Workflow) enter(ctx context.Context, queue string) (*api.Curing, error) {
	w.entry = queue
	for ; ; time.Sleep(interval) {
		var fault error
		starting := false
		for _, c := range w.curings() {
			if !w.readsEntry(c) {
				continue
			}
			if api.IsReady(c) {
				return c, nil
			}
			why := notReady(c)
			fault = cmp.Or(fault, why)
			starting = starting || why == nil
		}
		if !starting {
			return nil, cmp.Or(fault, fmt.Errorf("no curing works queue %q", queue))
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

func (w *Workflow) readsEntry(c *api.Curing) bool {
	return c.Spec.Queue == w.entry || c.Spec.QueuePrefix != "" && strings.HasPrefix(w.entry, c.Spec.QueuePrefix+"/")
}

// curings leaves out those of sources that this process does not name.
func (w *Workflow) curings() (active []*api.Curing) {
	for _, obj := range w.Catalog.List(api.KindCuring) {
		if !api.IsInactive(obj) {
			active = append(active, obj.(*api.Curing))
		}
	}
	return active
}

// notReady returns nil for a curing that is ready or only starting.
func notReady(c *api.Curing) error {
	if ready := c.Status.Condition(api.Ready); ready != nil && ready.Status == metav1.ConditionFalse {
		return fmt.Errorf("%s is not ready: %s", c.Ref(), ready.Message)
	}
	return nil
}

// declared reports whether a queue is the entry, or a Queue has exactly its name.
func (w *Workflow) declared(queue string) bool {
	return queue == w.entry || w.Catalog.Get(api.Ref{Kind: api.KindQueue, Name: queue}) != nil
}

// await returns once nothing has been left to do for the time of settle. It
// fails if work waits for a curing that stays unready.
func (w *Workflow) await(ctx context.Context, settle time.Duration) error {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	busyAt, healthyAt := time.Now(), time.Now()
	for idle := 0; ; {
		busy, stuck, err := w.poll(context.WithoutCancel(ctx))
		idle++
		if busy {
			busyAt, idle = time.Now(), 0
		}
		if stuck == nil {
			healthyAt = time.Now()
		}
		switch {
		case err != nil:
			return err
		case time.Since(healthyAt) > notReadyGrace:
			return stuck
		// Twice, as an item can pass from a queue not yet looked at to one that has been.
		case idle >= 2 && time.Since(busyAt) >= settle:
			return nil
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (w *Workflow) poll(ctx context.Context) (busy bool, stuck, err error) {
	for _, c := range w.curings() {
		counts, err := w.store.Read(ctx).Count(work.CuringSelector(c))
		if err != nil {
			return false, nil, err
		}
		if counts.Parked > 0 {
			w.notice(fmt.Sprintf("%s waits for an approval; see leather get approvals", c.Ref()))
		}
		waits := counts.Waiting > 0 && (!api.IsSuspended(c) || w.readsEntry(c) || w.declared(c.Spec.Queue))
		if why := notReady(c); waits && why != nil {
			stuck = cmp.Or(stuck, why)
		} else if waits && c.Spec.CollectSize > 1 && counts.Running == 0 {
			if waits, err = w.groupCanFill(ctx, c, counts.Waiting); err != nil {
				return false, nil, err
			}
		}
		busy = busy || waits || counts.Running+counts.Parked > 0
	}
	return busy, stuck, nil
}

// groupCanFill reports whether a fan-in is worth waiting for. A group that is short
// is so only in a declared queue, and only while none of its parts can have died.
func (w *Workflow) groupCanFill(ctx context.Context, c *api.Curing, waiting int) (bool, error) {
	r := w.store.Read(ctx)
	want := store.Want{Selector: work.CuringSelector(c), Collect: c.Spec.CollectSize, CollectBy: c.Spec.CollectBy}
	due, err := r.NextDue(want)
	if err != nil {
		return false, err
	}
	short, err := r.Groups(want, waiting)
	if err != nil {
		return false, err
	}
	for _, g := range short {
		waiting -= g.Size
	}
	if waiting > 0 || !due.IsZero() {
		return true, nil
	}
	if !w.declared(c.Spec.Queue) {
		return false, nil
	}
	lost, _, err := w.deadLetters(ctx)
	return len(lost) == 0, err
}

func (w *Workflow) notice(text string) {
	if !w.noticed[text] {
		w.noticed[text] = true
		w.Notice(text)
	}
}

// deadLetters returns the items given up on since [Begin]: those of declared queues, and the others.
func (w *Workflow) deadLetters(ctx context.Context) (declared, others []*store.Item, err error) {
	dead, err := w.store.Read(ctx).DeadLetters(0)
	for _, it := range dead {
		home := it.SourceQueue()
		switch {
		case w.wasDead[[2]string{it.Queue, it.ID}] || it.Queue == store.OutboundDead:
		case w.declared(home):
			declared = append(declared, it)
		default:
			others = append(others, it)
		}
	}
	return declared, others, err
}
