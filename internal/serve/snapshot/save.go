// Package snapshot saves a state directory as a tar.gz and restores it. The
// layout is that of classic leather's archives, with the database and a format
// number added, so one reader takes both.
package snapshot

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"leather/internal/base/progress"
	"leather/internal/serve/wire"
	"leather/store"
)

const (
	// format rises when an older leather would restore an archive wrongly. Classic's archives state none.
	format        = 1
	formatEntry   = "format"
	databaseEntry = "state/" + store.FileName
	lockName      = "leather.lock"

	maxNameBytes       = 4096
	maxEntries         = 2_000_000
	maxBytes     int64 = 32 << 30
)

// Dirs are the directories that an archive holds. Hides and Artifacts are empty without a tannery.
type Dirs struct{ State, Hides, Artifacts string }

// tree is a directory that an archive holds under prefix. dir is empty if it is not configured.
type tree struct{ prefix, dir string }

func trees(dirs Dirs) []tree {
	return []tree{
		{"state/queues/", filepath.Join(dirs.State, "queues")},
		{"state/runs/", filepath.Join(dirs.State, "runs")},
		{"state/cache/", filepath.Join(dirs.State, "cache")},
		{"tannery/hides/", dirs.Hides},
		{"tannery/artifacts/", dirs.Artifacts},
	}
}

// budget holds an archive to the limits, in both directions: what is saved can be restored.
type budget struct{ entries, bytes int64 }

func (b *budget) spend(size int64) error {
	if size > maxBytes-b.bytes {
		return fmt.Errorf("the content is larger than the limit of %d GiB", maxBytes>>30)
	}
	b.entries++
	b.bytes += size
	if b.entries > maxEntries {
		return fmt.Errorf("there are more entries than the limit of %d", maxEntries)
	}
	return nil
}

type file struct{ entry, path string }

// Save writes an archive to output, which appears only once it is whole, and
// counts its files. A server may be running: the database is copied as of one moment.
// storeURL names a PostgreSQL database, or is empty; the archive is the same for both engines.
func Save(ctx context.Context, dirs Dirs, storeURL, output string, report progress.Report) (saved int, err error) {
	if other := wire.ServedElsewhere(ctx, dirs.State); storeURL == "" && other != "" {
		return 0, fmt.Errorf("the server in %s keeps its state in %s; give that with --store or LEATHER_STORE", dirs.State, other)
	}
	// Listing comes first, so that each artifact file has its record in the copy.
	report(progress.Status{What: "Listing the files"})
	files, err := list(dirs)
	if err != nil {
		return 0, err
	}
	sweep(filepath.Dir(output), savePrefix)
	scratch, err := newScratchDir(filepath.Dir(output), savePrefix)
	if err != nil {
		return 0, fmt.Errorf("write %s: %w", output, err)
	}
	defer scratch.remove()
	if at := (store.Location{Dir: dirs.State, URL: storeURL}); at.Exists() {
		backup := file{databaseEntry, filepath.Join(scratch.path, store.FileName)}
		if err := copyDatabase(ctx, at, backup.path, report); err != nil {
			return 0, err
		}
		files = append([]file{backup}, files...)
	}
	out, err := os.OpenFile(filepath.Join(scratch.path, "archive"), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer out.Close()
	saved, err = pack(ctx, out, files, report)
	if err != nil {
		return 0, err
	}
	if err := out.Sync(); err != nil {
		return 0, err
	}
	return saved, os.Rename(out.Name(), output)
}

// copyDatabase refuses a damaged one, whose archive could take the place of the last good one.
func copyDatabase(ctx context.Context, at store.Location, path string, report progress.Report) error {
	st, err := at.Open(ctx)
	if err != nil {
		return err
	}
	defer st.Close()
	report(progress.Status{What: "Checking the store"})
	if err := st.Verify(ctx); err != nil {
		return fmt.Errorf("check the store in %s: %w", at, err)
	}
	report(progress.Status{What: "Copying the store"})
	return st.Backup(ctx, path)
}

func list(dirs Dirs) (files []file, err error) {
	for _, t := range trees(dirs) {
		if t.dir == "" {
			continue
		}
		err := fs.WalkDir(os.DirFS(t.dir), ".", func(name string, entry fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			if err == nil && isScratchDir(entry, restorePrefix) {
				return fs.SkipDir
			}
			if err == nil && entry.Type().IsRegular() && name != lockName && !strings.HasPrefix(name, ".artifact_") {
				files = append(files, file{t.prefix + name, filepath.Join(t.dir, name)})
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", t.dir, err)
		}
	}
	return files, nil
}

func pack(ctx context.Context, out io.Writer, files []file, report progress.Report) (packed int, err error) {
	meter := &progress.Meter{Report: report, What: "Packing", Total: sizeOf(files)}
	zip := gzip.NewWriter(out)
	archive := tar.NewWriter(zip)
	number := fmt.Appendln(nil, format)
	if err := archive.WriteHeader(&tar.Header{Name: formatEntry, Mode: 0o600, Size: int64(len(number))}); err != nil {
		return 0, err
	}
	if _, err := archive.Write(number); err != nil {
		return 0, err
	}
	used := budget{1, int64(len(number))}
	for _, f := range files {
		if err := context.Cause(ctx); err != nil {
			return 0, fmt.Errorf("save %s: %w", f.path, err)
		}
		switch err := add(archive, f, &used, meter); {
		case err == nil:
			packed++
		case !errors.Is(err, fs.ErrNotExist): // a server may have rotated it away
			return 0, fmt.Errorf("save %s: %w", f.path, err)
		}
	}
	if err := archive.Close(); err != nil {
		return 0, err
	}
	return packed, zip.Close()
}

func sizeOf(files []file) (size int64) {
	for _, f := range files {
		if info, err := os.Stat(f.path); err == nil {
			size += info.Size()
		}
	}
	return size
}

// add leaves out what is appended to the file meanwhile.
func add(archive *tar.Writer, f file, used *budget, meter io.Writer) error {
	in, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	if err := used.spend(info.Size()); err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: f.entry, Mode: 0o600, Size: info.Size(), ModTime: info.ModTime()}); err != nil {
		return err
	}
	_, err = io.CopyN(archive, io.TeeReader(in, meter), info.Size())
	return err
}
