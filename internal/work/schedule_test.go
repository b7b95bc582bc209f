package work

import (
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/work/schedule"
	"leather/store"
)

// clockwork runs one lifecycle's timer in a synctest bubble, whose clock starts at midnight UTC.
type clockwork struct {
	t         *testing.T
	dir       string
	engine    *Engine
	lifecycle api.Lifecycle
}

func inClockwork(t *testing.T, slots string, test func(*clockwork)) {
	synctest.Test(t, func(t *testing.T) {
		c := &clockwork{t: t, dir: t.TempDir(), lifecycle: api.Lifecycle{Header: api.NewHeader(api.KindLifecycle, "l"),
			Spec: api.LifecycleSpec{Agent: "a", Schedule: slots, TimeZone: "UTC"}}}
		api.Default(&c.lifecycle)
		c.start()
		defer c.stop()
		test(c)
	})
}

func (c *clockwork) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *clockwork) start() {
	st, err := store.Open(c.t.Context(), c.dir)
	c.must(err)
	c.engine = New(Options{Store: st, Log: slog.New(slog.DiscardHandler)})
	c.edit(func(*api.LifecycleSpec) {})
}

func (c *clockwork) stop() {
	c.engine.Close()
	c.must(c.engine.store.Close())
}

func (c *clockwork) restartAfter(down time.Duration) {
	c.stop()
	time.Sleep(down)
	c.start()
}

func (c *clockwork) edit(change func(*api.LifecycleSpec)) {
	change(&c.lifecycle.Spec)
	_, err := c.engine.Schedules.Ensure(c.t.Context(), new(c.lifecycle))
	c.must(err)
	synctest.Wait()
}

// after lets time pass, and takes the firings that then wait, which must be so many.
func (c *clockwork) after(d time.Duration, want int, why string) {
	c.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	got, err := c.engine.store.DrainQueue(c.t.Context(), schedule.Selector(&c.lifecycle).Queue)
	c.must(err)
	if got != want {
		c.t.Errorf("%s: %d firings at %s, want %d", why, got, time.Now().UTC().Format(time.TimeOnly), want)
	}
}

func TestSlotFiresOnce(t *testing.T) {
	inClockwork(t, "* * * * *", func(c *clockwork) {
		c.after(59*time.Second, 0, "before the first slot")
		c.after(time.Second, 1, "on the slot")
		c.restartAfter(0)
		c.after(0, 0, "a restart on the slot")
		c.edit(func(s *api.LifecycleSpec) { s.CatchUp = new(api.Duration(time.Minute)) })
		c.after(0, 0, "an edit on the slot")
		c.edit(func(s *api.LifecycleSpec) { s.Schedule = "@every 1m" })
		c.after(0, 0, "another spelling of the schedule")
		c.after(time.Minute, 1, "the next slot")
		c.after(3*time.Minute, 1, "slots while one firing waits")
	})
}

func TestMissedSlots(t *testing.T) {
	inClockwork(t, "@daily", func(c *clockwork) {
		c.edit(func(s *api.LifecycleSpec) { s.CatchUp = new(api.Duration(time.Hour)) })
		c.restartAfter(72*time.Hour + 59*time.Minute)
		c.after(0, 1, "three missed, the last within catchUp")
		c.restartAfter(24*time.Hour + 2*time.Minute)
		c.after(0, 0, "missed by more than catchUp")
		events, err := c.engine.store.Read(c.t.Context()).Events(c.lifecycle.Ref(), store.Page{})
		if err != nil || len(events) != 1 || events[0].Reason != "SlotMissed" {
			c.t.Errorf("events: %+v, %v", events, err)
		}
		c.edit(func(s *api.LifecycleSpec) { s.Schedule = "@hourly" })
		c.after(0, 0, "a new schedule owes nothing")
	})
}

func TestNoCatchUpStillFiresOnTime(t *testing.T) {
	inClockwork(t, "* * * * *", func(c *clockwork) {
		c.edit(func(s *api.LifecycleSpec) { s.CatchUp = new(api.Duration(0)) })
		c.after(time.Minute, 1, "on the slot")
		c.restartAfter(61 * time.Second)
		c.after(0, 0, "missed by a second")
	})
}

func TestClockChangesFireOnceEvenAcrossRestarts(t *testing.T) {
	for slots, want := range map[string]time.Time{
		"30 2 * * *": time.Date(2026, 3, 8, 7, 0, 0, 0, time.UTC),   // skipped, so right after the jump
		"30 1 * * *": time.Date(2026, 11, 1, 5, 30, 0, 0, time.UTC), // repeated, so the first time
	} {
		inClockwork(t, "@yearly", func(c *clockwork) {
			c.lifecycle.Spec.Schedule, c.lifecycle.Spec.TimeZone = slots, "America/New_York"
			c.restartAfter(time.Until(want.Add(-time.Hour)))
			var fired []time.Time
			for range 8 {
				c.restartAfter(30 * time.Minute)
				n, err := c.engine.store.DrainQueue(c.t.Context(), schedule.Selector(&c.lifecycle).Queue)
				c.must(err)
				if n > 0 {
					fired = append(fired, time.Now())
				}
			}
			if diff := cmp.Diff([]time.Time{want}, fired); diff != "" {
				c.t.Errorf("%s (-want +got):\n%s", slots, diff)
			}
		})
	}
}
