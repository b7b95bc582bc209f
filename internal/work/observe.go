package work

import (
	"errors"
	"time"

	"leather/api"
	"leather/internal/work/intake"
	"leather/store"
)

// groupsShown is how many waiting fan-in groups a status lists.
const groupsShown = 20

// observers holds, for each kind whose status has counters, the function that reads them.
var observers = map[string]func(store.Reader, api.Object) error{
	api.KindCuring:    observer(observeCuring),
	api.KindLifecycle: observer(observeLifecycle),
	api.KindQueue:     observer(observeQueue),
	api.KindModel:     observer(observeModel),
	api.KindNotifier:  observer(observeNotifier),
	api.KindRoute:     observer(observeRoute),
	api.KindWorker:    observer(observeWorker),
}

func observer[T api.Object](observe func(store.Reader, T) error) func(store.Reader, api.Object) error {
	return func(r store.Reader, obj api.Object) error { return observe(r, obj.(T)) }
}

// Observe fills in the counters of obj's status from the store.
func Observe(r store.Reader, obj api.Object) error {
	if observe := observers[obj.Head().Kind]; observe != nil {
		return observe(r, obj)
	}
	return nil
}

func observeModel(r store.Reader, m *api.Model) error {
	today, err := r.Tally(store.TallyFilter{Model: m.Name, Day: time.Now()})
	m.Status.RunsToday, m.Status.TokensToday = today.Started, today.Usage.Total()
	return err
}

func observeNotifier(r store.Reader, n *api.Notifier) error {
	counts, err := r.Count(store.Selector{Queue: outboxQueue(api.OutputNotify, n.Name)})
	n.Status.Pending = counts.Waiting
	return err
}

func observeRoute(r store.Reader, route *api.Route) error {
	counts, err := r.Count(store.Selector{Queue: intake.HeldQueue(route.Name)})
	route.Status.Held = counts.Waiting
	return err
}

func observeWorker(r store.Reader, w *api.Worker) error {
	var mark pollMark
	_, err := r.Mark(pollKey(w.Name), &mark)
	w.Status.Items = mark.Items
	return err
}

// newestRun returns the newest run that the filter picks, or an empty one.
func newestRun(r store.Reader, f store.RunFilter) (*api.Run, error) {
	f.Limit = 1
	runs, err := r.Runs(f)
	if len(runs) == 0 {
		return new(api.Run), err
	}
	return runs[0], nil
}

func observeCuring(r store.Reader, c *api.Curing) error {
	want, s := curingWant(c), &c.Status
	counts, countErr := r.Count(want.Selector)
	dead, deadErr := r.CountDead(want.Selector)
	tally, tallyErr := r.Tally(store.TallyFilter{Owner: c.Ref()})
	s.Depth, s.Running, s.Parked, s.Dead, s.Done = counts.Waiting, counts.Running, counts.Parked, dead, tally.Succeeded
	s.LastError, s.Groups = "", nil
	err := errors.Join(countErr, deadErr, tallyErr)
	if tally.Failed > 0 {
		last, lastErr := newestRun(r, store.RunFilter{Owner: c.Ref(), Ended: true})
		s.LastError, err = last.Error, errors.Join(err, lastErr)
	}
	if want.Collect > 1 && s.Depth > 0 {
		groups, groupsErr := r.Groups(want, groupsShown)
		for _, g := range groups {
			s.Groups = append(s.Groups, *g)
		}
		err = errors.Join(err, groupsErr)
	}
	return err
}

func observeLifecycle(r store.Reader, l *api.Lifecycle) error {
	s := &l.Status
	counts, countErr := r.Count(lifecycleSelector(l))
	tally, tallyErr := r.Tally(store.TallyFilter{Owner: l.Ref()})
	s.Running, s.Runs = counts.Running, tally.Succeeded+tally.Failed
	if api.IsSuspended(l) {
		s.NextRun = time.Time{}
	}
	if s.Runs == 0 {
		return errors.Join(countErr, tallyErr)
	}
	// What the status already says stands once the runs have expired.
	last, lastErr := newestRun(r, store.RunFilter{Owner: l.Ref(), Ended: true})
	if last.Name != "" {
		s.LastRun, s.LastResult, s.LastError = last.CreationTimestamp, string(last.Phase), last.Error
	}
	success, successErr := newestRun(r, store.RunFilter{Owner: l.Ref(), Phase: api.Succeeded})
	if success.Name != "" {
		s.LastSuccess = success.FinishedAt
	}
	return errors.Join(countErr, tallyErr, lastErr, successErr)
}

func observeQueue(r store.Reader, q *api.Queue) (err error) {
	s := &q.Status
	s.Depth, s.Running, s.Dead = 0, 0, 0
	for _, selected := range []store.Selector{{Queue: q.Name}, {Prefix: q.Name}} {
		counts, countErr := r.Count(selected)
		dead, deadErr := r.CountDead(selected)
		s.Depth, s.Running, s.Dead = s.Depth+counts.Waiting, s.Running+counts.Running, s.Dead+dead
		err = errors.Join(err, countErr, deadErr)
	}
	return err
}
