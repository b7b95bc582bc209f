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
	"path"
	"path/filepath"
	"slices"
	"strings"

	"leather/store"
)

// Restored says what an archive held.
type Restored struct {
	Files int
	// Classic is set if it had no database.
	Classic bool
	// Skipped names the entries that have no place here.
	Skipped []string
}

// Restore lays an archive's files over dirs; its database replaces the one there, or the one at
// storeURL. Without force the state directory and that database must be empty. After an error all is as it was.
func Restore(ctx context.Context, dirs Dirs, storeURL string, archive io.Reader, force bool) (done Restored, err error) {
	entries, err := os.ReadDir(dirs.State)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return done, err
	}
	isState := func(e fs.DirEntry) bool { return e.Name() != lockName && !isScratchDir(e, restorePrefix) }
	if !force && slices.ContainsFunc(entries, isState) {
		return done, fmt.Errorf("%s is not empty; add --force to restore over it", dirs.State)
	}
	u := &unpacker{dirs: dirs, Restored: Restored{Classic: true}}
	unlock := func() {}
	defer func() {
		err = u.finish(err)
		unlock()
	}()
	if err := u.unpack(ctx, archive); err != nil {
		return done, fmt.Errorf("read the archive: %w", err)
	}
	if err := u.checkDatabase(ctx); err != nil {
		return done, err
	}
	if err := u.mkdir(dirs.State); err != nil {
		return done, err
	}
	release, err := store.Lock(dirs.State, "leather snapshot restore")
	if err != nil {
		return done, err
	}
	unlock = release
	u.Files = len(u.staged)
	if storeURL == "" || u.Classic {
		return u.Restored, u.commit()
	}
	return u.Restored, u.commitTo(ctx, store.Location{Dir: dirs.State, URL: storeURL}, force)
}

// commitTo copies the staged database into PostgreSQL, and leaves any SQLite one
// in the state directory alone. The copy comes last, as only the files can be put back.
func (u *unpacker) commitTo(ctx context.Context, at store.Location, force bool) error {
	u.evicted = nil
	u.staged = slices.DeleteFunc(u.staged, func(p place) bool { return p == place{at.Dir, store.FileName} })
	if err := u.commit(); err != nil {
		return err
	}
	from, err := store.Open(ctx, u.stagingOf(at.Dir))
	if err != nil {
		return err
	}
	defer from.Close()
	err = at.Restore(ctx, from, force)
	if errors.Is(err, store.ErrNotEmpty) {
		return fmt.Errorf("%w; add --force to restore over it", err)
	}
	return err
}

type unpacker struct {
	overlay
	Restored
	dirs Dirs
	used budget
}

func (u *unpacker) unpack(ctx context.Context, in io.Reader) error {
	zip, err := gzip.NewReader(in)
	if err != nil {
		return fmt.Errorf("it is not a tar.gz: %w", err)
	}
	for archive := tar.NewReader(zip); ctx.Err() == nil; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// Only reading to the end checks the checksum.
			_, err = io.Copy(io.Discard, io.LimitReader(zip, maxBytes))
			return err
		} else if err != nil {
			return err
		}
		if len(h.Name) > maxNameBytes {
			return fmt.Errorf("an entry's name is longer than the limit of %d bytes", maxNameBytes)
		}
		if err := u.entry(h, archive); err != nil {
			return fmt.Errorf("entry %q: %w", h.Name, err)
		}
	}
	return context.Cause(ctx)
}

func (u *unpacker) entry(h *tar.Header, content io.Reader) error {
	name := path.Clean(h.Name)
	if err := u.used.spend(h.Size); err != nil {
		return err
	}
	switch {
	case path.IsAbs(name) || slices.Contains(strings.Split(h.Name, "/"), ".."):
		return errors.New("it leads outside the archive")
	case h.Typeflag == tar.TypeDir || h.Typeflag == tar.TypeXGlobalHeader:
		return nil
	case h.Typeflag != tar.TypeReg:
		return errors.New("it is a link or a device, and only plain files are restored")
	case name == formatEntry:
		return checkFormat(content)
	case name == databaseEntry && h.Size == 0:
		return errors.New("the archive's database cannot be used: it is empty")
	case name == databaseEntry:
		u.Classic = false
		return u.stage(u.dirs.State, store.FileName, h.ModTime, content)
	}
	for _, t := range trees(u.dirs) {
		if rest, ok := strings.CutPrefix(name, t.prefix); ok && t.dir != "" && rest != lockName {
			return u.stage(t.dir, rest, h.ModTime, content)
		}
	}
	u.Skipped = append(u.Skipped, name)
	return nil
}

func checkFormat(content io.Reader) error {
	var number int
	if _, err := fmt.Fscan(io.LimitReader(content, 32), &number); err != nil {
		return fmt.Errorf("it holds no number: %w", err)
	}
	if number > format {
		return fmt.Errorf("the archive has format %d, newer than this leather's %d; upgrade leather", number, format)
	}
	return nil
}

// checkDatabase opens the staged database, which refuses one that is newer or
// unreadable, and has the log of the old one removed with it.
func (u *unpacker) checkDatabase(ctx context.Context) error {
	if u.Classic {
		return nil
	}
	st, err := store.Open(ctx, u.stagingOf(u.dirs.State))
	if err != nil {
		return fmt.Errorf("the archive's database cannot be used: %w", errors.Unwrap(err))
	}
	u.evict(u.dirs.State, store.FileName+"-wal", store.FileName+"-shm")
	return st.Close()
}

func (u *unpacker) stagingOf(dir string) string { return filepath.Join(u.scratch[dir].path, newFiles) }
