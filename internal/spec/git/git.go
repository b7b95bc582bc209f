// Package git keeps the files of git Sources in the state directory, through the user's own git.
//
//	git/NAME/cache.git        what has been fetched
//	git/NAME/work             the applied commit, updated in place: the base directory of its resources
//	git/NAME/commits/ID/NAME  one commit, for the runs that began on it
//	git/NAME/replaced/TIME    what was written in these, and a commit would have overwritten
//
// The path of work never changes, so a commit restarts no program that runs
// there, and removes no file that one wrote. This package knows nothing of the store.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Repo is this machine's copy of one Source's repository.
type Repo struct {
	dir       string
	anonymous bool
}

// Open returns the copy that a Source has, or will have, in a state directory.
func Open(stateDir, source string) Repo {
	return Repo{dir: filepath.Join(home(stateDir), url.PathEscape(source))}
}

func home(stateDir string) string {
	if abs, err := filepath.Abs(stateDir); err == nil {
		stateDir = abs
	}
	return filepath.Join(stateDir, "git")
}

func (r Repo) cache() string { return filepath.Join(r.dir, "cache.git") }

const fetched = "refs/leather/fetched"

var commitID = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

// Fetch brings a branch, tag or commit into the cache, and returns its commit. An empty ref is the default branch.
func (r Repo) Fetch(ctx context.Context, remote, ref string) (commit string, err error) {
	if r.anonymous && overSSH(remote) {
		return "", errNeedsLogin
	}
	unlock, err := r.lock(ctx, "fetch")
	if err != nil {
		return "", err
	}
	defer unlock()
	if err := r.prepare(ctx); err != nil {
		return "", err
	}
	// Pruning is always spelled out: with a short name, git would prune the very ref that it fetches.
	fetch := func(prune string, refspecs ...string) error {
		args := []string{"fetch", "--quiet", "--no-tags", prune, "--no-recurse-submodules", "--", remote}
		_, err := r.run(ctx, "", append(args, refspecs...)...)
		return err
	}
	err = fetch("--no-prune", "+"+cmp.Or(ref, "HEAD")+":"+fetched)
	if err == nil {
		return r.resolve(ctx, fetched)
	}
	// No remote looks up a short id, and some give out only what a branch or a tag leads to.
	if !commitID.MatchString(ref) {
		return "", err
	}
	fallbackErr := fetch("--prune", "+refs/heads/*:refs/leather/heads/*", "+refs/tags/*:refs/leather/tags/*")
	if fallbackErr == nil {
		commit, fallbackErr = r.resolve(ctx, ref)
	}
	if fallbackErr != nil {
		return "", err // the first error is the one about the ref
	}
	return commit, nil
}

// prepare clears the locks that a killed git left in the cache, and makes that if there is none.
func (r Repo) prepare(ctx context.Context) error {
	locks, _ := fs.Glob(os.DirFS(r.cache()), "*.lock") // the pattern is valid
	for _, name := range locks {
		if err := os.RemoveAll(filepath.Join(r.cache(), name)); err != nil {
			return err
		}
	}
	refs := filepath.Join(r.cache(), "refs", "leather")
	if _, err := os.Stat(refs); errors.Is(err, fs.ErrNotExist) {
		if _, err := r.run(ctx, "", "init", "--quiet", "--bare", "--template="); err != nil {
			return err
		}
		return os.MkdirAll(refs, 0o700)
	}
	return filepath.WalkDir(refs, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".lock") {
			return os.Remove(path)
		}
		return err
	})
}

func (r Repo) resolve(ctx context.Context, name string) (string, error) {
	commit, err := r.run(ctx, "", "rev-parse", "--verify", "--end-of-options", name+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("the ref leads to no commit: %w", err)
	}
	return commit, nil
}
