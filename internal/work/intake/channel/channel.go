// Package channel lets people write to leather from a chat service, and decide approvals there.
//
// A message takes two commits. The listener stores it in its Channel's inbox before the service is told that it has arrived.
// The inbox then fetches its files, and hands it to a queue or to an agent. All that a Channel says leaves through the outbox.
//
// telegram.go and slack.go speak to the services. listener.go decides who is heard, inbox.go and arrival.go what becomes
// of a message, and conversation.go what the agent remembers. approvals.go and ratings.go offer what buttons.go acts on.
package channel

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/base/task"
	"leather/internal/work/clock"
	"leather/internal/work/retry"
	"leather/store"
)

// Health is how a Channel's connection to its service stands.
type Health struct {
	// Known is false until the service has answered, or has failed to.
	Known bool
	// Reason and Message are empty while all is well.
	Reason, Message string
}

// Channels keeps running what only one node may do for each Channel.
type Channels struct {
	Store   *store.Store
	Catalog api.Catalog
	Secrets *secret.Resolver
	Log     *slog.Logger
	Tasks   *task.Group
	// Counted is told of a Channel whose counters have moved, and Changed of one whose readiness may have.
	Counted, Changed func(api.Ref)

	mu     sync.Mutex
	health map[string]Health
}

// The tasks of a Channel.
const (
	taskApprovals = "approvals"
	taskInbox     = "inbox"
	taskListener  = "listener"
	taskTyping    = "typing"
)

func taskName(task, channel string) string { return "channel " + task + " " + channel }

// Ensure keeps a Channel listening on its Notifier, and says how that goes. The fence is a condition on all that it stores.
func (cs *Channels) Ensure(c *api.Channel, n *api.Notifier, fence store.Fence) Health {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	version := fmt.Sprint(c.UID, c.Generation, n.UID, n.Generation, n.Origin.BaseDir)
	keep := func(task string, wanted bool, run func(context.Context)) (started bool) {
		if !wanted {
			cs.Tasks.Stop(taskName(task, c.Name))
			return false
		}
		return cs.Tasks.Ensure(taskName(task, c.Name), version, func(ctx context.Context) { run(store.Fenced(ctx, fence)) })
	}
	svc := newService(n, cs.Secrets)
	counted := func() { cs.Counted(c.Ref()) }
	offers := &approvals{store: cs.Store, log: cs.Log, channel: c}
	box := &inbox{store: cs.Store, catalog: cs.Catalog, log: cs.Log, channel: c, service: svc, counted: counted}
	typing := &typist{store: cs.Store, log: cs.Log, channel: c, telegram: &telegram{notifier: n, secrets: cs.Secrets}}
	l := &listener{store: cs.Store, channel: c, service: svc, counted: counted}
	l.report = func(ctx context.Context, h Health) { cs.report(ctx, c.Ref(), h) }

	keep(taskApprovals, true, offers.run)
	keep(taskInbox, svc != nil, box.run)
	keep(taskTyping, n.Spec.Type == "telegram" && c.Spec.Agent != "", typing.run)
	if keep(taskListener, svc != nil, l.run) {
		delete(cs.health, c.Name)
	}
	if svc == nil {
		return Health{Known: true}
	}
	return cs.health[c.Name]
}

// Stop ends a Channel's listening. What it has stored stays.
func (cs *Channels) Stop(name string) {
	for _, task := range []string{taskApprovals, taskInbox, taskListener, taskTyping} {
		cs.Tasks.Stop(taskName(task, name))
	}
}

// report ignores a listener that has been told to end.
func (cs *Channels) report(ctx context.Context, channel api.Ref, h Health) {
	h.Known, h.Message = true, cs.Secrets.Scrub(h.Message)
	cs.mu.Lock()
	if cs.health == nil {
		cs.health = map[string]Health{}
	}
	changed := ctx.Err() == nil && cs.health[channel.Name] != h
	if changed {
		cs.health[channel.Name] = h
	}
	cs.mu.Unlock()
	if changed {
		cs.Changed(channel)
	}
}

// Observe fills in the counters of a Channel's status.
func Observe(r store.Reader, c *api.Channel) error {
	c.Status.Messages, c.Status.Refused = 0, nil
	if _, err := r.Mark(markKey(c, "messages"), &c.Status.Messages); err != nil {
		return err
	}
	_, err := r.Mark(markKey(c, "refused"), &c.Status.Refused)
	return err
}

func markKey(c *api.Channel, what string) string { return c.Ref().String() + "/" + what }

// roundFunc does what is due, and returns when more will be, or the zero time.
type roundFunc func(context.Context) (again time.Time, err error)

// follow calls round now, after each change to a topic, and when it has asked for that, until ctx ends.
func follow(ctx context.Context, st *store.Store, log *slog.Logger, topic store.Topic, round roundFunc) {
	changed, stop := st.Watch(topic)
	defer stop()
	for failures := 0; ctx.Err() == nil; {
		again, err := round(ctx)
		if err == nil {
			failures = 0
		} else if ctx.Err() == nil {
			if failures%retry.LogEvery == 0 {
				log.Warn("a channel has to wait", "error", err)
			}
			failures++
			again = st.Now().Add(retry.StorePause)
		}
		select {
		case <-changed:
		case <-clock.At(again, st.Now()):
		case <-ctx.Done():
		}
	}
}
