package controllers

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/watch"
	"leather/internal/spec/load"
	"leather/internal/spec/plan"
	"leather/store"
)

const (
	settingsRescan = 30 * time.Second
	// secretRecheck is how often a resource that lacks a secret or a file looks for it again.
	secretRecheck = 5 * time.Second
)

var defaultModel = api.Ref{Kind: api.KindModel, Name: api.DefaultModel}

func (s *System) defaults() agent.Defaults { return s.Settings().AgentDefaults() }

func (s *System) retention() store.Retention {
	set := s.Settings()
	return store.Retention{
		Runs:      store.Limit{Age: set.RetainRuns, Bytes: set.RetainRunsBytes},
		Hides:     store.Limit{Age: set.RetainHides, Bytes: set.RetainHidesBytes},
		Artifacts: store.Limit{Age: set.RetainArtifacts, Bytes: set.RetainArtifactsBytes},
		Events:    store.Limit{Age: set.RetainEvents, Bytes: set.RetainEventsBytes},
	}
}

// storeSettings stores Model/default, unless a manifest that can run defines it, and config.yaml's Notifiers.
func (s *System) storeSettings(ctx context.Context) error {
	set := s.Settings()
	notifiers := load.Notifiers(set.ConfigFile, set.WorkDir)
	own := append([]api.Object{set.Model()}, notifiers.Objects...)
	if err := s.cluster.useSettings(ctx, own, len(notifiers.Broken) == 0); err != nil {
		return err
	}
	req := plan.Request{Owner: api.OwnerSettings, Partial: true, Prune: true, Broken: notifiers.Broken}
	deleteInactive := func(r store.Reader) (edit store.Edit, err error) {
		nodes, err := s.cluster.read(r)
		if err != nil {
			return edit, err
		}
		req.Objects, err = nodes.settingsToStore(r, own)
		if err != nil {
			return edit, err
		}
		for _, obj := range req.Objects {
			stored, err := r.Resource(obj.Ref())
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return edit, err
			}
			if err == nil && s.sources.inactive(stored) && !nodes.othersName(stored.Head().Origin.Owner) {
				edit.Delete = append(edit.Delete, obj.Ref())
			}
		}
		return edit, nil
	}
	apply := func(r store.Reader) (store.Edit, error) { return plan.Edit(r, req) }
	return s.opts.Store.EditResources(ctx, deleteInactive, apply)
}

func (s *System) reassertSettings() {
	select {
	case s.reassert <- struct{}{}:
	default:
	}
}

// followSettings takes in edits to config.yaml and the env file.
func (s *System) followSettings(ctx context.Context) {
	watcher := watch.New()
	defer watcher.Close()
	rescan := time.NewTicker(settingsRescan)
	defer rescan.Stop()
	for told := ""; ; {
		watcher.Set([]string{s.Settings().ConfigFile, s.Settings().EnvFile})
		if notice := s.reloadSettings(ctx); notice != told {
			if told = notice; notice != "" {
				s.notice(ctx, notice)
			}
		}
		select {
		case <-watcher.C:
		case <-rescan.C:
		case <-s.reassert:
		case <-ctx.Done():
			return
		}
	}
}

// reloadSettings returns what the user should know about the files, or "".
func (s *System) reloadSettings(ctx context.Context) (notice string) {
	was, defaults := s.Settings(), s.defaults()
	next, needRestart, err := was.Reload()
	if err == nil {
		s.settings.Store(next)
	} else {
		notice = "the last good settings stay in force: " + err.Error()
	}
	if len(needRestart) > 0 {
		notice = "restart leather serve to apply the edit to " + strings.Join(needRestart, ", ")
	}
	if !reflect.DeepEqual(defaults, s.defaults()) || was.LLMEndpoint != s.Settings().LLMEndpoint { // its credentials are in no spec
		s.loop.Resync()
	}
	// A config.yaml that is half saved must not prune its Notifiers.
	if err != nil && s.Catalog().Get(defaultModel) != nil {
		return notice
	}
	if err := s.storeSettings(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrAway) {
		return "cannot store the settings: " + err.Error()
	}
	return notice
}

func (s *System) notice(ctx context.Context, notice string) {
	notice = s.opts.Secrets.Scrub(notice)
	s.opts.Log.Warn("settings changed", "file", s.Settings().ConfigFile, "notice", notice)
	_ = s.opts.Store.Update(ctx, func(tx *store.Tx) error { // it is in the log already
		return tx.AddEvent(defaultModel, api.EventWarning, "SettingsNotApplied", notice)
	})
}

// useSettings makes this node run on its own Model/default and Notifiers, whatever another node has stored.
// Unless they are complete, those that are missing stay.
func (c *membership) useSettings(ctx context.Context, objects []api.Object, complete bool) error {
	if !c.shared {
		return nil
	}
	own, edited := api.NewSet(objects...), false
	c.change(func() bool {
		for ref, obj := range c.settings {
			if own[ref] == nil && !complete {
				own[ref] = obj
			}
		}
		edited = !reflect.DeepEqual(own, c.settings)
		c.settings = own
		c.own.Settings = slices.SortedFunc(maps.Keys(own), func(a, b api.Ref) int { return strings.Compare(a.String(), b.String()) })
		return false
	})
	if !edited {
		return nil
	}
	return errors.Join(c.system.loop.Reread(ctx), c.exchange(ctx))
}

// adapt gives a resource of the settings the spec that this node's settings declare.
func (c *membership) adapt(obj api.Object) {
	c.mu.Lock()
	own := c.settings[obj.Ref()]
	c.mu.Unlock()
	if origin := &obj.Head().Origin; own != nil && origin.Owner == api.OwnerSettings {
		reflect.ValueOf(obj.SpecValue()).Elem().Set(reflect.ValueOf(own.Copy().SpecValue()).Elem())
		origin.BaseDir = own.Head().Origin.BaseDir
	}
}

// settingsToStore returns what the nodes' settings declare, each resource as the oldest node with it does.
func (r roster) settingsToStore(read store.Reader, own []api.Object) ([]api.Object, error) {
	stored, err := read.Owned(api.OwnerSettings)
	all := slices.Clone(own)
	for _, obj := range stored {
		declares := func(p peer) bool { return slices.Contains(p.Settings, obj.Ref()) }
		i := slices.IndexFunc(all, func(o api.Object) bool { return o.Ref() == obj.Ref() })
		if i < 0 && r.others(declares) {
			all = append(all, obj)
		} else if i >= 0 && r.elder(declares) != "" {
			all[i] = obj
		}
	}
	return all, err
}
