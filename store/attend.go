package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// attendedDir holds a locked file for each run that a command is carrying out.
const attendedDir = "attended"

// Attend says that this process carries out a run that has no item, until it
// calls leave or dies. Call it before the run is stored.
func (s *Store) Attend(run string) (leave func(), err error) {
	path := filepath.Join(s.Dir(), attendedDir, run)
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

// Reap cancels the runs whose command died, and so their children.
func (s *Store) Reap(ctx context.Context) (err error) {
	dir := filepath.Join(s.Dir(), attendedDir)
	entries, _ := os.ReadDir(dir) // there is none before the first command
	for _, entry := range entries {
		err = errors.Join(err, s.reap(ctx, filepath.Join(dir, entry.Name())))
	}
	return err
}

func (s *Store) reap(ctx context.Context, path string) error {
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
	err = s.Update(ctx, func(tx *Tx) error { return tx.CancelRun(filepath.Base(path), "its command was killed") })
	if err != nil && !errors.Is(err, ErrEnded) && !errors.Is(err, ErrNotFound) {
		return err
	}
	return os.RemoveAll(path)
}
