package controllers

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/base/watch"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
	"leather/internal/spec/plan"
	"leather/internal/work/cluster"
	"leather/reconciler"
	"leather/store"
)

const (
	settingsRescan = 30 * time.Second
	// secretRecheck is how often a resource that lacks a secret or a file looks for it again.
	secretRecheck = 5 * time.Second
)

var defaultModel = api.Ref{Kind: api.KindModel, Name: api.DefaultModel}

// settingsSyncer follows config.yaml and the env file, and stores the resources that they declare.
type settingsSyncer struct {
	current *atomic.Pointer[config.Settings]
	store   *store.Store
	node    *cluster.Node
	loop    *reconciler.Loop
	members *membership
	active  *activeSources
	secrets *secret.Resolver
	log     *slog.Logger
	wake    chan struct{}
	// local holds the resources as this node's settings declare them, where other nodes may declare others.
	local atomic.Pointer[api.Set]
}

func newSettingsSyncer(m *Manager) *settingsSyncer {
	d := m.deps
	s := &settingsSyncer{
		current: d.Settings, store: d.Store, node: d.Node, loop: d.Loop, members: m.members, active: m.active,
		secrets: d.Secrets, log: d.Log, wake: make(chan struct{}, 1),
	}
	s.local.Store(new(api.Set))
	return s
}

// requeue has the settings read and their resources stored again.
func (s *settingsSyncer) requeue() { signal(s.wake) }

func (s *settingsSyncer) retention() store.Retention {
	set := s.current.Load()
	return store.Retention{
		Runs:      store.Limit{Age: set.RetainRuns, Bytes: set.RetainRunsBytes},
		Hides:     store.Limit{Age: set.RetainHides, Bytes: set.RetainHidesBytes},
		Artifacts: store.Limit{Age: set.RetainArtifacts, Bytes: set.RetainArtifactsBytes},
		Events:    store.Limit{Age: set.RetainEvents, Bytes: set.RetainEventsBytes},
	}
}

// run takes in edits until ctx ends.
func (s *settingsSyncer) run(ctx context.Context) {
	watcher := watch.New()
	defer watcher.Close()
	rescan := time.NewTicker(settingsRescan)
	defer rescan.Stop()
	lastNotice := ""
	for {
		set := s.current.Load()
		watcher.Set([]string{set.ConfigFile, set.EnvFile})
		notice := s.reload(ctx)
		if notice != "" && notice != lastNotice {
			s.warn(ctx, notice)
		}
		lastNotice = notice
		select {
		case <-watcher.C:
		case <-rescan.C:
		case <-s.wake:
		case <-ctx.Done():
			return
		}
	}
}

// reload returns what the user should know about the files, or "".
func (s *settingsSyncer) reload(ctx context.Context) (notice string) {
	before := s.current.Load()
	next, needRestart, loadErr := before.Reload()
	if loadErr != nil {
		notice = "the last good settings stay in force: " + loadErr.Error()
	} else {
		s.current.Store(next)
		if affectsResources(before, next) {
			s.loop.Resync()
		}
	}
	if len(needRestart) > 0 {
		notice = "restart leather serve to apply the edit to " + strings.Join(needRestart, ", ")
	}
	// A config.yaml that is half saved must not prune its Notifiers.
	if loadErr != nil && s.loop.Catalog().Get(defaultModel) != nil {
		return notice
	}
	err := s.storeResources(ctx)
	if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrUnavailable) {
		return "cannot store the settings: " + err.Error()
	}
	return notice
}

// affectsResources reports whether an edit calls for passes although it may change no spec.
// The credentials in the endpoint are in none.
func affectsResources(before, after *config.Settings) bool {
	return !reflect.DeepEqual(before.AgentDefaults(), after.AgentDefaults()) || before.LLMEndpoint != after.LLMEndpoint
}

func (s *settingsSyncer) warn(ctx context.Context, notice string) {
	notice = s.secrets.Scrub(notice)
	s.log.Warn("settings changed", "file", s.current.Load().ConfigFile, "notice", notice)
	event := api.Event{Object: defaultModel, Type: api.EventWarning, Reason: "SettingsNotApplied", Message: notice}
	_ = s.store.UpdateStatuses(ctx, store.StatusBatch{Events: []api.Event{event}}) // it is in the log already
}

// storeResources stores Model/default, unless a manifest that can run defines it, and config.yaml's Notifiers.
func (s *settingsSyncer) storeResources(ctx context.Context) error {
	set := s.current.Load()
	notifiers := load.Notifiers(set.ConfigFile, set.WorkDir)
	own := append([]api.Object{set.Model()}, notifiers.Objects...)
	if err := s.setLocal(ctx, own, len(notifiers.Broken) == 0); err != nil {
		return err
	}
	req := plan.Request{Owner: api.OwnerSettings, Partial: true, Prune: true, Broken: notifiers.Broken}
	makeRoom := func(r store.Reader) (edit store.Edit, err error) {
		peers, err := readPeers(r, s.node)
		if err != nil {
			return edit, err
		}
		req.Objects, err = mergeSettings(r, peers, own)
		if err != nil {
			return edit, err
		}
		edit.Delete, err = s.inactiveNamesakes(r, peers, req.Objects)
		return edit, err
	}
	apply := func(r store.Reader) (store.Edit, error) { return plan.Edit(r, req) }
	return s.store.EditResources(ctx, makeRoom, apply)
}

// inactiveNamesakes returns the stored resources that have the name of one of objects, and that no node serves.
func (s *settingsSyncer) inactiveNamesakes(r store.Reader, peers peerList, objects []api.Object) (refs []api.Ref, err error) {
	for _, obj := range objects {
		stored, err := r.Resource(obj.Ref())
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if s.active.isInactive(stored) && !peers.servedElsewhere(stored.Head().Origin.Owner) {
			refs = append(refs, obj.Ref())
		}
	}
	return refs, nil
}

// mergeSettings returns what the nodes' settings declare, each resource as the oldest node with it does.
func mergeSettings(r store.Reader, peers peerList, own []api.Object) ([]api.Object, error) {
	stored, err := r.Owned(api.OwnerSettings)
	if err != nil {
		return nil, err
	}
	all := slices.Clone(own)
	for _, obj := range stored {
		declares := func(report nodeReport) bool { return slices.Contains(report.Settings, obj.Ref()) }
		i := slices.IndexFunc(all, func(o api.Object) bool { return o.Ref() == obj.Ref() })
		if i < 0 && peers.anyOther(declares) {
			all = append(all, obj)
		} else if i >= 0 && peers.firstOlder(declares) != "" {
			all[i] = obj
		}
	}
	return all, nil
}

// setLocal makes this node run on its own Model/default and Notifiers, whatever another node has stored.
// Unless they are complete, those that are missing stay.
func (s *settingsSyncer) setLocal(ctx context.Context, objects []api.Object, complete bool) error {
	if !s.node.Shared() {
		return nil
	}
	before, local := *s.local.Load(), api.Set{}
	if !complete {
		maps.Copy(local, before)
	}
	maps.Copy(local, api.NewSet(objects...))
	if reflect.DeepEqual(local, before) {
		return nil
	}
	s.local.Store(&local)
	byName := func(a, b api.Ref) int { return strings.Compare(a.String(), b.String()) }
	s.members.setSettings(slices.SortedFunc(maps.Keys(local), byName))
	if err := s.loop.Reload(ctx); err != nil {
		return err
	}
	return s.members.sync(ctx)
}

// overlay gives a resource of the settings the spec that this node's settings declare.
func (s *settingsSyncer) overlay(obj api.Object) {
	own := s.local.Load().Get(obj.Ref())
	origin := &obj.Head().Origin
	if own == nil || origin.Owner != api.OwnerSettings {
		return
	}
	reflect.ValueOf(obj.SpecValue()).Elem().Set(reflect.ValueOf(own.Copy().SpecValue()).Elem())
	origin.BaseDir = own.Head().Origin.BaseDir
}
