// Package importer imports what classic leather left on disk into the store:
// waiting items, dead letters, hides and artifacts.
//
// It only reads those files. Each record is noted as seen in the transaction that
// stores it, so neither a crash nor two processes at once can import it twice.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"leather/store"
)

// Dirs are where classic leather keeps its state. Hides and Artifacts are empty without a tannery.
type Dirs struct{ State, Hides, Artifacts string }

// Queues returns the directory of the queue files.
func (d Dirs) Queues() string { return filepath.Join(d.State, "queues") }

// Create makes the directories of a tannery, as scripts list them even while they are empty.
func (d Dirs) Create() (err error) {
	for _, dir := range []string{d.Queues(), d.Hides, d.Artifacts} {
		if dir != "" {
			mkdirErr := os.MkdirAll(dir, 0o700)
			err = errors.Join(err, mkdirErr)
		}
	}
	return err
}

// HoldAny reports whether there may be anything to import. It does not open the store.
func (d Dirs) HoldAny() bool {
	for _, dir := range []string{d.Queues(), d.Hides, d.Artifacts} {
		file, err := os.Open(dir)
		if err != nil {
			continue
		}
		names, _ := file.Readdirnames(1)
		_ = file.Close() // it was only read
		if len(names) > 0 {
			return true
		}
	}
	return false
}

// Summary says what one import did.
type Summary struct {
	Items, Hides, Artifacts int
	// Skipped names each file or line that could not be read, with the cause.
	Skipped []string
}

type importer struct {
	store *store.Store
	again bool
	Summary
}

// Import stores what has not been imported yet. The directories of hides and
// artifacts are read once, unless again is set because files have been added.
func Import(ctx context.Context, st *store.Store, dirs Dirs, again bool) (Summary, error) {
	im := &importer{store: st, again: again}
	if err := im.all(ctx, dirs); err != nil {
		return im.Summary, fmt.Errorf("import the state of classic leather: %w", err)
	}
	return im.Summary, nil
}

// all imports the hides before the items, as a running server takes an item at once.
func (im *importer) all(ctx context.Context, dirs Dirs) error {
	if err := im.records(ctx, hideFiles, dirs.Hides, &im.Hides); err != nil {
		return err
	}
	if err := im.records(ctx, artifactFiles, dirs.Artifacts, &im.Artifacts); err != nil {
		return err
	}
	return im.queues(ctx, dirs.Queues())
}

func (im *importer) skip(place string, cause error) {
	im.Skipped = append(im.Skipped, fmt.Sprintf("%s: %v", place, cause))
}

// find lists the files under dir whose names match pattern. A missing directory holds none.
func (im *importer) find(dir, pattern string) (names []string) {
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			im.skip(filepath.Join(dir, name), err)
		} else if err == nil && !entry.IsDir() {
			if match, _ := filepath.Match(pattern, entry.Name()); match {
				names = append(names, name)
			}
		}
		return nil
	})
	return names
}
