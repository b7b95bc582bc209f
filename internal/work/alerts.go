package work

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/work/cluster"
	"leather/store"
)

const (
	slowestAlertCheck = 30 * time.Second
	fastestAlertCheck = 250 * time.Millisecond
)

// Alert keeps a Notifier's subscription running, or ends it if it has none.
func (e *Engine) Alert(n *api.Notifier) {
	if n.Spec.Alerts == nil {
		e.Unalert(n.Name)
		return
	}
	a := &alerter{Engine: e, notifier: n.Name, Alerts: *n.Spec.Alerts, began: time.Now()}
	e.tasks.Ensure("alert "+n.Name, fmt.Sprint(a.Alerts), a.run)
}

// Unalert ends a Notifier's subscription. Its open incidents are remembered.
func (e *Engine) Unalert(name string) { e.tasks.Stop("alert " + name) }

// incidents maps each open incident to the message that tells of its end, which may be empty.
type incidents map[string]string

// alerter compares what is wrong now with what it has announced, so each
// incident is told once and its end once, across restarts too.
type alerter struct {
	*Engine
	api.Alerts
	notifier string
	began    time.Time
	// announced is what is stored; open and messages are the check in progress.
	announced, open incidents
	messages        []string
}

func (a *alerter) run(ctx context.Context) {
	changed, stop := a.Store.Watch(store.Events, store.Approvals)
	defer stop()
	led, stopWatching := a.Node.Watch()
	defer stopWatching()
	period := min(slowestAlertCheck, a.NotReadyFor.Std()/4, a.NoSuccessFor.Std()/4)
	for sleep(ctx, fastestAlertCheck) {
		if err := a.check(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, cluster.ErrNotLeader) {
			a.Log.Error("cannot check for alerts", "notifier", a.notifier, "error", err)
		}
		select {
		case <-changed:
		case <-led:
		case <-time.After(period):
		case <-ctx.Done():
		}
	}
}

// check is the leader's job, as it writes the status that is judged.
func (a *alerter) check(ctx context.Context) error {
	if !a.Node.Leader() {
		return nil
	}
	r, key := a.Store.Read(ctx), "alerts/"+a.notifier
	a.announced, a.open, a.messages = incidents{}, incidents{}, nil
	_, err := r.Mark(key, &a.announced)
	if err = errors.Join(err, a.checkResources(r), a.checkBudgets(r), a.checkDeadLetters(r), a.checkApprovals(r)); err != nil || maps.Equal(a.open, a.announced) {
		return err
	}
	for _, incident := range slices.Sorted(maps.Keys(a.announced)) {
		event, _, _ := strings.Cut(incident, " ")
		if _, open := a.open[incident]; !open && a.announced[incident] != "" && slices.Contains(a.Events, event) {
			a.messages = append(a.messages, "Cleared: "+a.announced[incident])
		}
	}
	return a.Store.Update(ctx, func(tx *store.Tx) error {
		// A node that led until a moment ago may be doing the same.
		stored := incidents{}
		if _, err := tx.Mark(key, &stored); err != nil || !maps.Equal(stored, a.announced) {
			return err
		}
		if err := a.Node.CheckLeader(tx.Reader); err != nil {
			return err
		}
		for _, text := range a.messages {
			if err := enqueueDelivery(tx, api.Item{Queue: outboxQueue(api.OutputNotify, a.notifier)},
				delivery{Type: api.OutputNotify, Notifier: a.notifier, Agent: "leather", Text: text}); err != nil {
				return err
			}
		}
		return tx.SetMark(key, a.open)
	})
}

func (a *alerter) raise(event, subject, message, cleared string) {
	if !slices.Contains(a.Events, event) {
		return
	}
	incident := event + " " + subject
	if _, told := a.announced[incident]; !told {
		a.messages = append(a.messages, event+": "+message)
	}
	a.open[incident] = cleared
}

// keepOpen carries an incident over, if there is one, while it is neither confirmed nor cleared.
func (a *alerter) keepOpen(event, subject string) {
	if cleared, told := a.announced[event+" "+subject]; told {
		a.open[event+" "+subject] = cleared
	}
}

// resources returns them with the status that all nodes add up to, of which the catalog has only this node's.
func (a *alerter) resources(r store.Reader) (all []api.Object, err error) {
	if !a.Node.Shared() {
		for _, kind := range api.Kinds() {
			all = append(all, a.Catalog.List(kind.Name)...)
		}
		return all, nil
	}
	all, err = r.Resources("")
	for _, obj := range all {
		if l, ok := obj.(*api.Lifecycle); ok && err == nil {
			err = observeLifecycle(r, l)
		}
	}
	return all, err
}

func (a *alerter) checkResources(r store.Reader) error {
	all, err := a.resources(r)
	for _, obj := range all {
		ready := obj.CommonStatus().Condition(api.Ready)
		if ready == nil || ready.Reason == api.ReasonSuspended || ready.Reason == api.ReasonSourceInactive {
			a.keepOpen(api.AlertNotReady, obj.Ref().String())
			a.keepOpen(api.AlertNoSuccess, obj.Ref().String())
			a.keepOpen(api.AlertHookFailed, obj.Ref().String())
			continue
		}
		a.checkReady(obj, ready)
		err = errors.Join(err, a.checkHooks(r, obj.Ref()))
		if l, ok := obj.(*api.Lifecycle); ok && l.Spec.Schedule != "" {
			a.checkSuccess(l)
		}
	}
	return err
}

// since returns how long ago a stored time was. One that a wrong clock put in the future counts from the alerter's start.
func (a *alerter) since(t time.Time) time.Duration {
	if setBack(t, time.Now()) {
		t = a.began
	}
	return time.Since(t)
}

func (a *alerter) checkReady(obj api.Object, ready *api.Condition) {
	name := obj.Ref().String()
	if ready.Status == metav1.ConditionTrue {
		return
	}
	a.keepOpen(api.AlertNotReady, name)
	// What only waits for another resource is told through that one.
	if on := obj.CommonStatus().WaitingFor; ready.Status != metav1.ConditionFalse || on != nil && a.Catalog.Get(*on) != nil {
		return
	}
	if ready.Reason != api.AlertBudgetExhausted && a.since(ready.LastTransitionTime.Time) >= a.NotReadyFor.Std() {
		a.raise(api.AlertNotReady, name, fmt.Sprintf("%s has not been ready for %s: %s", name, a.NotReadyFor, ready.Message),
			name+" is no longer failing")
	}
}

// checkBudgets asks the tallies, since a status gives only one reason and an outage can displace this one.
func (a *alerter) checkBudgets(r store.Reader) (err error) {
	if !slices.Contains(a.Events, api.AlertBudgetExhausted) {
		return nil
	}
	check := func(agent, model string) {
		spent, readErr := Spent(r, a.Catalog, agent, model, time.Now())
		if err = errors.Join(err, readErr); spent != nil {
			a.raise(api.AlertBudgetExhausted, spent.Of.String(), spent.Message, spent.Of.String()+" is within its budget again")
		}
	}
	for _, obj := range a.Catalog.List(api.KindAgent) {
		check(obj.Ref().Name, "")
	}
	for _, obj := range a.Catalog.List(api.KindModel) {
		check("", obj.Ref().Name)
	}
	return err
}

func (a *alerter) checkHooks(r store.Reader, owner api.Ref) error {
	runsHooks := owner.Kind == api.KindCuring || owner.Kind == api.KindLifecycle
	if !runsHooks || !slices.Contains(a.Events, api.AlertHookFailed) {
		return nil
	}
	failures, err := readHookFailures(r, owner)
	if len(failures) > 0 {
		a.raise(api.AlertHookFailed, owner.String(), fmt.Sprintf("%s: %s", owner, failures), owner.String()+" has no failing hook")
	}
	return err
}

func (a *alerter) checkSuccess(l *api.Lifecycle) {
	last, name := l.Status.LastSuccess, l.Ref().String()
	if last.Before(l.CreationTimestamp) {
		last = l.CreationTimestamp
	}
	if a.since(last) >= a.NoSuccessFor.Std() {
		a.raise(api.AlertNoSuccess, name, fmt.Sprintf("%s has had no successful run for %s; see leather describe %s", name, a.NoSuccessFor, name),
			name+" is no longer overdue")
	}
}

func (a *alerter) checkDeadLetters(r store.Reader) error {
	if !slices.Contains(a.Events, api.AlertDeadLetter) {
		return nil
	}
	queues, err := r.Queues()
	for _, q := range queues {
		if !strings.HasSuffix(q.Queue, store.DeadSuffix) {
			continue
		}
		head, headErr := firstDeadLetter(r, q.Queue)
		if err = errors.Join(err, headErr); len(head) > 0 {
			a.raise(api.AlertDeadLetter, q.Queue, fmt.Sprintf("%s holds dead letters; see leather dlq inspect. The first, %s: %s", q.Queue, head[0].ID, head[0].Error),
				q.Queue+" holds no dead letters")
		}
	}
	return err
}

func (a *alerter) checkApprovals(r store.Reader) error {
	pending, err := r.Approvals(store.ApprovalFilter{State: api.ApprovalPending})
	for _, p := range slices.Backward(pending) {
		a.raise(api.AlertApproval, p.Name, fmt.Sprintf("agent/%s wants to call %s with %s\nleather approve %s\nleather deny %s",
			p.Agent, p.Tool, p.Arguments, p.Name, p.Name), "")
	}
	return err
}
