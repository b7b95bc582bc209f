package work

import (
	"time"

	"leather/api"
	"leather/internal/work/intake"
	"leather/internal/work/intake/channel"
	"leather/internal/work/outbox"
	"leather/internal/work/schedule"
	"leather/store"
)

// groupsShown is how many waiting fan-in groups a status lists.
const groupsShown = 20

// observers holds, for each kind whose status has counters, the function that reads them.
var observers = map[string]func(store.Reader, api.Object) error{
	api.KindChannel:   observer(channel.Observe),
	api.KindCuring:    observer(observeCuring),
	api.KindLifecycle: observer(observeLifecycle),
	api.KindQueue:     observer(observeQueue),
	api.KindModel:     observer(observeModel),
	api.KindNotifier:  observer(observeNotifier),
	api.KindRoute:     observer(observeRoute),
	api.KindWebhook:   observer(intake.ObserveWebhook),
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
	counts, err := r.Count(store.Selector{Queue: outbox.Queue(api.OutputNotify, n.Name)})
	n.Status.Pending = counts.Waiting
	return err
}

func observeRoute(r store.Reader, route *api.Route) error {
	counts, err := r.Count(store.Selector{Queue: intake.HeldQueue(route.Name)})
	route.Status.Held = counts.Waiting
	return err
}

func observeWorker(r store.Reader, w *api.Worker) (err error) {
	w.Status.Items, err = intake.ItemsQueued(r, w.Name)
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
	counts, dead, err := countWithDead(r, want.Selector)
	if err != nil {
		return err
	}
	tally, err := r.Tally(store.TallyFilter{Owner: c.Ref()})
	if err != nil {
		return err
	}
	s.Depth, s.Running, s.Parked = counts.Waiting, counts.Running, counts.Parked
	s.Dead, s.Done = dead, tally.Succeeded
	s.LastError, s.Groups = "", nil
	if err := observeFlow(r, c); err != nil {
		return err
	}
	if tally.Failed > 0 {
		last, err := newestRun(r, store.RunFilter{Owner: c.Ref(), Ended: true})
		if err != nil {
			return err
		}
		s.LastError = last.Error
	}
	if want.Collect < 2 || s.Depth == 0 {
		return nil
	}
	groups, err := r.Groups(want, groupsShown)
	for _, g := range groups {
		s.Groups = append(s.Groups, *g)
	}
	return err
}

func countWithDead(r store.Reader, queues store.Selector) (counts store.Counts, dead int, err error) {
	counts, err = r.Count(queues)
	if err != nil {
		return counts, 0, err
	}
	dead, err = r.CountDead(queues)
	return counts, dead, err
}

func observeLifecycle(r store.Reader, l *api.Lifecycle) error {
	s := &l.Status
	counts, err := r.Count(schedule.Selector(l))
	if err != nil {
		return err
	}
	tally, err := r.Tally(store.TallyFilter{Owner: l.Ref()})
	if err != nil {
		return err
	}
	s.Running, s.Runs, s.Failed = counts.Running, tally.Succeeded+tally.Failed, tally.Failed
	if api.IsSuspended(l) {
		s.NextRun = time.Time{}
	}
	if s.Runs == 0 {
		return nil
	}
	// What the status already says stands once the runs have expired.
	last, err := newestRun(r, store.RunFilter{Owner: l.Ref(), Ended: true})
	if err != nil {
		return err
	}
	if last.Name != "" {
		s.LastRun, s.LastResult, s.LastError = last.CreationTimestamp, string(last.Phase), last.Error
	}
	success, err := newestRun(r, store.RunFilter{Owner: l.Ref(), Phase: api.Succeeded})
	if success.Name != "" {
		s.LastSuccess = success.FinishedAt
	}
	return err
}

func observeQueue(r store.Reader, q *api.Queue) error {
	s := &q.Status
	s.Depth, s.Running, s.Dead = 0, 0, 0
	for _, selected := range []store.Selector{{Queue: q.Name}, {Prefix: q.Name}} {
		counts, dead, err := countWithDead(r, selected)
		if err != nil {
			return err
		}
		s.Depth += counts.Waiting
		s.Running += counts.Running
		s.Dead += dead
	}
	return nil
}
