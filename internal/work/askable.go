package work

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/ask"
	"leather/internal/work/clock"
	"leather/internal/work/retry"
	"leather/store"
)

// askConcurrency bounds the messages that one Agent works on at a time. Its Model's slots usually bound them first.
const askConcurrency = 16

// Askable holds the Agents that can answer a message. One has a consumer only while messages are stored for it,
// so an Agent that nobody asks costs no goroutine and no commit.
type Askable struct {
	store     *store.Store
	log       *slog.Logger
	consumers *Consumers

	mu sync.Mutex
	// ready holds the serving definitions by the Agent's name, and asked the queues that hold messages.
	ready map[string]*agent.Definition
	asked []string
}

// Offer lets a definition answer the messages for its Agent.
func (a *Askable) Offer(def *agent.Definition) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ready[def.Agent] = def
	if slices.Contains(a.asked, ask.Queue(def.Agent)) {
		a.consume(def)
	}
}

// Withdraw leaves the messages for an Agent waiting. Its runs in flight end by themselves.
func (a *Askable) Withdraw(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.ready, name)
	a.consumers.Drain(agentRef(name))
}

func agentRef(name string) api.Ref { return api.Ref{Kind: api.KindAgent, Name: name} }

func (a *Askable) consume(def *agent.Definition) {
	want := store.Want{Selector: store.Selector{Queue: ask.Queue(def.Agent)}, Concurrency: askConcurrency}
	a.consumers.Ensure(MessageJob(agentRef(def.Agent), def, want, nil))
}

// run starts and drains consumers as messages come and go, until ctx ends.
func (a *Askable) run(ctx context.Context) {
	changed, stop := a.store.Watch(ask.Queues.Topic())
	defer stop()
	for ctx.Err() == nil {
		var again time.Time
		asked, err := a.store.Read(ctx).QueueNames(ask.Queues.Prefix)
		if err == nil {
			a.setAsked(asked)
		} else {
			a.log.Debug("cannot look for messages; trying again", "error", err)
			again = a.store.Now().Add(retry.StorePause)
		}
		select {
		case <-changed:
		case <-clock.At(again, a.store.Now()):
		case <-ctx.Done():
		}
	}
}

func (a *Askable) setAsked(asked []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for name, def := range a.ready {
		was, is := slices.Contains(a.asked, ask.Queue(name)), slices.Contains(asked, ask.Queue(name))
		if is && !was {
			a.consume(def)
		}
		if was && !is {
			a.consumers.Drain(agentRef(name))
		}
	}
	a.asked = asked
}
