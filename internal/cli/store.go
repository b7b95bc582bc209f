package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"leather/internal/cli/output"
	"leather/internal/serve/wire"
	"leather/internal/spec/config"
	"leather/store"
)

// storeOpener opens the store for a command that runs agents beside any server.
type storeOpener struct {
	streams  *output.Streams
	settings *config.Settings
	closers  *closerList
}

// open opens the state directory without its lock, until the command ends. Where no
// store can be made, as with a read-only home directory, a temporary one stands in.
func (o storeOpener) open(ctx context.Context) (*store.Store, error) {
	if err := importClassicState(ctx, o.streams, o.settings, existing, false); err != nil {
		o.streams.Warn(err.Error())
	}
	if o.settings.Store == "" {
		if other := wire.ServedElsewhere(ctx, o.settings.StateDir); other != "" {
			o.streams.Warnf("the server here keeps its state in %s, which this command does not see; "+
				"give that with --store or LEATHER_STORE", other)
		}
	}
	st, err := o.settings.Location().Open(ctx)
	if err == nil {
		o.closers.add(st)
		return st, nil
	}
	if hasStore(o.settings) {
		return nil, err
	}
	o.streams.Warnf("nothing is recorded, as no store can be made in %s: %v", o.settings.StateDir, err)
	return temporaryStore(ctx, o.closers)
}

func hasStore(settings *config.Settings) bool {
	_, err := os.Stat(filepath.Join(settings.StateDir, store.FileName))
	return err == nil || settings.Store != ""
}

// temporaryStore returns a store that is removed when the command ends.
func temporaryStore(ctx context.Context, closers *closerList) (*store.Store, error) {
	dir, err := os.MkdirTemp("", "leather")
	if err != nil {
		return nil, err
	}
	st, err := store.Open(ctx, dir)
	if err != nil {
		removeErr := os.RemoveAll(dir)
		return nil, errors.Join(err, removeErr)
	}
	closers.add(st)
	closers.add(closerFunc(func() error { return os.RemoveAll(dir) }))
	return st, nil
}
