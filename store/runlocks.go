package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// runLocksDir holds a locked file for each run that a command is carrying out.
const runLocksDir = "attended"

// LockRun records that this process carries out a run that has no item, until it
// calls unlock or dies. Call it before the run is stored.
func (s *Store) LockRun(run string) (unlock func(), err error) { return s.engine.lockRun(s, run) }

// Reap cancels the runs whose command has died, and their children.
func (s *Store) Reap(ctx context.Context) error { return s.engine.reap(ctx, s) }

func (tx *txn) cancelAbandoned(run string) error {
	err := tx.cancelRun(run, "its command was killed")
	if errors.Is(err, ErrEnded) || errors.Is(err, ErrNotFound) {
		return nil
	}
	return err
}

func (e *embedded) lockRun(_ *Store, run string) (unlock func(), err error) {
	path := filepath.Join(e.dir, runLocksDir, run)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	// Where files cannot be locked, Reap cannot lock them either, and leaves the run alone.
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_EX)
	return func() {
		_ = os.Remove(path)
		_ = f.Close()
	}, nil
}

func (e *embedded) reap(ctx context.Context, s *Store) error {
	dir := filepath.Join(e.dir, runLocksDir)
	entries, _ := os.ReadDir(dir) // The directory does not exist before the first command.
	var errs []error
	for _, entry := range entries {
		err := s.reapFile(ctx, filepath.Join(dir, entry.Name()))
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (s *Store) reapFile(ctx context.Context, path string) error {
	f, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer f.Close()
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil // The command still holds its lock.
	}
	if err := s.update(ctx, func(tx *txn) error { return tx.cancelAbandoned(filepath.Base(path)) }); err != nil {
		return err
	}
	return os.RemoveAll(path)
}

// lockRun records the run under this process, which is alive while its listening connection holds its advisory lock.
func (p *postgres) lockRun(s *Store, run string) (unlock func(), err error) {
	ctx := context.Background()
	if err := s.update(ctx, func(tx *txn) error {
		return tx.exec(`INSERT INTO process_runs VALUES (?, ?, clock_timestamp())`, run, p.process)
	}); err != nil {
		return nil, err
	}
	// If this fails, Reap removes the row once the process has ended.
	return func() { _ = s.update(ctx, func(tx *txn) error { return tx.unlockRun(run) }) }, nil
}

func (tx *txn) unlockRun(run string) error {
	return tx.exec(`DELETE FROM process_runs WHERE run = ?`, run)
}

// relockGrace is how long living processes get to take their locks again after an outage.
const relockGrace = 10 * time.Second

func (p *postgres) reap(ctx context.Context, s *Store) error {
	reconnected := p.reconnectedAt.Load()
	if reconnected != nil && time.Since(*reconnected) < relockGrace {
		return nil
	}
	runs, err := values[string](s.Read(ctx), `SELECT run FROM process_runs
		WHERE (since > pg_postmaster_start_time() OR extract(epoch FROM now() - pg_postmaster_start_time()) > ?)
		AND pg_try_advisory_xact_lock(process)`, relockGrace.Seconds())
	if err != nil {
		return err
	}
	var errs []error
	for _, run := range runs {
		err := s.update(ctx, func(tx *txn) error {
			if err := tx.cancelAbandoned(run); err != nil {
				return err
			}
			return tx.unlockRun(run)
		})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// serverRun begins the name of the run lock that a server holds while it runs.
const serverRun = "@server/"

// RegisterServer tells other machines that this process works the queues, until it calls unlock or dies.
func (s *Store) RegisterServer() (unlock func(), err error) {
	if !s.at.Shared() {
		return func() {}, nil
	}
	return s.LockRun(serverRun + NewID("server"))
}

// HasServer reports whether a living process has called [Store.RegisterServer] on this PostgreSQL database.
func (s *Store) HasServer(ctx context.Context) (found bool, err error) {
	if !s.at.Shared() {
		return false, nil
	}
	const query = `SELECT EXISTS (SELECT FROM process_runs JOIN pg_locks ON process = (classid::bigint << 32 | objid::bigint)
		WHERE starts_with(run, ?) AND locktype = 'advisory' AND objsubid = 1 AND mode = 'ShareLock')`
	err = s.Read(ctx).scan(query, []any{serverRun}, &found)
	return found, err
}
