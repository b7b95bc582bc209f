package source

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"leather/api"
	"leather/internal/spec/git"
	"leather/store"
)

const (
	mirrorRetry = 3 * time.Second
	sweepEvery  = time.Minute
)

// Mirror keeps this node's checkout of a git Source at the commit that the store says is applied, whichever node applied it.
type Mirror struct {
	Store  *store.Store
	Source string
	// Changed is called when [Mirror.State] would answer differently.
	Changed func()

	mu     sync.Mutex
	commit string
	err    error
}

// Applied returns the commit that a git Source's resources came from, or "".
func Applied(r store.Reader, source string) (commit string, err error) {
	var m appliedMark
	_, err = r.Mark(markKey(source), &m)
	return m.Commit, err
}

// State returns the commit that is checked out, and why a newer one is not.
func (m *Mirror) State() (commit string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.commit, m.err
}

// Run follows the store until ctx ends.
func (m *Mirror) Run(ctx context.Context) {
	changed, stop := m.Store.Watch(store.Resources)
	defer stop()
	repo := git.Open(m.Store.Dir(), m.Source)
	sweep := time.NewTicker(sweepEvery)
	defer sweep.Stop()
	for ctx.Err() == nil {
		hint, retry := changed, (<-chan time.Time)(nil)
		if !m.catchUp(ctx, repo) {
			hint = nil
			retry = time.After(mirrorRetry)
		}
		select {
		case <-hint:
		case <-retry:
		case <-sweep.C:
			if commit, _ := m.State(); commit != "" && repo.Has(ctx, commit) {
				// What cannot be removed now is tried again.
				_, _ = repo.Sweep(ctx, commit, func() ([]string, error) { return m.Store.Read(ctx).OpenCommits() })
			}
		case <-ctx.Done():
		}
	}
}

func (m *Mirror) catchUp(ctx context.Context, repo git.Repo) (ok bool) {
	have, before := m.State()
	want, err := Applied(m.Store.Read(ctx), m.Source)
	if err != nil || want == have && before == nil {
		return err == nil
	}
	err = m.fetch(ctx, repo, want)
	if err == nil {
		err = repo.Checkout(ctx, want)
	}
	m.mu.Lock()
	m.err = err
	if err == nil {
		m.commit = want
	}
	m.mu.Unlock()
	if ctx.Err() == nil && (err == nil || before == nil || err.Error() != before.Error()) {
		m.Changed()
	}
	return err == nil
}

// fetch asks for the Source's ref first, as some remotes give out nothing else.
func (m *Mirror) fetch(ctx context.Context, repo git.Repo, commit string) error {
	if repo.Has(ctx, commit) {
		return nil
	}
	obj, err := m.Store.Read(ctx).Resource(api.Ref{Kind: api.KindSource, Name: m.Source})
	s, _ := obj.(*api.Source)
	if errors.Is(err, store.ErrNotFound) || err == nil && s.Spec.Git == nil {
		return fmt.Errorf("source/%s no longer says where its repository is; apply it again", m.Source)
	} else if err != nil {
		return err
	}
	if _, err := fetchRef(ctx, repo, s, s.Spec.Git.Ref); err == nil && repo.Has(ctx, commit) {
		return nil
	}
	_, err = fetchRef(ctx, repo, s, commit)
	return err
}
