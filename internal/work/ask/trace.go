package ask

import (
	"slices"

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
			leg, err := t.itemLeg(it)
			if err != nil {
				return false, err
			}
			taken = true
			t.legs = append(t.legs, leg)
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
