package controllers

import (
	"fmt"
	"strings"
	"sync"

	"leather/api"
	"leather/internal/spec/source"
	"leather/reconciler"
)

// mirrors keeps this node's checkouts at the applied commits. On SQLite the syncer's own checkout is the only one.
type mirrors struct {
	*System
	bySource sync.Map
}

// need waits until this node has the commit that a resource's Source has applied.
func (m *mirrors) need(p *reconciler.Pass, obj api.Object) error {
	origin := obj.Head().Origin
	if name, fromGit := strings.CutPrefix(origin.Owner, api.OwnerGit); fromGit {
		return m.of(p, name, origin.Commit)
	}
	return nil
}

// of waits for a Source's applied commit. Having the known one spares it asking the store.
func (m *mirrors) of(p *reconciler.Pass, name, known string) error {
	if !m.cluster.shared {
		return nil
	}
	found, running := m.bySource.LoadOrStore(name, &source.Mirror{Store: m.opts.Store, Source: name, Changed: m.loop.Resync})
	mirror := found.(*source.Mirror)
	if !running {
		m.syncers.Ensure("mirror "+name, "", mirror.Run)
	}
	have, failed := mirror.State()
	if have != "" && have == known {
		return nil
	}
	want, err := source.Applied(m.opts.Store.Read(p.Context()), name)
	switch {
	case err != nil || want == have:
		return err
	case failed != nil:
		return reconciler.Waiting("CheckoutFailed", "cannot check out commit %s of source/%s: %v", api.ShortCommit(want), name, failed)
	}
	return &reconciler.NotReady{Reason: "CheckingOut", Starting: true,
		Message: fmt.Sprintf("checking out commit %s of source/%s", api.ShortCommit(want), name)}
}

// forget ends the mirror of a checkout that has been removed. A pass that needs it starts another.
func (m *mirrors) forget(name string) {
	m.syncers.Stop("mirror " + name)
	if _, ran := m.bySource.LoadAndDelete(name); ran {
		m.loop.Resync()
	}
}
