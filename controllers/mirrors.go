package controllers

import (
	"fmt"
	"strings"
	"sync"

	"leather/api"
	"leather/internal/base/task"
	"leather/internal/spec/source"
	"leather/reconciler"
	"leather/store"
)

// mirrors keeps this node's checkouts at the applied commits. On SQLite the syncer's own checkout is the only one.
type mirrors struct {
	store    *store.Store
	shared   bool
	tasks    *task.Group
	resync   func()
	bySource sync.Map
}

// checkFiles waits until this node has the commit that a resource's Source has applied.
func (m *mirrors) checkFiles(p *reconciler.Pass, obj api.Object) error {
	origin := obj.Head().Origin
	name, fromGit := strings.CutPrefix(origin.Owner, api.OwnerGit)
	if !fromGit {
		return nil
	}
	return m.checkSource(p, name, origin.Commit)
}

// checkSource waits for a Source's applied commit. If this node has the known commit, the store is not asked.
func (m *mirrors) checkSource(p *reconciler.Pass, name, known string) error {
	if !m.shared {
		return nil
	}
	have, failed := m.ensure(name).State()
	if have != "" && have == known {
		return nil
	}
	want, err := source.Applied(m.store.Read(p.Context()), name)
	if err != nil || want == have {
		return err
	}
	commit := fmt.Sprintf("commit %s of source/%s", api.ShortCommit(want), name)
	if failed != nil {
		return reconciler.Waiting("CheckoutFailed", "cannot check out %s: %v", commit, failed)
	}
	return &reconciler.NotReady{Reason: "CheckingOut", Message: "checking out " + commit, Starting: true}
}

func (m *mirrors) ensure(name string) *source.Mirror {
	found, running := m.bySource.LoadOrStore(name, &source.Mirror{Store: m.store, Source: name, Changed: m.resync})
	mirror := found.(*source.Mirror)
	if !running {
		m.tasks.Ensure("mirror "+name, "", mirror.Run)
	}
	return mirror
}

// forget ends the mirror of a checkout that has been removed. A pass that needs it starts another.
func (m *mirrors) forget(name string) {
	m.tasks.Stop("mirror " + name)
	_, wasRunning := m.bySource.LoadAndDelete(name)
	if wasRunning {
		m.resync()
	}
}
