package controllers

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/load"
	"leather/internal/plan"
	"leather/internal/watch"
	"leather/store"
)

const (
	settingsRescan = 30 * time.Second
	// secretRecheck is how often a resource that lacks a secret or a file looks for it again.
	secretRecheck = 5 * time.Second
)

var defaultModel = api.Ref{Kind: api.KindModel, Name: api.DefaultModel}

func (s *System) defaults() agent.Defaults { return agent.DefaultsOf(s.Settings()) }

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
	req := plan.Request{Owner: api.OwnerSettings, Partial: true, Prune: true, Broken: notifiers.Broken,
		Objects: append([]api.Object{set.Model()}, notifiers.Objects...)}
	return s.opts.Store.Update(ctx, func(tx *store.Tx) error {
		for _, obj := range req.Objects {
			stored, err := tx.Resource(obj.Ref())
			if err == nil && s.sources.inactive(stored) {
				err = tx.DeleteResource(obj.Ref())
			}
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
		p, err := plan.Make(tx.Reader, req)
		if err != nil {
			return err
		}
		return p.Apply(tx)
	})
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
	if !reflect.DeepEqual(defaults, s.defaults()) {
		s.loop.Resync()
	}
	// A config.yaml that is half saved must not prune its Notifiers.
	if err != nil && s.Catalog().Get(defaultModel) != nil {
		return notice
	}
	if err := s.storeSettings(ctx); err != nil && ctx.Err() == nil {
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
