package tools

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/secret"
	"leather/mcp"
)

// DialConfig reads the secrets of an MCPServer. A child gets this process's
// environment without the withheld variables, then extra (KEY=value), then the
// spec's env.
func DialConfig(ctx context.Context, s *api.MCPServer, secrets *secret.Resolver, withheld, extra []string) (mcp.Config, error) {
	dir := s.Origin.BaseDir
	config := mcp.Config{Command: s.Spec.Command, Dir: secret.Path(dir, s.Spec.WorkDir), Transport: s.Spec.Transport, Scrub: secrets.Scrub}
	if s.Spec.Command == "" {
		var err error
		config.URL, err = secrets.Value(ctx, s.Spec.URL, dir)
		if err != nil {
			return mcp.Config{}, fmt.Errorf("url: %w", err)
		} else if config.URL == "" {
			return mcp.Config{}, fmt.Errorf("url %s comes out empty", s.Spec.URL.Text)
		}
		config.Headers, err = secrets.Values(ctx, s.Spec.Headers, dir)
		if err != nil {
			return mcp.Config{}, fmt.Errorf("header %w", err)
		}
		return config, nil
	}
	if strings.HasPrefix(config.Command, "~/") {
		config.Command = secret.Path(dir, config.Command)
	}
	own, err := secrets.Values(ctx, s.Spec.Env, dir)
	if err != nil {
		return mcp.Config{}, fmt.Errorf("env %w", err)
	}
	config.Args, err = secrets.Arguments(ctx, s.Spec.Args, dir)
	if err != nil {
		return mcp.Config{}, err
	}
	env := map[string]string{}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); !slices.Contains(withheld, name) {
			env[name] = value
		}
	}
	if config.Dir != "" {
		env["PWD"] = config.Dir
	}
	for _, pair := range extra {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	maps.Copy(env, own)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		config.Env = append(config.Env, name+"="+env[name])
	}
	return config, nil
}

// StoreVariable may hold the database's password, which no program is given.
const StoreVariable = "LEATHER_STORE"

// Withheld returns, sorted, the variables that hold leather's own secrets: the
// model keys, the search key, the webhook secrets and the API token.
func Withheld(cat api.Catalog) []string {
	names := []string{"LEATHER_API_TOKEN", "LEATHER_BRAVE_API_KEY", "LEATHER_LLM_API_KEY", StoreVariable,
		"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"}
	for _, obj := range cat.List(api.KindModel) {
		spec := obj.(*api.Model).Spec
		names = append(names, spec.APIKey.Env, spec.Endpoint.Secret.Env)
	}
	for _, obj := range cat.List(api.KindWebhook) {
		names = append(names, obj.(*api.Webhook).Spec.Secret.Env)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
