package app

import (
	"context"
	"sync"
	"sync/atomic"

	"leather/api"
	"leather/internal/work"
)

// ExposedRunner runs the agents that leather mcp serve offers. Its one [Runtime] lasts for all
// the calls, while the resources change between them. Close it once the calls have ended.
type ExposedRunner struct {
	runtime *Runtime
	catalog *latestCatalog

	mu sync.Mutex
	// calls counts those in flight, and models names each Model that they may have put in the pool.
	calls  int
	models map[string]bool
}

// NewExposedRunner takes no Catalog, as each call brings one.
func NewExposedRunner(o Options) (*ExposedRunner, error) {
	catalog := new(latestCatalog)
	catalog.set.Store(new(api.Set))
	o.Catalog = catalog
	runtime, err := New(o)
	if err != nil {
		return nil, err
	}
	return &ExposedRunner{runtime: runtime, catalog: catalog, models: map[string]bool{}}, nil
}

// RunAgent carries out a run whose definition was resolved from catalog.
func (e *ExposedRunner) RunAgent(ctx context.Context, catalog api.Set, once work.Once) (work.Report, error) {
	e.begin(catalog)
	defer e.end()
	return e.runtime.prepareAndRun(ctx, once)
}

// Close implements [io.Closer].
func (e *ExposedRunner) Close() error { return e.runtime.Close() }

func (e *ExposedRunner) begin(catalog api.Set) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calls++
	e.catalog.set.Store(&catalog)
	for _, m := range catalog.List(api.KindModel) {
		e.models[m.Head().Name] = true
	}
}

// end stops the MCP servers and forgets the Models when the last call ends. No controller
// watches over them here, so this is how an edited script or a restarted model is noticed.
func (e *ExposedRunner) end() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.calls--
	if e.calls > 0 {
		return
	}
	e.runtime.stopMCPServers()
	for name := range e.models {
		e.runtime.models.Remove(name)
	}
	clear(e.models)
}

// latestCatalog is the catalog of the newest call.
type latestCatalog struct{ set atomic.Pointer[api.Set] }

// Get implements [api.Catalog].
func (c *latestCatalog) Get(ref api.Ref) api.Object { return c.set.Load().Get(ref) }

// List implements [api.Catalog].
func (c *latestCatalog) List(kind string) []api.Object { return c.set.Load().List(kind) }
