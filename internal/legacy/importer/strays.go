package importer

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"leather/api"
	"leather/store"
)

// SetAside stops what another classic workspace left in the store, as many may
// share one state directory. A sync prunes those resources, but not while the
// present workspace is empty or has a broken file. places are the files and
// directories that it names.
//
// Each stray passes to its own file, which this process does not watch. So it
// keeps its state, and its workspace takes it back when it is served again.
func SetAside(ctx context.Context, st *store.Store, places []string) error {
	return st.Update(ctx, func(tx *store.Tx) error {
		owned, err := tx.Owned(api.OwnerClassic)
		for _, obj := range owned {
			origin := &obj.Head().Origin
			named := slices.Contains(places, origin.File) || slices.Contains(places, filepath.Dir(origin.File))
			if origin.SyncError != "" && !named {
				origin.Owner, origin.SyncError = origin.File, ""
				err = errors.Join(err, tx.PutResource(obj))
			}
		}
		return err
	})
}
