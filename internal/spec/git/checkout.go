package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// indexOf names the file in which git lists what it wrote to a tree. It appears once the tree is whole.
func indexOf(tree string) string { return tree + ".index" }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// write makes a tree hold a commit's files, but for the symlinks that escape. Those that no commit brought stay.
func (r Repo) write(ctx context.Context, tree, commit string) error {
	files, err := r.withoutEscapes(ctx, commit)
	if err != nil {
		return err
	}
	if err := r.setAside(ctx, tree, files); err != nil {
		return err
	}
	return r.unpack(ctx, tree, files)
}

func (r Repo) unpack(ctx context.Context, tree, commit string) error {
	if !commitID.MatchString(commit) {
		return fmt.Errorf("%q is no commit's id", commit)
	}
	if err := os.MkdirAll(tree, 0o700); err != nil {
		return err
	}
	// Nobody else writes this tree now, so a lock is that of a killed git.
	if err := os.RemoveAll(indexOf(tree) + ".lock"); err != nil {
		return err
	}
	_, err := r.run(ctx, tree, "read-tree", "--reset", "-u", commit)
	return err
}

// treeIn returns a tree that is named after the Source, as the skills in it take their label from that name.
func (r Repo) treeIn(dir string) string { return filepath.Join(dir, filepath.Base(r.dir)) }

// Work returns the directory that [Repo.Checkout] fills.
func (r Repo) Work() string { return filepath.Join(r.dir, "work") }

// Checkout makes the work directory hold a commit, and keeps that commit in the cache whatever the remote forgets.
func (r Repo) Checkout(ctx context.Context, commit string) error {
	unlock, err := r.lock(ctx, "trees")
	if err != nil {
		return err
	}
	defer unlock()
	if err := r.write(ctx, r.Work(), commit); err != nil {
		return err
	}
	keep := "refs/applied/" + commit
	if err := os.RemoveAll(filepath.Join(r.cache(), keep+".lock")); err != nil {
		return err
	}
	_, err = r.run(ctx, "", "update-ref", keep, commit)
	return err
}

// Pin checks a commit out on its own, if dir lies in a Source's work directory. It returns a function that
// leads a path in that work directory to its place in the commit, and leaves any other path as it is.
func Pin(ctx context.Context, stateDir, dir, commit string) (move func(path string) string, err error) {
	rest, inside := strings.CutPrefix(dir, home(stateDir)+"/")
	if !inside {
		return func(path string) string { return path }, nil
	}
	name, _, _ := strings.Cut(rest, "/")
	r := Repo{dir: filepath.Join(home(stateDir), name)}
	unlock, err := r.lock(ctx, "trees")
	if err != nil {
		return nil, err
	}
	defer unlock()
	tree := r.treeOf(commit)
	if err := r.pin(ctx, commit); err != nil {
		return nil, err
	}
	return func(path string) string {
		if rel, err := filepath.Rel(r.Work(), path); err == nil && filepath.IsLocal(rel) {
			return filepath.Join(tree, rel)
		}
		return path
	}, nil
}

func (r Repo) treeOf(commit string) string { return r.treeIn(filepath.Join(r.dir, "commits", commit)) }

// pinned returns the trees that [Pin] has checked out.
func (r Repo) pinned() (trees []string) {
	commits, _ := os.ReadDir(filepath.Join(r.dir, "commits")) // there is none before the first run
	for _, commit := range commits {
		if tree := r.treeOf(commit.Name()); exists(indexOf(tree)) {
			trees = append(trees, tree)
		}
	}
	return trees
}

// pin makes a commit's tree if there is none, with the files that runs have added to the others.
func (r Repo) pin(ctx context.Context, commit string) error {
	tree, others := r.treeOf(commit), r.pinned()
	if slices.Contains(others, tree) {
		return nil
	}
	err := r.write(ctx, tree, commit)
	for _, other := range others {
		if err == nil {
			_, err = r.linkAdded(ctx, other, tree)
		}
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(indexOf(tree)))
	}
	return nil
}

// Sweep removes what [Pin] checked out, but for the applied commit and those that needed returns. The files that runs
// added there pass to the applied commit. Those that cannot, and those that runs changed, stay in the directories left.
// It asks while no Pin can pass, so a commit that is needed before it is pinned is never removed under its run.
func (r Repo) Sweep(ctx context.Context, applied string, needed func() ([]string, error)) (left []string, err error) {
	unlock, err := r.lock(ctx, "trees")
	if err != nil {
		return nil, err
	}
	defer unlock()
	keep, err := needed()
	if err != nil || applied == "" {
		return nil, err
	}
	for _, tree := range r.pinned() {
		if commit := filepath.Base(filepath.Dir(tree)); commit == applied || slices.Contains(keep, commit) {
			continue
		}
		if err := r.pin(ctx, applied); err != nil {
			return left, err
		}
		shared, failed := r.linkAdded(ctx, tree, r.treeOf(applied))
		if failed == nil {
			failed = r.clear(ctx, tree, shared...)
		}
		err = errors.Join(err, failed)
		if failed == nil && exists(tree) {
			left = append(left, tree)
		}
	}
	return left, errors.Join(err, r.removeScratch(time.Hour))
}

// removeScratch removes what an [Repo.Inspect] that was killed has left.
func (r Repo) removeScratch(age time.Duration) error {
	entries, err := os.ReadDir(r.dir)
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && strings.HasPrefix(entry.Name(), "scratch") && time.Since(info.ModTime()) > age {
			err = errors.Join(err, os.RemoveAll(filepath.Join(r.dir, entry.Name())))
		}
	}
	return err
}
