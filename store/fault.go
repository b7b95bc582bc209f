package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sys/unix"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// The reasons of a [Fault].
const (
	ReasonFull    = "DiskFull"
	ReasonRemoved = "StoreRemoved"
	ReasonDamaged = "StoreDamaged"
)

// Fault is what keeps a store from taking writes until a person acts. To a caller it is an [ErrUnavailable].
type Fault struct {
	// Reason is a stable word. Message says what is wrong and what to do, and names no path, so anyone may read it.
	Reason, Message string
}

// Error implements error.
func (f *Fault) Error() string { return f.Message }

// Unwrap returns [ErrUnavailable].
func (f *Fault) Unwrap() error { return ErrUnavailable }

const (
	restoreCommand = "stop the server and run leather snapshot restore --force --input FILE"
	howToRestore   = restoreCommand + ", or move " + FileName + " away to start with an empty store"
)

var (
	errDiskFull = &Fault{ReasonFull, "the store's disk is full; free some room, and work resumes by itself"}
	errRemoved  = &Fault{ReasonRemoved, "the state directory or its database was removed or replaced while in use; " +
		"move it back, or " + restoreCommand}
)

func damaged(how string) *Fault {
	return &Fault{ReasonDamaged, fmt.Sprintf("%s is damaged (%s); %s", FileName, how, howToRestore)}
}

// Fault returns what is known to be wrong with the store, or nil. It reads nothing
// of the database: damage is known once a query or [Store.Verify] has met it.
func (s *Store) Fault() *Fault {
	if fault := s.engine.fault(); fault != nil {
		return fault
	}
	refused := s.refused.Load()
	if refused == nil {
		return nil
	}
	if time.Since(*refused) < fullFor || !s.HasRoom() {
		return errDiskFull
	}
	s.refused.CompareAndSwap(refused, nil)
	return nil
}

const (
	// fullFor is how long the disk counts as full after a failed write.
	// It is longer than anything waits before it repeats a refused write.
	fullFor = 3 * time.Second
	// minFreeBytes is what a few small commits take.
	minFreeBytes = 128 << 10
)

// HasRoom tries whether the database could grow, with a file that it removes again. That finds
// a spent quota too, which the disk's free space does not show. PostgreSQL is taken to have room.
func (s *Store) HasRoom() bool {
	if s.at.Shared() {
		return true
	}
	probe, err := os.CreateTemp(s.at.Dir, ".room")
	if err != nil {
		return !IsFull(err)
	}
	defer probe.Close()
	_ = os.Remove(probe.Name()) // It is empty, so no harm is done if it stays.
	var end int64
	if log, err := os.Stat(filepath.Join(s.at.Dir, logName)); err == nil {
		end = log.Size() // A limit on the size of files must stop the probe where it stops the log.
	}
	_, err = probe.WriteAt(make([]byte, minFreeBytes), end)
	return !IsFull(err)
}

// IsFull reports whether a write failed for want of room. Nothing of it is
// stored, and the same write can succeed later.
func IsFull(err error) bool {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code == codeDiskFull
	}
	switch sqliteCode(err) {
	case sqlitelib.SQLITE_FULL, sqlitelib.SQLITE_IOERR_WRITE, sqlitelib.SQLITE_IOERR_SHMSIZE:
		return true
	}
	return errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || errors.Is(err, unix.EFBIG)
}

// sqliteCode returns SQLite's extended result code, or 0 for any other error.
func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code()
	}
	return 0
}

// isCorrupt reports whether SQLite found the file not to be what it had written.
func isCorrupt(err error) bool {
	primary := sqliteCode(err) & 0xff
	return primary == sqlitelib.SQLITE_CORRUPT || primary == sqlitelib.SQLITE_NOTADB
}

// explain says why a state directory cannot be used, where the error itself does not.
func explain(dir string, err error) error {
	if _, known := errors.AsType[*Fault](err); known {
		return err
	}
	if isCorrupt(err) {
		return damaged(err.Error())
	}
	if IsFull(err) {
		return fmt.Errorf("the disk is full; free some room and try again: %w", err)
	}
	if denied := checkWritable(dir); denied != nil {
		return denied
	}
	return err
}

// checkWritable fails if this user may not write the directory or the database in it.
func checkWritable(dir string) error {
	for _, name := range []string{".", FileName, logName, indexName} {
		path := filepath.Join(dir, name)
		err := unix.Faccessat(unix.AT_FDCWD, path, unix.W_OK, unix.AT_EACCESS)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EROFS) {
			return fmt.Errorf("%s cannot be written (%w), which even reading the store needs; "+
				"make it writable, run as its owner, or choose another --state-dir", path, err)
		}
	}
	return nil
}

// fault looks at the files and the disk, and writes nothing.
func (e *embedded) fault() *Fault {
	if fault := e.checkFiles(); fault != nil {
		return fault
	}
	var disk unix.Statfs_t
	reportsFreeSpace := unix.Statfs(e.dir, &disk) == nil && disk.Blocks > 0
	if !reportsFreeSpace {
		return nil
	}
	free := disk.Bavail
	if os.Geteuid() == 0 {
		free = disk.Bfree
	}
	if free*uint64(disk.Bsize) < minFreeBytes {
		return errDiskFull
	}
	return nil
}

// checkFiles returns why a write would be lost. SQLite goes on writing to files that have been removed.
func (e *embedded) checkFiles() *Fault {
	for name, opened := range e.files {
		now, err := os.Stat(filepath.Join(e.dir, name))
		switch {
		case errors.Is(err, fs.ErrNotExist), err == nil && !os.SameFile(opened, now):
			return errRemoved
		case err == nil && name == FileName && now.Size() == 0:
			e.damage.CompareAndSwap(nil, damaged("it has been emptied"))
		}
	}
	return e.damage.Load()
}

func (*postgres) fault() *Fault { return nil }
