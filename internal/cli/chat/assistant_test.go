package chat

import (
	"log/slog"
	"testing"
	"time"

	"leather/api"
	"leather/internal/app"
	"leather/internal/base/secret"
	"leather/internal/spec/config"
)

func TestATurnIsOnlyLimitedByWhatWasSet(t *testing.T) {
	for name, c := range map[string]struct {
		env     map[string]string
		timeout time.Duration
		rounds  int
	}{
		"nothing":         {nil, 0, 40},
		"a timeout":       {map[string]string{"LEATHER_LLM_TIMEOUT": "60s"}, time.Minute, 40},
		"tool rounds":     {map[string]string{"LEATHER_MAX_TOOL_ROUNDS": "3"}, 0, 3},
		"iterations, too": {map[string]string{"LEATHER_MAX_TOOL_ROUNDS": "3", "LEATHER_MAX_ITERATIONS": "7"}, 0, 7},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HOME", t.TempDir())
			t.Setenv("LEATHER_LLM_PROVIDER", api.ProviderEcho)
			for name, value := range c.env {
				t.Setenv(name, value)
			}
			settings, err := config.Load(nil)
			if err != nil {
				t.Fatal(err)
			}
			cat := api.NewSet(settings.Model())
			runner, err := app.New(app.Options{
				Catalog: cat, Settings: settings, Secrets: new(secret.Resolver), Log: slog.New(slog.DiscardHandler),
			})
			if err != nil {
				t.Fatal(err)
			}
			defer runner.Close()
			def, err := (&Assistant{Settings: settings, Runtime: runner, Catalog: func() api.Set { return cat }}).Ready(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if def.Timeout.Std() != c.timeout || def.ToolRounds != c.rounds {
				t.Errorf("timeout %s and %d rounds, want %s and %d", def.Timeout, def.ToolRounds, c.timeout, c.rounds)
			}
		})
	}
}
