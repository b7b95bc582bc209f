package alert

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/work/budget"
	"leather/internal/work/clock"
	"leather/internal/work/outbox"
	"leather/internal/work/step"
	"leather/store"
)

// check is one look at all that can be wrong.
type check struct {
	reader  store.Reader
	catalog api.Catalog
	alerts  api.Alerts
	// began is when the subscription started.
	began time.Time
	// announced is what is stored, and open is what this check has found.
	announced, open incidents
	messages        []string
}

func (c *check) run(resources []api.Object) error {
	for _, obj := range resources {
		if err := c.resource(obj); err != nil {
			return err
		}
	}
	for _, look := range []func() error{c.budgets, c.deadLetters, c.approvals} {
		if err := look(); err != nil {
			return err
		}
	}
	for _, incident := range slices.Sorted(maps.Keys(c.announced)) {
		event, _, _ := strings.Cut(incident, " ")
		_, open := c.open[incident]
		if !open && c.announced[incident] != "" && c.wants(event) {
			c.messages = append(c.messages, "Cleared: "+c.announced[incident])
		}
	}
	return nil
}

func (c *check) wants(event string) bool { return slices.Contains(c.alerts.Events, event) }

func (c *check) raise(event, subject, message, cleared string) {
	if !c.wants(event) {
		return
	}
	incident := event + " " + subject
	if _, told := c.announced[incident]; !told {
		c.messages = append(c.messages, event+": "+message)
	}
	c.open[incident] = cleared
}

// keepOpen carries an incident over, if there is one, while it is neither confirmed nor cleared.
func (c *check) keepOpen(event, subject string) {
	if cleared, told := c.announced[event+" "+subject]; told {
		c.open[event+" "+subject] = cleared
	}
}

// since returns how long ago a stored time was. One that a wrong clock put in the future counts from the subscription's start.
func (c *check) since(t time.Time) time.Duration {
	if clock.SetBack(t, time.Now()) {
		t = c.began
	}
	return time.Since(t)
}

func (c *check) resource(obj api.Object) error {
	ready := obj.CommonStatus().Condition(api.Ready)
	if ready == nil || ready.Reason == api.ReasonSuspended || ready.Reason == api.ReasonSourceInactive {
		for _, event := range []string{api.AlertNotReady, api.AlertNoSuccess, api.AlertHookFailed, api.AlertRolloutFailed} {
			c.keepOpen(event, obj.Ref().String())
		}
		return nil
	}
	c.readiness(obj, ready)
	c.rollout(obj)
	if l, ok := obj.(*api.Lifecycle); ok && l.Spec.Schedule != "" {
		c.lastSuccess(l)
	}
	return c.hooks(obj)
}

func (c *check) readiness(obj api.Object, ready *api.Condition) {
	name := obj.Ref().String()
	if ready.Status == metav1.ConditionTrue {
		return
	}
	c.keepOpen(api.AlertNotReady, name)
	// What only waits for another resource is told through that one.
	waitingFor := obj.CommonStatus().WaitingFor
	if ready.Status != metav1.ConditionFalse || waitingFor != nil && c.catalog.Get(*waitingFor) != nil {
		return
	}
	if ready.Reason != api.AlertBudgetExhausted && c.since(ready.LastTransitionTime.Time) >= c.alerts.NotReadyFor.Std() {
		message := fmt.Sprintf("%s has not been ready for %s: %s", name, c.alerts.NotReadyFor, ready.Message)
		c.raise(api.AlertNotReady, name, message, name+" is no longer failing")
	}
}

func (c *check) rollout(obj api.Object) {
	name := obj.Ref().String()
	if progress := obj.CommonStatus().Condition(api.Progressing); progress != nil && api.IsRefusal(progress.Reason) {
		c.raise(api.AlertRolloutFailed, name, name+": "+progress.Message, name+" no longer has a refused revision")
	}
}

func (c *check) hooks(obj api.Object) error {
	owner := obj.Ref()
	runsHooks := owner.Kind == api.KindCuring || owner.Kind == api.KindLifecycle
	if !runsHooks || !c.wants(api.AlertHookFailed) {
		return nil
	}
	failures, err := step.ReadHookFailures(c.reader, owner)
	if len(failures) > 0 {
		c.raise(api.AlertHookFailed, owner.String(), fmt.Sprintf("%s: %s", owner, failures), owner.String()+" has no failing hook")
	}
	return err
}

func (c *check) lastSuccess(l *api.Lifecycle) {
	last, name := l.Status.LastSuccess, l.Ref().String()
	if last.Before(l.CreationTimestamp) {
		last = l.CreationTimestamp
	}
	if c.since(last) >= c.alerts.NoSuccessFor.Std() {
		message := fmt.Sprintf("%s has had no successful run for %s; see leather describe %s", name, c.alerts.NoSuccessFor, name)
		c.raise(api.AlertNoSuccess, name, message, name+" is no longer overdue")
	}
}

// budgets asks the tallies, since a status gives only one reason and an outage can displace this one.
func (c *check) budgets() error {
	if !c.wants(api.AlertBudgetExhausted) {
		return nil
	}
	for _, agent := range c.catalog.List(api.KindAgent) {
		if err := c.budget(agent.Ref().Name, ""); err != nil {
			return err
		}
	}
	for _, model := range c.catalog.List(api.KindModel) {
		if err := c.budget("", model.Ref().Name); err != nil {
			return err
		}
	}
	return nil
}

func (c *check) budget(agent, model string) error {
	spent, err := budget.Spent(c.reader, c.catalog, agent, model, time.Now())
	if spent != nil {
		c.raise(api.AlertBudgetExhausted, spent.Of.String(), spent.Message, spent.Of.String()+" is within its budget again")
	}
	return err
}

func (c *check) deadLetters() error {
	if !c.wants(api.AlertDeadLetter) {
		return nil
	}
	queues, err := c.reader.Queues()
	if err != nil {
		return err
	}
	for _, q := range queues {
		if !strings.HasSuffix(q.Queue, store.DeadSuffix) {
			continue
		}
		first, err := c.firstDeadLetter(q.Queue)
		if err != nil {
			return err
		}
		if first != nil {
			message := fmt.Sprintf("%s holds dead letters; see leather dlq inspect. The first, %s: %s", q.Queue, first.ID, first.Error)
			c.raise(api.AlertDeadLetter, q.Queue, message, q.Queue+" holds no dead letters")
		}
	}
	return nil
}

// firstDeadLetter returns the oldest item of a dead-letter queue, or nil.
// A failed tool call is none: its run went on, and there is nothing to requeue.
func (c *check) firstDeadLetter(queue string) (*store.Item, error) {
	limit := 1
	if queue == store.OutboundDead {
		limit += outbox.MaxToolFailures
	}
	items, err := c.reader.Waiting(queue, limit)
	for _, it := range items {
		if queue != store.OutboundDead || it.DiedIn != "" {
			return it, nil
		}
	}
	return nil, err
}

func (c *check) approvals() error {
	pending, err := c.reader.Approvals(store.ApprovalFilter{State: api.ApprovalPending})
	for _, p := range slices.Backward(pending) {
		wish := fmt.Sprintf("agent/%s wants to call %s", p.Agent, p.Tool)
		if api.IsStep(p.Tool) {
			wish = fmt.Sprintf("%s wants to run %s", p.Agent, p.Tool)
		}
		message := fmt.Sprintf("%s with %s\nleather approve %s\nleather deny %[3]s", wish, p.Arguments, p.Name)
		c.raise(api.AlertApproval, p.Name, message, "")
	}
	return err
}
