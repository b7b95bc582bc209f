//go:build peers

package store_test

import (
	"testing"

	"leather/internal/pgtest"
	"leather/store"
)

func TestMain(m *testing.M) {
	defer pgtest.Close()
	engines["postgres"] = onPostgres
	m.Run()
}

func onPostgres(t testing.TB) store.Location {
	return store.Location{Dir: t.TempDir(), URL: pgtest.URL(t)}
}
