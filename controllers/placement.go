package controllers

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/source"
	"leather/reconciler"
)

// The reasons for which one node does not do what another may.
const (
	reasonNoMatch     = "NoMatchingNode"
	reasonNotHere     = "PathNotFound"
	reasonCheckingOut = "CheckingOut"
)

// What a node's message starts with, for those reasons.
const (
	lacksLabels = "lacks the labels "
	lacksPath   = "does not have "
)

// pathRecheck is how often a node looks for a directory that it lacks.
const pathRecheck = 2 * time.Second

func standby(format string, args ...any) error {
	return &reconciler.NotReady{Reason: api.ReasonStandby, Message: fmt.Sprintf(format, args...), Starting: true}
}

// notHere is no fault of this node's, and so not in its log. It is one of the resource's if every node says it.
func notHere(path string) error {
	return &reconciler.NotReady{Reason: reasonNotHere, Message: lacksPath + path, Starting: true}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// selected says why a nodeSelector leaves this node out.
func (s *System) selected(selector map[string]string) error {
	if labels.SelectorFromSet(selector).Matches(labels.Set(s.opts.Node.Labels())) {
		return nil
	}
	if s.cluster.shared {
		return &reconciler.NotReady{Reason: reasonNoMatch, Message: lacksLabels + labels.Set(selector).String(), Starting: true}
	}
	return reconciler.Waiting(reasonNoMatch, "%s", noMatch(labels.Set(selector).String()))
}

func noMatch(selector string) string {
	return "no live node has the labels " + selector + "; start one with leather serve --node-label, or change nodeSelector"
}

// nowhere makes a fault of a reason for standing aside, as no node has given a better one.
func nowhere(ready *api.Condition) {
	switch ready.Reason {
	case reasonNoMatch:
		ready.Status, ready.Message = metav1.ConditionFalse, noMatch(strings.TrimPrefix(ready.Message, lacksLabels))
	case reasonNotHere:
		ready.Status, ready.Message = metav1.ConditionFalse, "no live node that may run it has "+strings.TrimPrefix(ready.Message, lacksPath)
	}
}

// needFiles waits for the files that a run would use. job may be nil.
func (s *System) needFiles(p *reconciler.Pass, a *api.Agent, job *api.Lifecycle, def *agent.Definition) error {
	if !s.cluster.shared {
		return nil
	}
	err := s.mirrors.need(p, a)
	if job != nil {
		err = cmp.Or(err, s.mirrors.need(p, job))
	}
	var dirs []string
	for _, member := range def.Members() {
		onDemand, _ := member.Library.OnDemand()
		for _, skill := range onDemand {
			err, dirs = cmp.Or(err, s.mirrors.need(p, skill)), append(dirs, skill.Origin.BaseDir)
		}
		for _, ref := range member.Library.Members() {
			if obj := p.Get(ref); obj != nil {
				err = cmp.Or(err, s.mirrors.need(p, obj))
			}
		}
		if member.Hooks != (api.Hooks{}) {
			dirs = append(dirs, member.BaseDir)
		}
	}
	if names, _, _ := def.Check(s.bench); slices.ContainsFunc(names, s.kit.UsesFiles) {
		dirs = append(dirs, def.BaseDir)
	}
	for _, dir := range dirs {
		if err == nil && dir != "" && !exists(dir) {
			p.Again(pathRecheck)
			return notHere(dir)
		}
	}
	return err
}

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
	return &reconciler.NotReady{Reason: reasonCheckingOut, Starting: true,
		Message: fmt.Sprintf("checking out commit %s of source/%s", api.ShortCommit(want), name)}
}
