package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// indexOf names the file in which git lists what it wrote to a tree. It appears once the tree is whole.
func indexOf(tree string) string { return tree + ".index" }

// write makes a tree hold a commit's files. Those that no commit brought stay.
func (r Repo) write(ctx context.Context, tree, commit string) error {
	if !commitID.MatchString(commit) {
		return fmt.Errorf("%q is no commit's id", commit)
	}
	// Nobody else writes this tree now, so a lock is that of a killed git.
	if err := errors.Join(os.MkdirAll(tree, 0o700), os.RemoveAll(indexOf(tree)+".lock")); err != nil {
		return err
	}
	_, err := r.run(ctx, tree, "read-tree", "--reset", "-u", commit)
	return err
}

// below returns a tree that is named after the Source, as the skills in it take their label from that name.
func (r Repo) below(dir string) string { return filepath.Join(dir, filepath.Base(r.dir)) }

// Inspect calls look with a directory that holds a commit's files and nothing else, and then removes it.
// It refuses a commit with a symlink that leads out of the repository.
func (r Repo) Inspect(ctx context.Context, commit string, look func(dir string)) error {
	scratch, err := os.MkdirTemp(r.dir, "scratch")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	tree := r.below(scratch)
	if err := r.write(ctx, tree, commit); err != nil {
		return err
	}
	if err := checkLinks(tree); err != nil {
		return err
	}
	look(tree)
	return nil
}

// ErrEscapes is the fault of a symlink.
var ErrEscapes = errors.New("is a symlink that is absolute, loops or leads out of the repository; remove it, or commit the file itself")

func checkLinks(tree string) error {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		target, err := root.Readlink(name)
		if err != nil {
			return err
		}
		_, err = root.Stat(name)
		// A link to nothing can lead somewhere later, so it may climb only at its start, where the way is known.
		if errors.Is(err, fs.ErrNotExist) && !slices.Contains(strings.Split(strings.TrimLeft(target, "./"), "/"), "..") {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, ErrEscapes)
		}
		return nil
	})
}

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
	r := Repo{filepath.Join(home(stateDir), name)}
	unlock, err := r.lock(ctx, "trees")
	if err != nil {
		return nil, err
	}
	defer unlock()
	tree := r.below(filepath.Join(r.dir, "commits", commit))
	if _, err := os.Stat(indexOf(tree)); err != nil {
		if err := r.write(ctx, tree, commit); err != nil {
			return nil, err
		}
	}
	return func(path string) string {
		if rel, err := filepath.Rel(r.Work(), path); err == nil && filepath.IsLocal(rel) {
			return filepath.Join(tree, rel)
		}
		return path
	}, nil
}

// Sweep removes what [Pin] checked out, but for the commits that needed returns. Files that a run wrote there stay.
// It asks while no Pin can pass, so a commit that is needed before it is pinned is never removed under its run.
func (r Repo) Sweep(ctx context.Context, needed func() ([]string, error)) error {
	unlock, err := r.lock(ctx, "trees")
	if err != nil {
		return err
	}
	defer unlock()
	keep, err := needed()
	if err != nil {
		return err
	}
	commits, _ := os.ReadDir(filepath.Join(r.dir, "commits")) // there is none before the first run
	for _, commit := range commits {
		tree := r.below(filepath.Join(r.dir, "commits", commit.Name()))
		if _, gone := os.Stat(indexOf(tree)); gone == nil && !slices.Contains(keep, commit.Name()) {
			err = errors.Join(err, r.clear(ctx, tree))
		}
	}
	entries, _ := os.ReadDir(r.dir)
	for _, entry := range entries {
		if info, gone := entry.Info(); gone == nil && strings.HasPrefix(entry.Name(), "scratch") && time.Since(info.ModTime()) > time.Hour {
			err = errors.Join(err, os.RemoveAll(filepath.Join(r.dir, entry.Name())))
		}
	}
	return err
}

// clear removes the files of a tree that are as git wrote them, and the directories that this leaves empty.
func (r Repo) clear(ctx context.Context, tree string) error {
	if err := os.MkdirAll(tree, 0o700); err != nil {
		return err
	}
	listed, err := r.run(ctx, tree, "ls-files", "-z", "-t", "--cached", "--modified")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := os.Remove(indexOf(tree)); err != nil {
		return err
	}
	// Each file is listed with the tag H, and then, if it has changed, with C.
	untouched := map[string]bool{}
	for entry := range strings.SplitSeq(listed, "\x00") {
		tag, name, _ := strings.Cut(entry, " ")
		untouched[name] = tag == "H"
	}
	for name, remove := range untouched {
		for remove && name != "." && root.Remove(name) == nil {
			name = filepath.Dir(name)
		}
	}
	_, _ = os.Remove(tree), os.Remove(filepath.Dir(tree)) // unless something is left
	return nil
}
