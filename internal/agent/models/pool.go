// Package models shares each Model among its users. It asks the server what
// the model can take, limits the calls in flight, orders those that wait, tells an
// outage from a bad request, and sends calls to a fallback while a Model is down.
package models

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"leather/api"
	"leather/internal/base/secret"
)

// Options configure a [Pool].
type Options struct {
	// Secrets reads API keys and scrubs errors. Nil means a zero Resolver.
	Secrets *secret.Resolver
	// OneShot makes calls fail promptly: what looks like an outage is taken for
	// one without a probe, and none is remembered. A fallback is still tried.
	OneShot bool
	// AcquireRemote, if set, waits before each call for a slot in the process that shares the Model. See [Pool.Acquire].
	AcquireRemote func(ctx context.Context, model string) (release func())
	// AcquireShared, if set, waits for one of the slots of a Model that has a limit, where the pools of several servers share them.
	AcquireShared func(ctx context.Context, model string, slots int, interactive bool) (release func(), err error)
	// OnChange, if set, is told of each Model whose [Pool.Down], [Pool.Serving],
	// [Pool.Known] or [Pool.CheckTools] has changed, other than by adding or removing that Model.
	// It is called without locks, from any goroutine, and must not block.
	OnChange func(model string)
}

// Pool holds the Models. It is safe for concurrent use.
type Pool struct {
	opts  Options
	tasks sync.WaitGroup // probes and requests for capabilities

	mu     sync.Mutex // guards every model, admission queue, connection and deployment too
	models map[string]*model
	// trips counts, by [Caller.Run], the times that a server has gone down on its call since one was answered.
	trips  map[string]int
	closed bool
}

// model outlives edits to its spec, so that calls in flight stay counted.
type model struct {
	name string
	// These are the spec's.
	fallback                   string
	concurrency, contextWindow int
	idleTimeout                time.Duration

	queue admissionQueue
	conn  *connection
}

// resize sets the admission queue's limit from the spec and from what the server has told.
func (m *model) resize() {
	slots := 0
	for _, d := range m.conn.deployments {
		slots = max(slots, d.info.reported.Slots)
	}
	m.queue.limit = api.ConcurrencyInUse(m.concurrency, slots)
	m.queue.grantFree()
}

// NewPool returns an empty pool. Close it to stop its probes.
func NewPool(o Options) *Pool {
	if o.Secrets == nil {
		o.Secrets = new(secret.Resolver)
	}
	return &Pool{opts: o, models: map[string]*model{}, trips: map[string]int{}}
}

// Set adds or updates a Model. Calls in flight and waiting carry on. A change
// of endpoint, key or model id closes the breaker. After an error the pool is as it was.
func (p *Pool) Set(res *api.Model) (err error) {
	spec := res.Spec
	endpoint, err := p.opts.Secrets.Endpoint(context.Background(), spec.Endpoint, res.Origin.BaseDir)
	if err != nil {
		return fmt.Errorf("endpoint: %w", err)
	}
	t := target{
		provider: spec.Provider, endpoint: endpoint, model: spec.Model,
		fixture: spec.Fixture, record: spec.Record, baseDir: res.Origin.BaseDir,
		key: spec.APIKey, stream: spec.Stream,
		visionSet: spec.Vision != nil, vision: spec.Vision != nil && *spec.Vision,
	}
	p.update(func() {
		if p.closed {
			err = errors.New("the model pool is closed")
			return
		}
		m := p.models[res.Name]
		if m == nil {
			m = &model{name: res.Name}
		}
		if m.conn == nil || m.conn.target != t {
			var fresh *connection
			fresh, err = p.connect(t)
			if err != nil {
				return
			}
			if m.conn != nil {
				m.conn.retire()
			}
			m.conn, m.queue.context = fresh, sharedContext{}
		}
		p.models[m.name] = m
		m.fallback, m.concurrency = spec.Fallback, spec.Concurrency
		m.contextWindow = spec.ContextWindow
		m.idleTimeout = spec.IdleTimeout.Std()
		m.resize()
	})
	return err
}

// Remove forgets a Model. Its calls in flight finish, and those waiting get an outage.
func (p *Pool) Remove(name string) {
	p.update(func() { p.drop(name) })
}

func (p *Pool) drop(name string) {
	if m := p.models[name]; m != nil {
		delete(p.models, name)
		m.conn.retire()
		m.queue.evict(func(*waiter) bool { return true })
	}
}

// Close removes every Model and waits for the probes to stop.
func (p *Pool) Close() {
	p.update(func() {
		p.closed = true
		for name := range p.models {
			p.drop(name)
		}
	})
	p.tasks.Wait()
}
