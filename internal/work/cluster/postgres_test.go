//go:build peers

package cluster

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"leather/internal/dev/pgtest"
	"leather/store"
)

func TestMain(m *testing.M) {
	defer pgtest.Close()
	m.Run()
}

// join returns a node that leaves when the test ends, unless it has left by then.
func join(t *testing.T, o Options) *Node {
	t.Helper()
	n, err := Join(t.Context(), o)
	must(t, err)
	t.Cleanup(func() { n.Leave(context.Background()) })
	return n
}

// await waits for a change of the node's lead or term after which done reports true.
func await(t *testing.T, n *Node, what string, done func() bool) {
	t.Helper()
	changed, stop := n.Watch()
	defer stop()
	deadline := time.After(time.Minute)
	for !done() {
		select {
		case <-changed:
		case <-deadline:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestOneNodeLeadsAndPassesTheLeadOn(t *testing.T) {
	t.Parallel()
	for name, giveUp := range map[string]func(*Node, context.Context){"by resigning": (*Node).Resign, "by leaving": (*Node).Leave} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, url := t.Context(), pgtest.URL(t)
			first := join(t, options(t, "first", url))
			second := join(t, options(t, "second", url))
			r := second.opts.Store.Read(ctx)
			must(t, first.CheckLeader(r))
			if err := second.CheckLeader(r); !errors.Is(err, ErrNotLeader) {
				t.Fatalf("the second node's fence: %v", err)
			}
			giveUp(first, ctx)
			await(t, second, "the lead", second.Leader)
			must(t, second.CheckLeader(r))
			if err := first.CheckLeader(r); !errors.Is(err, ErrNotLeader) {
				t.Errorf("the first node's fence: %v", err)
			}
		})
	}
}

func TestALivingNodeKeepsItsNameAndKeepsGuestsOut(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	join(t, options(t, "a", url))
	guest := options(t, "guest", url)
	guest.Guest = true
	for want, o := range map[string]Options{"its own --node-name": options(t, "a", url), `node "a" works the queues`: guest} {
		if _, err := Join(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("joining as %s: %v; want %q", o.Name, err, want)
		}
	}
}

func TestOthersReadWhatANodePublishes(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), pgtest.URL(t)
	a, b := join(t, options(t, "a", url)), join(t, options(t, "b", url))
	must(t, a.Publish(ctx, "news"))
	live, err := b.Live(b.opts.Store.Read(ctx))
	must(t, err)
	if names(live) != "ab" || string(live[0].Report) != `"news"` {
		t.Errorf("the live nodes are %+v", live)
	}
}

func TestANodeThatWasGivenUpCatchesUpAndJoinsAgain(t *testing.T) {
	t.Parallel()
	ctx, o := t.Context(), options(t, "a", pgtest.URL(t))
	n := join(t, o)
	old := n.Term()
	bound, unbind := old.Bind(ctx)
	defer unbind()
	termAtCatchUp := make(chan *Term, 1)
	n.BeforeRejoining(func(context.Context) error {
		termAtCatchUp <- n.Term()
		return nil
	})
	_, err := o.Store.UpdateNodes(ctx, func([]*store.Node, time.Time) (store.NodeChanges, error) {
		return store.NodeChanges{Remove: []string{"a"}}, nil
	})
	must(t, err)
	await(t, n, "a new term", func() bool { return n.Term() != old })
	<-bound.Done()
	if cause := context.Cause(bound); !errors.Is(cause, ErrLost) {
		t.Errorf("the old term's work ends with %v", cause)
	}
	if <-termAtCatchUp != old {
		t.Error("it joined again before it had caught up")
	}
	if err := o.Store.EditResources(store.Fenced(ctx, old.CheckLease)); !errors.Is(err, ErrLost) {
		t.Errorf("a write in the old term: %v", err)
	}
	must(t, n.Term().Confirm(ctx))
}

func TestNodesShareTheSlotsOfASemaphore(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), pgtest.URL(t)
	a, b := join(t, options(t, "a", url)), join(t, options(t, "b", url))
	release, err := a.Term().Acquire(ctx, "model", 1, false)
	must(t, err)
	brief, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
	defer cancel()
	if _, err := b.Term().Acquire(brief, "model", 1, true); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a second caller, with one slot: %v", err)
	}
	release()
	_, err = b.Term().Acquire(ctx, "model", 1, false)
	must(t, err)
	b.Leave(ctx) // without releasing it
	_, err = a.Term().Acquire(ctx, "model", 1, false)
	must(t, err)
}
