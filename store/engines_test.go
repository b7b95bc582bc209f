package store_test

import (
	"testing"

	"leather/store"
)

// engines give an empty store's location. The build tag peers adds PostgreSQL.
var engines = map[string]func(testing.TB) store.Location{
	"sqlite": func(t testing.TB) store.Location { return store.Location{Dir: t.TempDir()} },
}

func onEachEngine(t *testing.T, test func(*testing.T, store.Location)) {
	t.Helper()
	for name, locate := range engines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, locate(t))
		})
	}
}
