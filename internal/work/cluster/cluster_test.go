package cluster

import (
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// options opens a store for a node, with a state directory of its own. url is empty for SQLite.
func options(t *testing.T, name, url string) Options {
	t.Helper()
	st, err := store.Location{Dir: t.TempDir(), URL: url}.Open(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, st.Close()) })
	return Options{Store: st, Name: name, Log: slog.New(slog.DiscardHandler)}
}

func TestANodeOnSQLiteLeadsAndStoresNothing(t *testing.T) {
	ctx, o := t.Context(), options(t, "solo", "")
	n, err := Join(ctx, o)
	must(t, err)
	defer n.Leave(ctx)
	r := o.Store.Read(ctx)
	if n.Shared() || !n.Leader() {
		t.Errorf("shared is %t, and leader %t", n.Shared(), n.Leader())
	}
	must(t, n.CheckLeader(r))
	must(t, n.CheckLease(r))
	must(t, n.Term().Confirm(ctx))
	for range 2 { // it has every slot at once
		_, err := n.Term().Acquire(ctx, "model", 1, false)
		must(t, err)
	}
	must(t, n.Publish(ctx, "news"))
	live, err := n.Live(r)
	must(t, err)
	if len(live) != 1 || live[0].Name != "solo" || !live[0].Leader || string(live[0].Report) != `"news"` {
		t.Errorf("the live nodes are %+v", live)
	}
	stored, err := r.Nodes()
	must(t, err)
	if len(stored) > 0 {
		t.Errorf("it has stored %+v", stored)
	}
}

func TestWhichNodesLive(t *testing.T) {
	now := time.Now()
	// renewed returns a node whose last renewal was some time ago.
	renewed := func(name string, ago time.Duration) *store.Node {
		at := now.Add(-ago)
		return &store.Node{Name: name, Incarnation: name, Home: name, Renewed: at, Expires: at.Add(leaseDuration)}
	}
	afterGrace := func(name string) *store.Node {
		n := renewed(name, time.Minute)
		n.Expires = now.Add(-time.Second)
		return n
	}
	lost := func(name string, ago time.Duration) *store.Node {
		return &store.Node{Name: name, Expires: now.Add(-ago)}
	}
	type outcome struct{ Live, Lost, Extended, Removed string }
	for name, c := range map[string]struct {
		check leaseCheck
		nodes []*store.Node
		want  outcome
	}{
		"a lease that stands": {
			leaseCheck{self: "a"}, []*store.Node{renewed("a", 0), renewed("b", 7*time.Second)}, outcome{Live: "ab"},
		},
		"a lease that has run out while another was renewed": {
			leaseCheck{self: "a"}, []*store.Node{renewed("a", 0), renewed("b", 9*time.Second)}, outcome{Live: "a", Lost: "b"},
		},
		"an outage in which none could renew": {
			leaseCheck{self: "a"}, []*store.Node{renewed("a", time.Minute), renewed("b", time.Minute)},
			outcome{Live: "ab", Extended: "b"},
		},
		"a node that waits to join grants the grace once": {
			leaseCheck{retrying: true}, []*store.Node{afterGrace("a"), renewed("b", time.Minute)},
			outcome{Live: "b", Lost: "a", Extended: "b"},
		},
		"the predecessor in a state directory": {
			leaseCheck{deadHome: "a"}, []*store.Node{renewed("a", 0), renewed("b", 0)}, outcome{Live: "b", Lost: "a"},
		},
		"lost nodes stay listed for a while": {
			leaseCheck{}, []*store.Node{lost("a", time.Minute), lost("b", 2*keepLost)}, outcome{Removed: "b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			live, lost, changes := c.check.run(c.nodes, now)
			got := outcome{Live: names(live), Lost: names(lost), Extended: names(changes.Renew)}
			for _, name := range changes.Remove {
				got.Removed += name
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if names(changes.Put) != got.Lost || changes.Reclaim != (got.Lost != "") {
				t.Errorf("lost %q, but the changes are %+v", got.Lost, changes)
			}
		})
	}
}

func names(nodes []*store.Node) (joined string) {
	for _, n := range nodes {
		joined += n.Name
	}
	return joined
}

func TestATermThatTheStoreDoesNotKnowHasEnded(t *testing.T) {
	ctx, o := t.Context(), options(t, "a", "")
	n := Alone(o)
	term := n.newTerm("forgotten")
	n.term.Store(term)
	bound, unbind := term.Bind(ctx)
	defer unbind()
	err := o.Store.EditResources(bound)
	if err == nil {
		t.Fatal("a write in the term is stored")
	}
	<-bound.Done()
	if err := term.Confirm(ctx); !errors.Is(err, ErrLost) || n.Leader() {
		t.Errorf("Confirm: %v; leader is %t", err, n.Leader())
	}
}
