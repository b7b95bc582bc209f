package ask

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/store"
)

// DetailQueue is the detail of a stage's answer that names the queue which it was handed on to.
const DetailQueue = "queue"

// maxRuns is how many runs on one hide are looked at.
const maxRuns = 10000

const whyGone = "no queue holds it, and no run on it is kept"

// trace walks from a hide through the runs that read it, to the hides that were made of their answers, and so on.
type trace struct {
	reader     store.Reader
	catalog    api.Catalog
	firstStage bool

	legs  []Leg
	usage api.Usage
	// open holds the items that are still to be worked on.
	open []*store.Item
	// visited holds the hides and the runs, so that the legs of a fan-in end as one.
	visited map[string]bool
}

func (t Tracker) trace(r store.Reader, hide string) (*trace, error) {
	walk := &trace{reader: r, catalog: t.Catalog, firstStage: t.FirstStage, visited: map[string]bool{}}
	if _, err := r.Hide(hide); err != nil {
		return nil, err
	}
	taken, err := walk.hide(hide, true)
	if err == nil && !taken {
		walk.legs = append(walk.legs, Leg{State: Dropped, Why: whyGone})
	}
	return walk, err
}

// hide adds the legs that lead on from a hide, and reports whether there are any.
// A later stage's item on a queue that nothing takes is no leg: the pipeline ends before it.
func (t *trace) hide(id string, first bool) (taken bool, err error) {
	t.visited[id] = true
	// The items are read first. One that is gone by then has left a run that has ended.
	items, err := t.reader.ItemsOn(id)
	if err != nil {
		return false, err
	}
	runs, err := t.lastRuns(id)
	if err != nil {
		return false, err
	}
	for _, it := range items {
		if it.DiedIn == "" {
			t.open = append(t.open, it)
		}
		at := slices.IndexFunc(runs, func(run *api.Run) bool { return run.Name == it.Run || run.Queue == it.Queue })
		if at >= 0 && runs[at].Phase != api.Failed {
			continue
		}
		if at >= 0 {
			runs = slices.Delete(runs, at, at+1) // The item says whether it will be tried again.
		}
		if first || it.DiedIn != "" || t.isTaken(it.Queue) {
			taken = true
			t.legs = append(t.legs, t.itemLeg(it))
		}
	}
	for _, run := range runs {
		if err := t.run(run); err != nil {
			return false, err
		}
	}
	if taken || len(runs) > 0 {
		return true, nil
	}
	why, err := t.reader.WhyDropped(id)
	if why != "" {
		t.legs = append(t.legs, Leg{State: Dropped, Why: why})
	}
	return why != "", err
}

// lastRuns counts the tokens of all runs on a hide, and returns the last run from each queue.
func (t *trace) lastRuns(hide string) (last []*api.Run, err error) {
	runs, err := t.reader.RunsOn(hide, maxRuns)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		if run.Parent != "" {
			continue
		}
		last = slices.DeleteFunc(last, func(earlier *api.Run) bool { return earlier.Queue == run.Queue })
		last = append(last, run)
		if err := t.count(run); err != nil {
			return nil, err
		}
	}
	return last, nil
}

func (t *trace) count(run *api.Run) error {
	key := "usage of " + run.Name
	if t.visited[key] {
		return nil
	}
	t.visited[key] = true
	children, err := t.reader.Runs(store.RunFilter{Root: run.Name})
	for _, member := range append(children, run) {
		if member.Step == "" { // A run of steps has the usage of its agents already.
			t.usage.Add(member.Usage)
		}
	}
	return err
}

// run adds the legs that lead on from a run, or else the run itself.
func (t *trace) run(run *api.Run) error {
	if t.visited[run.Name] {
		return nil
	}
	t.visited[run.Name] = true
	leg := Leg{State: run.Phase, Why: run.Error, Owner: run.Owner, Run: run.Name, Artifact: run.Artifact}
	if run.Phase == api.Succeeded {
		handedOn, err := t.nextStages(run)
		if err != nil || handedOn {
			return err
		}
		if err := readAnswer(t.reader, &leg); err != nil {
			return err
		}
	}
	t.legs = append(t.legs, leg)
	return nil
}

func (t *trace) nextStages(run *api.Run) (handedOn bool, err error) {
	if t.firstStage {
		return false, nil
	}
	hides, err := t.reader.HidesFrom(run.Name)
	if err != nil {
		return false, err
	}
	for _, hide := range hides {
		taker := t.takerOf(hide.Details[DetailQueue])
		if _, isLifecycle := taker.(*api.Lifecycle); isLifecycle {
			continue // It keeps no answer, and may wait for its schedule.
		}
		taken, err := t.hide(hide.Name, false)
		if err != nil {
			return false, err
		}
		if !taken && taker != nil {
			t.legs = append(t.legs, Leg{State: Dropped, Owner: taker.Ref(), Why: whyGone})
		}
		handedOn = handedOn || taken || taker != nil
	}
	return handedOn, nil
}

// itemLeg tells of an item that no run holds.
func (t *trace) itemLeg(it *store.Item) Leg {
	leg := Leg{State: Queued, Run: it.Run, Why: cmp.Or(it.Error, whyHeld(it.Standing()))}
	taker := t.takerOf(cmp.Or(it.DiedIn, it.Queue))
	if taker != nil {
		leg.Owner = taker.Ref()
	}
	if it.DiedIn != "" {
		leg.State = api.Failed
		return leg
	}
	if it.Error != "" {
		leg.State, leg.Why = api.Waiting, "it will be tried again after: "+it.Error
	}
	if taker == nil {
		leg.Why = whyNotTaken(it.Queue)
		return leg
	}
	if api.IsSuspended(taker) {
		leg.Why = fmt.Sprintf("%s is suspended", taker.Ref())
	} else if ready := taker.CommonStatus().Condition(api.Ready); ready != nil && !api.IsReady(taker) {
		leg.Why = fmt.Sprintf("%s is not ready (%s): %s", taker.Ref(), ready.Reason, ready.Message)
	}
	return leg
}

// whyHeld says what flow control or a fan-in keeps an item waiting for, if anything.
func whyHeld(it api.QueuedItem) string {
	switch {
	case it.State == api.ItemBehind:
		return "it waits for another item of its key, its batch or its group"
	case it.State != api.ItemHeld:
		return ""
	case it.Due.IsZero():
		return "it waits for its batch to fill"
	}
	return "it waits for a quiet key or for its batch, until " + it.Due.Format(time.RFC3339)
}

// isTaken reports whether something will take the items of a queue. leather's own queues always are.
func (t *trace) isTaken(queue string) bool {
	return strings.HasPrefix(queue, "@") || t.takerOf(queue) != nil
}

func (t *trace) takerOf(queue string) api.Object {
	if name, ok := strings.CutPrefix(queue, Queue("")); ok {
		return t.catalog.Get(api.Ref{Kind: api.KindAgent, Name: name})
	}
	for _, obj := range api.All(t.catalog) {
		if api.Reads(obj).Takes(queue) {
			return obj
		}
	}
	return nil
}

func whyNotTaken(queue string) string {
	if name, ok := strings.CutPrefix(queue, Queue("")); ok {
		return fmt.Sprintf("agent/%s has been deleted", name)
	}
	if strings.HasPrefix(queue, "@") {
		return "it is held in " + queue
	}
	return fmt.Sprintf("nothing takes the items of the queue %q", queue)
}
