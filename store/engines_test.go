package store

import (
	"testing"
)

// engines give an empty store's location. The build tag peers adds PostgreSQL.
var engines = map[string]func(testing.TB) Location{
	"sqlite": func(t testing.TB) Location { return Location{Dir: t.TempDir()} },
}

func onEachEngine(t *testing.T, test func(*testing.T, Location)) {
	t.Helper()
	for name, locate := range engines {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, locate(t))
		})
	}
}
