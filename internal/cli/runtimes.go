package cli

import (
	"context"
	"log/slog"
	"slices"

	"leather/api"
	"leather/internal/app"
	"leather/internal/base/secret"
	"leather/internal/spec/config"
	"leather/store"
)

// runtimeFactory makes runtimes for commands that record no run.
type runtimeFactory struct {
	settings *config.Settings
	secrets  *secret.Resolver
	closers  *closerList
	stores   storeOpener
}

// quiet returns a runtime that records and logs nothing. It is closed when the command ends.
func (f runtimeFactory) quiet(catalog api.Set, st *store.Store) (*app.Runtime, error) {
	runner, err := app.New(app.Options{
		Catalog: catalog, Settings: f.settings, Secrets: f.secrets, Log: slog.New(slog.DiscardHandler), Store: st,
	})
	if err != nil {
		return nil, err
	}
	f.closers.add(runner)
	return runner, nil
}

// forEvals returns a quiet runtime for evals and replays. It has the store only if there are daily tokens to count against.
func (f runtimeFactory) forEvals(ctx context.Context, catalog api.Set) (*app.Runtime, error) {
	if !limitsDailyTokens(catalog) {
		return f.quiet(catalog, nil)
	}
	st, err := f.stores.open(ctx)
	if err != nil {
		return nil, err
	}
	return f.quiet(catalog, st)
}

func limitsDailyTokens(catalog api.Set) bool {
	byModel := func(obj api.Object) bool { return obj.(*api.Model).Spec.Budget.TokensPerDay > 0 }
	byAgent := func(obj api.Object) bool { return obj.(*api.Agent).Spec.Budget.TokensPerDay > 0 }
	return slices.ContainsFunc(catalog.List(api.KindModel), byModel) || slices.ContainsFunc(catalog.List(api.KindAgent), byAgent)
}
