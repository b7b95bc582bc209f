package main

import (
	"fmt"
	"testing"
	"time"

	"leather/api"
	"leather/store"
)

// moveSlot waits for a lifecycle's timer to store its last slot, stops the server, and stores another in its place.
func (o *office) moveSlot(server *process, lifecycle string, to time.Time) {
	o.t.Helper()
	key, mark := "slot/"+lifecycle, map[string]any{}
	o.eventually("the timer to start", func() bool {
		found, err := o.store.Read(o.t.Context()).Mark(key, &mark)
		return found && err == nil
	})
	server.stop()
	mark["slot"] = to
	err := store.UpdateMark(o.t.Context(), o.store, key, func(_ store.Reader, stored *any) (store.Effects, error) {
		*stored = mark
		return store.Effects{}, nil
	})
	if err != nil {
		o.t.Fatal(err)
	}
}

func TestSchedulesAndRetriesGoOnAfterAClockThatWasAhead(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	o.write("tick.yaml", officeResource("Lifecycle", "tick", "agent: clerk, schedule: '@every 1s', prompt: Go"))
	o.run("apply", "-f", "tick.yaml")
	ahead := time.Now().AddDate(0, 0, 40)
	o.moveSlot(o.serve(), "tick", ahead)
	err := o.store.Enqueue(t.Context(), api.Item{Queue: "inbox", Attempts: 1, EnqueuedAt: ahead, NotBefore: ahead})
	if err != nil {
		t.Fatal(err)
	}

	// The first server may have left one firing in flight and one waiting.
	before := len(o.runs(""))
	o.serve()
	o.answersOf("job", 1)
	o.eventually("new firings", func() bool { return len(o.runs("")) > before+3 })
}

func TestADailySlotThatWasMissedByTwoHoursFiresLate(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	slot := time.Now().UTC().Add(-2 * time.Hour)
	daily := fmt.Sprintf("agent: clerk, prompt: Go, timeZone: UTC, schedule: '%d %d * * *'", slot.Minute(), slot.Hour())
	o.write("daily.yaml", officeResource("Lifecycle", "late", daily)+officeResource("Lifecycle", "strict", daily+", catchUp: 1h"))
	o.run("apply", "-f", "daily.yaml")
	o.moveSlot(o.serve(), "strict", slot.AddDate(0, 0, -3))
	server := o.serve()
	o.shows("SlotMissed.*lifecycle/strict|lifecycle/strict.*SlotMissed", "events")
	o.moveSlot(server, "late", slot.AddDate(0, 0, -3))

	o.serve()
	run := o.await(1, api.Succeeded)
	o.same("owner", "lifecycle/late", run.Owner.String())
	o.same("runs", 1, len(o.runs("")))
}
