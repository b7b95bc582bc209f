package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/spec/git"
	"leather/store"
)

// Tidy removes this machine's copy of each repository that no Source, resource or unfinished run has a use for.
// It tells gone of each that it may have removed, as a [Mirror] of that one no longer knows what is checked out.
func Tidy(ctx context.Context, st *store.Store, gone func(source string)) (err error) {
	for _, name := range git.Sources(st.Dir()) {
		repo := git.Open(st.Dir(), name)
		needed := func() (bool, error) { return inUse(ctx, st.Read(ctx), name, repo) }
		// Asking first keeps this from waiting on the fetch of a living Source.
		keep, failed := needed()
		if failed == nil && !keep {
			failed = repo.Remove(ctx, needed)
			gone(name)
		}
		if failed != nil {
			err = errors.Join(err, fmt.Errorf("source/%s: %w", name, failed))
		}
	}
	return err
}

func inUse(ctx context.Context, r store.Reader, name string, repo git.Repo) (bool, error) {
	obj, err := r.Resource(api.Ref{Kind: api.KindSource, Name: name})
	if err == nil && obj.(*api.Source).Spec.Git != nil {
		return true, nil
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		return false, err
	}
	all, err := r.Resources("")
	if err != nil {
		return false, err
	}
	inCheckout := func(obj api.Object) bool { return strings.HasPrefix(obj.Head().Origin.BaseDir+"/", repo.Work()+"/") }
	if slices.ContainsFunc(all, inCheckout) {
		return true, nil
	}
	open, err := r.OpenCommits()
	return slices.ContainsFunc(open, func(commit string) bool { return repo.Has(ctx, commit) }), errors.Join(err, ctx.Err())
}
