package server_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"leather/api"
	"leather/internal/serve/client"
	"leather/internal/serve/server"
	"leather/store"
)

func (f *fixture) startRunDated(name string, age time.Duration) *api.Run {
	run := &api.Run{Header: api.NewHeader(api.KindRun, name), Agent: "sorter"}
	run.CreationTimestamp = time.Now().Add(-age)
	fresh := &store.NewRun{Run: *run, Definition: store.NewBlob([]byte("{}"))}
	f.check(f.store.Start(f.Context(), fresh))
	return &fresh.Run
}

func (f *fixture) setPhase(run *api.Run, phase api.Phase) {
	run.Phase = phase
	f.record(run)
}

func TestWatchFollowsRunsToTheirEnd(t *testing.T) {
	f := setup(t, &server.Live{})
	first := f.startRun("first", "sorter")
	q := client.Query{Kind: api.FindKind("runs"), Fields: "agent=sorter"}
	list, err := f.client.List(t.Context(), q)
	f.check(err)
	next := f.watch(q, list.Version)
	f.startRun("other", "writer")
	f.startRun("second", "sorter")
	f.equal("ADDED second", next())
	first.Phase = api.Succeeded
	f.record(first)
	f.equal("MODIFIED first", next())
}

func TestWatchFromNothingStartsWithOnePage(t *testing.T) {
	f := setup(t, &server.Live{})
	f.startRun("older", "sorter")
	f.startRun("newer", "sorter")
	next := f.watch(client.Query{Kind: api.FindKind("runs"), Limit: 1}, "")
	f.equal("ADDED newer", next())
	f.startRun("new", "sorter")
	f.equal("ADDED new", next())
}

// A record is dated before its commit, which a slow disk can hold up for any time.
func TestWatchSeesARecordWhoseCommitWasSlow(t *testing.T) {
	f := setup(t, &server.Live{})
	f.startRunDated("first", time.Hour)
	next := f.watch(all("runs"), "")
	f.equal("ADDED first", next())
	f.startRunDated("slow", time.Minute)
	f.startRun("quick", "sorter")
	f.equal("ADDED slow", next())
}

func TestWatchTellsWhatEndedAfterTheListAndRepeatsNothing(t *testing.T) {
	f := setup(t, &server.Live{})
	open := f.startRunDated("open", time.Hour)
	f.setPhase(f.startRunDated("ended", time.Minute), api.Succeeded)
	f.startRunDated("imported", 2*time.Hour)
	list, err := f.client.List(t.Context(), all("runs"))
	f.check(err)
	f.setPhase(open, api.Failed)
	f.startRun("later", "sorter")
	next := f.watch(all("runs"), list.Version)
	f.equal("MODIFIED open", next())
	f.equal("ADDED later", next())
	f.startRun("last", "sorter")
	f.equal("ADDED last", next())
}

func TestWatchSeesAnOldRunComeToMatch(t *testing.T) {
	f := setup(t, &server.Live{})
	failing, passing := f.startRunDated("failing", time.Hour), f.startRunDated("passing", time.Hour)
	f.setPhase(f.startRun("first", "sorter"), api.Failed)
	next := f.watch(client.Query{Kind: api.FindKind("runs"), Fields: "agent=sorter,phase=Failed"}, "")
	f.equal("ADDED first", next())
	f.setPhase(passing, api.Succeeded)
	f.setPhase(failing, api.Failed)
	f.equal("ADDED failing", next())
}

func TestWatchTellsTheEndOfARunThatLeftThePage(t *testing.T) {
	f := setup(t, &server.Live{})
	old, q := f.startRunDated("old", time.Minute), client.Query{Kind: api.FindKind("runs"), Limit: 2}
	f.startRun("listed", "sorter")
	list, err := f.client.List(t.Context(), q)
	f.check(err)
	f.setPhase(old, api.Succeeded)
	f.startRun("new", "sorter")
	next := f.watch(q, list.Version)
	f.equal("MODIFIED old", next())
}

func TestWatchFollowsARunOutOfItsFilterAndTellsItsEndOnce(t *testing.T) {
	f := setup(t, &server.Live{})
	run := f.startRun("r", "sorter")
	next := f.watch(client.Query{Kind: api.FindKind("runs"), Fields: "phase=Running"}, "")
	f.equal("ADDED r", next())
	for _, phase := range []api.Phase{api.Waiting, api.Running, api.Parked, api.Cancelled} {
		f.setPhase(run, phase)
		f.equal("MODIFIED r", next())
	}
	f.startRun("second", "sorter")
	f.equal("ADDED second", next())
}

func TestWatchTellsOfACancelledRunOnce(t *testing.T) {
	f := setup(t, &server.Live{})
	run := f.startRun("r", "sorter")
	next := f.watch(all("runs"), "")
	f.equal("ADDED r", next())
	f.setPhase(run, api.Cancelled)
	f.equal("MODIFIED r", next())
	f.setPhase(run, api.Failed) // as its worker stops
	f.startRun("second", "sorter")
	f.equal("ADDED second", next())
}

func TestWatchDoesNotRepeatACancellationThatWasListed(t *testing.T) {
	f := setup(t, &server.Live{})
	run := f.startRun("r", "sorter")
	f.setPhase(run, api.Cancelled)
	list, err := f.client.List(t.Context(), all("runs"))
	f.check(err)
	f.setPhase(run, api.Failed) // as its worker stops
	f.startRun("second", "sorter")
	f.equal("ADDED second", f.watch(all("runs"), list.Version)())
}

func TestWatchFollowsAnOldRunByName(t *testing.T) {
	f := setup(t, &server.Live{})
	run := f.startRunDated("old", time.Hour)
	f.startRun("new", "sorter")
	next := f.watch(client.Named(run.Ref()), "")
	f.equal("ADDED old", next())
	f.setPhase(run, api.Succeeded)
	f.equal("MODIFIED old", next())
}

func TestFollowTellsOfARunThatLeavesTheFilterJustAfterTheList(t *testing.T) {
	for _, phase := range []api.Phase{api.Succeeded, api.Parked} {
		t.Run(string(phase), func(t *testing.T) {
			f := setup(t, &server.Live{})
			f.startRunDated("older", time.Hour)
			run := f.startRun("r", "sorter")
			var told []string
			err := f.client.Follow(t.Context(), client.Query{Kind: api.FindKind("runs"), Fields: "phase=Running"},
				func(listed []api.Named) error {
					for _, obj := range listed {
						told = append(told, obj.Head().Name)
					}
					f.setPhase(run, phase)
					return nil
				}, func(eventType string, obj api.Named) error {
					return fmt.Errorf("%s %s %s", eventType, obj.Head().Name, obj.(*api.Run).Phase)
				})
			f.equal("older, r, MODIFIED r "+string(phase), strings.Join(append(told, err.Error()), ", "))
		})
	}
}

func TestWatchOfNodesTakesNoOldOneForNew(t *testing.T) {
	var count atomic.Int32
	count.Store(2)
	began := time.Now().Add(-time.Hour)
	f := setup(t, &server.Live{Nodes: func(store.Reader) ([]*store.Node, error) {
		return []*store.Node{
			{Name: "a", Started: began}, {Name: "b", Started: began}, {Name: "c", Started: began.Add(time.Minute)},
		}[:count.Load()], nil
	}})
	q := client.Query{Kind: api.FindKind("nodes"), Limit: 1}
	list, err := f.client.List(t.Context(), q)
	f.check(err)
	count.Store(3)
	f.equal("ADDED c", f.watch(q, list.Version)())
}
