package reconciler_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/dev/statustest"
	"leather/reconciler"
	"leather/store"
)

// rig runs a loop over a real store, on a fake clock. Its one kind is Curing, and
// a curing needs the curing that its agent field names, if any.
type rig struct {
	*testing.T
	store *store.Store
	loop  *reconciler.Loop
	stop  func()

	mu      sync.Mutex
	fault   func(name string) error
	passes  map[string][]time.Time
	running map[string]bool
}

func (r *rig) Reconcile(p *reconciler.Pass, c *api.Curing) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.passes[c.Name], r.running[c.Name] = append(r.passes[c.Name], time.Now()), true
	if c.Spec.Agent != "" {
		return p.Need(curing(c.Spec.Agent))
	}
	return r.fault(c.Name)
}

func (r *rig) Stop(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.running, name)
}

func curing(name string) api.Ref { return api.Ref{Kind: api.KindCuring, Name: name} }

func inRig(t *testing.T, test func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, passes: map[string][]time.Time{}, running: map[string]bool{}, fault: func(string) error { return nil }}
		var err error
		r.store, err = store.Open(t.Context(), t.TempDir())
		r.must(err)
		defer r.store.Close()
		r.start()
		defer func() { r.stop() }()
		test(r)
	})
}

func (r *rig) start() {
	r.loop = reconciler.New(reconciler.Options{
		Store: r.store, Log: slog.New(slog.DiscardHandler), Scrub: strings.NewReplacer("hunter2", "[secret]").Replace,
	})
	r.loop.SetHooks(reconciler.Hooks{CheckActive: func(obj api.Object) error {
		if obj.Head().Origin.Transient {
			return reconciler.Waiting(api.ReasonSourceInactive, "nothing serves it")
		}
		return nil
	}})
	reconciler.Register(r.loop, api.KindCuring, r)
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { r.loop.Run(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
	r.settle()
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) equal(want, got any) {
	r.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		r.Errorf("(-want +got):\n%s", diff)
	}
}

func (r *rig) settle() {
	r.Helper()
	synctest.Wait()
	r.must(r.loop.Settle(r.Context()))
	all, err := r.store.Read(r.Context()).Resources("")
	r.must(err)
	r.must(statustest.Check(all...))
}

func (r *rig) failWith(fault func(name string) error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = fault
}

func (r *rig) passesOf(name string) []time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.passes[name])
}

func (r *rig) runs(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.running[name]
}

// put creates or edits a curing.
func (r *rig) put(name, needs string, edits ...func(*api.Curing)) {
	r.Helper()
	r.must(r.store.EditResources(r.Context(), func(read store.Reader) (store.Edit, error) {
		c := &api.Curing{Header: api.NewHeader(api.KindCuring, name)}
		if stored, err := read.Resource(c.Ref()); err == nil {
			c = stored.(*api.Curing)
		}
		c.Generation++
		c.Spec.Agent = needs
		for _, edit := range edits {
			edit(c)
		}
		return store.Edit{Put: []api.Object{c}}, nil
	}))
	r.settle()
}

func (r *rig) remove(name string) {
	r.Helper()
	r.must(r.store.EditResources(r.Context(), func(store.Reader) (store.Edit, error) {
		return store.Edit{Delete: []api.Ref{curing(name)}}, nil
	}))
	r.settle()
}

func (r *rig) ready(name string) *api.Condition {
	r.Helper()
	obj, err := r.store.Read(r.Context()).Resource(curing(name))
	r.must(err)
	return obj.CommonStatus().Condition(api.Ready)
}

// events returns a curing's events, sorted.
func (r *rig) events(name string) (lines []string) {
	r.Helper()
	events, err := r.store.Read(r.Context()).Events(curing(name), store.Page{})
	r.must(err)
	for _, e := range events {
		lines = append(lines, e.Type+" "+e.Reason)
	}
	slices.Sort(lines)
	return lines
}

func TestAnErrorIsRetriedWithBackoff(t *testing.T) {
	inRig(t, func(r *rig) {
		r.failWith(func(string) error { return errors.New("refused hunter2") })
		r.put("a", "")
		time.Sleep(4 * time.Minute)
		r.settle()
		var gaps []string
		for passes := r.passesOf("a"); len(passes) > 1; passes = passes[1:] {
			gaps = append(gaps, passes[1].Sub(passes[0]).String())
		}
		r.equal("100ms 200ms 400ms 800ms 1.6s 3.2s 6.4s 12.8s 25.6s 51.2s 1m0s 1m0s", strings.Join(gaps, " "))
		r.equal("refused [secret]", r.ready("a").Message)

		r.failWith(func(string) error { return nil })
		time.Sleep(time.Minute)
		r.settle()
		r.equal([]string{"Normal Ready", "Warning ReconcileFailed"}, r.events("a"))
	})
}

func TestAnOutageOfTheStoreLeavesTheStatusAndEndsWithIt(t *testing.T) {
	inRig(t, func(r *rig) {
		r.put("a", "")
		r.failWith(func(string) error { return store.ErrUnavailable })
		r.loop.Resync()
		time.Sleep(5 * time.Minute)
		r.equal("ready", r.ready("a").Message)

		r.failWith(func(string) error { return reconciler.Waiting("Found", "meanwhile") })
		time.Sleep(time.Second)
		r.settle()
		r.equal([]string{"Normal Ready", "Warning Found"}, r.events("a"))
	})
}

func TestWaitingIsRetriedOnlyByTheResync(t *testing.T) {
	inRig(t, func(r *rig) {
		r.put("a", "missing")
		time.Sleep(9 * time.Minute)
		r.equal(1, len(r.passesOf("a")))
		time.Sleep(2 * time.Minute)
		r.equal(2, len(r.passesOf("a")))
	})
}

func TestDependantsFollowWhatTheyName(t *testing.T) {
	inRig(t, func(r *rig) {
		r.put("bystander", "")
		r.put("a", "b")
		r.put("b", "c")
		const chain = "waits for curing/b, which waits for curing/c, which does not exist; apply it, or correct the name"
		r.equal(chain, r.ready("a").Message)
		r.put("c", "")
		r.equal(api.ReasonReady, r.ready("a").Reason)
		r.remove("c")
		r.equal(chain, r.ready("a").Message)

		r.put("a", "")
		before := len(r.passesOf("a"))
		r.put("b", "")
		r.equal(before, len(r.passesOf("a")))
		r.equal(1, len(r.passesOf("bystander")))
	})
}

func TestAPanicStaysWithItsResource(t *testing.T) {
	inRig(t, func(r *rig) {
		r.failWith(func(name string) error {
			if name == "bad" {
				panic("boom")
			}
			return nil
		})
		r.put("bad", "")
		time.Sleep(time.Minute) // more panics than there are workers
		r.put("good", "")
		r.equal(api.ReasonReady, r.ready("good").Reason)
		if got := r.ready("bad").Message; !strings.Contains(got, "panicked: boom") {
			r.Errorf("message = %q", got)
		}
	})
}

func TestWhatStopsAResource(t *testing.T) {
	for name, c := range map[string]struct {
		edit   func(*api.Curing)
		reason string
		events []string
	}{
		"its spec": {
			func(c *api.Curing) { c.Spec.Suspend = true }, api.ReasonSuspended, []string{"Normal Ready", "Normal Suspended"},
		},
		"the command, which has its own event": {
			func(c *api.Curing) { c.Suspended = true }, api.ReasonSuspended, []string{"Normal Ready"},
		},
		"an inactive source": {
			func(c *api.Curing) { c.Origin.Transient = true }, api.ReasonSourceInactive, []string{"Normal Ready", "Normal SourceInactive"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(r *rig) {
				r.put("a", "")
				r.equal(true, r.runs("a"))
				r.put("a", "", c.edit)
				r.equal(false, r.runs("a"))
				r.equal(c.reason, r.ready("a").Reason)
				r.equal(c.events, r.events("a"))
			})
		})
	}
	t.Run("a delete", func(t *testing.T) {
		inRig(t, func(r *rig) {
			r.put("a", "")
			r.remove("a")
			r.equal(false, r.runs("a"))
		})
	})
}

func TestOnlyTransitionsMakeEvents(t *testing.T) {
	inRig(t, func(r *rig) {
		for _, fault := range []string{"", "", "a.yaml:3: bad", "a.yaml:3: bad", "", ""} {
			r.put("a", "", func(c *api.Curing) { c.Origin.SyncError = fault })
		}
		r.equal([]string{"Normal Ready", "Normal Synced", "Warning LastGoodSpec"}, r.events("a"))
	})
}

func TestAnIdleOrRestartedLoopWritesNothing(t *testing.T) {
	inRig(t, func(r *rig) {
		r.put("a", "b")
		r.put("b", "")
		r.put("c", "missing")
		written, stop := r.store.Watch(store.Resources, store.Events)
		defer stop()
		before := len(r.passesOf("a"))
		time.Sleep(11 * time.Minute)
		r.stop()
		r.start()
		r.equal(true, len(r.passesOf("a")) >= before+2)
		r.equal(0, len(written))
	})
}

func TestSettleDoesNotWaitForAStoppedLoop(t *testing.T) {
	inRig(t, func(r *rig) {
		r.put("a", "")
		r.stop()
		r.loop.Requeue(curing("a"))
		if r.loop.Settle(r.Context()) == nil {
			r.Error("a change that nothing will reconcile counts as settled")
		}
	})
}
