package models

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/base/secret"
	"leather/llm"
)

// target is the part of a Model that decides where a call goes and how.
type target struct {
	provider, endpoint, model string
	fixture, record, baseDir  string
	key                       api.Secret
	stream                    bool
}

// link is the client for one target, with all that has been learnt through it.
// A new target gets a new link, which is how an edit closes the breakers.
type link struct {
	target target
	client llm.Client
	prober llm.Client // never records: a probe would put a replay out of step
	// local is set for a provider that has no server to probe.
	local bool

	ctx    context.Context // ends when the link is replaced or removed
	retire context.CancelFunc

	deployments map[string]*deployment
	// lastTripped is the deployment whose breaker opened last, for a fault that may be the whole server's.
	// It is nil if a call has succeeded since.
	lastTripped *deployment
	// heard counts the replies and the parts of replies that have arrived.
	heard atomic.Uint64
}

// deployment is one model id on a link. Each has its own health, so that an
// agent's wrong id stops no other agent.
type deployment struct {
	model *model
	link  *link
	id    string
	// wanted is when a call or a controller last asked for it.
	wanted time.Time

	down    *llm.OutageError // nil while the breaker is closed
	verdict *verdict         // the probe that failed calls are waiting for
	facts   facts
	// patience is how long a probe gets since one has run out of time, and 0 once a call has been quick again.
	patience time.Duration
}

func (p *Pool) connect(t target) (*link, error) {
	spec := api.ModelSpec{Provider: t.provider, Endpoint: api.Value{Text: t.endpoint}, Model: t.model, Stream: t.stream}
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
	k := &link{target: t, client: client, prober: prober, deployments: map[string]*deployment{}}
	k.local = t.provider == api.ProviderFixture || t.provider == api.ProviderEcho
	k.ctx, k.retire = context.WithCancel(context.Background())
	return k, nil
}

// deployment returns the Model's deployment of a model id, or of its own if id is empty.
func (m *model) deployment(id string) *deployment {
	id = cmp.Or(id, m.link.target.model)
	d := m.link.deployments[id]
	if d == nil {
		d = &deployment{model: m, link: m.link, id: id}
		m.link.deployments[id] = d
	}
	return d
}

// named returns the link's deployments that have an id, in its order.
func (k *link) named() []*deployment {
	var all []*deployment
	for _, id := range slices.Sorted(maps.Keys(k.deployments)) {
		if id != "" {
			all = append(all, k.deployments[id])
		}
	}
	return all
}

// isOwn reports whether the id is the one in the Model's spec.
func (d *deployment) isOwn() bool { return d.id == d.link.target.model }

// retired reports whether the Model has been removed, or points elsewhere now.
func (d *deployment) retired() bool { return d.link.ctx.Err() != nil }
