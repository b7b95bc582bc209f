package git

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
)

// Sources returns the names of the Sources that have a copy in a state directory.
func Sources(stateDir string) (names []string) {
	entries, _ := os.ReadDir(home(stateDir)) // there is none before the first fetch
	for _, entry := range entries {
		name, err := url.PathUnescape(entry.Name())
		if r := Open(stateDir, name); err == nil && (exists(r.cache()) || exists(filepath.Join(r.dir, "trees.lock"))) {
			names = append(names, name)
		}
	}
	return names
}

// Has reports whether a commit has been fetched.
func (r Repo) Has(ctx context.Context, commit string) bool {
	_, err := r.resolve(ctx, commit)
	return err == nil
}

// Remove deletes all that git brought, unless it is needed, and leaves what was written beside it.
// It asks while no fetch or checkout can pass.
func (r Repo) Remove(ctx context.Context, needed func() (bool, error)) error {
	for _, name := range []string{"fetch", "trees"} {
		unlock, err := r.lock(ctx, name)
		if err != nil {
			return err
		}
		defer unlock()
	}
	if keep, err := needed(); keep || err != nil {
		return err
	}
	for _, tree := range append(r.pinned(), r.Work()) {
		if exists(indexOf(tree)) {
			if err := r.clear(ctx, tree); err != nil {
				return err
			}
		}
	}
	scratchErr := r.removeScratch(0)
	cacheErr := os.RemoveAll(r.cache())
	for _, name := range []string{"commits", "fetch.lock", "trees.lock", "."} {
		_ = os.Remove(filepath.Join(r.dir, name)) // unless something is left in it
	}
	return errors.Join(scratchErr, cacheErr)
}
