package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"leather/internal/serve/wire"
	"leather/store"
)

// openStore opens the state directory without its lock, until the command ends. Where no
// store can be made, as with a read-only home directory, a temporary one stands in.
func (e *env) openStore(ctx context.Context) (*store.Store, error) {
	if err := importClassicState(ctx, e.streams, e.settings, existing, false); err != nil {
		e.warn(err.Error())
	}
	if e.settings.Store == "" {
		if other := wire.ServedElsewhere(ctx, e.settings.StateDir); other != "" {
			e.warn(fmt.Sprintf("the server here keeps its state in %s, which this command does not see; give that with --store or LEATHER_STORE", other))
		}
	}
	st, err := e.settings.Location().Open(ctx)
	if err == nil {
		e.closers = append(e.closers, st)
		return st, nil
	}
	if e.hasStore() {
		return nil, err
	}
	e.warn(fmt.Sprintf("nothing is recorded, as no store can be made in %s: %v", e.settings.StateDir, err))
	return e.temporaryStore(ctx)
}

func (e *env) hasStore() bool {
	_, err := os.Stat(filepath.Join(e.settings.StateDir, store.FileName))
	return err == nil || e.settings.Store != ""
}

// temporaryStore returns a store that is removed when the command ends.
func (e *env) temporaryStore(ctx context.Context) (*store.Store, error) {
	dir, err := os.MkdirTemp("", "leather")
	if err != nil {
		return nil, err
	}
	st, err := store.Open(ctx, dir)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	e.closers = append(e.closers, closerFunc(func() error { return errors.Join(st.Close(), os.RemoveAll(dir)) }))
	return st, nil
}
