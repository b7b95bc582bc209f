package importer

import (
	"context"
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
// The owner of each becomes its own file, which this process does not watch. So it
// keeps its state, and its workspace takes it back when it is served again.
func SetAside(ctx context.Context, st *store.Store, places []string) error {
	return st.TransferResources(ctx, api.OwnerDirectories, func(origin api.Origin) string {
		named := slices.Contains(places, origin.File) || slices.Contains(places, filepath.Dir(origin.File))
		if named || origin.SyncError == "" {
			return ""
		}
		return origin.File
	})
}
