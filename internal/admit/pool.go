// Package admit shares each Model among its users. It limits the calls in
// flight, orders those that wait, tells an outage from a bad request, and sends
// calls to a fallback while a Model is down.
package admit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"leather/api"
	"leather/internal/secret"
	"leather/llm"
)

// modelMissing is the reason of the outage of a Model that the pool does not hold.
const modelMissing = "ModelMissing"

// Options configure a [Pool].
type Options struct {
	// Secrets reads API keys and scrubs errors. Nil means a zero Resolver.
	Secrets *secret.Resolver
	// OneShot makes calls fail promptly: nothing is probed or retried, and no
	// outage is remembered. A fallback is still tried.
	OneShot bool
	// Borrow, if set, waits before each call for a slot in the process that shares the Model. See [Pool.Lend].
	Borrow func(ctx context.Context, model string) (giveBack func())
	// Share, if set, waits for one of the slots of a Model that has a limit, where the pools of several servers share them.
	Share func(ctx context.Context, model string, slots int, interactive bool) (giveBack func(), err error)
	// OnChange, if set, is told of each Model whose [Pool.Down] or
	// [Pool.Serving] has changed, other than by adding or removing that Model.
	// It is called without locks, from any goroutine, and must not block.
	OnChange func(model string)
}

// Pool holds the Models. It is safe for concurrent use.
type Pool struct {
	opts   Options
	probes sync.WaitGroup

	mu     sync.Mutex // guards every model, gate and link too
	models map[string]*model
	closed bool
}

// model outlives edits to its spec, so that calls in flight stay counted.
type model struct {
	name     string
	fallback string
	gate     gate
	link     *link
}

// target is the part of a Model that decides where a call goes and how.
type target struct {
	provider, endpoint, model string
	fixture, record, baseDir  string
	key                       api.Secret
	stream                    bool
}

// link is the client for one target, with its health. A new target gets a new
// link, which is how an edit closes the breaker.
type link struct {
	target target
	client llm.Client
	prober llm.Client // never records: a probe would put a replay out of step

	ctx    context.Context // ends when the link is replaced or removed
	retire context.CancelFunc

	down    *llm.OutageError // nil while the breaker is closed
	verdict *verdict         // the probe that failed calls are waiting for
}

// NewPool returns an empty pool. Close it to stop its probes.
func NewPool(o Options) *Pool {
	if o.Secrets == nil {
		o.Secrets = new(secret.Resolver)
	}
	return &Pool{opts: o, models: map[string]*model{}}
}

// Set adds or updates a Model. Calls in flight and waiting carry on. A change
// of endpoint, key or model id closes the breaker. After an error the pool is as it was.
func (p *Pool) Set(res *api.Model) (err error) {
	spec := res.Spec
	t := target{
		provider: spec.Provider, endpoint: p.opts.Secrets.Endpoint(spec.Endpoint), model: spec.Model,
		fixture: spec.Fixture, record: spec.Record, baseDir: res.Origin.BaseDir,
		key: spec.APIKey, stream: spec.Stream,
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
		if m.link == nil || m.link.target != t {
			var fresh *link
			if fresh, err = p.connect(t); err != nil {
				return
			}
			if m.link != nil {
				m.link.retire()
			}
			m.link = fresh
		}
		p.models[m.name] = m
		m.fallback, m.gate.limit = spec.Fallback, spec.Concurrency
		m.gate.fill()
	})
	return err
}

func (p *Pool) connect(t target) (*link, error) {
	spec := api.ModelSpec{Provider: t.provider, Endpoint: t.endpoint, Model: t.model, Stream: t.stream}
	if t.fixture != "" {
		spec.Fixture = secret.Path(t.baseDir, t.fixture)
	}
	var o llm.Options
	if !t.key.IsZero() {
		o.Key = func(ctx context.Context) (string, error) { return p.opts.Secrets.Resolve(ctx, t.key, t.baseDir) }
	}
	prober, err := llm.New(spec, o)
	client := prober
	if err == nil && t.record != "" {
		spec.Record = secret.Path(t.baseDir, t.record)
		client, err = llm.New(spec, o)
	}
	if err != nil {
		return nil, err
	}
	ctx, retire := context.WithCancel(context.Background())
	return &link{target: t, client: client, prober: prober, ctx: ctx, retire: retire}, nil
}

// Remove forgets a Model. Its calls in flight finish, and those waiting get an outage.
func (p *Pool) Remove(name string) {
	p.update(func() { p.drop(name) })
}

func (p *Pool) drop(name string) {
	if m := p.models[name]; m != nil {
		delete(p.models, name)
		m.link.retire()
		m.gate.evict()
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
	p.probes.Wait()
}

// Down returns why a Model takes no calls, or nil. A Model starts healthy; one
// that the pool does not hold is down with reason [modelMissing].
func (p *Pool) Down(name string) *llm.OutageError {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m := p.models[name]; m != nil {
		return m.link.down
	}
	return missing(name)
}

// Serving returns the Model that takes name's calls now: itself, the first
// healthy one along its fallbacks, or "".
func (p *Pool) Serving(name string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m, _ := p.route(name, nil); m != nil {
		return m.name
	}
	return ""
}

func missing(name string) *llm.OutageError {
	return &llm.OutageError{Reason: modelMissing, Err: fmt.Errorf("model %q is not available; apply a Model of that name, or see: leather describe model/%s", name, name)}
}

// route returns the first Model along name's fallbacks that is neither down
// nor in failed. With none, the outage is name's own, with the others' appended.
func (p *Pool) route(name string, failed map[string]*llm.OutageError) (*model, *llm.OutageError) {
	var outage *llm.OutageError
	for seen := []string{}; outage == nil || name != "" && !slices.Contains(seen, name); {
		seen = append(seen, name)
		m, cause := p.models[name], failed[name]
		switch {
		case m == nil:
			cause, name = missing(name), ""
		case m.link.down != nil:
			cause, name = m.link.down, m.fallback
		case cause != nil:
			name = m.fallback
		default:
			return m, nil
		}
		if outage == nil {
			outage = new(*cause)
		} else {
			outage.Err = fmt.Errorf("%w; fallback %w", outage.Err, cause.Err)
		}
	}
	return nil, outage
}

// health is what OnChange reports changes of.
type health struct{ reason, serving string }

func (p *Pool) survey() map[string]health {
	all := make(map[string]health, len(p.models))
	for name, m := range p.models {
		var h health
		if m.link.down != nil {
			h.reason = m.link.down.Reason
		}
		if serving, _ := p.route(name, nil); serving != nil {
			h.serving = serving.name
		}
		all[name] = h
	}
	return all
}

// update makes a change under the lock, then reports the Models that it affected.
func (p *Pool) update(change func()) {
	p.mu.Lock()
	before := p.survey()
	change()
	after := p.survey()
	p.mu.Unlock()
	for name, was := range before {
		if is, ok := after[name]; ok && is != was && p.opts.OnChange != nil {
			p.opts.OnChange(name)
		}
	}
}
