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
	// visionSet says that the spec overrides the server, with vision.
	visionSet, vision bool
}

// connection is the client for one target, with all that has been learnt through it.
// A new target gets a new connection, which is how an edit closes the breakers.
type connection struct {
	target      target
	client      llm.Client
	probeClient llm.Client // never records: a probe would put a replay out of step
	// local is set for a provider that has no server to probe.
	local bool

	ctx    context.Context // ends when the connection is replaced or removed
	retire context.CancelFunc

	deployments map[string]*deployment
	// lastTripped is the deployment whose breaker opened last, for a fault that may be the whole server's.
	// It is nil if a call has succeeded since.
	lastTripped *deployment
	// progress counts the replies and the parts of replies that have arrived.
	progress atomic.Uint64
}

// deployment is one model id on a connection. Each has its own health, so that an
// agent's wrong id stops no other agent.
type deployment struct {
	model *model
	conn  *connection
	id    string
	// lastWanted is when a call or a controller last asked for it.
	lastWanted time.Time

	down         *llm.OutageError // nil while the breaker is closed
	pendingProbe *probeResult     // the probe that failed calls are waiting for
	info         serverInfo
	// probeTimeout is how long a probe gets since one has run out of time, and 0 once a call has been quick again.
	probeTimeout time.Duration
}

func (p *Pool) connect(t target) (*connection, error) {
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
	conn := &connection{target: t, client: client, probeClient: prober, deployments: map[string]*deployment{}}
	conn.local = t.provider == api.ProviderFixture || t.provider == api.ProviderEcho
	conn.ctx, conn.retire = context.WithCancel(context.Background())
	return conn, nil
}

// deployment returns the Model's deployment of a model id, or of its own if id is empty.
func (m *model) deployment(id string) *deployment {
	id = cmp.Or(id, m.conn.target.model)
	d := m.conn.deployments[id]
	if d == nil {
		d = &deployment{model: m, conn: m.conn, id: id}
		if t := m.conn.target; t.visionSet {
			d.info.vision = &t.vision
		}
		m.conn.deployments[id] = d
	}
	return d
}

// named returns the connection's deployments that have an id, in its order.
func (c *connection) named() []*deployment {
	var all []*deployment
	for _, id := range slices.Sorted(maps.Keys(c.deployments)) {
		if id != "" {
			all = append(all, c.deployments[id])
		}
	}
	return all
}

// isOwn reports whether the id is the one in the Model's spec.
func (d *deployment) isOwn() bool { return d.id == d.conn.target.model }

// retired reports whether the Model has been removed, or points elsewhere now.
func (d *deployment) retired() bool { return d.conn.ctx.Err() != nil }
