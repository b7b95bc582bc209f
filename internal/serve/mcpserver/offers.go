package mcpserver

import (
	"context"
	"maps"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
	"leather/internal/spec/rollout"
)

const remoteTimeout = 15 * time.Second

// offer is an exposed Agent or Curing, as it is now.
type offer struct {
	object api.Object
	// For an Agent, def is its serving revision in catalog, or fault says why it has none.
	def     *agent.Definition
	catalog api.Set
	fault   error
}

func (s *Service) offers(ctx context.Context) (map[api.Ref]offer, error) {
	if s.opts.Remote != nil {
		return s.remoteOffers(ctx)
	}
	var files api.Set
	if s.opts.Files != nil {
		files = s.opts.Files()
	}
	catalog, err := s.catalog(ctx, files)
	if err != nil {
		return nil, err
	}
	evals := catalog.List(api.KindEval)
	serving := rollout.Serving(s.opts.Store.Read(ctx), func(name string) []*api.Eval { return rollout.Gates(evals, name) })
	resolver := agent.Resolver{Catalog: catalog, Defaults: s.opts.Settings().AgentDefaults(), View: serving}
	offers := map[api.Ref]offer{}
	for ref, obj := range catalog {
		if !api.IsExposed(obj) || s.opts.OnlyFiles && files[ref] == nil {
			continue
		}
		o := offer{object: obj, catalog: catalog}
		if a, ok := obj.(*api.Agent); ok {
			o.def, o.fault = resolver.Resolve(a, nil)
		}
		offers[ref] = o
	}
	return offers, nil
}

func (s *Service) remoteOffers(ctx context.Context) (map[api.Ref]offer, error) {
	ctx, cancel := context.WithTimeout(ctx, remoteTimeout)
	defer cancel()
	list, err := s.opts.Remote.List(ctx, client.Query{Kind: api.FindKind(api.KindCuring)})
	offers := map[api.Ref]offer{}
	for _, obj := range list.Items {
		if c, ok := obj.(*api.Curing); ok && api.IsExposed(c) {
			offers[c.Ref()] = offer{object: c}
		}
	}
	return offers, err
}

// activeResources returns those of a server's catalog whose source it serves.
func activeResources(live api.Catalog) api.Set {
	all := api.Set{}
	for _, kind := range api.Kinds() {
		for _, obj := range live.List(kind.Name) {
			if !api.IsInactive(obj) {
				all[obj.Ref()] = obj
			}
		}
	}
	return all
}

// catalog returns the resources that agents are resolved from.
func (s *Service) catalog(ctx context.Context, files api.Set) (api.Set, error) {
	if s.opts.Live != nil {
		return activeResources(s.opts.Live), nil
	}
	objects, err := s.opts.Store.Read(ctx).Resources("")
	if err != nil {
		return nil, err
	}
	stored := api.NewSet(objects...)
	all := maps.Clone(stored)
	// What only a server's own sources and settings brought in counts while it runs.
	served := s.served(ctx)
	maps.DeleteFunc(all, func(_ api.Ref, obj api.Object) bool {
		origin := obj.Head().Origin
		return (origin.Transient || origin.Owner == api.OwnerSettings) && (!served || api.IsInactive(obj))
	})
	// This process's settings stand in for a server's, unless they choose no model.
	settings := s.opts.Settings()
	own := settings.Model()
	chosen := settings.IsSet("model") || settings.IsSet("llm_endpoint")
	if m := all[own.Ref()]; m == nil || chosen && m.Head().Origin.Owner == api.OwnerSettings {
		all[own.Ref()] = own
	}
	for ref, obj := range files {
		// A file that has been applied declares the same resource, so its rollout and its suspension hold.
		if was := stored[ref]; was != nil && was.Head().Origin.File == obj.Head().Origin.File {
			obj = obj.Copy()
			obj.Head().UID, obj.Head().Suspended = was.Head().UID, was.Head().Suspended
		}
		all[ref] = obj
	}
	return all, nil
}

// served reports whether a server runs on the store.
func (s *Service) served(ctx context.Context) bool {
	conn, err := wire.DialSocket(ctx, s.opts.Store.Location())
	if err != nil {
		return false
	}
	_ = conn.Close() // nothing was sent
	return true
}
