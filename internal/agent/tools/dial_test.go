package tools_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/secret"
)

func TestChildrenLackOurSecretsUnlessNamed(t *testing.T) {
	for _, name := range list("LEATHER_API_TOKEN", "LEATHER_LLM_API_KEY", "T_MODEL", "T_HOOK", "T_PLAIN") {
		t.Setenv(name, "value-of-"+name)
	}
	withheld := tools.Withheld(api.NewSet(
		&api.Model{Header: api.NewHeader(api.KindModel, "a"), Spec: api.ModelSpec{APIKey: api.Secret{Env: "T_MODEL"}}},
		&api.Model{Header: api.NewHeader(api.KindModel, "keyless")},
		&api.Webhook{Header: api.NewHeader(api.KindWebhook, "b"), Spec: api.WebhookSpec{Secret: api.Secret{Env: "T_HOOK"}}},
	))
	s := server("git")
	s.Spec = api.MCPServerSpec{Command: "git-mcp", Env: map[string]api.Value{"T_HOOK": {Secret: api.Secret{Env: "T_HOOK"}}}}
	config, err := tools.DialConfig(t.Context(), s, new(secret.Resolver), withheld, list("T_EXTRA=a=b"))
	if err != nil {
		t.Fatal(err)
	}
	ours := slices.DeleteFunc(config.Env, func(pair string) bool {
		return !strings.HasPrefix(pair, "T_") && !strings.Contains(pair, "value-of-")
	})
	if diff := cmp.Diff(list("T_EXTRA=a=b", "T_HOOK=value-of-T_HOOK", "T_PLAIN=value-of-T_PLAIN"), ours); diff != "" {
		t.Error(diff)
	}
	if got := config.Scrub("bad value-of-T_HOOK"); got != "bad [REDACTED]" {
		t.Errorf("stderr would show as %q", got)
	}
}

func TestAChildRunsInItsWorkDir(t *testing.T) {
	for workDir, want := range map[string]string{"": "/site", "sub": "/site/sub", "/other": "/other"} {
		s := server("git")
		s.Origin.BaseDir, s.Spec = "/site", api.MCPServerSpec{Command: "git-mcp", WorkDir: workDir}
		config, err := tools.DialConfig(t.Context(), s, new(secret.Resolver), nil, nil)
		if err != nil || config.Dir != want || !slices.Contains(config.Env, "PWD="+want) {
			t.Errorf("with the workDir %q it runs in %q, want %q: %v", workDir, config.Dir, want, err)
		}
	}
}

func TestDialConfigOverHTTP(t *testing.T) {
	t.Setenv("T_URL", "http://mcp.invalid/")
	s := server("remote")
	s.Spec = api.MCPServerSpec{
		URL:     api.Value{Text: "{{env:T_URL}}"},
		Headers: map[string]api.Value{"X-Key": {Secret: api.Secret{Env: "T_KEY"}}},
	}
	if _, err := tools.DialConfig(t.Context(), s, new(secret.Resolver), nil,
		nil); fmt.Sprint(err) != "header X-Key: environment variable T_KEY is not set" {
		t.Errorf("error = %v", err)
	}
	t.Setenv("T_KEY", "k")
	config, err := tools.DialConfig(t.Context(), s, new(secret.Resolver), nil, nil)
	if err != nil || config.URL != "http://mcp.invalid/" || config.Headers["X-Key"] != "k" {
		t.Errorf("config = %+v, %v", config, err)
	}
}
