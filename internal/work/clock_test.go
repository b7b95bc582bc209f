package work

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"leather/api"
	"leather/store"
)

const fortyDays = 40 * 24 * time.Hour

// startAt runs an engine on dir, with the clock so far from the one time at which every bubble begins.
func startAt(t *testing.T, dir string, ahead time.Duration, test func(*clockwork)) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(ahead)
		c := &clockwork{t: t, dir: dir, lifecycle: api.Lifecycle{Header: api.NewHeader(api.KindLifecycle, "l"),
			Spec: api.LifecycleSpec{Agent: "a", Schedule: "@hourly", TimeZone: "UTC"}}}
		api.Default(&c.lifecycle)
		st, err := store.Open(t.Context(), dir)
		c.must(err)
		c.engine = New(Options{Store: st, Catalog: api.NewSet(), Log: slog.New(slog.DiscardHandler)})
		defer c.stop()
		c.must(c.engine.Housekeeping.ReadLastUse(t.Context()))
		keep := store.Retention{Hides: store.Limit{Age: 720 * time.Hour}}
		c.must(c.engine.Start(t.Context(), func() store.Retention { return keep }))
		c.edit(func(*api.LifecycleSpec) {})
		test(c)
	})
}

// leaveWork stores a hide, an item that is retried in a minute, and a call that may be approved for two hours.
func (c *clockwork) leaveWork() {
	left := store.Settlement{Approval: &api.Approval{Header: api.NewHeader(api.KindApproval, "call")}}
	left.Approval.ExpiresAt = time.Now().Add(2 * time.Hour)
	left.Effects.Hides = []store.NewHide{{Hide: api.Hide{Header: api.NewHeader(api.KindHide, "hide")}, Content: store.NewBlob(nil)}}
	left.Effects.Enqueue = []api.Item{{Queue: "q", NotBefore: time.Now().Add(time.Minute)}}
	c.must(c.engine.store.Settle(c.t.Context(), left, nil))
}

// isDue reports whether the one item of a queue may be taken now.
func (c *clockwork) isDue(queue string) bool {
	synctest.Wait()
	items, err := c.engine.store.Read(c.t.Context()).Waiting(queue, 1)
	c.must(err)
	return !items[0].NotBefore.After(time.Now())
}

// wantLeft lets time pass, and checks what has become of the hide and the approval.
func (c *clockwork) wantLeft(d time.Duration, hideKept bool, state string) {
	c.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	r := c.engine.store.Read(c.t.Context())
	approval, err := r.Approval("call")
	c.must(err)
	_, err = r.Hide("hide")
	if (err == nil) != hideKept || approval.State != state {
		c.t.Errorf("at %s the approval is %s, and reading the hide gives %v", time.Now().UTC(), approval.State, err)
	}
}

func TestWorkGoesOnOnceTheClockIsCorrected(t *testing.T) {
	dir := t.TempDir()
	startAt(t, dir, fortyDays, func(c *clockwork) {
		c.after(time.Hour, 1, "a slot by the wrong clock")
		c.leaveWork()
	})
	startAt(t, dir, 0, func(c *clockwork) {
		if !c.isDue("q") {
			c.t.Error("the retry is not due")
		}
		c.after(59*time.Minute, 0, "before the first slot")
		c.after(time.Minute, 1, "the first slot")
		c.wantLeft(59*time.Minute, true, api.ApprovalPending)
		c.wantLeft(time.Minute, true, api.ApprovalExpired)
	})
}

func TestALongWaitIsKeptUnlessTheClockWasAhead(t *testing.T) {
	for ahead, want := range map[time.Duration]bool{0: false, 5 * time.Hour: true} {
		dir := t.TempDir()
		startAt(t, dir, ahead, func(c *clockwork) {
			synctest.Wait()
			c.leaveWork()
			c.must(c.engine.store.Enqueue(c.t.Context(), api.Item{Queue: "later", NotBefore: time.Now().Add(6 * time.Hour)}))
		})
		startAt(t, dir, 0, func(c *clockwork) {
			if due := c.isDue("later"); due != want {
				c.t.Errorf("after a clock that was %s ahead, due is %t", ahead, due)
			}
		})
	}
}

func TestASmallStepBackRepeatsNoSlot(t *testing.T) {
	dir := t.TempDir()
	startAt(t, dir, 30*time.Minute, func(c *clockwork) { c.after(30*time.Minute, 1, "the slot") })
	startAt(t, dir, 30*time.Minute, func(c *clockwork) {
		c.after(30*time.Minute, 0, "the same slot")
		c.after(time.Hour, 1, "the next")
	})
}

func TestALeapOfTheClockIsDoubtedBeforeAnythingGoes(t *testing.T) {
	dir := t.TempDir()
	startAt(t, dir, 0, (*clockwork).leaveWork)
	startAt(t, dir, fortyDays, func(c *clockwork) {
		c.wantLeft(59*time.Minute, true, api.ApprovalPending)
		c.wantLeft(2*time.Minute, true, api.ApprovalExpired)
		c.wantLeft(22*time.Hour, true, api.ApprovalExpired)
		c.wantLeft(2*time.Hour, false, api.ApprovalExpired)
	})
}

// A timer that is not running stands still, as all do in a machine that sleeps.
func TestSleepingThroughASlot(t *testing.T) {
	for name, tc := range map[string]struct {
		catchUp *api.Duration
		want    int
	}{"by default": {nil, 1}, "with a short catchUp": {new(api.Duration(time.Hour)), 0}} {
		inClockwork(t, "1 0 * * *", func(c *clockwork) {
			if tc.catchUp != nil {
				c.lifecycle.Spec.CatchUp = tc.catchUp
			}
			c.engine.Schedules.Stop("l")
			time.Sleep(2 * time.Hour)
			c.edit(func(*api.LifecycleSpec) {})
			c.after(0, tc.want, name)
			c.after(2*time.Minute, 0, "and no other")
		})
	}
}
