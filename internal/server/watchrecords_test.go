package server_test

import (
	"testing"
	"time"

	"leather/api"
	"leather/internal/client"
	"leather/internal/server"
	"leather/store"
)

func (f *fixture) startRunDated(name string, age time.Duration) *api.Run {
	run := &api.Run{Header: api.NewHeader(api.KindRun, name), Agent: "sorter"}
	run.CreationTimestamp = time.Now().Add(-age)
	f.update(func(tx *store.Tx) error { return tx.StartRun(run, store.NewBlob([]byte("{}"))) })
	return run
}

func (f *fixture) endRun(run *api.Run, phase api.Phase) {
	run.Phase = phase
	f.update(func(tx *store.Tx) error { return tx.UpdateRun(run) })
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
	f.update(func(tx *store.Tx) error { return tx.UpdateRun(first) })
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
	f.endRun(f.startRunDated("ended", time.Minute), api.Succeeded)
	f.startRunDated("imported", 2*time.Hour)
	list, err := f.client.List(t.Context(), all("runs"))
	f.check(err)
	f.endRun(open, api.Failed)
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
	f.endRun(f.startRun("first", "sorter"), api.Failed)
	next := f.watch(client.Query{Kind: api.FindKind("runs"), Fields: "agent=sorter,phase=Failed"}, "")
	f.equal("ADDED first", next())
	f.endRun(passing, api.Succeeded)
	f.endRun(failing, api.Failed)
	f.equal("ADDED failing", next())
}
