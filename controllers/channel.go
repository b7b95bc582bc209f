package controllers

import (
	"cmp"
	"errors"

	"leather/api"
	"leather/internal/work"
	"leather/internal/work/cluster"
	"leather/internal/work/intake/channel"
	"leather/internal/work/outbox"
	"leather/internal/work/outbox/notify"
	"leather/reconciler"
	"leather/store"
)

type channelController struct {
	channels  *channel.Channels
	consumers consumers
	resolver  *agentResolver
	store     *store.Store
	node      *cluster.Node
	active    *activeSources
	// listening reports whether the server has a port on which the buttons of ntfy arrive.
	listening   func() bool
	curingsOnly bool
}

func newChannelController(m *Manager) *channelController {
	settings := m.deps.Settings
	listening := func() bool {
		s := settings.Load()
		return s.API || s.WebhookAddr != "" || s.TLSAddr != ""
	}
	return &channelController{
		channels: m.deps.Engine.Channels, consumers: newConsumers(m), resolver: m.resolver, store: m.deps.Store,
		node: m.deps.Node, active: m.active, listening: listening, curingsOnly: m.opts.CuringsOnly,
	}
}

// Reconcile keeps the leader listening, and every node answering. Neither waits for the other:
// messages are kept while the agent is not ready, and those that are kept are answered while the service is away.
func (c *channelController) Reconcile(p *reconciler.Pass, ch *api.Channel) error {
	if c.curingsOnly {
		return errCuringsOnly
	}
	answerErr := c.answer(p, ch)
	if err := c.listen(p, ch); err != nil {
		return err
	}
	if why, ok := errors.AsType[*reconciler.NotReady](answerErr); ok && why.Reason == reasonPathNotFound && c.node.Shared() {
		return nil // Another node may answer. If none can, the Agent says so.
	}
	return answerErr
}

// Stop ends the listening, and lets the runs in flight end.
func (c *channelController) Stop(name string) {
	c.channels.Stop(name)
	c.consumers.running.Drain(api.Ref{Kind: api.KindChannel, Name: name})
}

// answer keeps a consumer on the messages for the Channel's agent, if it has one.
func (c *channelController) answer(p *reconciler.Pass, ch *api.Channel) error {
	if ch.Spec.Agent == "" {
		c.consumers.running.Drain(ch.Ref())
		return nil
	}
	agent, err := c.resolver.resolveForJob(p, ch.Spec.Agent, nil)
	if err != nil {
		return c.consumers.pause(ch.Ref(), err)
	}
	job := work.MessageJob(ch.Ref(), agent.def, channel.Want(ch), channel.Conversations{Channel: ch})
	return c.consumers.ensure(p, job, agent.asWork())
}

// listen keeps the Channel connected to its service, and says what is wrong with that.
func (c *channelController) listen(p *reconciler.Pass, ch *api.Channel) error {
	n, err := c.notifier(p, ch)
	if err == nil && !c.node.Leader() {
		err = standby("the leader listens on it")
	}
	if err != nil {
		if !reconciler.Undecided(err) {
			c.channels.Stop(ch.Name)
		}
		return err
	}
	health := c.channels.Ensure(ch, n, c.node.CheckLeader)
	if !health.Known {
		return &reconciler.NotReady{Reason: "Connecting", Message: "its service has not answered yet", Starting: true}
	}
	if health.Reason != "" {
		return reconciler.Waiting(health.Reason, "%s", health.Message)
	}
	if ch.Spec.URL != "" && !c.listening() {
		p.Degrade("NotListening", "this server opens no port for its buttons; start it with --webhook-addr")
	}
	fault, err := outbox.Fault(c.store.Read(p.Context()), n.Name)
	if reason, text := notify.CutReason(fault); fault != "" {
		p.Degrade(cmp.Or(reason, "DeliveryFailing"), "%s", text)
	}
	return err
}

// notifier returns the Channel's Notifier once that is ready, fits the Channel, and has no other.
func (c *channelController) notifier(p *reconciler.Pass, ch *api.Channel) (*api.Notifier, error) {
	ref := api.Ref{Kind: api.KindNotifier, Name: ch.Spec.Notifier}
	if err := p.Need(ref); err != nil {
		return nil, err
	}
	n := api.Lookup[*api.Notifier](p, ref.Kind, ref.Name)
	if n == nil {
		return nil, reconciler.ErrUnsettled
	}
	if faults := api.ValidateIn(ch, p); len(faults) > 0 {
		return nil, reconciler.Waiting("InvalidSpec", "%v", faults[0])
	}
	for _, obj := range c.active.filter(p).List(api.KindChannel) {
		other := obj.(*api.Channel)
		if other.Spec.Notifier == n.Name && other.Name < ch.Name && !api.IsSuspended(other) {
			return nil, reconciler.Waiting("NotifierTaken", "%s already listens on %s; give each a Notifier of its own", other.Ref(), ref)
		}
	}
	return n, nil
}
