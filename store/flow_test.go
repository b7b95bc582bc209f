package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"leather/api"
)

// flowing is a consumer of the inbox whose items are named KEY followed by a number.
type flowing struct {
	opened
	want Want
	// leases holds the runs in flight by the ids of their items.
	leases map[string]*Lease
}

func onEachEngineWith(t *testing.T, flow Flow, test func(*flowing)) {
	t.Helper()
	onEachEngine(t, func(t *testing.T, at Location) {
		f := &flowing{opened: openAt(t, at), leases: map[string]*Lease{}}
		f.edit(flow)
		test(f)
	})
}

const byLetter = "its letter"

func (f *flowing) edit(flow Flow) {
	flow.Owner, flow.Keyed = api.Ref{Kind: api.KindCuring, Name: "c"}, flow.Keyed || flow.Template != ""
	f.want = Want{Selector: Selector{Queue: "inbox"}, Concurrency: 10, Flow: flow}
	f.must(f.Regroup(f.t.Context(), f.want))
}

// arrive adds items that came a while ago.
func (f *flowing) arrive(ago time.Duration, ids ...string) {
	f.t.Helper()
	for _, id := range ids {
		f.must(f.Enqueue(f.t.Context(), api.Item{ID: id, Queue: "inbox", EnqueuedAt: f.Now().Add(-ago)}))
	}
}

func (f *flowing) admit() {
	f.t.Helper()
	for f.want.Flow.sorts() {
		items, err := f.Read(f.t.Context()).Unsorted(f.want)
		f.must(err)
		if len(items) == 0 {
			return
		}
		keys := map[string]Key{}
		for _, it := range items {
			keys[it.ID] = Key{Value: it.ID[:1]}
			if it.ID[0] == '?' {
				keys[it.ID] = Key{Fault: "no key"}
			} else if f.want.Flow.Template != byLetter {
				keys[it.ID] = Key{Value: f.want.Flow.Template}
			}
		}
		f.must(f.Admit(f.t.Context(), f.want, keys))
	}
}

// take admits what has arrived, and returns the runs that then start.
func (f *flowing) take() (runs []string) {
	f.t.Helper()
	f.admit()
	for more := true; more; {
		claimed := f.claim(f.want, 10)
		more = claimed.More
		for _, lease := range claimed.Leases {
			runs = append(runs, idsOf(lease.Items))
			f.leases[idsOf(lease.Items)] = lease
		}
	}
	return runs
}

func (f *flowing) starts(want ...string) {
	f.t.Helper()
	f.equal(want, f.take())
}

func idsOf(items []*Item) string {
	var ids []string
	for _, it := range items {
		ids = append(ids, it.ID)
	}
	return strings.Join(ids, " ")
}

// end settles a run in flight as a disposition usually goes.
func (f *flowing) end(ids string, how Disposition, delay time.Duration) *api.Run {
	f.t.Helper()
	lease := f.leases[ids]
	delete(f.leases, ids)
	phases := map[Disposition]api.Phase{
		Remove: api.Succeeded, Release: api.Waiting, MoveToBack: api.Waiting, Park: api.Parked, DeadLetter: api.Failed,
	}
	lease.Run.Phase = phases[how]
	s := Settlement{Run: lease.Run, Items: lease.Items, Disposition: how, Delay: delay, DeadQueue: "inbox-dlq"}
	if how == Park {
		s.Approval = &api.Approval{Run: lease.Run.Name, Call: NewID("call"), ExpiresAt: f.Now().Add(time.Hour)}
	}
	f.settle(s)
	return lease.Run
}

func (f *flowing) approveAll() {
	f.t.Helper()
	f.must(f.DecideApprovals(f.t.Context(), Decision{State: api.ApprovalApproved}, func(r Reader) ([]string, error) {
		pending, err := r.Approvals(ApprovalFilter{State: api.ApprovalPending})
		return sortedNames(pending), err
	}))
}

func (f *flowing) requeue(fromStart bool) {
	f.t.Helper()
	f.must(f.RequeueDeadLetters(f.t.Context(), func(r Reader) (all []Requeueing, _ error) {
		dead, err := r.DeadLetters(0)
		for _, it := range dead {
			it.Attempts = 0
			all = append(all, Requeueing{Item: it, Queue: it.SourceQueue(), FromStart: fromStart})
		}
		return all, err
	}))
}

func (f *flowing) stored() string {
	f.t.Helper()
	items, err := f.Read(f.t.Context()).Items(ItemFilter{}, 0)
	f.must(err)
	return idsOf(items)
}

func (f *flowing) dropped() api.Dropped {
	f.t.Helper()
	dropped, err := f.Read(f.t.Context()).Dropped(f.want.Flow.Owner)
	f.must(err)
	return dropped
}

func (f *flowing) run(id string) *api.Run {
	f.t.Helper()
	run, err := f.Read(f.t.Context()).Run(id)
	f.must(err)
	return run
}

func TestItemsOfOneKeyRunInOrderThroughRetriesAndApprovals(t *testing.T) {
	onEachEngineWith(t, Flow{Template: byLetter}, func(f *flowing) {
		f.arrive(0, "a1", "a2", "b1", "a3", "b2")
		f.starts("a1", "b1")
		f.end("a1", Park, 0)
		f.end("b1", Release, time.Hour)
		f.starts()
		f.approveAll()
		f.starts("a1")
		f.end("a1", MoveToBack, 0)
		f.starts("a1")
		f.end("a1", DeadLetter, 0)
		f.starts("a2")
		_, err := f.Rescue(f.t.Context())
		f.must(err)
		f.starts("a2")
		f.end("a2", Remove, 0)
		f.starts("a3")
	})
}

func TestAProducersKeysNeedOnlyClaims(t *testing.T) {
	onEachEngineWith(t, Flow{Keyed: true}, func(f *flowing) {
		for _, id := range []string{"a1", "a2", "b1"} {
			f.must(f.Enqueue(f.t.Context(), api.Item{ID: id, Queue: "inbox", Key: id[:1]}))
		}
		leases := f.claim(f.want, 10).Leases
		f.equal([]any{2, "a", "b"}, []any{len(leases), leases[0].Items[0].Key, leases[1].Items[0].Key})
		f.settle(Settlement{Items: leases[0].Items})
		f.equal("a2", idsOf(f.claim(f.want, 10).Leases[0].Items))
	})
}

func TestDedupeKeepsTheFirstOfAWindowAndSparesARequeuedItem(t *testing.T) {
	onEachEngineWith(t, Flow{Template: byLetter, Dedupe: time.Hour}, func(f *flowing) {
		f.arrive(90*time.Minute, "a1")
		f.arrive(45*time.Minute, "a2", "b1")
		f.arrive(0, "a3", "a4", "b2")
		f.starts("a1", "b1")
		f.edit(Flow{Template: byLetter, Dedupe: time.Hour + time.Second})
		f.end("a1", DeadLetter, 0)
		f.starts("a3")
		f.end("a3", Remove, 0)
		f.requeue(true)
		f.starts("a1")
		f.equal(api.Dropped{Deduplicated: 3}, f.dropped())
	})
}

func TestDebounceRunsTheNewestOnceQuietOrAtItsLimit(t *testing.T) {
	onEachEngineWith(t, Flow{Template: byLetter, Debounce: time.Minute}, func(f *flowing) {
		for ago := 11; ago > 0; ago-- {
			f.arrive(time.Duration(ago)*time.Minute, fmt.Sprint("never-quiet", ago))
		}
		f.arrive(3*time.Minute, "a1", "b1")
		f.arrive(2*time.Minute, "a2")
		f.arrive(0, "b2", "never-quiet0")
		f.starts("never-quiet0", "a2")
		f.equal(api.Dropped{Debounced: 13}, f.dropped())
		f.equal(true, f.claim(f.want, 1).Due.Sub(f.Now()) > 50*time.Second)

		f.arrive(2*time.Minute, "a3")
		f.starts()
		f.end("a2", Remove, 0)
		f.starts("a3")
	})
}

func TestSupersedeCancelsWhatWaitsRunsOrIsParked(t *testing.T) {
	onEachEngineWith(t, Flow{Template: byLetter, Supersede: true}, func(f *flowing) {
		f.arrive(0, "r1", "p1", "t1")
		f.starts("r1", "p1", "t1")
		runs := []*api.Run{f.leases["r1"].Run, f.end("p1", Park, 0), f.end("t1", Release, time.Hour)}
		f.arrive(0, "w1", "r2", "p2", "t2", "w2", "r3")
		f.starts("p2", "t2", "w2")
		for _, run := range runs {
			f.equal(api.Cancelled, f.run(run.Name).Phase)
		}
		pending, err := f.Read(f.t.Context()).Approvals(ApprovalFilter{State: api.ApprovalPending})
		f.must(err)
		f.equal([]any{0, "superseded: p2 took its place"}, []any{len(pending), f.run(runs[1].Name).Error})
		f.end("r1", Remove, 0)
		f.starts("r3")
		f.equal(api.Dropped{Superseded: 5}, f.dropped())
	})
}

func TestARequeuedItemSupersedesNoNewerOne(t *testing.T) {
	onEachEngineWith(t, Flow{Template: byLetter, Supersede: true}, func(f *flowing) {
		f.arrive(time.Minute, "a1")
		f.starts("a1")
		f.end("a1", DeadLetter, 0)
		f.arrive(0, "a2")
		f.starts("a2")
		f.requeue(false)
		f.starts()
		f.equal([]any{"a2", api.Running}, []any{f.stored(), f.run(f.leases["a2"].Run.Name).Phase})
	})
}

func TestNothingStartsThatABacklogIsAboutToReplace(t *testing.T) {
	onEachEngineWith(t, Flow{Template: byLetter, Supersede: true}, func(f *flowing) {
		f.arrive(time.Minute, "a1", "a2")
		f.must(f.Admit(f.t.Context(), f.want, map[string]Key{"a1": {Value: "a"}}))
		f.equal(0, len(f.claim(f.want, 1).Leases))
		f.starts("a2")
	})
}

func TestABatchRunsWhenItIsFullOrHasWaited(t *testing.T) {
	onEachEngineWith(t, Flow{Batch: api.Batch{Size: 3, Wait: api.Duration(time.Hour)}}, func(f *flowing) {
		f.arrive(2*time.Hour, "1", "2", "3", "4")
		f.starts("1 2 3", "4")
		f.end("1 2 3", Release, 0)
		f.arrive(0, "5", "6")
		f.starts("1 2 3")
		f.arrive(0, "7", "8")
		f.starts("5 6 7")
		f.end("5 6 7", DeadLetter, 0)
		f.requeue(false)
		f.starts("5 6 7")
		f.equal(true, f.leases["5 6 7"].Reopened)
	})
}

func TestABatchTakesAllThatWaitAtItsSlot(t *testing.T) {
	yearly := api.Batch{Schedule: "0 0 1 1 *", TimeZone: "UTC"}
	onEachEngineWith(t, Flow{Template: byLetter, Dedupe: 1000 * 24 * time.Hour, Batch: yearly}, func(f *flowing) {
		f.starts()
		f.arrive(367*24*time.Hour, "a1", "b1", "a2")
		f.arrive(0, "c1")
		f.starts("a1 b1 c1")
		f.equal("", f.leases["a1 b1 c1"].Items[0].Key)
		f.arrive(0, "d1")
		f.starts()
		_, err := f.Rewind(f.t.Context(), 0, 0)
		f.must(err)
		f.starts()
		f.equal(time.Date(f.Now().UTC().Year()+1, 1, 1, 0, 0, 0, 0, time.UTC), f.claim(f.want, 1).Due.UTC())
	})
}

func TestEachKeyHasItsOwnBatchesOneAtATime(t *testing.T) {
	onEachEngineWith(t, Flow{Template: byLetter, Batch: api.Batch{Size: 2}}, func(f *flowing) {
		f.arrive(0, "a1", "b1", "a2", "a3", "a4", "a5")
		f.starts("a1 a2")
		f.end("a1 a2", Park, 0)
		f.starts()
		removed, err := f.RemoveItems(f.t.Context(), ItemFilter{IDs: []string{"a1"}}, "removed")
		f.must(err)
		f.equal(1, removed)
		f.starts("a2 a3")
		f.end("a2 a3", Remove, 0)
		f.starts("a4 a5")
	})
}

func TestARateHoldsBackOnlyNewRuns(t *testing.T) {
	onEachEngineWith(t, Flow{Rate: api.Rate{Runs: 2, Per: time.Hour}}, func(f *flowing) {
		f.arrive(0, "1", "2", "3")
		f.starts("1", "2")
		f.end("1", Remove, 0)
		f.end("2", MoveToBack, 0)
		f.starts("2")
		f.equal(true, f.claim(f.want, 1).Due.Sub(f.Now()) > 59*time.Minute)
		f.edit(Flow{Rate: api.Rate{Runs: 2, Per: time.Microsecond}})
		f.starts("3")
	})
}

func TestAnItemWithNoKeyBlocksNothing(t *testing.T) {
	onEachEngineWith(t, Flow{Template: byLetter}, func(f *flowing) {
		f.arrive(0, "?1", "a1")
		f.starts("a1")
		unkeyed, err := f.Read(f.t.Context()).Unkeyed(f.want, 10)
		f.must(err)
		f.equal([]string{"?1", "no key"}, []string{idsOf(unkeyed), unkeyed[0].Error})
	})
}

func TestAnEditAppliesToTheItemsThatWait(t *testing.T) {
	onEachEngineWith(t, Flow{Template: byLetter}, func(f *flowing) {
		f.arrive(0, "a1", "b1", "a2", "b2", "b3")
		f.starts("a1", "b1")
		f.end("a1", Park, 0)
		f.edit(Flow{Template: "one key for all"})
		f.starts()
		f.end("b1", Remove, 0)
		f.starts()
		f.approveAll()
		f.starts("a1")
		f.end("a1", Remove, 0)
		f.edit(Flow{Template: byLetter, Debounce: time.Hour})
		f.starts()
		f.edit(Flow{})
		f.starts("a2", "b3")
		f.equal("", f.leases["a2"].Items[0].Key)
	})
}

func TestOnlyAnEditSortsABacklogAgain(t *testing.T) {
	onEachEngineWith(t, Flow{Template: byLetter}, func(f *flowing) {
		unsorted := func() string {
			items, err := f.Read(f.t.Context()).Unsorted(f.want)
			f.must(err)
			return idsOf(items)
		}
		f.arrive(0, "a1", "a2")
		f.admit()
		f.edit(Flow{Template: byLetter})
		f.equal("", unsorted())
		f.edit(Flow{Template: byLetter, Supersede: true})
		f.equal("a1 a2", unsorted())
	})
}

func TestAKeySpansTheQueuesOfAPrefix(t *testing.T) {
	onEachEngineWith(t, Flow{Template: byLetter, Batch: api.Batch{Size: 2}}, func(f *flowing) {
		f.want.Selector = Selector{Prefix: "in"}
		for _, id := range []string{"a1", "a2", "a3", "a4"} {
			f.must(f.Enqueue(f.t.Context(), api.Item{ID: id, Queue: "in/" + id}))
		}
		f.starts("a1 a2")
		f.end("a1 a2", MoveToBack, 0)
		f.starts("a1 a2")
	})
}

func TestARequeuedItemGoesOnWithItsRunUnlessToldOtherwise(t *testing.T) {
	onEachEngineWith(t, Flow{}, func(f *flowing) {
		f.arrive(0, "1")
		f.starts("1")
		f.leases["1"].Run.Attempts = 3
		child := f.start(api.Run{Parent: f.leases["1"].Run.Name, Root: f.leases["1"].Run.Name}, "")
		failed := f.end("1", DeadLetter, 0).Name
		f.requeue(false)
		f.starts("1")
		run := f.run(failed)
		f.equal([]any{failed, api.Running, 0, true}, []any{f.leases["1"].Run.Name, run.Phase, run.Attempts, run.FinishedAt.IsZero()})
		f.equal(api.Waiting, f.run(child.Name).Phase)
		f.end("1", DeadLetter, 0)
		f.requeue(true)
		f.starts("1")
		f.equal([]any{false, api.Failed}, []any{f.leases["1"].Resumed, f.run(failed).Phase})
	})
}

// Whatever happens to them, the items of a key never run together, and each is in the end done, removed or counted as dropped.
func TestNoSequenceOfEventsLosesOrStrandsAnItem(t *testing.T) {
	soon := api.Batch{Size: 3, Wait: api.Duration(time.Microsecond)}
	flows := []Flow{
		{}, {Template: byLetter}, {Template: "one"}, {Template: byLetter, Supersede: true}, {Batch: soon},
		{Template: byLetter, Debounce: time.Microsecond}, {Template: byLetter, Batch: soon},
		{Template: byLetter, Dedupe: 20 * time.Millisecond, Batch: soon},
	}
	for i, flow := range flows {
		t.Run(fmt.Sprint("steady ", i), func(t *testing.T) {
			onEachEngineWith(t, flow, func(f *flowing) { f.churn(rand.New(rand.NewPCG(uint64(i), 1)), []Flow{flow}) })
		})
	}
	t.Run("edited", func(t *testing.T) {
		onEachEngineWith(t, Flow{}, func(f *flowing) { f.churn(rand.New(rand.NewPCG(0, 2)), flows) })
	})
}

func (f *flowing) churn(random *rand.Rand, flows []Flow) {
	open := 0
	settleOne := func(how Disposition) {
		for ids, lease := range f.leases {
			if f.run(lease.Run.Name).Phase != api.Cancelled && how == Remove {
				open -= len(lease.Items)
			}
			f.end(ids, how, 0)
			return
		}
	}
	for i := range 150 {
		switch n := random.IntN(20); {
		case n < 7:
			open++
			f.arrive(0, fmt.Sprintf("%c%d", 'a'+random.IntN(3), i))
		case n < 12:
			// A run that began under another spec may hold items of several keys.
			if started := f.take(); len(flows) == 1 {
				f.checkOneAtATime(started)
			}
		case n < 16:
			settleOne(Disposition(random.IntN(int(DeadLetter) + 1)))
		case n == 16:
			f.approveAll()
		case n == 17:
			f.requeue(random.IntN(2) == 0)
		case n == 18:
			f.edit(flows[random.IntN(len(flows))])
		default:
			removed, err := f.RemoveItems(f.t.Context(), ItemFilter{Selector: f.want.Selector, Key: "a"}, "removed")
			f.must(err)
			open -= removed
		}
	}
	f.requeue(false)
	for f.approveAll(); len(f.take())+len(f.leases) > 0; {
		settleOne(Remove)
	}
	dropped := f.dropped()
	f.equal([]any{"", int64(open)}, []any{f.stored(), dropped.Deduplicated + dropped.Debounced + dropped.Superseded})
}

func (f *flowing) checkOneAtATime(started []string) {
	for _, ids := range started {
		own := f.leases[ids]
		for _, other := range f.leases {
			sameKey := func(it *Item) bool { return it.Key == own.Items[0].Key }
			if other != own && own.Items[0].Key != "" && slices.ContainsFunc(other.Items, sameKey) {
				f.t.Fatalf("%s started beside %s", ids, idsOf(other.Items))
			}
		}
	}
}
