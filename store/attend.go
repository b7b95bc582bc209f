package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// attendedDir holds a locked file for each run that a command is carrying out.
const attendedDir = "attended"

// Attend says that this process carries out a run that has no item, until it
// calls leave or dies. Call it before the run is stored.
func (s *Store) Attend(run string) (leave func(), err error) { return s.engine.attend(s, run) }

// Reap cancels the runs whose command died, and so their children.
func (s *Store) Reap(ctx context.Context) error { return s.engine.reap(ctx, s) }

func (tx *txn) cancelAbandoned(run string) error {
	if err := tx.cancelRun(run, "its command was killed"); !errors.Is(err, ErrEnded) && !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

func (e *embedded) attend(_ *Store, run string) (leave func(), err error) {
	path := filepath.Join(e.dir, attendedDir, run)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	// Where files cannot be locked, Reap cannot lock them either, and leaves the run alone.
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_EX)
	return func() { _, _ = os.Remove(path), f.Close() }, nil
}

func (e *embedded) reap(ctx context.Context, s *Store) (err error) {
	dir := filepath.Join(e.dir, attendedDir)
	entries, _ := os.ReadDir(dir) // there is none before the first command
	for _, entry := range entries {
		err = errors.Join(err, s.reapFile(ctx, filepath.Join(dir, entry.Name())))
	}
	return err
}

func (s *Store) reapFile(ctx context.Context, path string) error {
	f, err := os.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.Close()
	if alive := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil; alive {
		return nil
	}
	if err := s.update(ctx, func(tx *txn) error { return tx.cancelAbandoned(filepath.Base(path)) }); err != nil {
		return err
	}
	return os.RemoveAll(path)
}

// attend notes the run under this process, whose lock its listening connection holds.
func (p *postgres) attend(s *Store, run string) (leave func(), err error) {
	ctx := context.Background()
	if err := s.update(ctx, func(tx *txn) error {
		return tx.exec(`INSERT INTO process_runs VALUES (?, ?, clock_timestamp())`, run, p.process)
	}); err != nil {
		return nil, err
	}
	// If this fails, Reap removes the note once the process has ended.
	return func() { _ = s.update(ctx, func(tx *txn) error { return tx.unattend(run) }) }, nil
}

func (tx *txn) unattend(run string) error {
	return tx.exec(`DELETE FROM process_runs WHERE run = ?`, run)
}

// returnGrace is how long living processes get to take their locks again after an outage.
const returnGrace = 10 * time.Second

func (p *postgres) reap(ctx context.Context, s *Store) error {
	if back := p.returned.Load(); back != nil && time.Since(*back) < returnGrace {
		return nil
	}
	runs, err := values[string](s.Read(ctx), `SELECT run FROM process_runs
		WHERE (since > pg_postmaster_start_time() OR extract(epoch FROM now() - pg_postmaster_start_time()) > ?)
		AND pg_try_advisory_xact_lock(process)`, returnGrace.Seconds())
	for _, run := range runs {
		err = errors.Join(err, s.update(ctx, func(tx *txn) error { return errors.Join(tx.cancelAbandoned(run), tx.unattend(run)) }))
	}
	return err
}

// serverRun begins the name under which a server attends.
const serverRun = "@server/"

// Serve tells other machines that this process works the queues, until it calls leave or dies.
func (s *Store) Serve() (leave func(), err error) {
	if !s.at.Shared() {
		return func() {}, nil
	}
	return s.Attend(serverRun + NewID("server"))
}

// Served reports whether a living process has called [Store.Serve] on this PostgreSQL database.
func (s *Store) Served(ctx context.Context) (served bool, err error) {
	if s.at.Shared() {
		err = s.Read(ctx).scan(`SELECT EXISTS (SELECT FROM process_runs JOIN pg_locks ON process = (classid::bigint << 32 | objid::bigint)
			WHERE starts_with(run, ?) AND locktype = 'advisory' AND objsubid = 1 AND mode = 'ShareLock')`, []any{serverRun}, &served)
	}
	return served, err
}
