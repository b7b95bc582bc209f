package builtin

import (
	"context"
	"fmt"
	"os"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/secret"
)

// guard knows which files and variables are leather's own, and keeps the tools away from them.
type guard struct {
	settings func() Settings
	loader   Loader
	catalog  api.Catalog
	stored   func(context.Context) ([]api.Object, error)
	scrubber *secret.Resolver
}

// resources returns every resource whose secrets and files are guarded.
func (g *guard) resources(ctx context.Context) (all []api.Object, err error) {
	if g.stored != nil {
		all, err = g.stored(ctx)
		if err != nil {
			return nil, fmt.Errorf("read the stored resources: %w", err)
		}
	}
	for _, kind := range api.Kinds() {
		all = append(all, g.catalog.List(kind.Name)...)
	}
	return all, nil
}

// withheld returns the variables that hold leather's own secrets. It has their
// values scrubbed too, as a tool may come across them in an env file.
func (g *guard) withheld() []string {
	names := append(tools.Withheld(g.catalog), g.settings().Guarded.SecretVariables...)
	for _, obj := range g.catalog.List(api.KindNotifier) {
		spec := obj.(*api.Notifier).Spec
		names = append(names, spec.Token.Env, spec.AppToken.Env, spec.URL.Secret.Env, spec.Topic.Secret.Env)
	}
	for _, name := range names {
		g.scrubber.Remember(os.Getenv(name))
	}
	return names
}
